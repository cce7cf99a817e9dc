package split

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/backend"
	"tfstage.internal/tfstage/internal/disk"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/naming"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// stateSetting is the one that tells a state from its neighbours.
var stateSetting = map[string]string{
	"s3": "key", "azurerm": "key", "oss": "key", "cos": "key", "oci": "key", "gcs": "prefix", "consul": "path",
	"pg": "schema_name", "kubernetes": "secret_suffix", backend.Local: "path",
}

// beside names a state next to another: with the new folder's name for the old one's, or else added.
func (w *writer) beside(setting, value string) string {
	from, to := filepath.Base(w.old.Dir), filepath.Base(w.Folder)
	joint := "-"
	if setting == "schema_name" {
		joint, from, to = "_", notInName.ReplaceAllString(from, "_"), notInName.ReplaceAllString(to, "_")
	}
	named := regexp.MustCompile(`^(.*[/_.-])?` + regexp.QuoteMeta(from) + `([/_.-].*)?$`).FindStringSubmatch(value)
	switch dir, file := path.Split(value); {
	case named != nil && from != to:
		return named[1] + to + named[2]
	case file == "terraform.tfstate":
		return dir + to + "/" + file
	default:
		stem := strings.TrimSuffix(strings.TrimSuffix(value, "/"), path.Ext(file))
		return strings.TrimPrefix(stem+joint+to+path.Ext(file), joint)
	}
}

// moved returns a backend's setting for the new root, if it must differ.
func (w *writer) moved(config backend.Config) (string, bool) {
	setting := stateSetting[config.Type]
	value, isSet := eval.Text(cmp.Or(config.Settings[setting], cty.NullVal(cty.String)))
	if config.Type == backend.Local && (!isSet || filepath.IsLocal(value)) { // it is in the root's own folder
		return value, false
	} else if config.Type == backend.Local {
		return w.relocated(w.beside(setting, value)), true
	}
	return w.beside(setting, value), true
}

// placeState gives the new root a state in one environment. It returns the backend_config
// for that, unless the one that the rules give will do.
func (w *writer) placeState(member *repo.Root, ruled []string) (items []string, err error) {
	declared, setting := backend.Declared(member.Values), stateSetting[member.BackendType()]
	given := settings.Values(member.Described().BackendConfig)
	overrides, err := backend.Overrides(member.Dir, given)
	old := declared.With(overrides)
	varies := slices.ContainsFunc(w.inBackend(), func(unit *graph.Node) bool { return unit.Kind == graph.Variable })
	if member.IsEncrypted() {
		err = fmt.Errorf("the state of root %s is encrypted, so no object can be moved out of it", member.Name)
	} else if block := member.Graph.Root.Backend; block != nil && err == nil {
		_, err = old.Locate(member.CurrentWorkspace(), member.Dir, member.Env.Get)
		if recorded, _ := member.Root.Location(); setting == "" || len(member.BackendInputs) > 0 {
			err = refuse(block.Header, "split cannot name a state beside this one, or move objects to it")
		} else if err != nil || recorded.Key != member.WrittenLocation().Key && member.CurrentWorkspace() ==
			cmp.Or(member.Workspace, backend.DefaultWorkspace) {
			err = refuse(block.Header, "the files do not say where this state is. Set backend_config in stages.yaml first")
		} else if varies && len(member.Described().Environments) == 0 { // each value would come to the same new state
			err = refuse(block.Header, "a variable chooses this state. Describe its values with environments first")
		}
	}
	if err != nil {
		return nil, err
	}
	if value, differs := w.moved(declared); differs && declared.Settings[setting] != cty.NilVal {
		w.blockSettings = map[string]cty.Value{setting: cty.StringVal(value)}
	}
	value, differs := w.moved(old)
	for _, item := range given {
		if !strings.Contains(item, "=") {
			items = append(items, w.relocated(item))
		} else if !strings.HasPrefix(item, setting+"=") {
			items = append(items, item)
		}
	}
	if differs && (w.blockSettings == nil || varies || overrides[setting] != cty.NilVal) {
		items = append(items, setting+"="+value)
	}
	config := old.With(map[string]cty.Value{})
	if differs {
		config.Settings[setting] = cty.StringVal(value)
	}
	if byRules, err := backend.Overrides(w.Folder, ruled); err == nil && len(ruled) > 0 &&
		len(byRules) == len(overrides) &&
		byRules[setting] != cty.NilVal &&
		w.isFree(member, declared.With(byRules)) {
		config, items = declared.With(byRules), ruled
	} else if !w.isFree(member, config) {
		return nil, fmt.Errorf("the new root's state would have the %s %q, as another root's has. Choose another folder",
			setting, value)
	}
	w.backends = append(w.backends, [2]backend.Config{old, config})
	return items, nil
}

