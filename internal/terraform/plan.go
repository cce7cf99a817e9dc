package terraform

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
	"tfstage.internal/tfstage/internal/tfplan"
)

// Flags are what the user passes on to plans and applies.
type Flags struct {
	JSON, NoLock bool
	// Shared go to both, as they were typed.
	Shared, PlanOnly, ApplyOnly         []string
	StateOut, Backup, GenerateConfigOut string
}

// HideSensitive drops -show-sensitive.
func (f *Flags) HideSensitive() {
	f.Shared = lists.Except(f.Shared, func(flag string) bool { return strings.HasPrefix(flag, "-show-sensitive") })
}

const statusFailed, statusChanges = 1, 2

func (c *Client) commonFlags(flags Flags) []string {
	return slices.Concat(flags.Shared, when(flags.NoLock || (c.isCopy && !c.lasts), "-lock=false"),
		when(flags.JSON, "-json"), c.stateFlag())
}

func (c *Client) applyFlags(flags Flags) []string {
	return slices.Concat(c.commonFlags(flags), flags.ApplyOnly, valued("-state-out", flags.StateOut),
		valued("-backup", flags.Backup))
}

func (c *Client) stateFlag() []string { return valued("-state", c.StatePath) }

func when(wanted bool, flag string) []string {
	if wanted {
		return []string{flag}
	}
	return nil
}

func valued(flag, value string) []string { return when(value != "", flag+"="+value) }

func (f Flags) planning(s stage.Selection) []string {
	return slices.Concat(f.PlanOnly, when(s.Mode != stage.Normal, "-"+string(s.Mode)),
		when(s.NoRefresh, "-refresh=false"), when(s.MinimalRefresh, minimalRefresh),
		addr.Flags("-target", s.Targets), addr.Flags("-exclude", s.Excludes), addr.Flags("-replace", s.Replaces))
}

// Plan makes a plan file. It is read as JSON unless it is idle and inspect is not set.
func (c *Client) Plan(request stage.Request, flags Flags, inspect bool) (*stage.Draft, error) {
	if request.State != nil {
		twin, remove, err := c.withState(request.State)
		if err != nil {
			return nil, err
		}
		defer remove()
		c = twin
	}
	if len(request.SwitchedOff)+len(request.CreateFirst) > 0 {
		twin, remove, err := c.withOtherCode(request, flags)
		if err != nil {
			return nil, err
		}
		defer remove()
		c = twin
	}
	file, err := c.Host.Scratch.Write("plan-*", nil)
	if err != nil {
		return nil, err
	}
	if request.Mode != stage.Normal {
		flags.GenerateConfigOut = ""
	} else if request.Guard && flags.GenerateConfigOut != "" { // or Terraform refuses the imports that have no block
		flags.GenerateConfigOut = file + ".tf"
	}
	args := slices.Concat(valued("-out", file), c.commonFlags(flags), flags.planning(request.Selection),
		valued("-generate-config-out", flags.GenerateConfigOut))
	d := &stage.Draft{File: file, Plan: tfplan.Of()}
	tf := c.with("TF_IN_AUTOMATION=1") // or it tells the user to apply the private file
	d.Result, err = tf.stream("plan -input=false -detailed-exitcode", c.Root.Assignments(), args,
		func(message tfdiag.Message) {
			if message.Event == tfdiag.AwaitingLock {
				c.Observer.Working("Waiting for the state lock")
			} else {
				d.Output = append(d.Output, message)
			}
		})
	if c.Host.Stopped() {
		return nil, runner.ErrInterrupted
	} else if err != nil && tfdiag.FailureIn(err) == nil { // a status is judged along with the plan
		return nil, err
	}
	if d.Failed = d.Status == statusFailed; d.Failed && request.Mode == stage.Destroy {
		return d, nil // one that fails in its refresh leaves no plan to read
	}
	return d, c.readDraft(d, request, inspect)
}

func (c *Client) readDraft(d *stage.Draft, request stage.Request, inspect bool) error {
	// Without a plan file, it failed before any gate could matter.
	if info, err := os.Stat(d.File); err != nil || info.Size() == 0 || d.Status > statusChanges {
		said := lists.Where(d.Output, func(m tfdiag.Message) bool { return m.Diagnostic != nil || m.Event == tfdiag.Version })
		d.Trailer = append(said, d.Trailer...)
		return d.Err("plan")
	}
	// A wrapper may have changed the exit status, so that can only add to what the plan says.
	glance, mode := GlanceAt(d.File), request.Mode
	d.Start, d.Answers = glance.Start, func(block addr.Address) map[string]any { return glance.answers(d.Plan, block) }
	var outline *tfplan.Plan
	if request.Suffices != nil && !inspect && !d.Failed {
		outline = glance.Outline()
	}
	if outline != nil && request.Suffices(outline) {
		d.Plan = outline
	} else if d.Status != 0 || inspect || mode == stage.RefreshOnly || !glance.Idle || glance.FoundGone ||
		(glance.Drifted && request.NeedsDrift) {
		var err error
		if d.Plan, err = c.Inspect(d.File); err != nil && d.Failed {
			return d.Err("plan")
		} else if err != nil {
			return cmp.Or(c.Host.Scratch.Probe(), err)
		}
		glance.addOutputTypes(d.Plan)
	}
	d.HasChanges = d.Status == statusChanges || d.Plan.Acts || (mode == stage.RefreshOnly && d.Plan.Drifted)
	return nil
}

