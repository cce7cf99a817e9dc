package tfconfig

import (
	"bytes"
	"maps"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"tfstage.internal/tfstage/internal/addr"
)

// labelCounts has the top-level blocks that tfstage reads.
var labelCounts = map[string]int{
	"resource": 2, "data": 2, "ephemeral": 2, "action": 2,
	"module": 1, "provider": 1, "variable": 1, "output": 1, "check": 1,
	"terraform": 0, "locals": 0, "import": 0, "moved": 0, "removed": 0,
}

type builder struct {
	*Module
	tofu  bool
	named map[string]*Block
}

func (b builder) addFile(file *File, override bool) {
	var versions []string
	for _, block := range file.Body.Blocks {
		unquote(block)
		if block.Type == "terraform" && BlockOf(block).Text("required_version") != "" {
			versions = append(versions, BlockOf(block).Text("required_version"))
		}
		// Terraform reads these in an override file, and does nothing with them.
		ignored := override && (block.Type == "removed" || block.Type == "ephemeral")
		if b.DependsOnProgram = b.DependsOnProgram || ignored; !ignored || b.tofu {
			b.add(block, override)
		}
	}
	if override && len(versions) > 0 {
		b.RequiredVersions = nil
	}
	b.RequiredVersions = append(b.RequiredVersions, versions...)
	if bytes.Contains(file.Source, []byte("provider::")) {
		b.CallsProviders, b.DependsOnProgram = true, true
	}
}

func (b builder) add(syntax *hclsyntax.Block, override bool) {
	if want, known := labelCounts[syntax.Type]; !known || len(syntax.Labels) != want {
		return
	}
	block := BlockOf(syntax)
	if len(syntax.Labels) > 0 {
		id := syntax.Type + " " + syntax.Labels[0] + " " + block.Name
		if base := b.named[id]; base != nil {
			if override {
				base.Body = mergeBodies(syntax.Type, base.Body, block.Body)
			}
			return
		}
		b.named[id] = block
	}
	switch syntax.Type {
	case "resource", "data", "ephemeral", "action":
		mode := addr.Mode(strings.TrimPrefix(syntax.Type, "resource"))
		b.Resources = append(b.Resources, &Resource{
			block, addr.Address{Mode: mode, Type: syntax.Labels[0], Name: block.Name},
		})
	case "check":
		for _, scoped := range syntax.Body.Blocks {
			b.add(scoped, override)
		}
	case "module":
		b.Calls = append(b.Calls, block)
	case "provider":
		b.Providers = append(b.Providers, block)
	case "variable":
		b.Variables[block.Name] = block
	case "output":
		b.Outputs[block.Name] = block
	case "locals":
		maps.Copy(b.Locals, block.Body.Attributes)
	case "import":
		b.Imports = append(b.Imports, block)
	case "moved":
		b.Moves = append(b.Moves, block)
	case "removed":
		// Unless the block says, Terraform destroys the objects and OpenTofu forgets them.
		destroy, stated := Constant(block.Lifecycle("destroy"), cty.Bool)
		if b.DependsOnProgram = b.DependsOnProgram || !stated; (stated && destroy.False()) || (!stated && b.tofu) {
			b.Forgets = append(b.Forgets, block)
		}
	case "terraform":
		b.addSettings(block)
	}
}

func (b builder) addSettings(settings *Block) {
	for _, nested := range settings.Body.Blocks {
		switch nested.Type {
		case "backend", "cloud":
			b.Backend = BlockOf(nested)
		case "state_store":
			b.Backend = BlockOf(nested)
			b.Backend.Name = nested.Type // its label is a provider's to choose, and could be that of a backend
		case "encryption":
			b.Encrypted = true
		case "required_providers":
			for name, attr := range nested.Body.Attributes {
				b.Requirements[name] = parseRequirement(name, attr.Expr)
			}
		}
	}
}
