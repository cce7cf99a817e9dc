package root

import (
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/runner"
)

const reattachVariable = "TF_REATTACH_PROVIDERS"

func (r *Root) servesPool() bool {
	return strings.Contains(r.TF.Env.Get(reattachVariable), pool.Source)
}

func (r *Root) servePool() (err error) {
	r.TF.Env, err = r.Attached(r.TF.Env, pool.Source)
	return err
}

// Attached returns env with the built-in provider served under a source address.
func (r *Root) Attached(env runner.Env, source string) (runner.Env, error) {
	value, err := r.Host.Pool.Attach(env.Get(reattachVariable), source)
	return env.With(reattachVariable, value), err
}

func (r *Root) servePoolIfUsed() error {
	if _, used := r.Graph.Requirements()[pool.Source]; used && !r.servesPool() {
		return r.servePool()
	}
	return nil
}

// servePoolToCommand covers the uses of the pool provider that the files on disk
// do not show: in a module that init is about to fetch, and in a local state.
func (r *Root) servePoolToCommand(words []string) error {
	if r.Graph == nil || r.servesPool() {
		return nil
	}
	if len(words) > 0 && words[0] == "init" && !r.Graph.IsComplete() && !slices.Contains(words, "-get=false") {
		if _, err := r.TF.Capture("", "get"); err == nil && r.load(r.TF.Tofu) == nil {
			return r.servePoolIfUsed()
		}
	}
	if path, local := r.stateFile(); local {
		if state, _ := os.ReadFile(path); strings.Contains(string(state), pool.Source) {
			return r.servePool()
		}
	}
	return nil
}
