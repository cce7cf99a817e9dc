package runner

import (
	"errors"
	"io"
	"os"
	"time"

	"tfstage.internal/tfstage/internal/scratch"
)

const pollInterval = 25 * time.Millisecond

// followed reads a file while another process writes it.
type followed struct {
	writer, reader *os.File
	finished       chan struct{}
}

func newFollowed(dir *scratch.Dir) (*followed, error) {
	created, err := dir.Create("output-*")
	if err != nil {
		return nil, err
	}
	// Appending lets a provisioner's background process share the file safely.
	writer, err := os.OpenFile(created.Name(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, errors.Join(err, created.Close())
	}
	// Without a name it cannot outlive a crash. Windows refuses, and there it
	// goes with the folder.
	_ = os.Remove(created.Name())
	return &followed{writer, created, make(chan struct{})}, nil
}

func (f *followed) Read(p []byte) (int, error) {
	for {
		n, err := f.reader.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		select {
		case <-f.finished:
			return f.reader.Read(p)
		case <-time.After(pollInterval):
		}
	}
}

// finish says that nothing more will be written.
func (f *followed) finish() { close(f.finished) }

func (f *followed) close() {
	_ = f.writer.Close()
	_ = f.reader.Close()
}
