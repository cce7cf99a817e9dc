// Package check finds authoring mistakes that look like ordering problems.
//
// A correct configuration has no findings, so each rule stays silent when in doubt.
package check

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfdiag"
)

// The rules, as -json names them.
const (
	QuotedReference  = "quoted-reference"
	ListForOneValue  = "list-for-one-value"
	NumberedBlocks   = "numbered-blocks"
	ProviderInModule = "provider-in-module"
)

// Finding is one mistake.
type Finding struct {
	Rule string `json:"rule"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Cause says what is wrong, Correction is the code to write, and Advice anything more.
	Cause      string `json:"cause"`
	Correction string `json:"correction"`
	Advice     string `json:"advice,omitempty"`
	// Fixable is set when the correction is certain.
	Fixable bool `json:"fixable"`
	Fixed   bool `json:"fixed"`

	edits []edit
	// owner is the node that the mistake is written in, text the quoted reference, and target
	// what that would refer to.
	owner, target *graph.Node
	text          string
	// spans has the places where Terraform reports it.
	spans []hcl.Range
}

func newFinding(rule string, at hcl.Range, owner *graph.Node) *Finding {
	return &Finding{Rule: rule, File: at.Filename, Line: at.Start.Line, owner: owner, spans: []hcl.Range{at}}
}

func (f *Finding) String() string {
	text := fmt.Sprintf("%s:%d: %s\n\n    %s\n", f.File, f.Line, f.Cause, indented(f.Correction, "    "))
	if f.Advice != "" {
		text += "\n  " + f.Advice + "\n"
	}
	return text
}

// Subject is a root to check.
type Subject struct {
	Graph  *graph.Graph
	Values *eval.Module
	// VarFiles are the variable files that a run would read.
	VarFiles []string
	// Schema returns a resource's schema, or nil. It is only called where needed,
	// since it has to start providers.
	Schema func(resource *graph.Node) *tfjson.SchemaBlock
}

// Run applies every rule.
func (s Subject) Run() []*Finding {
	return distinct(slices.Concat(s.quotedReferences(), s.listsForOneValue(), s.numberedBlocks(), s.providersInModules()))
}

// distinct keeps one finding for each place, however often its module is called. It
// is fixable only if that is certain for every call.
func distinct(findings []*Finding) []*Finding {
	compare := func(a, b *Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.spans[0].Start.Column-b.spans[0].Start.Column,
			strings.Compare(a.Rule, b.Rule))
	}
	slices.SortStableFunc(findings, compare)
	var kept []*Finding
	for _, f := range findings {
		// Installed modules and JSON files are not the user's to edit by hand.
		f.Fixable = len(f.edits) > 0 && !tfconfig.IsJSON(f.File) && (f.owner == nil || isLocal(f.owner.Scope))
		if last := len(kept) - 1; last >= 0 && compare(kept[last], f) == 0 {
			kept[last].Fixable = kept[last].Fixable && f.Fixable
		} else {
			kept = append(kept, f)
		}
	}
	return kept
}

func isLocal(scope *graph.Scope) bool {
	return scope.Parent == nil || (!scope.Call.IsDownloaded() && isLocal(scope.Parent))
}

// Explain returns the findings that may be behind Terraform's errors.
func (s Subject) Explain(errors []*tfdiag.Diagnostic) []*Finding {
	says := func(kind tfdiag.Kind) bool {
		return slices.ContainsFunc(errors, func(d *tfdiag.Diagnostic) bool { return d.Is(kind) })
	}
	quick := s // it starts no provider
	quick.Schema = func(*graph.Node) *tfjson.SchemaBlock { return nil }
	findings := slices.Concat(quick.quotedReferences(), s.providersInModules())
	if says(tfdiag.WrongType) {
		findings = append(findings, s.listsForOneValue()...)
	}
	if says(tfdiag.UnexpectedSetting) {
		findings = append(findings, s.numberedBlocks()...)
	}
	return slices.DeleteFunc(distinct(findings), func(f *Finding) bool {
		return !slices.ContainsFunc(errors, func(d *tfdiag.Diagnostic) bool { return s.explains(f, d) })
	})
}

func (s Subject) explains(f *Finding, d *tfdiag.Diagnostic) bool {
	if f.Rule != QuotedReference {
		return slices.ContainsFunc(f.spans, func(r hcl.Range) bool { return tfconfig.HasLine(r, d.File, d.Line) })
	}
	if strings.Contains(d.Summary+d.Detail, f.text) {
		return true
	}
	return f.owner != nil && d.Address != "" &&
		slices.ContainsFunc(s.Graph.At(d.File, d.Line), graph.Downstream(f.owner).Has)
}

// Under makes the findings' files relative to a folder above their root.
func Under(dir string, findings []*Finding) {
	for _, f := range findings {
		if !path.IsAbs(f.File) {
			f.File = path.Join(dir, f.File)
		}
	}
}
