package orchestrate

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

// TestRandomSchedules checks that an item runs after all before it, unless one of
// those did not succeed, and that no more than jobs run at once.
func TestRandomSchedules(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		jobs, items := 1+random.IntN(4), random.Perm(12)
		before, fails := map[int][]int{}, map[int]bool{}
		for _, item := range items {
			fails[item] = random.IntN(8) == 0
			before[item] = random.Perm(item)[:min(item, random.IntN(3))]
		}
		var mu sync.Mutex
		ended, running := map[int]string{}, 0
		schedule(items, jobs, func(item int) []int { return before[item] }, func(item int) bool {
			mu.Lock()
			if running++; running > jobs || slices.ContainsFunc(before[item],
				func(earlier int) bool { return ended[earlier] != "ok" }) {
				t.Errorf("seed %d: %d started too early", seed, item)
			}
			mu.Unlock()
			runtime.Gosched()
			mu.Lock()
			defer mu.Unlock()
			running, ended[item] = running-1, ended[item]+map[bool]string{false: "ok", true: "failed"}[fails[item]]
			return !fails[item]
		}, func(item, _ int) {
			mu.Lock()
			defer mu.Unlock()
			ended[item] += "skipped"
		})
		for _, item := range items {
			want := map[bool]string{false: "ok", true: "failed"}[fails[item]]
			if slices.ContainsFunc(before[item], func(earlier int) bool { return ended[earlier] != "ok" }) {
				want = "skipped"
			}
			fixture.Equal(t, ended[item], want)
		}
	}
}

func TestNoItemWaitsForAStranger(t *testing.T) {
	release := make(chan struct{})
	schedule([]string{"slow", "quick", "next"}, 2, func(item string) []string {
		return map[string][]string{"next": {"quick"}}[item]
	}, func(item string) bool {
		switch item {
		case "slow":
			<-release // a schedule that ran in waves would never end
		case "next":
			close(release)
		}
		return true
	}, nil)
	_, open := <-release
	fixture.Equal(t, open, false)
}
