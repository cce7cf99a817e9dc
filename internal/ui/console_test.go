package ui

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfdiag"
)

func TestStageHeading(t *testing.T) {
	var out bytes.Buffer
	d := New(runner.Streams{Out: &out, Err: &out}, Options{})
	defer d.Close()
	d.Root("app", 4, false).Show(&stage.Stage{
		Number: 1, Plan: sample.Plan("a.b create"), Rendering: tfdiag.Lines("\x1b[1mplan\x1b[0m"),
		Waits: []stage.Wait{
			{Reason: "It waits.", Deferred: sample.Addresses(
				"a.c module.m.a.a module.m.a.b module.m.a.c module.m.a.d module.m.a.e")},
		},
	})
	fixture.Equal(t, strings.Split(out.String(), "app  | "), []string{
		"", "\n", "Stage 1: 1 change now, 6 resources deferred\n", "  It waits.\n",
		"  Deferred: a.c, module.m (5 resources)\n", "\n", "plan\n",
	})
}

func TestOthersWaitWhileOneIsAsked(t *testing.T) {
	var out bytes.Buffer
	d := New(runner.Streams{In: strings.NewReader("yes\r\nleft"), Out: &out, Err: &out}, Options{Asks: true})
	defer d.Close()
	asked, other := d.Root("a", 1, false), d.Root("b", 1, false)
	asked.Show(&stage.Stage{Number: 1, Final: true, HasChanges: true, Plan: sample.Plan("")})
	other.Notice("meanwhile")
	fixture.Equal(t, []bool{fixture.Must(asked.Approve("Sure?")), strings.Contains(out.String(), "meanwhile")},
		[]bool{true, false})
	asked.Reviewed()
	fixture.Equal(t, strings.HasSuffix(out.String(), "b | meanwhile\n"), true)
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFailedWriteStopsTheRun(t *testing.T) {
	stopped := false
	d := New(runner.Streams{Out: fullDisk{}, Err: io.Discard}, Options{Stop: func() { stopped = true }})
	defer d.Close()
	d.Print("plan")
	fixture.Equal(t, stopped && errors.Is(d.Failure(), syscall.ENOSPC), true)
}

func TestEveryLineOfJSONOutputIsJSONAndNamesItsRoot(t *testing.T) {
	var out bytes.Buffer
	d := New(runner.Streams{Out: &out, Err: io.Discard}, Options{JSON: true})
	defer d.Close()
	c := d.Root(`a"b`, 0, false)
	c.Notice("two\nlines")
	c.Warn("careful")
	c.Output(tfdiag.Message{Text: "plain"})
	c.Output(tfdiag.Message{Text: `{"type":"version"}`, Type: "version"})
	c.Show(&stage.Stage{Number: 1, Plan: sample.Plan("a.b create")})
	c.Fail(errors.New("summary\ndetail"))
	var types []string
	for line := range strings.Lines(out.String()) {
		var event struct {
			Type string
			Root string `json:"tfstage_root"`
		}
		fixture.Error(t, json.Unmarshal([]byte(line), &event), "")
		fixture.Equal(t, event.Root, `a"b`)
		types = append(types, event.Type)
	}
	fixture.Equal(t, types, []string{"tfstage_notice", "diagnostic", "log", "version", "tfstage_stage", "diagnostic"})
}

func TestSummaryCountsOnlyWhatWasApplied(t *testing.T) {
	run := report.New("apply", []*engine.Outcome{{Name: "app", Status: engine.Failed, Stages: []*stage.Stage{
		{Number: 1, Applied: true, Plan: sample.Plan("a.b delete,create; a.c update")},
		{Number: 2, Final: true, Plan: sample.Plan("a.d create")},
	}}})
	for layered, want := range map[bool]string{
		false: "Stage Result Add Change Destroy Deferred Time 1 applied 1 1 1 0 0s 2 failed 1 0 0 0 0s " +
			"Not finished. In the 1 stage that completed: 1 added, 1 changed, 1 destroyed.",
		true: "Root Result Add Change Destroy Deferred Time app failed 1 1 1 0 0s",
	} {
		var out bytes.Buffer
		New(runner.Streams{Out: &out, Err: &out}, Options{}).Summary(run, layered)
		fixture.Equal(t, strings.Join(strings.Fields(out.String()), " "), want)
	}
}

func TestHiddenWorkIsMentionedNowAndThenUntilClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		d := New(runner.Streams{Out: &out, Err: &out}, Options{})
		d.Root("", 0, false).Working("Planning")
		time.Sleep(45 * time.Second) // on the test's own clock
		d.Close()
		time.Sleep(time.Minute)
		fixture.Equal(t, out.String(), "Planning...\nPlanning... [31s elapsed]\n")
	})
}
