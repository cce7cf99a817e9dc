package root

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/settings"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/suggest"
	"tfstage.internal/tfstage/internal/ties"
)

const defaultReadyTimeout = 5 * time.Minute

// resolvePolicies applies the settings from the general to the particular: the
// file's before the root's, and a local name before name.alias.
func (r *Root) resolvePolicies() error {
	r.Graph.ClearTies()
	for _, provider := range r.Graph.Providers() {
		provider.Policy = graph.Policy{ReadyTimeout: defaultReadyTimeout}
	}
	var problems []error
	for i, entries := range [][]settings.Provider{r.Settings.Providers, r.Providers} {
		entries = slices.SortedStableFunc(slices.Values(entries), func(a, b settings.Provider) int {
			return strings.Count(a.Name.Value, ".") - strings.Count(b.Name.Value, ".")
		})
		for _, entry := range entries {
			// A module that is not installed yet may hold what is named.
			if strict := r.Alone || i == 1; strict && r.Graph.IsComplete() {
				problems = append(problems, CheckProvider(entry, r))
			}
			for _, provider := range r.ProvidersNamed(entry.Name.Value) {
				policy := &provider.Policy
				if entry.Wait != nil {
					policy.Tolerant = !*entry.Wait
				}
				if entry.Empty != nil {
					policy.EmptyFirst = *entry.Empty
				}
				if entry.Infer != nil {
					policy.NoInference = !*entry.Infer
				}
				if entry.ReadyTimeout != nil {
					policy.ReadyTimeout = *entry.ReadyTimeout
				}
				policy.ReadyCommand = cmp.Or(entry.ReadyCommand, policy.ReadyCommand)
				for _, text := range entry.After {
					provider.Tie(lists.Map(r.ResourcesAt(text), func(n *graph.Node) *graph.Tie { return &graph.Tie{Resource: n} })...)
				}
			}
		}
	}
	for _, provider := range r.Graph.Providers() {
		if provider.Policy.Infers() {
			provider.Tie(r.tieFinder().Of(provider)...)
		}
	}
	return errors.Join(problems...)
}

func (r *Root) tieFinder() ties.Finder {
	return ties.Finder{
		Graph: r.Graph, Values: r.Values,
		Canonical: func(path string) string { return source.RealPath(r.Dir, source.InHome(path)) },
	}
}

// ProvidersNamed returns those that a name in stages.yaml stands for.
func (r *Root) ProvidersNamed(name string) []*graph.Node {
	return lists.Where(r.Graph.Providers(), func(provider *graph.Node) bool {
		return strings.HasPrefix(provider.ShortName()+".", name+".")
	})
}

// ResourcesAt returns those that an address in stages.yaml names.
func (r *Root) ResourcesAt(text settings.Text) []*graph.Node {
	address, _ := addr.Parse(text.Value) // checked when the file was read
	return r.Graph.Select(address)
}

// CheckProvider reports a provider or an address in an entry that none of the roots has.
func CheckProvider(entry settings.Provider, roots ...*Root) error {
	users := lists.Except(roots, func(r *Root) bool { return len(r.ProvidersNamed(entry.Name.Value)) == 0 })
	if len(users) == 0 {
		providers := lists.FlatMap(roots, func(r *Root) []*graph.Node { return r.Graph.Providers() })
		names := lists.Map(providers, (*graph.Node).ShortName)
		return entry.Name.Errorf("there is no provider %q.%s", entry.Name.Value, suggest.Nearest(entry.Name.Value, names))
	}
	var problems []error
	for _, text := range entry.After {
		var found, usable bool
		var names []string
		for _, r := range users {
			providers := r.ProvidersNamed(entry.Name.Value)
			behind := graph.Downstream(providers[0])
			for _, node := range r.ResourcesAt(text) {
				found, usable = true, usable || (node.IsManaged() && (!behind[node] || len(providers) > 1))
			}
			for _, node := range r.Graph.Nodes {
				if node.Kind == graph.Managed || node.Kind == graph.Call {
					names = append(names, node.String())
				}
			}
		}
		if !found {
			problems = append(problems, text.Errorf("there is no resource at %s.%s", text.Value,
				suggest.Nearest(text.Value, names)))
		} else if !usable {
			problems = append(problems, text.Errorf(
				"provider %q cannot wait for %s, which needs that provider or creates nothing", entry.Name.Value, text.Value))
		}
	}
	return errors.Join(problems...)
}
