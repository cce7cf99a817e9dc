package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/go-version"
	"go.yaml.in/yaml/v3"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
)

var libraryPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// Parse reads the file strictly, and reports every mistake with its place.
func Parse(source []byte, name string) (*File, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(source))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		if cause := hiddenCause(source, name); cause != nil {
			return nil, cause
		}
		place := strings.TrimSuffix(name+":"+libraryPrefix.FindStringSubmatch(err.Error())[1], ":")
		return nil, fmt.Errorf("%s: not valid YAML: %s", place, libraryPrefix.ReplaceAllString(err.Error(), ""))
	}
	p, file := &parser{name: name}, &File{}
	if len(second.Content) > 0 && second.Content[0].Tag != "!!null" {
		p.fail(&second, "a second YAML document starts here; the file holds one")
	}
	if len(document.Content) > 0 {
		if size(document.Content[0], map[*yaml.Node]int{}) > MaxValues {
			return nil, fmt.Errorf("%s: its aliases expand to more than the limit of %d values", name, MaxValues)
		}
		p.file(document.Content[0], file)
	}
	return file, errors.Join(p.problems...)
}

// hiddenCause names what editors and web pages leave in a file, which the library's
// message would not help anyone to see.
func hiddenCause(source []byte, name string) error {
	for i, line := range strings.Split(string(source), "\n") {
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Errorf("%s:%d: not valid YAML: it is indented with a tab; use spaces", name, i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Errorf("%s:%d: not valid YAML: it has a no-break space; use a plain one", name, i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Errorf("%s:%d: not valid YAML: remove the Markdown fence", name, i+1)
		}
	}
	return nil
}

// size counts values as they are after aliases are expanded, without expanding them.
func size(node *yaml.Node, counted map[*yaml.Node]int) int {
	node = resolved(node)
	if total, seen := counted[node]; seen {
		return total
	}
	counted[node] = MaxValues + 1 // an anchor that contains itself has no end
	total := 1
	for _, child := range node.Content {
		total = min(total+size(child, counted), MaxValues+1)
	}
	counted[node] = total
	return total
}

func (p *parser) file(node *yaml.Node, file *File) {
	p.object(node, fields{
		"version": func(n *yaml.Node) {
			if text := p.word(n); text != fmt.Sprint(Version) {
				p.fail(n, "version is %q, and this tfstage reads version %d", text, Version)
			}
		},
		"terraform": func(n *yaml.Node) {
			p.object(n, fields{
				"binary": into(&file.Binary, p.text),
				"version": func(n *yaml.Node) {
					file.Version = p.text(n)
					if _, err := version.NewConstraint(file.Version.Value); err != nil {
						p.fail(n, `%q is not a version constraint such as "~> 1.11"`, file.Version.Value)
					}
				},
			})
		},
		"exclude":   func(n *yaml.Node) { file.Exclude = p.texts(n, checkPattern) },
		"rules":     into(&file.Rules, p.rules),
		"providers": into(&file.Providers, p.providers),
		"retry":     into(&file.Retry, p.retry),
		"ci":        into(&file.CI, p.ci),
		"moves":     func(n *yaml.Node) { file.Moves = lists.Map(asList(n).Content, p.move) },
		"roots": func(n *yaml.Node) {
			p.entries(n, func(key, value *yaml.Node) { file.Roots = append(file.Roots, p.root(key, value)) })
		},
	})
}

func (p *parser) providers(node *yaml.Node) []Provider {
	var providers []Provider
	p.entries(node, func(key, value *yaml.Node) {
		provider := Provider{Name: p.text(key)}
		p.object(value, fields{
			"wait":          func(n *yaml.Node) { provider.Wait = p.flag(n, "wait") },
			"infer":         func(n *yaml.Node) { provider.Infer = p.flag(n, "infer") },
			"ready_timeout": func(n *yaml.Node) { provider.ReadyTimeout = new(p.duration(n)) },
			"ready_command": into(&provider.ReadyCommand, p.word),
			"after": func(n *yaml.Node) {
				provider.After = p.texts(n, func(text string) error { _, err := addr.Parse(text); return err })
			},
			"on_replace": func(n *yaml.Node) {
				choice := p.word(n)
				if provider.Empty = new(choice == "destroy"); choice != "destroy" && choice != "keep" {
					p.fail(n, "on_replace must be keep or destroy, not %q", choice)
				}
			},
		})
		if provider.Wait != nil && !*provider.Wait && (provider.After != nil || provider.Empty != nil && *provider.Empty) {
			p.fail(key, "provider %q has wait: false, under which after and on_replace can do nothing", provider.Name.Value)
		}
		providers = append(providers, provider)
	})
	return providers
}

func (p *parser) retry(node *yaml.Node) Retry {
	retry := Retry{Attempts: 3, Wait: 5 * time.Second}
	p.object(node, fields{
		"attempts": func(n *yaml.Node) {
			if n.Tag != "!!int" || n.Decode(&retry.Attempts) != nil || retry.Attempts < 1 || retry.Attempts > MaxAttempts {
				p.fail(n, "attempts must be a whole number from 1 to %d", MaxAttempts)
			}
		},
		"wait": into(&retry.Wait, p.duration),
		"errors": func(n *yaml.Node) {
			p.texts(n, func(text string) error {
				pattern, err := regexp.Compile(text)
				retry.Errors = append(retry.Errors, pattern)
				return err
			})
		},
	})
	return retry
}

func checkPattern(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid pattern", pattern)
	}
	return nil
}

