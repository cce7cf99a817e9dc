package root

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/homes"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Homes lists what must exist for the root's backend to hold its state.
func (r *Root) Homes() []homes.Home {
	if r.Graph == nil {
		return nil
	}
	config, _ := r.Backend() // a file that cannot be read is a fault of its own
	return config.Homes(r.Env.Get)
}

// OwnHomes returns those of them that the root's own code may make. A lock table alone
// does not count: the bucket is then there, and may hold a state.
func (r *Root) OwnHomes() []homes.Made {
	made := r.Making(r.Homes()...)
	if len(made) == 0 || made[0].Kind == homes.LockTable {
		return nil
	}
	return made
}

// Making returns what in the root's code may make any of the homes.
func (r *Root) Making(wanted ...homes.Home) []homes.Made {
	if len(wanted) == 0 || r.Graph == nil {
		return nil
	}
	return homes.Making(homes.MadeBy(r.Graph, r.Values, homes.SortsOf(slices.Values(wanted))), wanted)
}

// PrivateState is the file that holds the state while -bootstrap has it outside the backend.
// It is not in the data folder, which people delete without a thought, nor in a temporary checkout.
func (r *Root) PrivateState() string {
	name := "tfstage-bootstrap"
	if r.DataDir != "" {
		name += "-" + filepath.Base(r.DataDir)
	}
	if workspace := r.CurrentWorkspace(); workspace != backend.DefaultWorkspace {
		name += "-" + url.PathEscape(workspace)
	}
	return filepath.Join(cmp.Or(r.DirToday, r.Dir), name+".tfstate")
}

// ReadState reads a state's file. The state is empty if there is none.
func ReadState(path string) (*tfstate.State, error) {
	document, err := disk.ReadIfAny(path)
	if err != nil {
		return nil, err
	}
	return tfstate.Parse(document)
}

// MayBeInUse reports whether a state's file is not empty, or cannot be read.
func MayBeInUse(path string) bool {
	state, err := ReadState(path)
	return err != nil || !state.IsEmpty()
}

// CheckSettled returns an error while a move of the state is unfinished.
func (r *Root) CheckSettled() error {
	if !MayBeInUse(r.PrivateState()) {
		return nil
	}
	return fmt.Errorf("a move of the state is unfinished: %s may be its only copy. To finish it:\n\n  %s\n\n"+
		"Or, if that was the command that stopped:\n\n  %s", filepath.Join(r.Path, filepath.Base(r.PrivateState())),
		r.Command("apply", "-bootstrap"), r.Command("destroy", "-bootstrap"))
}
