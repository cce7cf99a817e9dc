package scratch

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/fixture"
)

func TestOnlyAbandonedFoldersAreSwept(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	running, killed, starting := fixture.Must(New()), fixture.Must(New()), fixture.Must(New())
	for _, d := range []*Dir{running, killed} {
		fixture.Error(t, os.Chtimes(filepath.Join(d.path, "lock"), time.Time{}, time.Now().Add(-time.Hour)), "")
	}
	for _, d := range []*Dir{killed, starting} {
		fixture.Error(t, d.lock.Unlock(), "")
	}
	next := fixture.Must(New())
	fixture.Equal(t, fixture.Must(os.Stat(next.path)).Mode().Perm(), 0o700)
	fixture.Error(t, next.Close(), "")
	for d, stays := range map[*Dir]bool{running: true, starting: true, killed: false, next: false} {
		fixture.Equal(t, disk.Exists(d.path), stays)
	}
}
