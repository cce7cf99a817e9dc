package terraform

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
)

// Streams are what a command that is passed through reads and writes.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// PassThrough runs one of Terraform's own commands, with what stages.yaml and other
// roots say that it takes, and returns its exit status.
func (c *Client) PassThrough(words []string, streams Streams) (int, error) {
	if err := c.Start(); err != nil {
		return 0, err
	}
	if err := c.servePoolToCommand(words); err != nil {
		return 0, err
	}
	if len(words) > 0 && (NeedsInit(words[0]) || words[0] == "init" || words[0] == "test") {
		if err := c.Login(FreshLogin); err != nil {
			return 0, err
		}
	}
	through, command := c, words[:min(len(words), 1)]
	if len(words) > 1 && !strings.HasPrefix(words[1], "-") &&
		slices.Contains([]string{"state", "workspace", "providers"}, words[0]) {
		command = words[:2]
	}
	if slices.Equal(command, []string{"init"}) {
		through = c.forInit(c.Root.Env.Get("TF_CLI_ARGS_init") + " " + environ.ShellLine(backendFlags(c.Root.BackendConfig)))
	}
	var added []string
	if len(words) > 0 && (TakesVariables(words[0]) || c.needsEarlyVariables(command)) {
		// The user's own are among the words already.
		own := lists.Except(c.Root.Variables, func(a source.Assignment) bool { return a.Values == nil })
		var err error
		if added, err = c.varFlags(append(c.Root.Assignments()[:len(c.Root.VarFiles)], own...)); err != nil {
			return 0, err
		}
	}
	if c.StatePath != c.Root.StatePath { // a live copy's
		added = append(added, c.stateFlag()...)
	}
	cmd := c.command(cmp.Or(c.Program.Wrapper, c.Program.Path), slices.Concat(c.Env(), through.added),
		slices.Insert(slices.Clone(words), len(command), added...))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = streams.In, streams.Out, streams.Err
	return c.Host.Supervisor.Run(cmd)
}

// TakesVariables reports whether one of Terraform's commands evaluates the configuration.
func TakesVariables(command string) bool {
	return slices.Contains([]string{"import", "console", "refresh", "plan", "apply", "destroy"}, command)
}

// NeedsInit reports whether one of Terraform's commands uses the backend or the providers.
func NeedsInit(command string) bool {
	return TakesVariables(command) ||
		slices.Contains([]string{
			"output", "state", "force-unlock", "taint", "untaint", "show", "graph", "validate", "workspace",
		}, command)
}
