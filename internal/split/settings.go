package split

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// rule is one to add to stages.yaml.
type rule struct {
	Match  string         `yaml:"match"`
	Fields map[string]any `yaml:",inline"`
}

func (w *writer) rule(name, key string, value any) {
	i := slices.IndexFunc(w.rules, func(r rule) bool { return r.Match == settings.Quote(name) })
	if i < 0 {
		i, w.rules = len(w.rules), append(w.rules, rule{settings.Quote(name), map[string]any{}})
	}
	if before, isMap := w.rules[i].Fields[key].(map[string]string); isMap {
		more, _ := value.(map[string]string)
		maps.Copy(before, more)
	} else {
		w.rules[i].Fields[key] = value
	}
}

// nameIn is a side's name in the environment of one of the old roots.
func (w *writer) nameIn(s side, member *repo.Root) string {
	return w.names[s] + strings.TrimPrefix(member.Name, w.names[kept])
}

// placeRoot names the new root, and gives it each of the old one's settings that no rule does.
func (w *writer) placeRoot() error {
	w.names = [2]string{w.old.Described().Stem, disk.Relative(w.Repo.Dir, w.Folder)}
	if !filepath.IsLocal(w.names[taken]) {
		return fmt.Errorf("the new root must be under %s, where stages.yaml is or will be", w.Repo.Dir)
	} else if slices.ContainsFunc(w.Roots, func(l *repo.Root) bool { return l.Described().Stem != w.names[kept] }) {
		return errors.New("this folder is several roots that are not environments of one. " +
			"Describe them with environments first")
	}
	own := settings.Root{Name: settings.Text{Value: w.names[taken]}, Path: settings.Text{Value: w.names[taken]}}
	ruled, err := w.Repo.Settings.Resolve([]settings.Root{own})
	environments := settings.Values(w.old.Described().Environments)
	if err != nil || !slices.Equal(settings.Values(ruled[0].Environments), environments) {
		own.Environments = append([]settings.Text{}, w.old.Described().Environments...)
		w.rule(w.names[taken], "environments", environments)
		if ruled, err = w.Repo.Settings.Resolve([]settings.Root{own}); err != nil {
			return err
		}
	}
	for _, member := range w.Roots {
		name := w.nameIn(taken, member)
		given := ruled[slices.IndexFunc(ruled, func(r settings.Root) bool { return r.Name.Value == name })]
		items, err := w.placeState(member, settings.Values(given.BackendConfig))
		if err != nil {
			return err
		}
		have, want := fieldsOf(given), fieldsOf(w.carried(*member.Described()))
		want["backend_config"] = append([]string{}, items...)
		for key, value := range want {
			if !reflect.DeepEqual(have[key], value) && value != "" {
				w.rule(name, key, value)
			}
		}
		w.checkInputs(member)
	}
	return nil
}

// carried returns an old root's settings as the new one needs them.
func (w *writer) carried(entry settings.Root) settings.Root {
	entry.Inputs = lists.Where(entry.Inputs, func(input settings.Input) bool {
		return w.has[taken][w.graph.Root.Node("var."+input.Variable.Value)]
	})
	entry.VarFiles = lists.Map(entry.VarFiles, func(file settings.Text) settings.Text {
		if !filepath.IsLocal(file.Value) {
			file.Value = w.relocated(file.Value)
		}
		return file
	})
	own := w.ownFiles()
	staysBehind := func(name string) bool {
		return w.isFile(name) && !slices.Contains(own, filepath.ToSlash(filepath.Clean(name)))
	}
	for _, line := range []*string{&entry.ExportCommand, &entry.Hooks.Before, &entry.Hooks.After} {
		*line = commandFrom(*line, w.relocated("."), staysBehind)
	}
	entry.Export = maps.Clone(entry.Export)
	for name, value := range entry.Export {
		// A variable's value may be stored in an object, where another spelling would be a change.
		if staysBehind(value.Value) && !strings.HasPrefix(name, "TF_VAR_") {
			entry.Export[name] = settings.Text{Value: w.relocated(value.Value)}
		}
	}
	return entry
}

// fieldsOf has an entry's settings as a rule spells them.
func fieldsOf(entry settings.Root) map[string]any {
	exported, inputs := map[string]string{}, map[string]string{}
	for name, value := range entry.Export {
		exported[name] = value.Value
	}
	for _, input := range entry.Inputs {
		inputs[input.Variable.Value] = input.Root + "." + input.Output
	}
	hooks := map[string]string{"before": entry.Hooks.Before, "after": entry.Hooks.After}
	maps.DeleteFunc(hooks, func(_, line string) bool { return line == "" })
	return map[string]any{
		"workspace": entry.Workspace.Value, "var_files": settings.Values(entry.VarFiles),
		"backend_config": settings.Values(entry.BackendConfig), "export": exported, "export_command": entry.ExportCommand,
		"hooks": hooks, "inputs": inputs,
		"tags": settings.Values(entry.Tags), "depends_on": settings.Values(entry.DependsOn), "environment": entry.Environment,
	}
}

