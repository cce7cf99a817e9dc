package tfdiag

import "tfstage.internal/tfstage/internal/lists"

// Invocations counts, for each action, the runs that have started and not completed.
type Invocations map[string]int

// Note takes in one message of an apply.
func (running Invocations) Note(m Message) {
	switch {
	case m.Invocation == "":
	case m.Event == Started:
		running[m.Invocation]++
	case m.Event == Invoked:
		running[m.Invocation]--
	}
}

// Unfinished lists those actions, sorted.
func (running Invocations) Unfinished() []string {
	return lists.Where(lists.Keys(running), func(action string) bool { return running[action] > 0 })
}
