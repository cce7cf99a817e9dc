package split

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// redirectReaders has other roots take the outputs that move from the new root.
func (w *writer) redirectReaders() {
	moves := func(output string) bool {
		unit := w.graph.Root.Node("output." + output)
		return unit != nil && !w.has[kept][unit]
	}
	if !slices.ContainsFunc(slices.Collect(maps.Keys(w.graph.Root.Outputs)), moves) {
		return
	}
	done := map[string]string{}
	for _, reader := range w.Repo.Roots {
		for _, input := range slices.Concat(reader.Inputs, reader.BackendInputs) {
			if from, _ := w.Repo.Named(input.Root); slices.Contains(w.Roots, from) && moves(input.Output) {
				key := map[bool]string{true: "inputs", false: "backend_inputs"}[slices.Contains(reader.Inputs, input)]
				w.overrule(reader.Name, key, map[string]string{input.Variable.Value: w.nameIn(taken, from) + "." + input.Output})
			}
		}
		edits := map[string][]edit{}
		for _, read := range lists.Where(reader.Reads,
			func(r repo.StateRead) bool { return slices.Contains(w.Roots, r.From) }) {
			w.redirect(reader, read, moves, edits, done)
		}
		for name, list := range edits {
			path := filepath.Join(reader.Dir, name)
			if _, changed := w.files[path]; !changed {
				original := []byte(w.textOf(path))
				w.putAt(path, path, finished(original, apply(original, list), false))
			}
		}
	}
}

// redirect adds a second terraform_remote_state beside the one that a reader has, or turns that one.
func (w *writer) redirect(reader *repo.Root, read repo.StateRead, moves func(string) bool, edits map[string][]edit,
	done map[string]string) {
	node, stays := read.Node, false
	fail := func(at hcl.Range, why string) {
		w.fail(fmt.Errorf("root %s may read an output that moves: %w", reader.Name, refuse(at, "%s", why)))
	}
	var names []hcl.Range
	for _, file := range node.Scope.Files { // the graph has no node for a check, and no expression for a condition
		for _, argument := range tfconfig.Find[*hclsyntax.Attribute](file.Body) {
			for _, traversal := range argument.Expr.Variables() {
				target, _ := node.Scope.Resolve(traversal)
				switch output := graph.NameAt(traversal, 4); {
				case target != node:
				case argument.Name == "depends_on", node.Repetition() == nil && output != "" && !moves(output):
					stays = true
				case node.Repetition() != nil || output == "":
					fail(traversal.SourceRange(), "which output it uses cannot be told")
				case tfconfig.IsJSON(file.Name):
					fail(traversal.SourceRange(), "split cannot rewrite a JSON file. Put this in an ordinary one first")
				default:
					names = append(names, traversal[2].SourceRange())
				}
			}
		}
	}
	if len(names) == 0 {
		return
	}
	pair, setting := w.backends[slices.Index(w.Roots, read.From)], stateSetting[w.old.BackendType()]
	before, _ := eval.Text(cmp.Or(w.readable(pair[kept], kept, reader.Dir)[setting], cty.StringVal("")))
	after, _ := eval.Text(w.readable(pair[taken], taken, reader.Dir)[setting])
	for { // what both start with may be computed in the reader
		folder, rest, found := strings.Cut(before, "/")
		if !found || !strings.HasPrefix(after, folder+"/") {
			break
		}
		before, after = rest, after[len(folder)+1:]
	}
	whole := hcl.RangeOver(node.Block.Header, node.Block.Braces)
	text, name := node.Scope.Source(whole), w.nameOfRead(reader.Graph, taken)
	block := strings.Replace(text, inTemplate(before)+`"`, inTemplate(after)+`"`, 1)
	const kind = `"terraform_remote_state" `
	block = strings.Replace(block, kind+tfconfig.Quote(node.Block.Name), kind+tfconfig.Quote(name), 1)
	id := reader.Dir + node.String()
	if strings.Count(text, inTemplate(before)+`"`) != 1 || node.Scope.Parent != nil || tfconfig.IsJSON(whole.Filename) ||
		cmp.Or(done[id], block) != block {
		fail(whole, "this read cannot be turned to the new state. Write out its "+setting+", in the root module")
	}
	if done[id] = block; stays {
		end := lineEnd([]byte(text))
		block = text + end + end + block
	}
	edits[whole.Filename] = append(edits[whole.Filename], replacing(whole, block))
	for _, at := range names {
		edits[at.Filename] = append(edits[at.Filename], replacing(at, "."+name))
	}
}