// checkInputs keeps what the old root's settings name in its code.
func (w *writer) checkInputs(member *repo.Root) {
	for _, input := range member.Inputs {
		w.has[kept][w.graph.Root.Node("var."+input.Variable.Value)] = true
	}
	for _, provider := range member.Providers {
		if slices.ContainsFunc(lists.Map(w.old.ProvidersNamed(provider.Name.Value), unitOf), w.has[taken].Has) {
			w.fail(provider.Name.Errorf("provider %q would be in the new root. Take this setting out first, "+
				"and give it to that root afterwards if it still has a use", provider.Name.Value))
		}
	}
}

// checkAfter refuses a cut after which no root has both a provider and what stages.yaml has it wait for.
func (w *writer) checkAfter() {
	var others []*root.Root
	for _, member := range w.Repo.Roots {
		if member.Graph != nil && !slices.Contains(w.Roots, member) {
			others = append(others, member.Root)
		}
	}
	for _, entry := range w.Repo.Settings.Providers {
		providers := lists.Map(w.old.ProvidersNamed(entry.Name.Value), unitOf)
		for _, after := range entry.After {
			resources := lists.Map(w.old.ResourcesAt(after), unitOf)
			hasBoth := func(s side) bool {
				return slices.ContainsFunc(providers, w.has[s].Has) && slices.ContainsFunc(resources, w.has[s].Has)
			}
			alone := settings.Provider{Name: entry.Name, After: []settings.Text{after}}
			if !hasBoth(kept) && !hasBoth(taken) && root.CheckProvider(alone, others...) != nil {
				w.fail(after.Errorf("provider %q and %s would be in different roots. Take this out of after, "+
					"say what moves with -take, and then put the roots in order with depends_on", entry.Name.Value, after.Value))
			}
		}
	}
}

// declareOrder is for layers between which no value crosses.
func (w *writer) declareOrder() {
	for _, member := range w.Roots {
		w.overrule(w.nameIn(w.upstream.other(), member), "depends_on",
			append(settings.Values(member.Described().DependsOn), w.nameIn(w.upstream, member)))
	}
}

// overrule adds a rule, unless the root's own entry would win over it.
func (w *writer) overrule(name, key string, value any) {
	for _, listed := range w.Repo.Settings.Roots {
		hasOwn := map[string]bool{"depends_on": listed.DependsOn != nil, "inputs": listed.Inputs != nil}[key]
		if stem, _, _ := strings.Cut(name, "@"); hasOwn && listed.Name.Value == stem {
			w.fail(listed.Name.Errorf("the %s of root %s must change. Move its %[1]s into a rule first", key, name))
		}
	}
	w.rule(name, key, value)
}

func (w *writer) writeSettings() {
	path := filepath.Join(w.Repo.Dir, settings.FileName)
	text, moves := w.textOf(path), ""
	addresses := graph.AddressesOf(w.Taken)
	for _, file := range w.graph.Root.Files { // a state may not have followed these yet
		for _, block := range file.Body.Blocks {
			from, ok := tfconfig.BlockOf(block).Address("from")
			if block.Type == "moved" && ok && w.homeOfBlock(block) == taken && !slices.ContainsFunc(w.Taken,
				func(unit *graph.Node) bool { return unit.Address.Contains(from) }) {
				addresses = append(addresses, from)
			}
		}
	}
	for _, address := range addresses {
		moves += fmt.Sprintf("- %s\n", settings.Move{
			From: settings.End{Root: w.names[kept], Address: address}, To: settings.End{Root: w.names[taken], Address: address},
		})
	}
	if len(w.Repo.Settings.Roots) > 0 {
		text = extended(text, "roots", fmt.Sprintf("%q: {}\n", w.names[taken]))
	}
	if len(w.rules) > 0 {
		var rules strings.Builder
		encoder := yaml.NewEncoder(&rules)
		encoder.SetIndent(2)
		w.fail(errors.Join(encoder.Encode(w.rules), encoder.Close()))
		text = extended(text, "rules", rules.String())
	}
	text = extended(text, "moves", moves)
	if file, err := settings.Parse([]byte(text), settings.FileName); err != nil ||
		len(file.Moves) != len(w.Repo.Settings.Moves)+len(addresses) {
		w.fail(fmt.Errorf("%s cannot be added to. Write its roots, rules and moves with one entry a line", path))
	}
	w.putAt(path, path, text)
}

// extended adds lines at the end of a top-level key's entries, and leaves all else as it is.
func extended(text, key, entries string) string {
	var document yaml.Node
	_ = yaml.Unmarshal([]byte(text), &document) // the result is checked
	lines, end, indent := slices.Collect(strings.Lines(text)), lineEnd([]byte(text)), "  "
	at, head := len(lines), key+":"+end
	if at > 0 && !strings.HasSuffix(text, "\n") {
		lines[at-1] += end
	}
	for _, top := range document.Content {
		for i := 0; i < len(top.Content); i += 2 {
			if top.Content[i].Value != key {
				continue
			}
			if head = ""; i+2 < len(top.Content) {
				at = top.Content[i+2].Line - 1
			}
			if value := top.Content[i+1]; len(value.Content) > 0 {
				indent = strings.Repeat(" ", value.Column-1)
			}
			for at > 0 && (strings.TrimSpace(lines[at-1]) == "" || lines[at-1][0] == '#') {
				at--
			}
		}
	}
	for line := range strings.Lines(entries) {
		head += indent + strings.TrimSuffix(line, "\n") + end
	}
	return strings.Join(slices.Insert(lines, at, head), "")
}
