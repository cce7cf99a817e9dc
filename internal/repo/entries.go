package repo

import (
	"errors"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/suggest"
)

// isDescribed reports whether stages.yaml has settings for roots. They are then named from its folder.
func (r *Repo) isDescribed() bool {
	return len(r.Settings.Roots)+len(r.Settings.Rules)+len(r.Settings.Moves) > 0
}

// describe works out the entry of each root that stages.yaml lists, or that its rules may apply to.
func (r *Repo) describe() (err error) {
	if r.given = r.Settings.Roots; len(r.given) == 0 && r.isDescribed() {
		r.given = lists.Map(r.discover(r.Settings.Dir, r.options.Chooses() || r.options.Lists || r.Dir == r.Settings.Dir),
			func(c candidate) settings.Root {
				return settings.Root{Name: settings.Text{Value: c.name, Place: c.name}, Path: settings.Text{Value: c.name}}
			})
	}
	r.entries, err = r.Settings.Resolve(r.given)
	r.inFolder = map[string][]*settings.Root{}
	for i := range r.entries {
		dir := r.dirOf(&r.entries[i])
		r.inFolder[dir] = append(r.inFolder[dir], &r.entries[i])
	}
	return err
}

func (r *Repo) dirOf(entry *settings.Root) string {
	return source.Resolve(r.Settings.Dir, strings.ReplaceAll(entry.Path.Value, `\`, "/"))
}

// entryHere returns the root whose folder the command runs in, or nil.
func (r *Repo) entryHere() (*settings.Root, error) {
	switch found := r.inFolder[r.Dir]; {
	case r.Layered || len(found) == 0:
		return nil, nil
	case len(found) > 1:
		names, flags := lists.Map(found, func(e *settings.Root) string { return e.Name.Value }), "-root=NAME"
		if found[0].Environment != "" {
			flags = "-env=NAME or -root=NAME"
		}
		return nil, found[0].Name.Errorf("this folder is the roots %s. Say which with %s", strings.Join(names, " and "),
			flags)
	default:
		return found[0], nil
	}
}

// readRoots reads those that stages.yaml describes, or else those under Dir.
func (r *Repo) readRoots(here *settings.Root) error {
	var dirs []string
	var entries []*settings.Root
	for i := range r.entries {
		entry := &r.entries[i]
		dirs, entries = append(dirs, r.dirOf(entry)), append(entries, entry)
		if len(r.Settings.Roots) > 0 && len(source.CodeFiles(dirs[i])) == 0 {
			folders, _ := r.walk(r.Settings.Dir)
			names := lists.Map(folders, func(dir string) string { return disk.Relative(r.Settings.Dir, dir) })
			return entry.Path.Errorf("root %q: there is no Terraform code in %s.%s", entry.Name.Value, entry.Path.Value,
				suggest.Nearest(entry.Path.Value, names))
		}
	}
	if !r.isDescribed() {
		dirs = lists.Map(r.discover(r.Dir, true), func(c candidate) string { return c.dir })
		entries = make([]*settings.Root, len(dirs))
	}
	if len(dirs) == 0 && r.options.ChangedSince == "" && !r.options.MayBeEmpty {
		return errors.New("no root module was found under this folder")
	}
	r.Roots = make([]*Root, len(dirs))
	inParallel(len(dirs), func(i int) { r.Roots[i] = r.read(dirs[i], entries[i], here != nil && entries[i] == here) })
	if len(r.Settings.Roots) == 0 {
		r.dropCalled(here)
	}
	if r.Layered {
		r.warnOfGaps()
	}
	return nil
}

// dropCalled is for a source that is made from variables, or leads through a link: it names its folder only now.
func (r *Repo) dropCalled(here *settings.Root) {
	called := map[string]bool{}
	for _, member := range r.parsed() {
		for _, module := range member.Graph.Modules()[1:] {
			called[source.Resolve(member.Dir, module.Dir)] = true
		}
	}
	r.Roots = lists.Except(r.Roots, func(l *Root) bool { return called[l.Dir] && (here == nil || l.Entry != here) })
}

// warnOfGaps names the folders that a list lacks, and the rules that do nothing.
func (r *Repo) warnOfGaps() {
	if len(r.Settings.Roots) > 0 {
		for _, c := range r.discover(r.Settings.Dir, false) {
			if c.hasBackend && r.inFolder[c.dir] == nil {
				r.Warn("not listed", c.name, "%s has a backend, and stages.yaml neither lists nor excludes it.", c.name)
			}
		}
		r.unlisted = nil // it could hide no listed root
	}
	for _, rule := range r.Settings.Rules {
		if !slices.ContainsFunc(r.entries, func(e settings.Root) bool { return rule.AppliesTo(e.Stem, e.Name.Value) }) {
			r.Warn("", "", "%s: this rule matches no root.%s", rule.Match[0].Place,
				suggest.Nearest(rule.Match[0].Value, Names(r.Roots)))
		}
	}
}

func missingFile(dir string, entry *settings.Root) error {
	isPair := func(t settings.Text) bool { return strings.Contains(t.Value, "=") }
	for _, file := range slices.Concat(entry.VarFiles, lists.Except(entry.BackendConfig, isPair)) {
		if !disk.Exists(source.Resolve(dir, file.Value)) {
			return file.Errorf("root %q: there is no file %s in %s", entry.Name.Value, file.Value, entry.Path.Value)
		}
	}
	return nil
}
