package engine

import (
	"crypto/sha1" //nolint:gosec // it is what those providers use for an id
	"fmt"
	"os"
	"slices"

	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfplan"
)

// A saved plan names the files that its apply reads, and does not hold them. Another root may have written them since.

// HasContent reports whether the values of a file or an archive are those of some content.
func HasContent(values any, content []byte) bool {
	return tfplan.Part(values, "content") == string(content) ||
		tfplan.Part(values, "id") == fmt.Sprintf("%x", sha1.Sum(content)) //nolint:gosec // as above
}

// compareFiles compares a node's files with what a plan took them to be.
func (j *Job) compareFiles(node *graph.Node, plan *tfplan.Plan) (missing, altered bool) {
	for _, values := range plan.Answers(node.Address) {
		path, _ := tfplan.Part(values, node.PathArgument()).(string)
		content, err := os.ReadFile(source.Resolve(j.Root.Dir, path))
		if err != nil {
			missing = true
		} else if !HasContent(values, content) {
			altered = true
		}
	}
	return missing, altered
}

// alteredArchives returns those that the plan's changes may upload.
func (j *Job) alteredArchives(plan *tfplan.Plan) (reads []graph.Read) {
	for _, node := range lists.Where(j.Root.Graph.Nodes, (*graph.Node).IsArchive) {
		isUsed := slices.ContainsFunc(graph.Behind([]*graph.Node{node}).Managed(), func(user *graph.Node) bool {
			return plan.Alters(user.Address)
		})
		if isUsed {
			if _, altered := j.compareFiles(node, plan); altered {
				reads = append(reads, graph.Read{Node: node, Path: graph.Path{"id"}})
			}
		}
	}
	return reads
}
