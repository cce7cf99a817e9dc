// Package source reads a root from disk: its modules, variable files and version files.
// The packages that describe a configuration touch no file themselves.
package source

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"

	"tfstage.internal/tfstage/internal/tfconfig"
)

// MaxFileSize is the largest configuration file that is read.
const MaxFileSize = 64 << 20

// Module reads the module in dir, which is relative to root. With tofu set it is read as
// OpenTofu would. After an error it still has the files that could be read.
func Module(root, dir string, tofu bool) (*tfconfig.Module, error) {
	names, err := listFiles(Resolve(root, dir))
	if err != nil {
		return nil, err
	}
	var files []*tfconfig.File
	var problems []error
	for _, name := range tfconfig.Select(names, tofu) {
		if file, err := parseFile(root, path.Join(dir, name)); err != nil {
			problems = append(problems, err)
		} else {
			files = append(files, file)
		}
	}
	m := tfconfig.Build(dir, files, tofu)
	m.DependsOnProgram = m.DependsOnProgram || slices.ContainsFunc(names, tfconfig.IsTofuFile)
	return m, errors.Join(problems...)
}

func listFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

// CodeFiles lists the files in a folder that OpenTofu reads as code. A folder that cannot be listed has none.
func CodeFiles(dir string) []string {
	names, _ := listFiles(dir)
	return tfconfig.Select(names, true)
}

func parseFile(root, name string) (*tfconfig.File, error) {
	onDisk := Resolve(root, name)
	if info, err := os.Stat(onDisk); err == nil && info.Size() > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxFileSize>>20)
	}
	text, err := os.ReadFile(onDisk)
	if err != nil {
		return nil, err
	}
	return tfconfig.Parse(name, text)
}
