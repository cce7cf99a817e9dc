package engine

import (
	"cmp"
	"fmt"

	"tfstage.internal/tfstage/internal/runner"
)

// WithHooks runs the job's work between the root's hooks. A hook that fails fails the root.
func (j *Job) WithHooks(work func() error) error {
	hooks := j.Root.Hooks
	if err := j.hook("before", hooks.Before); err != nil {
		return err
	}
	err := work()
	if j.TF.Host.Stopped() { // no process starts after that
		return err
	}
	return cmp.Or(err, j.hook("after", hooks.After, "TFSTAGE_STATUS="+string(j.statusAfter(err))))
}

func (j *Job) hook(name, line string, env ...string) error {
	if line == "" {
		return nil
	}
	j.Console.Working("Running its " + name + " hook")
	defer j.Console.Working("")
	output, status, err := j.TF.Host.Hear(0, runner.Shell(j.Root.Dir, append(j.TF.Env(), env...), line))
	j.relay(output)
	if err == nil && status != 0 {
		err = fmt.Errorf("the %s hook ended with status %d", name, status)
	}
	return err
}
