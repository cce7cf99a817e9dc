package shadow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
)

// MaxCopySize bounds the module folders that are copied for one root.
const MaxCopySize = 1 << 30

// mirror is a view of the whole file system below top. At first everything in it
// is a link to the real thing. Module folders are then made real copies, since
// they are edited, and since data sources such as archive_file write in them.
type mirror struct {
	top string
	// scratch holds the mirror itself, and is never copied.
	scratch string
	copied  int64
	trees   map[string]bool
}

func (m *mirror) path(original string) string {
	return filepath.Join(m.top, strings.TrimPrefix(original, filepath.VolumeName(original)))
}

// open makes a folder of the mirror, and those above it, real. Their entries are links.
func (m *mirror) open(dir string) error {
	if parent := filepath.Dir(dir); parent != dir {
		if err := m.open(parent); err != nil {
			return err
		}
	}
	own := m.path(dir)
	if info, err := os.Lstat(own); err == nil && info.IsDir() {
		return nil
	}
	if err := errors.Join(disk.Remove(own), os.Mkdir(own, 0o700)); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // a folder on the way may allow entering but not listing
	for _, entry := range entries {
		if err := link(filepath.Join(dir, entry.Name()), filepath.Join(own, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) copyTree(dir string) error {
	if m.trees[dir] {
		return nil
	}
	m.trees[dir] = true
	if err := m.open(dir); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		original := filepath.Join(dir, entry.Name())
		switch {
		case entry.Type().IsRegular():
			err = m.copyFile(original, entry)
		case entry.IsDir() && entry.Name() != ".git" && entry.Name() != ".terraform" && original != m.scratch:
			err = m.copyTree(original)
		}
		// Another root that runs meanwhile may have removed a file of its own.
		// What may not be read here is closed to Terraform in the root too.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

func (m *mirror) copyFile(original string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if m.copied += info.Size(); m.copied > MaxCopySize {
		return Unfaithful("its folders hold more than the %d MiB that a scratch copy may take", MaxCopySize>>20)
	}
	from, err := os.Open(original)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	if err := m.replace(original, from); err != nil {
		return err
	}
	return os.Chmod(m.path(original), info.Mode().Perm()) // an archive's digest covers it
}

func (m *mirror) write(original, content string) error {
	if err := m.open(filepath.Dir(original)); err != nil {
		return err
	}
	return m.replace(original, strings.NewReader(content))
}

// replace never writes through a link: O_EXCL refuses one.
func (m *mirror) replace(original string, content io.Reader) error {
	if err := disk.Remove(m.path(original)); err != nil {
		return err
	}
	return disk.Write(m.path(original), os.O_EXCL, disk.Private, content)
}

func link(target, name string) error {
	if err := os.Symlink(target, name); err != nil {
		return Unfaithful("a scratch copy needs symbolic links: %v", err)
	}
	return nil
}
