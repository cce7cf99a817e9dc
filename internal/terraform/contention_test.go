package terraform

import (
	"sync"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/tfdiag"
)

const (
	lockText  = "Error message: Cannot lock workspace; already locked for workspace creation: default"
	setUpText = `pq: duplicate key value violates unique constraint "pg_class_relname_nsp_index"`
)

func failureOf(d tfdiag.Diagnostic) error {
	d.Error = true
	return tfdiag.Result{Status: statusFailed, Trailer: []tfdiag.Message{{Diagnostic: &d}}}.Err("apply")
}

func TestWhatIsTriedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		said    tfdiag.Diagnostic
		company bool
		tries   int
	}{
		"the shared lock":         {tfdiag.Diagnostic{Detail: lockText}, true, mostTries},
		"another run's lock":      {tfdiag.Diagnostic{Detail: lockText}, false, 1},
		"the state's own lock":    {tfdiag.Diagnostic{Detail: "Workspace is already locked: default"}, true, 1},
		"another run's set-up":    {tfdiag.Diagnostic{Summary: setUpText}, false, mostTries},
		"a table made meanwhile":  {tfdiag.Diagnostic{Summary: `pq: relation "states" already exists`}, false, mostTries},
		"a provider's same words": {tfdiag.Diagnostic{Summary: setUpText, Address: "postgresql_schema.a"}, true, 1},
		"a provisioner's":         {tfdiag.Diagnostic{Detail: lockText, File: "main.tf"}, true, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var run contention
			tries := 0
			err := run.settle(true, func() {}, func() error {
				if tries++; c.company { // as when a command's output has another root's state read
					_ = run.settle(false, nil, func() error { return nil })
				}
				return failureOf(c.said)
			})
			fixture.Equal(t, []any{tries, err != nil}, []any{c.tries, true})
		})
	}
}

// One first apply holds the shared lock until each of the others has lost it twice.
func TestFirstAppliesTakeTurns(t *testing.T) {
	const others = 7
	var run contention
	var shared sync.Mutex
	var waiting, all sync.WaitGroup
	waiting.Add(others)
	apply := func(work func()) func() error {
		return func() error {
			if !shared.TryLock() {
				return failureOf(tfdiag.Diagnostic{Detail: lockText})
			}
			defer shared.Unlock()
			work()
			return nil
		}
	}
	applied := 0
	err := run.settle(true, nil, apply(func() {
		// A root that waited already would hold back the others' second tries.
		wait := func() { waiting.Done(); waiting.Wait() }
		for range others {
			all.Go(func() {
				if err := run.settle(true, wait, apply(func() { applied++ })); err != nil {
					t.Error(err)
				}
			})
		}
		waiting.Wait()
	}))
	all.Wait()
	fixture.Equal(t, []any{err, applied}, []any{nil, others})
}

func TestLocksState(t *testing.T) {
	for command, want := range map[string]bool{
		"plan -input=false": true, "apply": true, "workspace new": true, "state push": true, "state rm": true,
		"init": false, "workspace list": false, "state pull": false, "show": false,
	} {
		fixture.Equal(t, []any{command, locksState(command, nil), locksState(command, []string{"-lock=false"})},
			[]any{command, want, false})
	}
}
