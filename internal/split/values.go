package split

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/plugins"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// dividedFiles are those of which each side gets its part: the old folder's var files, and its lock file.
func (w *writer) dividedFiles() []string {
	names := append(source.AutomaticFiles(w.old.Dir), plugins.LockFile)
	for _, member := range w.Roots {
		for _, assignment := range member.Assignments() {
			if name := disk.Relative(w.old.Dir, source.Resolve(w.old.Dir, assignment.File)); assignment.File != "" &&
				filepath.IsLocal(name) {
				names = append(names, name)
			}
		}
	}
	others, _ := fs.Glob(os.DirFS(w.old.Dir), "*.tfvars") // the pattern is valid
	return slices.Compact(slices.Sorted(slices.Values(append(names, lists.Except(others, backend.IsSettingsFile)...))))
}

// copyValues gives each side its part of the variables' files and the lock file, and git's and the version
// files whole.
func (w *writer) copyValues() {
	for _, name := range w.dividedFiles() {
		text := []byte(w.textOf(filepath.Join(w.old.Dir, name)))
		for _, s := range sides {
			part, err := w.valuesFor(s, name, text)
			w.fail(err)
			w.put(s, name, part)
		}
	}
	for _, name := range append([]string{".gitignore", ".gitattributes"}, source.VersionFileNames(w.old.Env.Get)...) {
		w.put(taken, name, w.textOf(filepath.Join(w.old.Dir, name)))
	}
}

// ownFiles are those that a name means in whichever root it is used.
func (w *writer) ownFiles() []string { return append(w.dividedFiles(), w.codeFiles()...) }

// keepNamedFiles leaves an empty file where a side has no part of one that may be asked for by name.
func (w *writer) keepNamedFiles() {
	for _, name := range w.namedFiles() {
		for _, s := range sides {
			if w.textOf(filepath.Join(w.dirs[s], name)) == "" {
				w.put(s, name, map[bool]string{true: "{}\n", false: "\n"}[tfconfig.IsJSON(name)])
			}
		}
	}
}

// namedFiles has each that Terraform does not read unasked, since a command line may name it, and
// of the others those that the root's settings mention.
func (w *writer) namedFiles() []string {
	unasked := lists.Set(slices.Concat(source.AutomaticFiles(w.old.Dir), w.codeFiles(), []string{plugins.LockFile}))
	described := lists.Map(w.Roots, func(member *repo.Root) string { return fmt.Sprint(fieldsOf(*member.Described())) })
	return lists.Where(w.ownFiles(), func(name string) bool {
		mention := regexp.MustCompile(`[^\w.-]` + regexp.QuoteMeta(name) + `[^\w.-]`)
		return !unasked[name] || (disk.Exists(w.old.Dir, name) && slices.ContainsFunc(described, mention.MatchString))
	})
}

func (w *writer) valuesFor(s side, name string, text []byte) (string, error) {
	drops := func(variable string) bool {
		unit := w.graph.Root.Node("var." + variable)
		return !w.has[s][unit] && (unit != nil || s == taken)
	}
	if tfconfig.IsJSON(name) {
		var values map[string]json.RawMessage
		if err := json.Unmarshal(text, &values); err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		before := len(values)
		if maps.DeleteFunc(values, func(name string, _ json.RawMessage) bool { return drops(name) }); len(values) == before {
			return string(text), nil
		}
		document, err := json.MarshalIndent(values, "", "  ")
		return string(document) + "\n", err
	}
	file, err := tfconfig.Parse(name, text)
	if err != nil {
		return "", err
	}
	var edits []edit
	for _, value := range file.Body.Attributes {
		if drops(value.Name) {
			edits = append(edits, removing(text, value.SrcRange))
		}
	}
	for _, entry := range file.Body.Blocks {
		if !w.uses(s, tfconfig.ParseSource(strings.Join(entry.Labels, ""))) {
			edits = append(edits, removing(text, entry.Range()))
		}
	}
	if len(edits) == len(file.Body.Attributes)+len(file.Body.Blocks) && (s == taken || len(edits) > 0) {
		return "", nil
	}
	return finished(text, apply(text, edits), s == taken), nil
}
