package graph

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/tfconfig"
)

// TieKind says what links a provider to a resource that its block does not refer to.
type TieKind uint8

// The kinds of tie.
const (
	// Declared is `after` in stages.yaml.
	Declared TieKind = iota
	// ByFile is a path that the resource writes and the provider reads.
	ByFile
	// ByName is the provider's address, which the resource has as its name.
	ByName
)

// Tie is such a link. Terraform does not know of it, and so orders nothing by it.
type Tie struct {
	Kind     TieKind
	Resource *Node
	// Setting is the provider's argument, and Argument the resource's.
	Setting, Argument string
	// Reader is the data source that reads the file for the provider, if one does.
	Reader *Node
}

// Evidence says in a clause why the tie is taken to exist.
func (t *Tie) Evidence() string {
	if t == nil {
		return ""
	} else if t.Kind == Declared {
		return "stages.yaml says so"
	}
	same := map[TieKind]string{ByFile: "file", ByName: "name"}[t.Kind]
	return fmt.Sprintf("its %s is the same %s as the %s of %s", t.Setting, same, t.Argument, t.Resource.WithPlace())
}

// ClearTies removes every tie, since new values of variables may give others.
func (g *Graph) ClearTies() {
	for _, node := range g.Nodes {
		for _, dep := range node.tiedTo {
			node.Deps = slices.DeleteFunc(node.Deps, func(n *Node) bool { return n == dep })
			dep.Users = slices.DeleteFunc(dep.Users, func(n *Node) bool { return n == node })
		}
		node.ties, node.tiedTo = nil, nil
	}
}

// Untied is Upstream as Terraform knows it, without the ties.
func Untied(nodes ...*Node) Set {
	return Reach(nodes, func(n *Node) []*Node {
		return lists.Except(n.Deps, func(dep *Node) bool { return slices.Contains(n.tiedTo, dep) })
	})
}

// Tie makes a provider wait for resources. Those that need the provider themselves are left out.
func (n *Node) Tie(ties ...*Tie) {
	if len(ties) == 0 {
		return
	}
	behind := Downstream(n)
	for _, tie := range ties {
		if tie.Resource.Kind != Managed || behind[tie.Resource] || (tie.Reader != nil && Upstream(tie.Resource)[tie.Reader]) {
			continue
		}
		n.ties = append(n.ties, tie)
		for _, user := range []*Node{n, tie.Reader} {
			if user != nil && !slices.Contains(user.Deps, tie.Resource) {
				user.tiedTo = append(user.tiedTo, tie.Resource)
				user.dependOn(tie.Resource)
			}
		}
	}
}

// tie records a tie's resource. What is written into a file flows on into the setting that names it.
func (t *tracer) tie(tie *Tie, p position) {
	p = p.at(tie.Resource.Scope)
	if tie.Kind == ByName {
		t.record(tie.Resource, p.as(Steers), anyKey, Path{tie.Argument}).Tie = tie
		return
	}
	t.record(tie.Resource, p.as(Precedes), anyKey, nil).Tie = tie
	for _, name := range FileContents {
		if tie.Kind == ByFile {
			t.expr(tie.Resource.Block.Expr(name), p.inside(tie.Resource, anyKey), nil)
		}
	}
}

// FileContents are the arguments that hold what a file resource writes.
var FileContents = []string{"content", "sensitive_content", "content_base64"}

// IsFile reports whether the node writes or reads the local file in its argument filename.
func (n *Node) IsFile() bool {
	return n.Address.Type == "local_file" || n.Address.Type == "local_sensitive_file"
}

// The type that makes an archive, and its argument that says where.
const (
	ArchiveType = "archive_file"
	ArchivePath = "output_path"
)

// IsArchive reports whether the node packs files into one. A plan may do that, also as it refreshes.
func (n *Node) IsArchive() bool { return n.Address.Type == ArchiveType }

// PathArgument names the argument that has the path of the file that the node writes. It is empty if it writes none.
func (n *Node) PathArgument() string {
	if n.IsArchive() {
		return ArchivePath
	} else if n.IsFile() && n.IsManaged() {
		return "filename"
	}
	return ""
}

// IsScript reports whether a resource only runs commands when it is created, so that replacing it loses nothing.
func (n *Node) IsScript() bool {
	return (n.Address.Type == "terraform_data" || n.Address.Type == "null_resource") && !n.IsOrphan() &&
		len(n.Block.Nested("provisioner")) > 0 &&
		!slices.ContainsFunc(n.Block.Nested("provisioner"), func(b *tfconfig.Block) bool { return b.Expr("when") != nil })
}

// IsInert reports whether deleting a resource reaches no server, so that nothing need go before it.
func (n *Node) IsInert() bool {
	return n.Provider != nil && IsLogical(n.Provider.Source) && len(n.Block.Nested("provisioner")) == 0
}

// Feeders returns the locals, variables, outputs and data sources that an expression is made from.
func (s *Scope) Feeders(expr hclsyntax.Expression) Set {
	isFeeder := func(n *Node) bool { return n.Kind != Managed && n.Kind != Provider && n.Kind != Call }
	return Reach(lists.Where(s.references(expr), isFeeder), func(n *Node) []*Node { return lists.Where(n.Deps, isFeeder) })
}

// Files returns the reads of resources that write a local file.
func (g *Gate) Files() []Read {
	return lists.Where(g.Sources(), func(r Read) bool { return r.Node.IsFile() })
}

// Lookups returns the reads of data sources whose answers go straight into a provider's settings.
func (g *Gate) Lookups() []Read {
	return lists.Where(g.Reads, func(r Read) bool {
		return r.Node.Kind == Data && r.Role == Flows && r.Node.Provider.Source != tfconfig.Builtin &&
			!slices.ContainsFunc(r.Via, (*Node).IsTargetable)
	})
}