func (w *writer) isFree(member *repo.Root, config backend.Config) bool {
	location, err := config.Locate(member.CurrentWorkspace(), w.Folder, member.Env.Get)
	return err == nil && !slices.ContainsFunc(w.Repo.Roots, func(l *repo.Root) bool {
		return l.Location != nil && l.Location.Is(location)
	})
}

// readable is a backend as another root names it. A credential is left to the environment.
func (w *writer) readable(config backend.Config, of side, from string) map[string]cty.Value {
	values := maps.Clone(config.Settings)
	maps.DeleteFunc(values, func(name string, value cty.Value) bool {
		return value.IsNull() || (naming.IsCredential(name) && name != stateSetting[config.Type] &&
			!strings.HasPrefix(name, "skip_") && name != "kms_key_id")
	})
	if config.Type == backend.Local {
		values = map[string]cty.Value{}
		for name, fallback := range map[string]string{"path": "terraform.tfstate", "workspace_dir": "terraform.tfstate.d"} {
			text, _ := eval.Text(cmp.Or(config.Settings[name], cty.StringVal(fallback)))
			if !filepath.IsAbs(text) {
				text = disk.Relative(from, filepath.Join(w.dirs[of], text))
			}
			values[name] = cty.StringVal(text)
		}
		if _, err := os.Stat(filepath.Join(w.old.Dir, "terraform.tfstate.d")); err != nil && w.old.Workspace == "" {
			delete(values, "workspace_dir")
		}
	}
	return values
}

// withPassword matches both forms of a PostgreSQL connection string.
var withPassword = regexp.MustCompile(`(?i)password\s*=|://[^/@]*:[^/@]*@`)

// checkConnection keeps a password that backend_config gives out of the code and stages.yaml.
func (w *writer) checkConnection(values map[string]cty.Value) {
	connection := cmp.Or(values["conn_str"], cty.NullVal(cty.String))
	declared, _ := eval.Text(cmp.Or(backend.Declared(w.old.Values).Settings["conn_str"], cty.NullVal(cty.String)))
	if text, _ := eval.Text(connection); text != declared && withPassword.MatchString(text) {
		w.fail(refuse(w.graph.Root.Backend.Header,
			"the backend's conn_str has a password, which would be written into the code. Give it in PGPASSWORD first"))
	}
}

// readSettings writes the config of the terraform_remote_state. A setting that differs between
// environments becomes a variable, which stages.yaml gives its value.
func (w *writer) readSettings() (code string) {
	reader := w.upstream.other()
	all := lists.Map(w.backends, func(pair [2]backend.Config) map[string]cty.Value {
		return w.readable(pair[w.upstream], w.upstream, w.dirs[reader])
	})
	for _, values := range all {
		w.checkConnection(values)
	}
	for _, name := range lists.Keys(all[0]) {
		value, variable := all[0][name], w.readName+"_state_"+name
		if !value.IsWhollyKnown() {
			w.fail(refuse(w.graph.Root.Backend.Header, "the backend's %s is not known from the files", name))
		} else if lists.All(all, func(other map[string]cty.Value) bool { return value.RawEquals(other[name]) }) {
			code += name + " = " + tfconfig.Literal(value) + "\n"
			continue
		}
		code += name + " = var." + variable + "\n"
		w.add(w.dirs[reader], "variables.tf", fmt.Sprintf("variable %q {\ndescription = %s\ntype = string\n}\n", variable,
			tfconfig.Quote(fmt.Sprintf("The %s of the state of %s, which stages.yaml sets.", name, w.names[w.upstream]))))
		for i, member := range w.Roots {
			text, isText := eval.Text(cmp.Or(all[i][name], cty.NullVal(cty.String)))
			if !isText {
				w.fail(fmt.Errorf("the backend's %s differs between environments, and is no text in root %s", name, member.Name))
			}
			w.rule(w.nameIn(reader, member), "export", map[string]string{"TF_VAR_" + variable: text})
		}
	}
	return code
}
