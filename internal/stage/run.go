package stage

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// ErrDeclined ends a run whose user did not say yes.
var ErrDeclined = errors.New("the stage was not approved")

// maxRestarts bounds how often a stage is planned again because of other runs.
const maxRestarts = 10

// Run is one command in one root.
type Run struct {
	// Stages has every stage that was shown.
	Stages []*Stage

	root     *root.Root
	options  Options
	observer Observer

	applied       map[string]bool
	lineage       string
	debts         []Debt
	ledger        string
	ledgerRead    bool
	inherited     bool // the ledger held debts when the run began
	recordedMoves bool
	generated     bool // -generate-config-out named no existing file
	sawVersion    bool
}

// New starts a run in a root that has been prepared.
func New(r *root.Root, options Options, observer Observer) *Run {
	run := &Run{root: r, options: options, observer: observer, applied: map[string]bool{}, ledger: ledgerPath(r)}
	for _, address := range options.Replaces {
		run.debts = append(run.debts, Debt{Address: address})
	}
	_, err := os.Lstat(tfconfig.Resolve(r.Dir, options.GenerateConfigOut))
	run.generated = err != nil
	return run
}

// Plan plans and shows the next stage.
func (r *Run) Plan() (*Stage, error) {
	started := time.Now()
	var stage *Stage
	err := r.root.WithInit(r.observer, func() (err error) {
		for range maxRestarts {
			if stage, err = r.next(); !errors.Is(err, errStateChanged) {
				break
			}
			r.discardGenerated()
		}
		return err
	})
	if failure := (*runner.Failure)(nil); errors.As(err, &failure) {
		r.hideSecrets(failure.Trailer)
	}
	if refused := (*refusal)(nil); errors.As(err, &refused) {
		refused.late = len(r.Stages) > 0
	}
	if err != nil {
		return nil, err
	}
	r.hideSecrets(stage.Rendering)
	stage.Owed, stage.Duration = slices.Concat(r.debts, stage.Owed), time.Since(started)
	if r.options.Preview != "" {
		stage.Notes = append([]string{r.options.Preview}, stage.Notes...)
	}
	r.Adopt(stage)
	return stage, nil
}

func (r *Run) hideSecrets(messages []runner.Message) {
	for i := range messages {
		messages[i].Text = r.options.Secrets.Hide(messages[i].Text)
	}
}

// Adopt shows a stage and makes it the run's next, also one that another run planned.
func (r *Run) Adopt(stage *Stage) {
	r.Stages = append(r.Stages, stage)
	stage.Number = len(r.Stages)
	stage.Rendering = slices.DeleteFunc(stage.Rendering, r.isRepeatedVersion)
	r.observer.Show(stage)
}

// isRepeatedVersion keeps -json output to the one version line that opens it.
func (r *Run) isRepeatedVersion(message runner.Message) bool {
	repeated := r.sawVersion && message.Type == "version"
	r.sawVersion = r.sawVersion || message.Type == "version"
	return repeated
}

func (r *Run) next() (*Stage, error) {
	activity := "Planning"
	if len(r.Stages) > 0 {
		activity = fmt.Sprintf("Planning stage %d", len(r.Stages)+1)
	}
	r.observer.Working(activity)
	w := &world{
		Options: r.options, graph: r.root.Graph, values: r.root.Values, applied: r.applied,
		hasSettings: r.root.HasSettings, policy: r.root.Policy, console: r.root.Console, command: r.root.Command,
	}
	if err := r.inherit(w); err != nil {
		return nil, err
	}
	// A root with no provider gate is planned at once, like plain Terraform.
	if len(r.Stages) > 0 || len(w.graph.ProviderGates()) > 0 || r.root.HasIdleProvider() {
		if err := r.survey(w); err != nil {
			return nil, err
		}
		if err := errors.Join(w.checkAbandoned(), w.checkServerless(), w.checkWithdrawn()); err != nil {
			return nil, err
		}
	}
	p := &planner{newRound(w), r}
	switch r.options.Mode {
	case runner.Destroy:
		return p.destroy()
	case runner.RefreshOnly:
		return p.refreshOnly()
	default:
		return p.ordinary(false)
	}
}

