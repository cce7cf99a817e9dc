package tfdiag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
)

// Result is how a command ended.
type Result struct {
	Status int
	// Trailer has the errors, and whatever else went to standard error.
	Trailer []Message
}

// Errors returns the error diagnostics.
func (r Result) Errors() []*Diagnostic {
	return lists.Map(lists.Where(r.Trailer, Message.IsError), func(m Message) *Diagnostic { return m.Diagnostic })
}

// Err makes it a command's failure.
func (r Result) Err(command string) error { return &Failure{command, r} }

// Failure is an error that Terraform has put in its own words.
type Failure struct {
	Command string
	Result
}

func (f *Failure) Error() string {
	if diagnostics := f.Errors(); len(diagnostics) > 0 {
		// Reports repeat this text, and a provider's own may hold a secret.
		return fmt.Sprintf("%s failed with %d error(s)", f.Command, len(diagnostics))
	}
	return fmt.Sprintf("%s ended with status %d", f.Command, f.Status)
}

// FailureIn returns the failure that an error is or wraps, or nil.
func FailureIn(err error) *Failure {
	failure, _ := errors.AsType[*Failure](err)
	return failure
}

// Says reports whether err is a failure with a message of any of the kinds.
func Says(err error, kinds ...Kind) bool {
	return hasMessage(err, func(d *Diagnostic) bool { return d.Is(kinds...) })
}

// BackendSays is Says for an error that has no place. A provider's or a provisioner's has one, and may use
// a backend's words after changes have begun.
func BackendSays(err error, kind Kind) bool {
	hasPlace := func(d *Diagnostic) bool { return d.Address != "" || d.File != "" }
	return Says(err, kind) && !slices.ContainsFunc(FailureIn(err).Errors(), hasPlace)
}

// Names reports whether err is a failure with a message that names something.
func Names(err error, name string) bool {
	return hasMessage(err, func(d *Diagnostic) bool { return strings.Contains(d.text(), name) })
}

// hasMessage also tests plain lines, singly and as one text, since some commands do not frame their errors.
func hasMessage(err error, test func(*Diagnostic) bool) bool {
	failure := FailureIn(err)
	if failure == nil {
		return false
	}
	unframed := lists.Where(failure.Trailer, func(m Message) bool { return m.Stderr && m.Diagnostic == nil })
	return slices.ContainsFunc(failure.Trailer, func(m Message) bool {
		return test(cmp.Or(m.Diagnostic, &Diagnostic{Detail: m.Plain()}))
	}) || test(&Diagnostic{Detail: strings.Join(lists.Map(unframed, Message.Plain), "\n")})
}
