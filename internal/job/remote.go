package job

import (
	"errors"
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
)

// IsRemote reports whether a root's plans may run on another machine. They then
// leave no plan file to inspect, so the root cannot be staged.
func IsRemote(r *root.Root) bool { return backend.Config{Type: r.BackendType()}.IsRemoteExecution() }

// WarnRemote says that a root's gates are going to be left to Terraform.
func (j *Job) WarnRemote() error {
	if j.Args.StageCheck != "" {
		return errors.New("-stage-check needs a plan file, which remote execution does not give")
	}
	if gates := j.Root.Graph.Forecast(j.Root.Waits).Gates; len(gates) > 0 {
		j.Console.Notice(fmt.Sprintf("This root uses remote execution, so the command is passed through without stages, although %s reads %s. "+
			"`tfstage explain` shows what to -target first.", gates[0].Gate, gates[0].Causes[0]))
	}
	return nil
}

// RunRemote runs the command as one Terraform process, beside other roots.
func (j *Job) RunRemote() error {
	args, planning := j.Args, j.Args.Command == "plan"
	switch {
	case args.Out != "":
		return errors.New("remote execution gives no plan that could be saved with those of other roots")
	case !planning && !args.AutoApprove:
		return errors.New("a root with remote execution cannot be asked about among others; run it from its own folder, or pass -auto-approve")
	}
	variables, err := j.Root.VarFlags()
	if err = errors.Join(err, j.WarnRemote()); err != nil {
		return err
	}
	words := []string{"apply", "-input=false", "-auto-approve"}
	if planning {
		words = []string{"plan", "-input=false", "-detailed-exitcode"}
	}
	request := runner.PlanRequest{Mode: j.Options.Mode, Targets: j.Options.Targets, Excludes: j.Options.Excludes, Replaces: j.Options.Replaces, NoRefresh: j.Options.NoRefresh}
	result, err := j.Root.TF.Stream(slices.Concat(words, variables, j.Options.CommonFlags(), j.Options.PlanFlags, request.Selection()), func(message runner.Message) {
		j.changed = j.changed || message.Changes // a wrapper may hide the exit status that says so
		j.Console.Output(message)
	})
	if j.changed = j.changed || !planning || result.Status == 2; planning && result.Status == 2 {
		result.Status = 0
	}
	return j.Root.TF.Check(words[0], result, err)
}

// HasChanged reports whether RunRemote found or may have made changes.
func (j *Job) HasChanged() bool { return j.changed }
