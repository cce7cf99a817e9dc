package stage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
)

// Cause says why a run is refused.
type Cause string

// The causes.
const (
	FallbackServer Cause = "fallback server"
	ServerGone     Cause = "server gone"
	DoubtfulServer Cause = "doubtful server"
	NoServerYet    Cause = "no server yet"
	CannotEmpty    Cause = "cannot empty"
	Protected      Cause = "prevent_destroy"
	FalseCondition Cause = "false condition"
	UnrecordedMove Cause = "unrecorded move"
	GuessDeletes   Cause = "a guess that deletes"
	NeverSettles   Cause = "never settles"
	UnknownTrigger Cause = "unknown trigger"
	MissingFile    Cause = "missing file"
	ServesOthers   Cause = "serves another root"
	HoldsState     Cause = "holds a state"
	NoProgress     Cause = "no progress"
	ChangedFiles   Cause = "changed files"
	IdleProvider   Cause = "idle provider"
)

// Refusal ends a run rather than risk a change, and says how to go on.
type Refusal struct {
	Cause  Cause
	Why    string
	Advice []Advice
	// After is the failure of Terraform's that led to it, if one did.
	After error
	// Late is set when the run has already applied a stage.
	Late bool
	// Spell writes out a command for the root at hand.
	Spell func(words ...string) string
}

// Advice is a sentence, and the commands that it introduces.
type Advice struct {
	Sentence string
	Commands [][]string
}

// Refuse makes a refusal.
func Refuse(cause Cause, format string, args ...any) *Refusal {
	return &Refusal{Cause: cause, Why: fmt.Sprintf(format, args...)}
}

// IsRefused reports whether an error is a refusal for one of some causes.
func IsRefused(err error, causes ...Cause) bool {
	refusal, is := errors.AsType[*Refusal](err)
	return is && slices.Contains(causes, refusal.Cause)
}

// Advise adds advice.
func (r *Refusal) Advise(sentence string, commands ...[]string) *Refusal {
	r.Advice = append(r.Advice, Advice{sentence, commands})
	return r
}

// Targeting is a command for just some addresses.
func Targeting(command string, addresses []addr.Address) []string {
	return append([]string{command}, addr.Flags("-target", addresses)...)
}

// Forgetting is the command that takes them out of the state.
func Forgetting(addresses []addr.Address) []string {
	return append([]string{"state rm"}, addr.Strings(addresses)...)
}

func (r *Refusal) Unwrap() error { return r.After }

func (r *Refusal) Error() string {
	text := r.Why + "\nNothing was changed."
	if r.Late {
		text = r.Why + "\nNothing more was changed."
	}
	spell := r.Spell
	if spell == nil {
		spell = func(words ...string) string { return strings.Join(words, " ") }
	}
	for _, advice := range r.Advice {
		text += "\n\n" + advice.Sentence
		for i, command := range advice.Commands {
			text += "\n\n"[min(i, 1):] + "  " + spell(command...)
		}
	}
	return text
}
