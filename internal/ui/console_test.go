package ui

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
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
