package split

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
)

const guardPrefix = "moved_to_"

// isGuard recognises what addGuard wrote in an earlier split. It has no object, and stays where it is.
func isGuard(node *graph.Node) bool {
	return strings.HasPrefix(node.String(), "terraform_data."+guardPrefix) && node.Block.Text("count") == "0"
}

// addGuard makes plain Terraform fail in the old root while its state has what has left its code. A
// removed block would have it forget those objects, and they would then be in no state at all.
func (w *writer) addGuard() {
	name := unused(guardPrefix+notInName.ReplaceAllString(filepath.Base(w.Folder), "_"), func(name string) bool {
		return w.graph.Root.Node("terraform_data."+name) != nil
	})
	code := fmt.Sprintf("# Until `tfstage apply` has moved these objects to %q, this makes plain\n"+
		"# Terraform fail here rather than destroy them. Afterwards it does nothing, and can go.\n"+
		"resource \"terraform_data\" %q {\ncount = 0\n\nlifecycle {\nprevent_destroy = true\n}\n}\n", w.names[taken], name)
	for i, address := range w.withEarlierNames(lists.FlatMap(w.Roots, w.witnesses)) {
		code += fmt.Sprintf("\nmoved {\nfrom = %s\nto = terraform_data.%s[%d]\n}\n", address, name, i)
	}
	w.add(w.old.Dir, "moved.tf", code)
}

// witnesses has one object of each unit that moves in an environment. Any one of them stops a plan.
func (w *writer) witnesses(member *repo.Root) []addr.Address {
	byUnit, isSure, hasObjects := map[string]addr.Address{}, map[string]bool{}, false
	for _, node := range member.Graph.Nodes {
		unit := unitOf(node).Name
		if node.Kind != graph.Managed || !w.isTaken[w.graph.Root.Node(unit)] {
			continue
		}
		member.Values.Each(node, func(module *eval.Module, instance eval.Instance) {
			hasObjects = true
			written := module.Address(node, instance)
			if address, isWhole := withKeys(node, written); isWhole && !isSure[unit] {
				byUnit[unit], isSure[unit] = address, address.Equal(written) // a count may be 0
			}
		})
	}
	if hasObjects && len(byUnit) == 0 {
		w.fail(refuse(w.Taken[0].Range(), "the files name no instance of what moves, so plain Terraform could not be "+
			"kept from destroying it. Give the variables with -var-file, or take one more resource"))
	}
	return lists.Values(byUnit)
}

// withKeys fills in those that the files do not settle. Any count starts at 0, but a for_each may have any key.
func withKeys(node *graph.Node, address addr.Address) (_ addr.Address, isWhole bool) {
	address.Module, isWhole = slices.Clone(address.Module), true
	fill := func(key *addr.Key, block *graph.Node) {
		if by := block.RepeatedBy(); *key == addr.NoKey && by != "" {
			*key, isWhole = addr.IntKey(0), isWhole && by == "count"
		}
	}
	for i, call := range node.Scope.Callers {
		fill(&address.Module[i].Key, call)
	}
	fill(&address.Key, node)
	return address, isWhole
}

// withEarlierNames adds the addresses that a state has until it follows the moved blocks which leave the old root.
func (w *writer) withEarlierNames(addresses []addr.Address) []addr.Address {
	moves := lists.Where(w.graph.Moves(), func(m addr.Move) bool { return w.homeOfAddress(m.To.Under(m.In)) == taken })
	latest := addresses
	for range moves { // a chain is no longer than the list
		latest = addr.Distinct(lists.FlatMap(latest, func(address addr.Address) (earlier []addr.Address) {
			for _, move := range moves {
				if name, applies := (addr.Move{In: move.In, From: move.To, To: move.From}).Apply(address); applies {
					earlier = append(earlier, name)
				}
			}
			return earlier
		}))
		addresses = append(addresses, latest...)
	}
	return addr.Distinct(addresses)
}
