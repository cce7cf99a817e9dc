package terraform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-shellwords"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/settings"
)

// FreshLogin is how long what an export_command printed counts as new, within one stage.
const FreshLogin = time.Minute

// login is what a root's export_command last printed. The roots around it may read its state at any time.
type login struct {
	sync.Mutex
	at time.Time
	// first are those that the root has taken in, and entries the latest.
	first, entries environ.Env
	// values are those of every login, since one that has been replaced may still be valid.
	values []string
}

// LoginError is an export_command that failed.
type LoginError struct {
	root   string
	status int
	// Said is its standard error. It is for the terminal alone, since reports repeat an error's text.
	Said string
}

func (e *LoginError) Error() string {
	return fmt.Sprintf("the export_command of root %s ended with status %d, so nothing more was run", e.root, e.status)
}

// Login runs the root's export_command, unless it has run within maxAge.
func (c *Client) Login(maxAge time.Duration) error {
	c.login.Lock()
	defer c.login.Unlock()
	if c.Root.ExportCommand == "" || time.Since(c.login.at) < maxAge {
		return nil
	}
	cmd := runner.Shell(c.Root.Dir, c.Root.Env.Except(c.login.first), c.Root.ExportCommand)
	printed, said, status, err := c.Host.HearApart(cmd)
	if err != nil {
		return err
	} else if status != 0 {
		return &LoginError{c.Root.Name, status, strings.TrimSpace(said)}
	}
	entries, err := parseExports(printed)
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		c.login.values = append(c.login.values, value)
		if value != c.Root.Env.Get(name) { // some print all that they inherit
			err = cmp.Or(err, settings.CheckExport(name))
		}
	}
	if err != nil {
		return fmt.Errorf("the export_command of root %s: %w", c.Root.Name, err)
	}
	first := c.login.at.IsZero()
	if c.login.at, c.login.entries = time.Now(), entries; first { // they may set variables, or locate the state
		stale := c.login.first
		c.login.first = entries
		return c.Root.Export(stale, entries)
	}
	return nil
}

// ForgetLogin makes the next login count as the first.
func (c *Client) ForgetLogin() {
	c.login.Lock()
	defer c.login.Unlock()
	c.login.at = time.Time{}
}

// Env is the root's environment, with the latest login.
func (c *Client) Env() environ.Env {
	c.login.Lock()
	defer c.login.Unlock()
	return slices.Concat(c.Root.Env, c.login.entries)
}

// parseExports takes a value as it stands, or after "export" as a shell would. Its error holds none of the text.
func parseExports(text string) (entries environ.Env, err error) {
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		if line = strings.TrimSuffix(line, "\r"); strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") {
			continue
		}
		words, wrong := []string{line}, fmt.Errorf("line %d of its output is not NAME=VALUE", i+1)
		if quoted, forShell := strings.CutPrefix(line, "export "); forShell {
			parser := shellwords.NewParser()
			if words, err = parser.Parse(quoted); err != nil {
				return nil, wrong
			} else if end := parser.Position; end >= 0 && strings.TrimSpace(string([]rune(quoted)[end:])) != ";" {
				return nil, fmt.Errorf("line %d of its output has more than one command. Print one export a line", i+1)
			}
		}
		for _, word := range words {
			if name, _, isPair := strings.Cut(word, "="); !isPair || !settings.IsVariableName(name) {
				return nil, wrong
			}
		}
		entries = append(entries, words...)
	}
	return entries, nil
}

// Exported returns every value that the export_command has printed in this run.
func (c *Client) Exported() []string {
	c.login.Lock()
	defer c.login.Unlock()
	return lists.Sorted(c.login.values)
}
