package root

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/runner"
)

// HasWorkspace reports whether the workspace that stages.yaml names exists.
func (r *Root) HasWorkspace() (bool, error) {
	if r.Workspace == "" || r.Workspace == backend.DefaultWorkspace || r.hasWorkspace {
		return true, nil
	}
	tf := *r.TF
	tf.Env = tf.Env.Without("TF_WORKSPACE=")
	flags, err := r.earlyFlags("workspace", "list")
	if err != nil {
		return false, err
	}
	list, err := tf.Capture("", slices.Concat([]string{"workspace", "list"}, flags)...)
	r.hasWorkspace = slices.ContainsFunc(strings.Split(string(list), "\n"), func(line string) bool {
		return strings.TrimSpace(strings.TrimPrefix(runner.Message{Text: line}.Plain(), "*")) == r.Workspace
	})
	return r.hasWorkspace, err
}

// EnsureWorkspace creates the workspace that stages.yaml names, if it is missing.
func (r *Root) EnsureWorkspace(observer Observer) error {
	if exists, err := r.HasWorkspace(); exists || err != nil {
		return err
	}
	flags, err := r.earlyFlags("workspace", "new")
	if err != nil {
		return err
	}
	// Creating a workspace also selects it, which is not tfstage's to do.
	selected, readErr := os.ReadFile(r.selectionFile())
	if readErr != nil && !errors.Is(readErr, os.ErrNotExist) {
		return readErr
	}
	if _, err := r.TF.Capture("", slices.Concat([]string{"workspace", "new"}, flags, []string{r.Workspace})...); err != nil {
		return err
	}
	r.hasWorkspace = true
	observer.Notice(fmt.Sprintf("Created the workspace %q.", r.Workspace))
	if readErr == nil {
		return os.WriteFile(r.selectionFile(), selected, 0o600)
	}
	if err := os.Remove(r.selectionFile()); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
