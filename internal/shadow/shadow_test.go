package shadow

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
)

func TestCopy(t *testing.T) {
	const code = "terraform {\n  backend \"s3\" {}\n}\nlocals { here = abspath(\".\") }\n"
	dir := fixture.Dir(t, "-- root/main.tf --\n"+code+"-- beside.txt --\ntext\n")
	r := fixture.Must(root.Read(root.Spec{Dir: filepath.Join(dir, "root"), Settings: &settings.File{}}))
	made := fixture.Must(Make(r, Changes{State: []byte("state"), Files: map[string]string{"new.tf": "#"}}, t.TempDir()))
	read := func(parts ...string) string { return string(fixture.Must(os.ReadFile(filepath.Join(parts...)))) }

	copied := read(made.Dir, "main.tf")
	fixture.Equal(t, []any{
		strings.Contains(copied, "backend"), strings.Contains(copied, r.SpelledDir()), strings.Count(copied, "\n"),
	},
		[]any{false, true, strings.Count(code, "\n")})
	fixture.Equal(t, []string{read(made.Dir, "../beside.txt"), read(made.StatePath), read(r.Dir, "main.tf")},
		[]string{"text\n", "state", code})
	fixture.Equal(t, source.CodeFiles(r.Dir), []string{"main.tf"})

	r.Env = environ.Env{"TF_ENCRYPTION=on"}
	_, err := Make(r, Changes{}, t.TempDir())
	fixture.Error(t, err, "encrypted")
}

func TestCopiedFilesKeepTheirModes(t *testing.T) {
	dir := fixture.Dir(t, "-- main.tf --\n-- src/run.sh --\n")
	r := fixture.Must(root.Read(root.Spec{Dir: dir, Settings: &settings.File{}}))
	modeIn := func(dir string) os.FileMode { return fixture.Must(os.Stat(filepath.Join(dir, "src/run.sh"))).Mode() }
	for _, mode := range []os.FileMode{0o444, 0o777} {
		fixture.Equal(t, os.Chmod(filepath.Join(dir, "src/run.sh"), mode), nil)
		fixture.Equal(t, modeIn(fixture.Must(Make(r, Changes{}, t.TempDir())).Dir), modeIn(dir))
	}
}
