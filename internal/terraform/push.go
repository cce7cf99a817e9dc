package terraform

import (
	"fmt"
	"strings"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

// Push stores a state. Under its lock, Terraform refuses one that does not follow what is there.
func (c *Client) Push(document []byte, flags Flags) error {
	file, err := c.Host.Scratch.Write("state-*", document)
	if err == nil {
		_, err = c.read("state push", append(flags.locking(), file)...)
	}
	return err
}

// CheckUnchanged waits for the state's lock as a write would, and refuses a state other than the one read.
func (c *Client) CheckUnchanged(read *tfstate.State, flags Flags) error {
	_, err := c.read("state rm", append(flags.locking(), "-dry-run", stage.Nothing.String())...)
	if err != nil {
		return err
	}
	now, err := c.State()
	if err == nil && now.Version() != read.Version() {
		err = fmt.Errorf("another run has changed the state of root %s, so nothing was moved", c.Root.Name)
	}
	return err
}

func (f Flags) locking() []string {
	timeout := lists.Where(f.Shared, func(flag string) bool { return strings.HasPrefix(flag, "-lock-timeout") })
	return append(timeout, when(f.NoLock, "-lock=false")...)
}
