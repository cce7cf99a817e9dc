package terraform

import (
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
)

// listedWorkspace tells a name from the warnings that are printed with the list.
var listedWorkspace = regexp.MustCompile(`(?m)^[* ] (\S+)\r?$`)

func workspacesIn(list string) []string {
	lines := listedWorkspace.FindAllStringSubmatch(ansi.Strip(list), -1)
	return lists.Map(lines, func(line []string) string { return line[1] })
}

func (c *Client) workspaces() ([]string, error) {
	list, err := c.with("TF_WORKSPACE=").read("workspace list")
	return workspacesIn(string(list)), err
}

// UsedWorkspace returns the first workspace of a remote backend that is not empty, or "". Only wanted ones are read.
func (c *Client) UsedWorkspace(wanted func(name string) bool) (string, error) {
	var names []string
	if err := c.WithInit(func() (err error) {
		names, err = c.workspaces()
		return err
	}); err != nil {
		return "", err
	}
	for _, name := range lists.Where(names, wanted) {
		if state, err := c.with("TF_WORKSPACE=" + name).State(); err != nil || !state.IsEmpty() {
			return name, err
		}
	}
	return "", nil
}

// HasWorkspace reports whether the workspace that stages.yaml names exists.
func (c *Client) HasWorkspace() (bool, error) {
	if c.Root.Workspace == "" || c.Root.Workspace == backend.DefaultWorkspace || c.hasWorkspace {
		return true, nil
	}
	names, err := c.workspaces()
	c.hasWorkspace = slices.Contains(names, c.Root.Workspace)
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
