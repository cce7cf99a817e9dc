package terraform

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// HasWorkspace reports whether the workspace that stages.yaml names exists.
func (c *Client) HasWorkspace() (bool, error) {
	if c.Root.Workspace == "" || c.Root.Workspace == backend.DefaultWorkspace || c.hasWorkspace {
		return true, nil
	}
	flags, err := c.earlyFlags("workspace", "list")
	if err != nil {
		return false, err
	}
	list, err := c.with("TF_WORKSPACE=").capture("", slices.Concat([]string{"workspace", "list"}, flags)...)
	c.hasWorkspace = slices.ContainsFunc(strings.Split(string(list), "\n"), func(line string) bool {
		return strings.TrimSpace(strings.TrimPrefix(tfdiag.Message{Text: line}.Plain(), "*")) == c.Root.Workspace
	})
	return c.hasWorkspace, err
}

// EnsureWorkspace creates the workspace that stages.yaml names, if it is missing.
func (c *Client) EnsureWorkspace() error {
	if exists, err := c.HasWorkspace(); exists || err != nil {
		return err
	}
	flags, err := c.earlyFlags("workspace", "new")
	if err != nil {
		return err
	}
	// Creating a workspace also selects it, which is not tfstage's to do.
	selected, readErr := os.ReadFile(c.Root.SelectionFile())
	if readErr != nil && !errors.Is(readErr, os.ErrNotExist) {
		return readErr
	}
	if _, err := c.capture("", slices.Concat([]string{"workspace", "new"}, flags,
		[]string{c.Root.Workspace})...); err != nil {
		return err
	}
	c.hasWorkspace = true
	c.Observer.Notice(fmt.Sprintf("Created the workspace %q.", c.Root.Workspace))
	if readErr == nil {
		return os.WriteFile(c.Root.SelectionFile(), selected, 0o600)
	}
	if err := os.Remove(c.Root.SelectionFile()); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
