package planner

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// falseConditions finds a validation or precondition that a targeted plan skips and
// that the files show to be false. Terraform would report it only in a later stage,
// when part of the change has been made.
func falseConditions(s *search, _ *draft) error {
	for _, node := range s.Graph.Nodes {
		rules := conditionsOf(node)
		if len(rules) == 0 || !s.inv.Includes(node) {
			continue
		}
		modules, exact := s.Values.Descend(node.Scope)
		if !exact {
			continue // the module may have no instance
		}
		for _, module := range modules {
			instances, _ := module.Instances(node)
			for _, instance := range instances {
				for _, rule := range rules {
					if module.ValueIn(instance, rule.Expr("condition")).RawEquals(cty.False) {
						return failedCondition(node, rule, module, instance)
					}
				}
			}
		}
	}
	return nil
}

func conditionsOf(node *graph.Node) []*tfconfig.Block {
	switch node.Kind {
	case graph.Provider:
		return nil
	case graph.Variable:
		return node.Block.Nested("validation")
	case graph.Output:
		return node.Block.Nested("precondition")
	}
	var rules []*tfconfig.Block
	for _, lifecycle := range node.Block.Nested("lifecycle") {
		rules = append(rules, lifecycle.Nested("precondition")...)
	}
	return rules
}

func failedCondition(node *graph.Node, rule *tfconfig.Block, module *eval.Module, instance eval.Instance) error {
	expr := rule.Expr("error_message")
	message := "its error_message is at " + tfconfig.Place(rule.Header)
	// A message built from variables may hold a secret, which only Terraform can tell.
	secret := slices.ContainsFunc(graph.TraceOf(node, expr).Reads, func(read graph.Read) bool {
		return read.Node.Block.Flag("sensitive") || read.Node.Block.Flag("ephemeral") ||
			slices.ContainsFunc(read.Via, func(via *graph.Node) bool { return via.Block.Flag("sensitive") })
	})
	if text, known := eval.Text(module.ValueIn(instance, expr)); known && !secret {
		message = text
	}
	return stage.Refuse(stage.FalseCondition, "%s: the %s of %s failed: %s", tfconfig.Place(rule.Header), rule.Name, node,
		message)
}
