package terraform

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// HasWorkspace reports whether the workspace that stages.yaml names exists.
func (c *Client) HasWorkspace() (bool, error) {
	if c.Root.Workspace == "" || c.Root.Workspace == backend.DefaultWorkspace || c.hasWorkspace {
		return true, nil
	}
	list, err := c.with("TF_WORKSPACE=").read("workspace list")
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
	// Creating a workspace also selects it, which is not tfstage's to do.
	selected, err := disk.ReadIfAny(c.Root.SelectionFile())
	if err == nil {
		_, err = c.read("workspace new", c.Root.Workspace)
	}
	if err != nil {
		return err
	}
	c.hasWorkspace = true
	c.Observer.Notice(fmt.Sprintf("Created the workspace %q.", c.Root.Workspace))
	if selected == nil {
		return disk.Remove(c.Root.SelectionFile())
	}
	return os.WriteFile(c.Root.SelectionFile(), selected, disk.Private)
}