// survey gives a world the state, if it does not have it yet.
func (r *Run) survey(w *world) error {
	if w.state != nil {
		return nil
	}
	state, err := r.root.State()
	if err != nil {
		return err
	}
	if (r.lineage != "" && state.Lineage != r.lineage) || (len(r.applied) > 0 && state.Lineage == "") {
		return fmt.Errorf("the state is no longer the one that stage %d changed: its lineage was %q and is now %q", len(r.Stages), r.lineage, state.Lineage)
	}
	if len(state.Objects) > 0 || len(r.Stages) > 0 { // a state that was never written has no lasting lineage
		r.lineage = state.Lineage
	}
	w.know(state)
	return nil
}

// inherit takes over the replacements that an earlier run left owing.
func (r *Run) inherit(w *world) error {
	if r.ledgerRead || r.options.Mode != runner.Normal {
		return nil
	}
	stored, err := readLedger(r.ledger)
	if err == nil && len(stored.Debts) > 0 {
		err = r.survey(w)
	}
	if r.ledgerRead = err == nil; err != nil || len(stored.Debts) == 0 {
		return err
	}
	r.inherited = true
	if standing := due(stored.Debts, w.state); len(standing) > 0 && (stored.Lineage == "" || stored.Lineage == w.state.Lineage) {
		r.debts = append(r.debts, standing...)
		r.observer.Notice("An earlier run stopped with these replacements owed, and this one makes them: " + replaceFlags(standing))
		r.observer.Working("Planning")
	}
	return nil
}

func replaceFlags(debts []Debt) string {
	return root.ShellLine(runner.AddressFlags("-replace", debtAddresses(debts)))
}

func (r *Run) commonFlags(in *root.Root) []string {
	options := r.options
	options.NoLock = options.NoLock || in.IsCopy()
	return slices.Concat(options.CommonFlags(), in.StateFlag())
}

// discardGenerated removes what a discarded plan wrote for -generate-config-out,
// since Terraform refuses a file that exists.
func (r *Run) discardGenerated() {
	if r.generated {
		_ = os.Remove(tfconfig.Resolve(r.root.Dir, r.options.GenerateConfigOut)) // most plans write none
	}
}

// Apply runs stages until the last is applied. The first is given, or nil if it
// is still to be planned. Each is applied only if review returns nil.
func (r *Run) Apply(first *Stage, review func(*Stage) error) error {
	err := r.loop(first, review)
	if owed := r.stillOwed(); err != nil && len(owed) > 0 {
		r.observer.Notice("These replacements are still owed. The next apply in this folder makes them; anywhere else, add: " + replaceFlags(owed))
	}
	return err
}

func (r *Run) loop(stage *Stage, review func(*Stage) error) (err error) {
	for restarts := 0; ; stage = nil {
		if stage == nil {
			if stage, err = r.Plan(); err != nil {
				return err
			}
		}
		err = review(stage)
		if r.observer.Reviewed(); err != nil {
			return err
		}
		owed := r.debts
		err := r.apply(stage)
		if restarts++; runner.Mentions(err, "Saved plan is stale") && !stage.Saved && restarts <= maxRestarts {
			r.observer.Notice("Another run changed the state before this plan was applied, so it is made again.")
			r.Stages, r.debts = r.Stages[:len(r.Stages)-1], owed
			continue
		}
		if restarts = 0; err != nil || stage.Final {
			return err
		}
		if r.root.Host.Supervisor.Stopped() {
			return runner.ErrInterrupted
		}
	}
}

// stillOwed returns the debts that the ledger holds for the next run.
func (r *Run) stillOwed() []Debt {
	stored, _ := readLedger(r.ledger) // it was read or written a moment ago
	if !slices.ContainsFunc(stored.Debts, func(debt Debt) bool { return debt.Trigger != nil }) {
		return stored.Debts
	}
	if state, err := r.root.State(); err == nil {
		return due(stored.Debts, state)
	}
	return stored.Debts
}

// record notes what a stage did, for the gates of the next.
func (r *Run) record(stage *Stage) {
	stage.Applied, r.recordedMoves = true, r.recordedMoves || stage.Kind == Moves
	if stage.Kind != Ordinary {
		return
	}
	for _, change := range stage.Plan.Effective() {
		if change.Alters() {
			for _, address := range []addr.Address{change.Address, change.Address.Block()} {
				r.applied[address.String()] = true
			}
		}
	}
}
