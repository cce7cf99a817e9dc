package split

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// Doubts names each text in the new root that leads to a file only from the old folder, once the files are
// written. None is rewritten: only its provider knows whether it is a path, and its object may store it.
func (r Request) Doubts() (doubts []string) {
	for _, member := range r.Roots {
		isLeftBehind := func(text string) bool {
			return !filepath.IsAbs(text) && strings.ContainsFunc(text, unicode.IsLetter) && // "." is mostly a separator
				!isDownloaded(text) && disk.Exists(member.Dir, text) && !disk.Exists(r.Folder, text)
		}
		for _, node := range lists.Where(member.Graph.Nodes, (*graph.Node).IsTargetable) {
			if !r.has[taken][r.graph.Root.Node(unitOf(node).Name)] {
				continue
			}
			for _, argument := range slices.Concat(lists.Values(node.ConfiguredArguments())...) {
				if len(loosePaths(argument)) > 0 { // it has been rewritten, or holds as it is
					continue
				}
				member.Values.Each(node, func(module *eval.Module, instance eval.Instance) {
					for _, text := range lists.Where(eval.Texts(module.Sketch(instance, argument)), isLeftBehind) {
						doubts = append(doubts, fmt.Sprintf("%s: %s is given %q, which is in the old folder only. "+
							"If its provider opens that, move or copy it.", tfconfig.Place(argument.Range()), node, text))
					}
				})
			}
		}
	}
	return lists.Distinct(doubts)
}
