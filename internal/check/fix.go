package check

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

type edit = tfconfig.Edit

// formatted lays out generated code, indented to stand at a place in a file.
func formatted(code, indent string) string {
	return indented(string(hclwrite.Format([]byte(strings.ReplaceAll(code, "\r\n", "\n")))), indent)
}

// indented indents every line but the first.
func indented(text, indent string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i := 1; i < len(lines); i++ {
		if lines[i] != "" {
			lines[i] = indent + lines[i]
		}
	}
	return strings.Join(lines, "\n")
}

// indentOf returns the white space that starts the line of a range.
func indentOf(module *tfconfig.Module, at hcl.Range) string {
	at.End, at.Start.Byte = at.Start, 0
	before := module.Source(at)
	line := before[strings.LastIndex(before, "\n")+1:]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// appendBlock returns the edit that adds a block at the end of a body. A body
// written on one line cannot take one, and is opened up.
func appendBlock(module *tfconfig.Module, block *tfconfig.Block, code string) edit {
	whole := block.Braces
	indent := indentOf(module, whole)
	added := indent + "  " + formatted(code, indent+"  ") + "\n" + indent + "}"
	source := module.Source(whole)
	if whole.Start.Line == whole.End.Line {
		if inner := strings.TrimSpace(source[1 : len(source)-1]); inner != "" {
			added = indent + "  " + inner + "\n\n" + added
		}
		return edit{Range: whole, Text: "{\n" + added}
	}
	whole.Start.Byte += len(strings.TrimRight(source[:len(source)-1], " \t"))
	return edit{Range: whole, Text: "\n" + added}
}

// Fix applies the corrections that are certain, and marks them as fixed. Each file
// is written whole or not at all, and only if it still parses.
func Fix(dir string, findings []*Finding) error {
	byFile := map[string][]edit{}
	var applied []*Finding
	for _, f := range findings {
		clashes := slices.ContainsFunc(f.edits, func(e edit) bool {
			return slices.ContainsFunc(byFile[e.Range.Filename],
				func(other edit) bool { return other != e && other.Range.Overlaps(e.Range) })
		})
		if !f.Fixable || clashes { // the next -fix gets to it
			continue
		}
		for _, e := range f.edits {
			byFile[e.Range.Filename] = append(byFile[e.Range.Filename], e)
		}
		applied = append(applied, f)
	}
	for name, edits := range byFile {
		if err := rewrite(source.Resolve(dir, name), lists.Distinct(edits)); err != nil {
			return fmt.Errorf("%s was not fixed: %w", name, err)
		}
	}
	for _, f := range applied {
		f.Fixed = true
	}
	return nil
}

func rewrite(path string, edits []edit) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if bytes.Contains(source, []byte("\r\n")) {
		for i := range edits {
			edits[i].Text = strings.ReplaceAll(edits[i].Text, "\n", "\r\n")
		}
	}
	source = tfconfig.Edited(source, edits)
	if _, diags := hclwrite.ParseConfig(source, path, hcl.InitialPos); diags.HasErrors() {
		return fmt.Errorf("the result would not parse: %w", tfconfig.SyntaxError(diags))
	}
	return disk.Publish(path, source, info.Mode().Perm())
}
