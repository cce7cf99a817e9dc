package split

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/environ"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/sketch"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// pathUse is what becomes of a path in a value.
type pathUse int

const (
	// opened is a path that is followed from the root's folder.
	opened pathUse = iota
	// stored may be kept in an object, where another spelling of it would be a change.
	stored
	// asWritten holds while it is relative: a local-exec goes on running in the folder that it did, and an
	// archive can be made in any.
	asWritten
)

// pathUseIn is for a nested block.
func pathUseIn(block *hclsyntax.Block, outer pathUse) pathUse {
	switch {
	case isLocalExec(block):
		return asWritten
	case block.Type == "provisioner", block.Type == "connection":
		return opened
	}
	return outer
}

func isLocalExec(block *hclsyntax.Block) bool {
	return block.Type == "provisioner" && slices.Contains(block.Labels, "local-exec")
}

// pathSettings are those of Terraform's own provisioners that name local files.
var pathSettings = []string{
	"provisioner.working_dir", "provisioner.source", "provisioner.script", "provisioner.scripts",
}

// isRelative reports whether a path is followed from the folder that Terraform runs in.
func isRelative(path string) bool { return !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") }

// relocated is a path from the old folder as a path from the new one.
func (w *writer) relocated(name string) string {
	if !isRelative(name) {
		return name
	}
	slashes := name[len(strings.TrimRight(name, "/")):] // with one, the file provisioner copies only a folder's contents
	return disk.Relative(w.Folder, filepath.Join(w.old.Dir, name)) + slashes
}

// shellWord takes quoted text for part of a word, so that nothing in it is taken for a file.
var shellWord = regexp.MustCompile(`(?:[^\s;&|<>()'"]|'[^']*'|"[^"]*")+`)

// commandFrom has a command line find its files from another folder, given the way back. A word
// with no dot or slash is more likely a program on PATH, or its argument.
func commandFrom(line, back string, isFile func(string) bool) string {
	return shellWord.ReplaceAllStringFunc(line, func(word string) string {
		isProgram := strings.HasPrefix(line, word) && strings.HasPrefix(word, ".") && strings.Contains(word, "/")
		if filepath.IsAbs(word) || (!isProgram && (!strings.ContainsAny(word, "./") || !isFile(word))) {
			return word
		}
		return environ.ShellLine([]string{back}) + "/" + strings.TrimPrefix(word, "./")
	})
}

// isPathFunction reports whether Terraform takes the first argument from the root's folder.
func isPathFunction(name string) bool {
	return name == "abspath" || name == "templatefile" || strings.HasPrefix(name, "file")
}

// folderReferences finds path.module, path.root and path.cwd.
func folderReferences(expr hclsyntax.Expression) []hcl.Range {
	var ranges []hcl.Range
	for _, traversal := range expr.Variables() {
		if traversal.RootName() == "path" {
			ranges = append(ranges, traversal.SourceRange())
		}
	}
	return ranges
}

// pathCalls are those whose first argument is a path.
func pathCalls(expr hclsyntax.Expression) []*hclsyntax.FunctionCallExpr {
	hasPath := func(call *hclsyntax.FunctionCallExpr) bool { return len(call.Args) > 0 }
	return lists.Where(tfconfig.Calls(expr, isPathFunction), hasPath)
}

func pathArguments(expr hclsyntax.Expression) []hclsyntax.Expression {
	return lists.Map(pathCalls(expr), func(call *hclsyntax.FunctionCallExpr) hclsyntax.Expression { return call.Args[0] })
}

// loosePaths are the folder references whose text, and not a file's, becomes a value.
func loosePaths(expr hclsyntax.Expression) []hcl.Range {
	paths := pathArguments(expr)
	return lists.Except(folderReferences(expr), func(r hcl.Range) bool {
		return slices.ContainsFunc(paths, func(path hclsyntax.Expression) bool { return path.Range().Overlaps(r) })
	})
}

// absolutePaths are the references to path.cwd, and the calls of abspath.
func absolutePaths(expr hclsyntax.Expression) []hcl.Range {
	calls := tfconfig.Calls(expr, func(name string) bool { return name == "abspath" })
	ranges := lists.Map(calls, (*hclsyntax.FunctionCallExpr).Range)
	for _, traversal := range expr.Variables() {
		if traversal.RootName() == "path" && graph.NameAt(traversal, 1) == "cwd" {
			ranges = append(ranges, traversal.SourceRange())
		}
	}
	return ranges
}

// changingPaths are the folder references that give a value another text in the new root.
func changingPaths(expr hclsyntax.Expression, use pathUse) []hcl.Range {
	absolute := lists.Set(absolutePaths(expr))
	return lists.Where(loosePaths(expr), func(r hcl.Range) bool { return use != asWritten || absolute[r] })
}

// keepPaths has an expression in the new root lead to the same files.
func (w *writer) keepPaths(source []byte, expr hclsyntax.Expression, use pathUse) (edits []edit) {
	loose, changing := loosePaths(expr), changingPaths(expr, use)
	if use == stored && len(changing) > 0 {
		w.fail(refuse(changing[0], pathWouldChange))
	}
	for _, r := range folderReferences(expr) {
		if slices.Contains(loose, r) && !slices.Contains(changing, r) {
			continue
		}
		if before, after := source[:r.Start.Byte], source[r.End.Byte:]; bytes.HasSuffix(before, []byte("${")) &&
			bytes.HasPrefix(after, []byte("}")) {
			edits = append(edits, edit{r.End.Byte + 1, r.End.Byte + 1, "/" + inTemplate(w.relocated("."))})
		} else {
			edits = append(edits, replacing(r, fmt.Sprintf(`"${%s}/%s"`, r.SliceBytes(source), inTemplate(w.relocated(".")))))
		}
	}
	for _, path := range lists.Except(pathArguments(expr), w.isArchivePath) {
		w.checkArchiveNames(path)
		edits = append(edits, w.keepPath(source, path)...)
	}
	return edits
}

// providerFiles keeps each text in a provider's block that names a file. No object stores it.
func (w *writer) providerFiles(source []byte, block *hclsyntax.Block) (edits []edit) {
	for _, setting := range settingsOf(w.graph.Root.NodeOf(block)) {
		isHere := setting.Range().Overlaps(block.Range()) // and not in an override file
		if name, isText := tfconfig.ConstantText(setting); isHere && isText && w.isFile(name) {
			edits = append(edits, w.keepPath(source, setting)...)
		}
	}
	return edits
}

// isFile reports whether a text names one from the old folder.
func (w *writer) isFile(name string) bool {
	info, err := os.Stat(filepath.Join(w.old.Dir, name))
	return err == nil && !info.IsDir() && !filepath.IsAbs(name)
}

// choosesOther reports whether a choice between a path in a folder and another comes to a relative other.
func choosesOther(expr hclsyntax.Expression, text, folder string) bool {
	_, isChoice := expr.(*hclsyntax.ConditionalExpr)
	if call, isCall := expr.(*hclsyntax.FunctionCallExpr); isCall {
		isChoice = call.Name == "coalesce" || call.Name == "try"
	}
	return isChoice && isRelative(text) && !strings.HasPrefix(text, sketch.Any) && !strings.HasPrefix(text, folder)
}

// keepPath is for a file's name that comes from no folder reference.
func (w *writer) keepPath(source []byte, expr hclsyntax.Expression) []edit {
	r, mayBeRelative := expr.Range(), slices.ContainsFunc(w.Roots, func(member *repo.Root) bool {
		text := member.Values.SketchText(eval.Instance{}, expr)
		return isRelative(text) && (len(folderReferences(expr)) == 0 || choosesOther(expr, text, "."))
	})
	_, isTemplate := expr.(*hclsyntax.TemplateExpr)
	switch name, isConstant := tfconfig.ConstantText(expr); {
	case !mayBeRelative:
		return nil
	case isConstant:
		return []edit{replacing(r, tfconfig.Quote(w.relocated(name)))}
	case isTemplate && source[r.Start.Byte] == '"' && source[r.Start.Byte+1] != '$':
		return []edit{{r.Start.Byte + 1, r.Start.Byte + 1, inTemplate(w.relocated(".")) + "/"}}
	}
	w.fail(refuse(r, "this file's name may be relative to the root. Start it with ${path.module}, or make it absolute"))
	return nil
}
