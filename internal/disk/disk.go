// Package disk reads and writes whole files.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Exists reports whether there is anything at a path.
func Exists(parts ...string) bool {
	_, err := os.Stat(filepath.Join(parts...))
	return err == nil
}

// ReadIfAny takes a file that does not exist for an empty one.
func ReadIfAny(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	return content, unlessMissing(err)
}

// ReadUpTo refuses a file that is larger than a limit, before reading any. The error calls it by name.
func ReadUpTo(limit int64, path, name string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.Size() > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return os.ReadFile(path)
}

// Remove removes a file, if it exists.
func Remove(path string) error { return unlessMissing(os.Remove(path)) }

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Private is the mode of a file that only its owner can read.
const Private = 0o600

// Publish writes a file whole or not at all, and makes any folder that it lacks.
func Publish(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".tfstage-*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if mode != Private { // as it was made; some file systems refuse any change
		err = errors.Join(err, file.Chmod(mode))
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Write opens a file for writing with more flags, creating it if need be, and copies content to it.
func Write(path string, flags int, mode fs.FileMode, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flags, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// Above lists a folder and those above it, as absolute paths. It ends early at one that holds a marker.
func Above(dir, marker string) []string {
	dir, _ = filepath.Abs(dir) // without a working folder, nothing is found
	if filepath.Dir(dir) == dir || (marker != "" && Exists(dir, marker)) {
		return []string{dir}
	}
	return append([]string{dir}, Above(filepath.Dir(dir), marker)...)
}

// Relative spells a path from a folder, with forward slashes. One that cannot be stays as it is.
func Relative(base, path string) string {
	if rel, err := filepath.Rel(base, path); err == nil {
		path = rel
	}
	return filepath.ToSlash(path)
}

// Holds reports whether path is folder itself or lies beneath it. It follows no link.
func Holds(folder, path string) bool { return filepath.IsLocal(Relative(folder, path)) }
