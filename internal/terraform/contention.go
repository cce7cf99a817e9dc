package terraform

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tfstage.internal/tfstage/internal/tfdiag"
)

// contention settles races among a run's commands on the pg backend. Each sets its database up, and each
// lock tries one that the whole database shares, which a state's first plan or apply holds to its end.
// It does not tell databases apart, since one can have many names.
type contention struct {
	// locking is held only by commands that lock a state. Handling their output may start one of the others.
	locking      sync.RWMutex
	begun, ended atomic.Int64
}

// Most races are over at once, so a command waits to run alone only after a second one.
const triesBesideOthers, mostTries = 2, 4

// settle runs a command, and again if it lost a race. A lock met with no other command running is an outsider's.
func (c *contention) settle(locks bool, onWait func(), run func() error) error {
	for try := 1; ; try++ {
		var turn sync.Locker = &sync.Mutex{}
		if locks && try <= triesBesideOthers {
			turn = c.locking.RLocker()
		} else if locks {
			onWait()
			turn = &c.locking
		}
		turn.Lock()
		endedBefore := c.ended.Load()
		c.begun.Add(1)
		err := run()
		hadCompany := c.begun.Load()-endedBefore > 1
		c.ended.Add(1)
		turn.Unlock()
		lost := tfdiag.BackendSays(err, tfdiag.SetUpTwice) || (hadCompany && tfdiag.BackendSays(err, tfdiag.SharedLock))
		if !lost || try == mostTries {
			return err
		}
	}
}

func locksState(command string, args []string) bool {
	locking := []string{"plan", "apply", "workspace new", "state push", "state rm"}
	return !slices.Contains(args, "-lock=false") &&
		slices.ContainsFunc(locking, func(words string) bool { return strings.HasPrefix(command, words) })
}

// amongOthers runs a command so that other roots of the run cannot make it fail.
func (c *Client) amongOthers(command string, args []string, run func() error) error {
	if c.isCopy || c.Root.BackendType() != "pg" {
		return run()
	}
	return c.Host.contention.settle(locksState(command, args), func() {
		c.Observer.Notice("Waiting for other roots, whose states share a lock in the database with this one.")
	}, run)
}
