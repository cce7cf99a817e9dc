package root

import (
	"slices"
	"strings"
)

// PassThrough readies the root for one of Terraform's own commands, and returns
// the words to run. It adds what stages.yaml says that the command takes.
func (r *Root) PassThrough(words []string) ([]string, error) {
	if err := r.Start(); err != nil {
		return nil, err
	}
	if err := r.servePoolToCommand(words); err != nil {
		return nil, err
	}
	for _, entry := range r.env {
		if strings.HasPrefix(entry, "TF_CLI_ARGS") {
			r.TF.Env = append(r.TF.Env, entry)
		}
	}
	if len(words) == 0 {
		return nil, nil
	}
	command := words[:1]
	if len(words) > 1 && !strings.HasPrefix(words[1], "-") && slices.Contains([]string{"state", "workspace", "providers"}, words[0]) {
		command = words[:2]
	}
	var added []string
	if words[0] == "init" {
		// These may hold credentials, so they stay off the command line.
		for _, item := range r.BackendConfig {
			const name = "TF_CLI_ARGS_init"
			r.TF.Env = r.TF.Env.With(name, r.TF.Env.Get(name)+" "+ShellLine([]string{"-backend-config=" + item}))
		}
		if r.Workspace != "" {
			r.TF.Env = r.TF.Env.Without("TF_WORKSPACE=")
		}
	}
	if TakesVariables(words[0]) || r.needsEarlyVariables(command) {
		for _, variable := range r.assignments() {
			if variable.File != "" {
				added = append(added, "-var-file="+variable.File)
			}
		}
	}
	return slices.Insert(slices.Clone(words), len(command), added...), nil
}

// TakesVariables reports whether one of Terraform's commands evaluates the configuration.
func TakesVariables(command string) bool {
	return slices.Contains([]string{"import", "console", "refresh", "plan", "apply", "destroy"}, command)
}

// NeedsInit reports whether one of Terraform's commands uses the backend or the providers.
func NeedsInit(command string) bool {
	return TakesVariables(command) ||
		slices.Contains([]string{"output", "state", "force-unlock", "taint", "untaint", "show", "graph", "validate", "workspace"}, command)
}
