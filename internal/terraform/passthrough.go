package terraform

import (
	"cmp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/source"
)

// PassThrough runs one of Terraform's own commands, with what stages.yaml and other
// roots say that it takes. It fails with a runner.Status.
func (c *Client) PassThrough(words []string, streams runner.Streams) error {
	if err := c.Start(); err != nil {
		return err
	}
	if err := c.servePoolToCommand(words); err != nil {
		return err
	}
	if NeedsInit(words[0]) || words[0] == "init" || words[0] == "test" {
		if err := c.Login(FreshLogin); err != nil {
			return err
		}
	}
	if (words[0] == "init" && !slices.Contains(words, "-get=false")) || words[0] == "get" {
		renews := slices.Contains(words, "-upgrade") || slices.Contains(words, "-update")
		if err := c.fetchBorrowed(when(renews, "-update")...); err != nil {
			return err
		}
	}
	through, length := c, 1
	if len(words) > 1 && !strings.HasPrefix(words[1], "-") &&
		slices.Contains([]string{"state", "workspace", "providers"}, words[0]) {
		length = 2
	}
	if words[0] == "init" {
		through = c.forInit(c.Root.Env.Get("TF_CLI_ARGS_init") + " " + environ.ShellLine(backendFlags(c.Root.BackendConfig)))
	}
	var variables []source.Assignment
	if TakesVariables(words[0]) || c.needsEarlyVariables(strings.Join(words[:length], " ")) {
		variables = c.Root.Assignments()
	}
	added, err := c.varFlags(variables)
	if err != nil {
		return err
	}
	env, added := placeVariables(slices.Concat(c.Env(), through.added), words[:length], added)
	if c.StatePath != c.Root.StatePath { // a live copy's
		added = append(added, c.stateFlag()...)
	}
	cmd := runner.Command(c.Root.WorkingDir, env, cmp.Or(c.Program.Wrapper, c.Program.Path),
		slices.Concat(valued("-chdir", c.chdir), words[:length], added, words[length:])...)
	return c.Host.Attach(cmd, streams)
}

// placeVariables keeps a root's variable flags from winning over those of TF_CLI_ARGS, which
// Terraform puts first. It returns the environment, and the flags that are left for the command line.
func placeVariables(env environ.Env, command, flags []string) (environ.Env, []string) {
	name := "TF_CLI_ARGS_" + strings.ReplaceAll(strings.Join(command, "_"), "-", "_")
	switch {
	case slices.Contains([]string{"plan", "apply", "destroy"}, command[0]): // tfstage has read those itself
		return env.Without("TF_CLI_ARGS"), flags
	case len(flags) > 0 && strings.Contains(env.Get(name)+env.Get("TF_CLI_ARGS"), "-var"):
		return env.With(name, environ.ShellLine(flags)+" "+env.Get(name)), nil
	}
	return env, flags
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
