// Package scratch owns the private folder for one run's temporary files.
package scratch

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const pattern = "tfstage-run-*"

// Dir is a folder that only its user can enter.
type Dir struct {
	path string
	lock *flock.Flock
}

// New makes the folder, and removes those that killed runs left behind.
func New() (*Dir, error) {
	sweep()
	path, err := os.MkdirTemp("", pattern)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return nil, err
	}
	d := &Dir{path, flock.New(filepath.Join(path, "lock"))}
	// A file system without locks only loses the sweep.
	_, _ = d.lock.TryLock()
	return d, nil
}

func sweep() {
	paths, _ := filepath.Glob(filepath.Join(os.TempDir(), pattern))
	for _, path := range paths {
		name := filepath.Join(path, "lock")
		// A young folder may be one whose owner is about to lock it.
		if info, err := os.Stat(name); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		lock := flock.New(name)
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = (&Dir{path, lock}).Close()
		}
	}
}

// Close removes the folder.
func (d *Dir) Close() error { return errors.Join(d.lock.Close(), os.RemoveAll(d.path)) }

// Write stores content in a new file, named as for os.CreateTemp, and returns its path.
func (d *Dir) Write(pattern string, content []byte) (string, error) {
	file, err := os.CreateTemp(d.path, pattern)
	if err != nil {
		return "", err
	}
	_, err = file.Write(content)
	return file.Name(), errors.Join(err, file.Close())
}

// Probe returns the error that a write to the folder meets, such as a full disk.
func (d *Dir) Probe() error {
	name, err := d.Write("probe-*", make([]byte, 64<<10))
	_ = os.Remove(name) // the folder goes anyway
	return err
}

// Path is where the folder is.
func (d *Dir) Path() string { return d.path }

// Mkdir makes a new folder inside.
func (d *Dir) Mkdir(pattern string) (string, error) { return os.MkdirTemp(d.path, pattern) }
