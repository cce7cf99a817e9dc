package stage

import (
	"fmt"
	"strings"
)

// refusal ends a run rather than risk a change, and says how to go on.
type refusal struct {
	why, advice string
	// late is set when the run has already applied a stage.
	late bool
}

func refuse(format string, args ...any) *refusal { return &refusal{why: fmt.Sprintf(format, args...)} }

// advise adds a sentence, and the commands that it introduces.
func (r *refusal) advise(sentence string, commands ...string) *refusal {
	r.advice += "\n\n" + sentence + "\n\n  " + strings.Join(commands, "\n  ")
	return r
}

func (r *refusal) Error() string {
	if r.late {
		return r.why + "\nNothing more was changed." + r.advice
	}
	return r.why + "\nNothing was changed." + r.advice
}
