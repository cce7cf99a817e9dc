package terraform

import (
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/pool"
	"tfstage.internal/tfstage/internal/tfconfig"
)

const reattachVariable = "TF_REATTACH_PROVIDERS"

func (c *Client) servesPool() bool {
	return strings.Contains(c.env().Get(reattachVariable), pool.Source)
}

// serve attaches the built-in provider under a source address.
func (c *Client) serve(source string) error {
	value, err := c.Host.Pool.Attach(c.env().Get(reattachVariable), source)
	c.added = c.added.With(reattachVariable, value)
	return err
}

func (c *Client) servePoolIfUsed() error {
	if _, used := c.Root.Graph.Requirements()[tfconfig.ParseSource(pool.Source)]; used && !c.servesPool() {
		return c.serve(pool.Source)
	}
	return nil
}

// servePoolToCommand covers the uses of the pool provider that the files on disk
// do not show: in a module that init is about to fetch, and in a local state.
func (c *Client) servePoolToCommand(words []string) error {
	if c.Root.Graph == nil || c.servesPool() {
		return nil
	}
	if words[0] == "init" && !c.Root.Graph.IsComplete() && !slices.Contains(words, "-get=false") {
		if _, err := c.capture("get", nil); err == nil && c.Root.Reload() == nil {
			return c.servePoolIfUsed()
		}
	}
	if path, local := c.stateFile(); local {
		if state, _ := os.ReadFile(path); strings.Contains(string(state), pool.Source) {
			return c.serve(pool.Source)
		}
	}
	return nil
}
