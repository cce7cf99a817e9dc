package planner

import (
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/inventory"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

// A target list past either bound is too long. Terraform matches every node with
// every target, and Windows allows a command line of 32 KiB.
const (
	maxTargets     = 250
	maxTargetBytes = 24 << 10
)

func isTooLong(targets []addr.Address) bool {
	return len(targets) > maxTargets || len(strings.Join(addr.Strings(targets), ` "-target="`)) > maxTargetBytes
}

// targetsFor returns -target addresses that plan the wanted resources and none of
// those to avoid. Nothing wanted may depend on anything to avoid.
func targetsFor(inv *inventory.Inventory, wanted, avoid graph.Set, moving []*tfstate.Object) []addr.Address {
	t := targeter{Inventory: inv, wanted: wanted, avoid: avoid, pinned: inv.NodesOf(moving)}
	// Whatever a plain target depends on comes with it, in all its instances.
	var plain []*graph.Node
	for node := range wanted {
		if node.IsTargetable() && !node.IsOrphan() && !slices.ContainsFunc(node.Scope.Callers, isRepeated) {
			plain = append(plain, node.Deps...)
		}
	}
	t.implied = graph.Upstream(plain...)
	targets := t.list(moving)
	if isTooLong(targets) {
		t.brief = true
		targets = t.list(moving)
	}
	if len(targets) == 0 {
		return []addr.Address{stage.Nothing}
	}
	return targets
}

func isRepeated(call *graph.Node) bool { return call.Repetition() != nil }

type targeter struct {
	*inventory.Inventory
	wanted, avoid, implied, pinned graph.Set
	// brief leaves out every target that another one implies.
	brief bool

	tallies map[string]tally
	targets []addr.Address
}

// tally counts the resources in a module and all below it.
type tally struct{ all, wanted, avoided int }

func (t *targeter) list(moving []*tfstate.Object) []addr.Address {
	t.targets, t.tallies = nil, map[string]tally{}
	for _, node := range t.AllResources() {
		for depth := range node.Address.Module {
			id := addr.Address{Module: node.Address.Module[:depth+1]}.String()
			count := t.tallies[id]
			count.all++
			if t.wanted[node] {
				count.wanted++
			} else if t.avoid[node] || !t.Includes(node) {
				count.avoided++
			}
			t.tallies[id] = count
		}
	}
	t.module(t.Graph.Root, nil, true)
	for _, orphan := range lists.Where(t.Orphans, t.wanted.Has) {
		for _, object := range t.Objects[orphan] {
			t.targets = append(t.targets, t.widest(object.Address))
		}
	}
	if len(t.Targets) > 0 {
		t.targets = narrow(t.targets, t.Targets)
	}
	// Terraform refuses a plan that leaves out either end of a pending move.
	for _, object := range moving {
		t.targets = append(t.targets, t.widest(object.Stored), object.Address.Resource())
	}
	return withoutContained(t.targets)
}

// module adds the targets within one instance of a module.
func (t *targeter) module(scope *graph.Scope, path []addr.Step, allKeysKnown bool) {
	for _, node := range scope.Nodes {
		// Naming some instances would hide the others from what depends on them.
		skipped := t.implied[node] && !t.pinned[node] && (t.brief || !allKeysKnown)
		if node.IsTargetable() && t.wanted[node] && !skipped {
			address := node.Address
			address.Module = path
			t.targets = append(t.targets, address)
		}
		if node.Child != nil {
			t.call(node.Child, path, allKeysKnown)
		}
	}
}

func (t *targeter) call(child *graph.Scope, path []addr.Step, allKeysKnown bool) {
	count, name := t.tallies[child.String()], child.Call.Block.Name
	at := func(key addr.Key) []addr.Step { return slices.Concat(path, []addr.Step{{Name: name, Key: key}}) }
	if count.wanted == 0 {
		return
	}
	if count.wanted == count.all && len(t.Targets) == 0 {
		t.targets = append(t.targets, addr.Address{Module: at(addr.NoKey)})
		return
	}
	// A resource in a repeated module matches nothing without the module's key.
	expanded := t.Expand(child.Call, path, count.avoided > 0)
	if !expanded.Sure && count.avoided == 0 {
		t.targets = append(t.targets, addr.Address{Module: at(addr.NoKey)})
		return
	}
	for _, key := range lists.Distinct(slices.Concat(expanded.Keys, t.Seen(child.Call, path))) {
		t.module(child, at(key), allKeysKnown && expanded.Sure)
	}
}

// widest names a resource of the state by the outermost module that the
// configuration no longer has, where all that is in it may go.
func (t *targeter) widest(instance addr.Address) addr.Address {
	for depth := range instance.Module {
		module := addr.Address{Module: instance.Module[:depth+1]}
		if count := t.tallies[module.Block().String()]; t.Graph.ScopeOf(module.Module) == nil && count.wanted == count.all &&
			len(t.Targets) == 0 {
			return module
		}
	}
	return instance.Resource()
}

// narrow cuts targets down to the instances that the user named. Those that the
// user's targets only depend on stay whole.
func narrow(targets, users []addr.Address) []addr.Address {
	var narrowed []addr.Address
	for _, target := range targets {
		named := false
		for _, user := range users {
			named = named || user.Block().Contains(target.Block())
			if user.Contains(target) {
				narrowed = append(narrowed, target)
			} else if target.Contains(user) {
				narrowed = append(narrowed, user)
			}
		}
		if !named {
			narrowed = append(narrowed, target)
		}
	}
	return narrowed
}

func withoutContained(targets []addr.Address) []addr.Address {
	targets = addr.Distinct(targets)
	modules := lists.Where(targets, addr.Address.IsModule)
	return slices.DeleteFunc(targets, func(target addr.Address) bool {
		return slices.ContainsFunc(modules, func(module addr.Address) bool {
			return module.Contains(target) && !module.Equal(target)
		})
	})
}