func (c *Client) withState(state []byte) (*Client, func(), error) {
	if (c.isCopy || c.Root.BackendType() == backend.Local) && !c.Root.IsEncrypted() {
		file, err := c.Host.Scratch.Write("state-*", state)
		twin := c.with()
		twin.StatePath, twin.isCopy = file, true
		return twin, func() { _ = os.Remove(file) }, err
	}
	return c.standIn(shadow.Changes{State: state})
}

// withOtherCode returns a client for a copy with this one's state. Its plan holds its code, and is applied here.
func (c *Client) withOtherCode(request stage.Request, flags Flags) (*Client, func(), error) {
	if flags.GenerateConfigOut != "" { // it would be written in the copy
		return nil, nil, stage.ErrNoStandIn
	}
	changes := cmp.Or(c.changes, &shadow.Changes{Live: true})
	twin, remove, err := c.standIn(changes.SwitchingOff(request.SwitchedOff).CreatingFirst(request.CreateFirst))
	if err == nil && c.isCopy {
		twin.StatePath, twin.isCopy = c.StatePath, true
	}
	return twin, remove, err
}

func (c *Client) standIn(changes shadow.Changes) (*Client, func(), error) {
	twin, remove, err := c.InCopy(changes)
	if errors.As(err, new(*shadow.UnfaithfulError)) {
		err = stage.ErrNoStandIn
	}
	return twin, remove, err
}

// Apply applies a stage's plan file.
func (c *Client) Apply(s *stage.Stage, flags Flags, each func(tfdiag.Message)) (tfdiag.Result, error) {
	return c.stream("apply -input=false", c.assignmentsToApply(s), append(c.applyFlags(flags), s.PlanFile), each)
}

// Unplanned runs `plan` or `apply -auto-approve` with no plan file.
func (c *Client) Unplanned(
	apply bool, s stage.Selection, flags Flags, each func(tfdiag.Message),
) (tfdiag.Result, error) {
	command, args := "plan -input=false", c.commonFlags(flags)
	if apply {
		command, args = "apply -input=false -auto-approve", c.applyFlags(flags)
	}
	return c.stream(command, c.Root.Assignments(), append(args, flags.planning(s)...), each)
}

// ErrOtherPlan says that ApplyAnew was shown other changes, and made none.
var ErrOtherPlan = errors.New("the plan that the apply made differs from the one approved, so nothing was changed")

// ApplyAnew plans and applies a stage in one process. It says yes only if that plan reads
// exactly as the stage's does, and hands over the output from there on. With no change, nothing is asked.
func (c *Client) ApplyAnew(s *stage.Stage, flags Flags, each func(tfdiag.Message)) (tfdiag.Result, error) {
	approved, renderErr := c.Render(s.PlanFile)
	stdin, answer, err := os.Pipe()
	if err = cmp.Or(renderErr, err); err != nil {
		return tfdiag.Result{}, err
	}
	defer func() { _, _ = stdin.Close(), answer.Close() }()
	var want, got []tfdiag.Message
	tfdiag.Split(strings.Lines(string(approved)), false, func(m tfdiag.Message) { want = append(want, m) })
	flags.JSON = false // or it could not ask
	flags.HideSensitive()
	tf, args := c.with("TF_INPUT=1"), append(c.applyFlags(flags), flags.planning(s.Selection)...)
	tf.stdin = stdin
	approves, differs, skipped := false, false, 0
	result, err := tf.stream("apply", c.Root.Assignments(), args, func(message tfdiag.Message) {
		switch {
		case skipped > 0:
			skipped--
		case approves || message.Event == tfdiag.Finished:
			approves = true
			each(message)
		case message.Event == tfdiag.Asking:
			approves = slices.Equal(tfdiag.Changes(got), tfdiag.Changes(want))
			if differs, skipped = !approves, 2; approves { // the rest of the question is two lines
				_, _ = answer.WriteString("yes\n") // without it Terraform fails, and changes nothing
			}
			_ = answer.Close()
		default:
			// Any other question, such as for a provider's setting, gets no answer.
			if got = append(got, message); message.Event == tfdiag.AskingOther {
				_ = answer.Close()
			}
		}
	})
	if differs {
		return tfdiag.Result{Status: statusFailed}, ErrOtherPlan
	}
	return result, err
}
