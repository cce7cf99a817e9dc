//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/tfplan"
	"tfstage.internal/tfstage/internal/tfstate"
)

// TestRandomMovesAreTerraforms plans random moved blocks and counts against random states.
// Each object must be expected where Terraform's plan has it.
func TestRandomMovesAreTerraforms(t *testing.T) {
	t.Parallel()
	forSeeds(t, 2, func(t *testing.T, random *rand.Rand) {
		s, names, moved := newSandbox(t, nil), crowdedNames{random}, 0
		for range 40 {
			files := map[string]string{
				"main.tf": names.code(2, "./m"), "m/main.tf": names.code(1, "./inner"), "m/inner/main.tf": names.code(0, ""),
				"terraform.tfstate": names.state(),
			}
			must(t, s.Write(files))
			s.ok("tf", "get")
			if result := s.Run("tf", "plan", "-refresh=false", "-out=plan"); result.Status != 0 {
				continue // most often a cycle, or two moves to one place
			}
			state := fixture.Must(tfstate.Parse([]byte(files["terraform.tfstate"])))
			state.MovesModules = tools.Terraform.Tofu && tools.Terraform.AtLeast("", "1.11.0")
			state.FollowMoves(fixture.Must(source.Graph(graph.Options{Dir: s.Work}, "")))
			// Terraform takes two moves that no rule orders either way, so another plan may agree.
			for tries := 1; s.misplaced(state) != ""; tries++ {
				if s.ok("tf", "plan", "-refresh=false", "-out=plan"); tries == 50 {
					t.Fatalf("%s, in\n%v", s.misplaced(state), files)
				}
			}
			moved += len(lists.Where(state.Objects, (*tfstate.Object).IsMoving))
		}
		if moved < 10 {
			t.Errorf("only %d objects moved", moved)
		}
	})
}

// misplaced names an object that the plan has elsewhere. Its id is its stored address.
func (s sandbox) misplaced(state *tfstate.State) string {
	plan := fixture.Must(tfplan.Parse([]byte(s.ok("tf", "show", "-json", "plan").Stdout)))
	for _, object := range state.Objects {
		isIt := func(change tfplan.Change) bool { return tfplan.Part(change.Before, "id") == object.Stored.String() }
		if change, _ := lists.Find(plan.Changes, isIt); !change.Address.Equal(object.Address) {
			return fmt.Sprintf("%s goes to %s, not %s", object.Stored, change.Address, object.Address)
		}
	}
	return ""
}

// crowdedNames picks from so few names that moves often meet.
type crowdedNames struct{ *rand.Rand }

func (c crowdedNames) key() string { return pick(c.Rand, "", "", "", "[0]", "[0]", "[1]") }

func (c crowdedNames) modules(depth int) (path string) {
	for range depth {
		path += "module." + pick(c.Rand, "a", "b") + c.key() + "."
	}
	return path
}

func (c crowdedNames) resource(depth int) string {
	return c.modules(c.IntN(depth+1)) + "terraform_data." + pick(c.Rand, "x", "y") + c.key()
}

// undeclared fits most of the addresses that the code does not have. Terraform refuses to move any other.
var undeclared = regexp.MustCompile(`\.[ax]|\[1]|^module\.b$`)

// code is that of a module with some levels of others below it.
func (c crowdedNames) code(depth int, source string) string {
	code := fmt.Sprintf("resource \"terraform_data\" \"y\" {\n%s\n}\n", pick(c.Rand, "", "count = 1"))
	if depth > 0 {
		code += fmt.Sprintf("module \"b\" {\nsource = %q\n%s\n}\n", source, pick(c.Rand, "", "count = 1"))
	}
	for range c.IntN(3 + 3*depth) {
		from, to := c.resource(depth), c.resource(depth)
		if depth > 0 && c.IntN(2) == 0 {
			from, to = c.modules(1+c.IntN(depth)), c.modules(1+c.IntN(depth))
		}
		from, to = strings.TrimSuffix(from, "."), strings.TrimSuffix(to, ".")
		// How often Terraform moves a module into itself is left to chance.
		move := addr.Move{From: fixture.Must(addr.Parse(from)), To: fixture.Must(addr.Parse(to))}
		if _, again := move.Apply(move.To); !again && undeclared.MatchString(from) {
			code += fmt.Sprintf("moved {\nfrom = %s\nto = %s\n}\n", from, to)
		}
	}
	return code
}

func (c crowdedNames) state() string {
	var stored []addr.Address
	for range 4 + c.IntN(60) {
		stored = append(stored, fixture.Must(addr.Parse(c.resource(2))))
	}
	var resources []any
	for _, same := range lists.Values(lists.Group(addr.Distinct(stored), func(a addr.Address) string {
		return a.Resource().String()
	})) {
		resources = append(resources, map[string]any{
			"module": addr.Address{Module: same[0].Module}.String(), "mode": "managed", "type": "terraform_data",
			"name": same[0].Name, "provider": `provider["terraform.io/builtin/terraform"]`,
			"instances": lists.Map(same, func(a addr.Address) any {
				instance := map[string]any{"attributes": map[string]string{"id": a.String()}}
				if a.Key != addr.NoKey {
					instance["index_key"] = json.Number(a.Key.Text())
				}
				return instance
			}),
		})
	}
	return string(fixture.Must(json.Marshal(map[string]any{"version": 4, "lineage": "l", "resources": resources})))
}
