package terraform

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/shadow"
	"tfstage.internal/tfstage/internal/tfdiag"
)

func unsavedMessage(detail string) tfdiag.Message {
	return tfdiag.Message{
		Diagnostic: &tfdiag.Diagnostic{Error: true, Summary: "Failed to persist state to backend", Detail: detail},
	}
}

var savedAside = unsavedMessage(`the state has been written to the file "errored.tfstate" in the current`)

func withErrored(t *testing.T, dir, content string) string {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "errored.tfstate"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestRootsThatWriteOverEachOtherAreNotGivenOneState(t *testing.T) {
	t.Parallel()
	host, dir := &Host{}, t.TempDir()
	for _, step := range []struct {
		name, found string
		isLost      bool
	}{{"first", `{"lineage":"a"}`, false}, {"same", `{"lineage":"a"}`, true}, {"emptied", "", true},
		{"torn", `{"lineage":"b"}"}`, true}, {"other", `{"lineage":"b"}`, false}} {
		c := New(host, &root.Root{Spec: root.Spec{Dir: withErrored(t, dir, step.found), DataDir: step.name}}, nil)
		err := c.unsavedIn(savedAside)
		copies, _ := filepath.Glob(filepath.Join(dir, "errored-"+step.name+"-*"))
		if !errors.Is(err, ErrUnsaved) || errors.Is(err, errWrittenOver) != step.isLost || (copies == nil) != step.isLost {
			t.Errorf("%s: got %v, and the copies %v", step.name, err, copies)
		}
	}
}

func TestAnUnsavedStateOutlastsItsCopyAndAFolderThatTakesNothing(t *testing.T) {
	lasting, closed := t.TempDir(), filepath.Join(withErrored(t, t.TempDir(), ""), "errored.tfstate")
	t.Setenv("TMPDIR", lasting)
	c := New(&Host{}, &root.Root{Spec: root.Spec{Dir: closed}}, nil)
	c.isCopy, c.chdir, c.StatePath = true, withErrored(t, t.TempDir(), "{}"), "private.tfstate"
	err := c.unsavedIn(savedAside)
	copies, _ := filepath.Glob(filepath.Join(lasting, "errored-*"))
	if len(copies) != 1 || err == nil || !strings.Contains(err.Error(), copies[0]+" in the place of private.tfstate") {
		t.Errorf("got %v, and the copies %v", err, copies)
	}
}

func TestUnsavedWithNoFileToKeep(t *testing.T) {
	t.Parallel()
	c := New(&Host{}, &root.Root{}, nil)
	if err := c.unsavedIn(unsavedMessage("printed above")); err == nil || !strings.Contains(err.Error(), "printed it") {
		t.Errorf("a printed state: got %v", err)
	}
	c.changes = &shadow.Changes{Live: true}
	if err := c.unsavedIn(savedAside); err != nil {
		t.Errorf("a token that could not be stored: got %v", err)
	}
}
