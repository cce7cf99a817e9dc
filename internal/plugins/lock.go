package plugins

import (
	"os"
	"path/filepath"
	"runtime"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// LockFile is the dependency lock file.
const LockFile = ".terraform.lock.hcl"

const platform = runtime.GOOS + "_" + runtime.GOARCH

// Entry is one provider in it.
type Entry struct {
	Version, Text string
	hashes        []string
}

// ReadLock returns the lock file's entries by source. Terraform reports a file
// that cannot be read.
func ReadLock(dir string) map[string]Entry {
	source, _ := os.ReadFile(filepath.Join(dir, LockFile))
	file, _ := tfconfig.Parse(LockFile, source)
	entries := map[string]Entry{}
	for _, syntax := range file.Body.Blocks {
		if len(syntax.Labels) != 1 {
			continue
		}
		block := tfconfig.BlockOf(syntax)
		entry := Entry{Version: block.Text("version"), Text: string(syntax.Range().SliceBytes(source))}
		for _, expr := range tfconfig.Elements(block.Expr("hashes")) {
			if hash, ok := tfconfig.ConstantText(expr); ok {
				entry.hashes = append(entry.hashes, hash)
			}
		}
		entries[syntax.Labels[0]] = entry
	}
	return entries
}

// IsIn reports whether the locked version of a provider is in a folder of providers.
func (e Entry) IsIn(dir, source string) bool {
	return e.Version != "" && disk.Exists(dir, source, e.Version, platform)
}
