package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

func TestPublishIsWholeOrNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	for _, mode := range []fs.FileMode{0o755, Private} {
		fixture.Error(t, Publish(filepath.Join(dir, "file"), []byte(mode.String()), mode), "")
		fixture.Equal(t, fixture.Must(os.Stat(filepath.Join(dir, "file"))).Mode(), mode)
		fixture.Equal(t, string(fixture.Must(ReadIfAny(filepath.Join(dir, "file")))), mode.String())
	}
	fixture.Error(t, Publish(dir, []byte("over a folder"), Private), "rename")
	fixture.Equal(t, lists.Map(fixture.Must(os.ReadDir(filepath.Dir(dir))), os.DirEntry.Name), []string{"new"})
}

func TestOnlyAMissingFileCountsAsNone(t *testing.T) {
	dir := fixture.Dir(t, "-- full/file --\n")
	content, err := ReadIfAny(filepath.Join(dir, "missing"))
	fixture.Equal(t, []any{content == nil, err, Remove(filepath.Join(dir, "missing"))}, []any{true, nil, nil})
	_, err = ReadIfAny(dir)
	fixture.Error(t, err, "directory")
	fixture.Error(t, Remove(filepath.Join(dir, "full")), "not empty")
}

func TestReadUpTo(t *testing.T) {
	path := filepath.Join(fixture.Dir(t, "#"), "main.tf")
	for size, want := range map[int64]string{1 << 20: "", 1<<20 + 1: "it is larger than the limit of 1 MiB"} {
		fixture.Error(t, os.Truncate(path, size), "")
		_, err := ReadUpTo(1<<20, path, "it")
		fixture.Error(t, err, want)
	}
}

func TestAbove(t *testing.T) {
	top := fixture.Dir(t, "-- .git --\n-- a/b/file --\n")
	dir := filepath.Join(top, "a", "b")
	fixture.Equal(t, Above(dir, ".git"), []string{dir, filepath.Dir(dir), top})
	all := Above(dir, "")
	fixture.Equal(t, []string{all[3], all[len(all)-1]}, []string{filepath.Dir(top), "/"})
}

func TestWrite(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	fixture.Error(t, Write(path, os.O_EXCL, Private, strings.NewReader("a")), "")
	fixture.Error(t, Write(path, os.O_EXCL, Private, strings.NewReader("b")), "exists")
	fixture.Error(t, Write(path, os.O_APPEND, 0o644, strings.NewReader("c")), "")
	fixture.Equal(t, string(fixture.Must(os.ReadFile(path))), "ac")
	fixture.Equal(t, fixture.Must(os.Stat(path)).Mode(), Private)
}
