package tfargs

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/source"
)

// TakeChdir removes -chdir from before the command, and returns its value.
func TakeChdir(words []string) (dir string, rest []string, err error) {
	command := slices.IndexFunc(words, func(word string) bool { return !strings.HasPrefix(word, "-") })
	if command < 0 {
		command = len(words)
	} else if command > 0 && flagName(words[command-1]) == "chdir" && !strings.Contains(words[command-1], "=") {
		command++
	}
	dirs, before, err := take("chdir", words[:command])
	if len(dirs) > 0 {
		dir = dirs[len(dirs)-1]
	}
	return dir, slices.Concat(before, words[command:]), err
}

// TakeSelection removes the flags that choose roots from a command that is passed through.
func TakeSelection(words []string) (selection repo.Selection, rest []string, err error) {
	p := newParser("roots")
	own, rest := separate(words, p.takesValue, func(flag string) bool { return p.own[flag] })
	if err = p.parse(own); err == nil && slices.Contains(p.Repo.Names, "") {
		err = errors.New("-root needs a value")
	}
	return p.Repo.Selection, rest, cmp.Or(err, p.validate())
}

// TakeVariables removes the variables from the flags of a command that is passed through. What
// is left has the environment's words first.
func TakeVariables(fromEnvironment, typed []string) (variables []source.Assignment, rest []string, err error) {
	p := newParser("explain")
	for i, words := range [][]string{fromEnvironment, typed} {
		p.private = i == 0
		taken, left := separate(words, setsVariables, setsVariables)
		if err := p.parse(taken); err != nil {
			return nil, nil, err
		}
		rest = append(rest, left...)
	}
	return p.Repo.Variables, rest, nil
}

func setsVariables(flag string) bool { return flag == "var" || flag == "var-file" }

// separate parts the wanted flags, with their values, from the other words. Both keep their order.
func separate(words []string, takesValue, wanted func(flag string) bool) (taken, rest []string) {
	for _, piece := range pieces(words, takesValue) {
		if wanted(flagName(piece[0])) {
			taken = append(taken, piece...)
		} else {
			rest = append(rest, piece...)
		}
	}
	return taken, rest
}

// SuitsMany reports whether one of Terraform's commands may run in several roots. One that
// edits a state by address, or takes over the terminal, may not.
func SuitsMany(words []string) bool {
	return slices.ContainsFunc([]string{
		"init", "get", "validate", "fmt", "output", "show", "graph", "providers", "test", "version",
		"state list", "state show", "state pull", "workspace list", "workspace show",
	}, func(command string) bool { return strings.HasPrefix(strings.Join(words, " ")+" ", command+" ") })
}

// NeedsCode reports whether a command would pass, having done nothing, in a folder with no code.
func NeedsCode(command string) bool {
	return slices.Contains([]string{"init", "get", "validate", "output", "test"}, command)
}

func flagName(word string) string {
	if !strings.HasPrefix(word, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	return name
}

func take(name string, words []string) (values, rest []string, err error) {
	for _, piece := range pieces(words, func(flag string) bool { return flag == name }) {
		if _, value, _ := strings.Cut(strings.Join(piece, "="), "="); flagName(piece[0]) != name {
			rest = append(rest, piece...)
		} else if values = append(values, value); value == "" {
			return nil, nil, fmt.Errorf("-%s needs a value", name)
		}
	}
	return values, rest, nil
}

// InitFlags sorts the words of TF_CLI_ARGS_init for an init that tfstage runs by
// itself. Flags that upgrade, or move or drop a state, are the user's to type.
func InitFlags(words []string) (backendConfig, others []string, err error) {
	backendConfig, others, err = take("backend-config", words)
	return backendConfig, slices.DeleteFunc(others, func(word string) bool {
		return slices.Contains([]string{"upgrade", "reconfigure", "migrate-state", "force-copy", "no-color", "json", "input"},
			flagName(word))
	}), err
}

// ReadAddressFiles adds the lines of -target-file and -exclude-file, which are
// relative to dir, to the targets and excludes.
func (a *Args) ReadAddressFiles(dir string) (err error) {
	if a.Targets, err = readAddresses(dir, a.TargetFiles, a.Targets); err != nil {
		return err
	}
	a.Excludes, err = readAddresses(dir, a.ExcludeFiles, a.Excludes)
	return err
}

func readAddresses(dir string, names []string, addresses []addr.Address) ([]addr.Address, error) {
	for _, name := range names {
		text, err := os.ReadFile(source.Resolve(dir, name))
		if err != nil {
			return nil, err
		}
		before := len(addresses)
		for i, line := range strings.Split(string(text), "\n") {
			if line = strings.Trim(line, "\ufeff \t\r"); line == "" || strings.HasPrefix(line, "#") {
				continue
			}
			address, err := addr.Parse(line)
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", name, i+1, err)
			}
			addresses = append(addresses, address)
		}
		if len(addresses) == before {
			return nil, fmt.Errorf("%s holds no address, so the run would not be limited at all", name)
		}
	}
	return addresses, nil
}

// Imported returns the resource of an `import` that uses the code and state of the root in dir. The words
// that it returns mean the same in any folder.
func Imported(words []string, dir string, getenv func(string) string) (addr.Address, []string, bool) {
	isElsewhere := func(word string) bool {
		return slices.Contains([]string{"config", "state", "state-out"}, flagName(word))
	}
	if len(words) < 3 || words[0] != "import" {
		return addr.Address{}, nil, false
	}
	fromEnvironment, envErr := FromEnvironment("import", getenv)
	all := slices.Concat(fromEnvironment, words)
	backups, _, backupErr := take("backup", all)
	resource, err := addr.Parse(words[len(words)-2])
	if last := len(backups) - 1; last >= 0 && backups[last] != "-" {
		_, rest, _ := take("backup", words[1:]) // any error is in backupErr
		words = slices.Concat([]string{"import", "-backup=" + source.Resolve(dir, backups[last])}, rest)
	}
	return resource, words, cmp.Or(envErr, backupErr, err) == nil && !slices.ContainsFunc(all, isElsewhere)
}
