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

	"tfstage.internal/tfstage/internal/scratch"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// edit replaces a range of a file. hclwrite makes the new code, and it is spliced
// in: writing a whole file back through hclwrite would also reformat the rest.
type edit struct {
	at   hcl.Range
	text string
}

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
		return edit{whole, "{\n" + added}
	}
	whole.Start.Byte += len(strings.TrimRight(source[:len(source)-1], " \t"))
	return edit{whole, "\n" + added}
}

// Fix applies the corrections that are certain, and marks them as fixed. Each file
// is written whole or not at all, and only if it still parses.
func Fix(dir string, findings []*Finding) error {
	byFile := map[string][]edit{}
	var applied []*Finding
	for _, f := range findings {
		clashes := slices.ContainsFunc(f.edits, func(e edit) bool {
			return slices.ContainsFunc(byFile[e.at.Filename],
				func(other edit) bool { return other != e && other.at.Overlaps(e.at) })
		})
		if !f.Fixable || clashes { // the next -fix gets to it
			continue
		}
		for _, e := range f.edits {
			if !slices.Contains(byFile[e.at.Filename], e) {
				byFile[e.at.Filename] = append(byFile[e.at.Filename], e)
			}
		}
		applied = append(applied, f)
	}
	for name, edits := range byFile {
		if err := rewrite(source.Resolve(dir, name), edits); err != nil {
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
	crlf := bytes.Contains(source, []byte("\r\n"))
	slices.SortFunc(edits, func(a, b edit) int { return b.at.Start.Byte - a.at.Start.Byte })
	for _, e := range edits {
		if crlf {
			e.text = strings.ReplaceAll(e.text, "\n", "\r\n")
		}
		source = slices.Replace(source, e.at.Start.Byte, e.at.End.Byte, []byte(e.text)...)
	}
	if _, diags := hclwrite.ParseConfig(source, path, hcl.InitialPos); diags.HasErrors() {
		return fmt.Errorf("the result would not parse: %w", tfconfig.SyntaxError(diags))
	}
	if err := scratch.Publish(path, source); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm())
}
