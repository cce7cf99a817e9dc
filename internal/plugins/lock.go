package plugins

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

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
	file, _ := hclsyntax.ParseConfig(source, LockFile, hcl.InitialPos)
	body, _ := file.Body.(*hclsyntax.Body)
	entries := map[string]Entry{}
	for _, syntax := range body.Blocks {
		if len(syntax.Labels) != 1 {
			continue
		}
		block := &tfconfig.Block{Body: syntax.Body}
		entry := Entry{Version: block.Text("version"), Text: string(syntax.Range().SliceBytes(source))}
		for _, expr := range tfconfig.Elements(block.Expr("hashes")) {
			if hash, ok := tfconfig.Constant(expr, cty.String); ok {
				entry.hashes = append(entry.hashes, hash.AsString())
			}
		}
		entries[syntax.Labels[0]] = entry
	}
	return entries
}

// IsIn reports whether the locked version of a provider is in a folder of providers.
func (e Entry) IsIn(dir, source string) bool {
	_, err := os.Stat(filepath.Join(dir, source, e.Version, platform))
	return e.Version != "" && err == nil
}
