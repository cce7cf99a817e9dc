package terraform

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// ErrUnsaved is an apply whose changes the state lacks. It is no tfdiag.Failure, since no remedy may follow it.
var ErrUnsaved = errors.New("the state was not stored, and lacks what this stage changed")

var errWrittenOver = errors.New("another root in that folder wrote errored.tfstate at the same moment, so one state " +
	"is lost. See whose objects each errored-*.tfstate there holds before you store it, and import what none has")

// unsavedIn returns an ErrUnsaved if the message tells of one. It must be called as the message
// comes, since another root in the same folder may write over Terraform's file.
func (c *Client) unsavedIn(message tfdiag.Message) error {
	switch {
	case !message.IsError() || !message.Diagnostic.Is(tfdiag.Unsaved):
		return nil
	case c.changes != nil && c.changes.Live: // such a copy only reads tokens again
		return nil
	case !message.Diagnostic.Is(tfdiag.SavedAside):
		return fmt.Errorf("%w. Terraform has printed it: store that before any other run", ErrUnsaved)
	}
	path, err := c.keepUnsaved()
	if err != nil {
		return fmt.Errorf("%w. It could not be kept: %w", ErrUnsaved, err)
	}
	remedy := "run:\n\n  " + c.Root.Command("state push", path)
	if c.StatePath != "" {
		remedy = "put " + path + " in the place of " + c.StatePath
	} else if c.Root.Ref != "" {
		remedy = "bring the root's code back, and " + remedy
	}
	return fmt.Errorf("%w. Before any other run, %s", ErrUnsaved, remedy)
}

// keepUnsaved returns a file that lasts: Terraform's own, unless its folder is temporary or serves several roots.
func (c *Client) keepUnsaved() (string, error) {
	const name = "errored.tfstate"
	path := filepath.Join(c.Root.Dir, name)
	if c.isCopy {
		path = filepath.Join(c.chdir, name)
	} else if c.Root.Ref == "" && c.Root.DataDir == "" {
		return path, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if _, isKept := c.Host.unsaved.LoadOrStore(string(content), true); isKept || !json.Valid(content) {
		return "", errWrittenOver
	}
	own := fmt.Sprintf("errored-%s-%d.tfstate", filepath.Base(cmp.Or(c.Root.DataDir, c.Root.Dir)), time.Now().UnixMilli())
	// The root's own disk may be what is full.
	for _, dir := range []string{cmp.Or(c.Root.DirToday, c.Root.Dir), os.TempDir()} {
		path = filepath.Join(dir, own)
		if err = disk.Publish(path, content, disk.Private); err == nil {
			break
		}
	}
	return path, err
}