var environmentName, variableName = regexp.MustCompile(`^\w[\w.-]*$`), regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

// IsEnvironmentName reports whether a name may be an environment's.
func IsEnvironmentName(name string) bool { return environmentName.MatchString(name) }

// IsVariableName reports whether a name may be exported.
func IsVariableName(name string) bool { return variableName.MatchString(name) }

var runFlagsName = regexp.MustCompile(`^TF_CLI_ARGS(_(init|plan|apply|destroy))?$`)

// CheckExport refuses a variable that a run takes only from its own environment.
func CheckExport(name string) error {
	if !runFlagsName.MatchString(name) {
		return nil
	}
	return fmt.Errorf("%s is read once for all roots, so one root's would be ignored. "+
		"Use var_files, backend_config or a TF_VAR_ variable, or give the flags to tfstage", name)
}

func checkEnvironment(name string) error {
	if !IsEnvironmentName(name) {
		return fmt.Errorf("%q cannot name an environment: use letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

func (p *parser) rules(node *yaml.Node) []Rule {
	if node.Kind != yaml.SequenceNode {
		p.fail(node, "expected a list of rules here, each starting with a dash")
		return nil
	}
	rules := make([]Rule, len(node.Content))
	for i, item := range node.Content {
		known := p.rootFields(&rules[i].Root)
		known["match"] = func(n *yaml.Node) { p.match(n, &rules[i]) }
		p.object(item, known)
	}
	return rules
}

func (p *parser) match(node *yaml.Node, rule *Rule) {
	if rule.setMatch(p.texts(asList(node), checkPattern)); len(rule.Match) == 0 {
		p.fail(node, "match names no root; leave it out to match all")
	}
}

func (p *parser) root(key, node *yaml.Node) Root {
	root := Root{Name: p.text(key), Path: p.text(key)}
	known := p.rootFields(&root)
	known["path"] = into(&root.Path, p.text)
	p.object(node, known)
	return root
}

// rootFields are the keys that a rule and a listed root share.
func (p *parser) rootFields(root *Root) fields {
	return fields{
		"environments":   func(n *yaml.Node) { root.Environments = p.texts(n, checkEnvironment) },
		"environment":    into(&root.Environment, p.word),
		"tags":           into(&root.Tags, p.list),
		"export_command": into(&root.ExportCommand, p.word),
		"export": func(n *yaml.Node) {
			root.Export = map[string]Text{}
			p.entries(n, func(name, value *yaml.Node) {
				if !IsVariableName(name.Value) {
					p.fail(name, "%q cannot name an environment variable", name.Value)
				} else if err := CheckExport(name.Value); err != nil {
					p.fail(name, "%v", err)
				} else if root.Export[name.Value] = (Text{}); value.Tag != "!!str" || value.Value != "" {
					root.Export[name.Value] = p.text(value)
				}
			})
		},
		"hooks": func(n *yaml.Node) {
			p.object(n, fields{"before": into(&root.Hooks.Before, p.word), "after": into(&root.Hooks.After, p.word)})
		},
		"workspace":      into(&root.Workspace, p.text),
		"var_files":      into(&root.VarFiles, p.list),
		"backend_config": into(&root.BackendConfig, p.list),
		"depends_on":     into(&root.DependsOn, p.list),
		"providers":      into(&root.Providers, p.providers),
		"inputs":         into(&root.Inputs, p.inputs),
		"backend_inputs": into(&root.BackendInputs, p.inputs),
	}
}

func (p *parser) inputs(node *yaml.Node) (inputs []Input) {
	p.entries(node, func(variable, value *yaml.Node) {
		// A root's name may hold dots, and an output's may not.
		source := p.word(value)
		if dot := strings.LastIndex(source, "."); dot > 0 && dot < len(source)-1 {
			inputs = append(inputs, Input{p.text(variable), source[:dot], source[dot+1:]})
		} else {
			p.fail(value, "an input is written ROOT.OUTPUT, not %q", source)
		}
	})
	return inputs
}
