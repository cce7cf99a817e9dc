package root

import (
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/eval"
)

// FilesRead lists what file(), templatefile() and their like read, where the files
// settle the name. Absolute paths are left out: they mostly name a machine's credentials.
func (r *Root) FilesRead() []string {
	var names []string
	for _, node := range r.Graph.Nodes {
		calls := node.FileCalls()
		if len(calls) == 0 {
			continue
		}
		scope, owner := node.WrittenIn()
		modules, _ := r.Values.Descend(scope)
		for _, module := range modules {
			instances := []eval.Instance{{}}
			if owner.Repetition() != nil {
				more, _ := module.Instances(owner)
				instances = append(instances, more...)
			}
			for _, instance := range instances {
				for _, call := range calls {
					if name, known := eval.Text(module.ValueIn(instance, call.Args[0])); known && !filepath.IsAbs(name) &&
						!strings.HasPrefix(name, "~") {
						names = append(names, filepath.ToSlash(filepath.Clean(name)))
					}
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
