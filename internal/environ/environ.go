// Package environ holds what a process is given as text: its environment, and command lines for a shell.
package environ

import (
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
)

// Env is a process's environment, as NAME=value entries.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// With returns a copy in which a variable is set.
func (e Env) With(name, value string) Env { return append(e.Without(name+"="), name+"="+value) }

// Without returns a copy with no entry that starts with prefix.
func (e Env) Without(prefix string) Env {
	return lists.Except(e, func(entry string) bool { return strings.HasPrefix(entry, prefix) })
}

// ShellLine joins words so that a POSIX shell splits them again.
func ShellLine(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range quoted {
		if word == "" || strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=./,:@") != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Except returns a copy as it was before some entries were added. An equal one that it had then stays.
func (e Env) Except(added Env) Env {
	rest := slices.Clone(e)
	slices.Reverse(rest)
	for _, entry := range added {
		if i := slices.Index(rest, entry); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	slices.Reverse(rest)
	return rest
}
