//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/report"
	"tfstage.internal/tfstage/test/testbed"
)

// forSeeds runs a property a few times. TFSTAGE_TEST_SEEDS asks for more.
func forSeeds(t *testing.T, seeds int, property func(*testing.T, *rand.Rand)) {
	t.Helper()
	if more, err := strconv.Atoi(os.Getenv("TFSTAGE_TEST_SEEDS")); err == nil {
		seeds = more
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			property(t, rand.New(rand.NewPCG(uint64(seed), 1)))
		})
	}
}

func (s sandbox) report() report.Report {
	var run report.Report
	must(s.t, json.Unmarshal([]byte(s.read("report.json")), &run))
	return run
}

// value is an expression for a string, and the first stage in which it is known
// and in which what it comes from can be planned.
type value struct {
	expr           string
	known, planned int
	isHost         bool
}

// randomRoot writes resources that each use an earlier value, through a gate or not.
// It returns the fewest stages that can work.
func randomRoot(random *rand.Rand) (code string, stages int) {
	code = `resource "vmc_sddc" "r" { sddc_name = "r" }` + "\n"
	values := []value{{"vmc_sddc.r.nsxt_reverse_proxy_url", 2, 1, true}}
	stages = 1
	for i := range 6 {
		name, from := fmt.Sprint("r", i), values[random.IntN(len(values))]
		if random.IntN(3) == 0 {
			code += fmt.Sprintf("locals { %s = { v = %s } }\n", name, from.expr)
			from.expr = "local." + name + ".v"
		}
		made := value{planned: from.known}
		switch kind := random.IntN(6); {
		case kind <= 1 && from.isHost:
			code += fmt.Sprintf("provider \"nsxt\" {\n alias = %q\n host = %s\n}\nresource \"nsxt_edge\" %[1]q {\n"+
				" provider = nsxt.%[1]s\n display_name = %[1]q\n}\n", name, from.expr)
			made.expr, made.isHost = "nsxt_edge."+name+".url", true
		case kind <= 2:
			code += fmt.Sprintf("resource \"terraform_data\" %q { count = length(split(\"!\", %s)) }\n", name, from.expr)
			made.expr = "terraform_data." + name + "[0].id"
		case kind == 3:
			code += fmt.Sprintf("module %q {\n source = \"./keyed\"\n for_each = toset([%s])\n}\n", name, from.expr)
			made.expr = "values(module." + name + ")[0].id"
		default:
			code += fmt.Sprintf("resource \"vmc_sddc\" %q {\n sddc_name = %[1]q\n region = %s\n}\n", name, from.expr)
			made.expr, made.isHost, made.planned = "vmc_sddc."+name+".id", true, from.planned
		}
		made.known, stages = made.planned+1, max(stages, made.planned)
		values = append(values, made)
	}
	return code, stages
}

// TestRandomRootsConverge checks that every run ends settled, in the fewest stages,
// with each resource created once and no provider ever given its fallback.
func TestRandomRootsConverge(t *testing.T) {
	t.Parallel()
	forSeeds(t, 6, func(t *testing.T, random *rand.Rand) {
		code, fewest := randomRoot(random)
		t.Log(code)
		s := newSandbox(t, map[string]string{
			"versions.tf": testbed.Versions, "main.tf": code,
			"keyed/main.tf": "resource \"terraform_data\" \"this\" {}\noutput \"id\" { value = terraform_data.this.id }",
		})
		scope := []string{"ready", "minimal"}[random.IntN(2)]
		s.ok("NSXT_MANAGER_HOST=fallback", "tfstage", "apply", "-auto-approve", "-scope="+scope, "-report=report.json")
		s.ok("tf", "plan", "-detailed-exitcode")
		stages := s.report().Roots[0].Stages
		if len(stages) != fewest {
			t.Errorf("-scope=%s took %d stages, want %d", scope, len(stages), fewest)
		}
		var created []string
		for _, stage := range stages {
			for _, change := range stage.Changes {
				created = append(created, strings.Join(change.Actions, ",")+" "+change.Address)
			}
		}
		var want []string
		for line := range strings.Lines(s.ok("tf", "state", "list").Stdout) {
			want = append(want, "create "+strings.TrimSpace(line))
		}
		if slices.Sort(created); !slices.Equal(created, slices.Sorted(slices.Values(want))) {
			t.Errorf("the changes were %q, want %q", created, want)
		}
		s.ok("NSXT_MANAGER_HOST=fallback", "tfstage", "destroy", "-auto-approve")
		if s.holds(""); len(s.Calls("fallback")) > 0 {
			t.Errorf("the fallback was used: %q", s.Calls("fallback"))
		}
	})
}

// randomLayers writes roots that read earlier ones, by remote state or by an input.
func randomLayers(random *rand.Rand) map[string]string {
	files := map[string]string{"stages.yaml": "roots:\n"}
	for i := range 4 {
		name := fmt.Sprint("r", i)
		code, known, unknown := "variable \"round\" {}\n", fmt.Sprintf("%q", name), `"fixed"`
		files["stages.yaml"] += "  " + name + ":\n"
		if i == 0 || random.IntN(4) == 0 {
			known = `"${var.round}"`
		}
		if i > 0 {
			from, source := fmt.Sprint("r", random.IntN(i)), "var.upstream"
			if random.IntN(2) == 0 {
				files["stages.yaml"] += "    inputs: { upstream: " + from + ".out }\n"
				code += "variable \"upstream\" {}\n"
			} else {
				code += fmt.Sprintf("data \"terraform_remote_state\" \"up\" {\n backend = \"local\"\n"+
					" config = { path = \"../%s/terraform.tfstate\" }\n}\n", from)
				source = "data.terraform_remote_state.up.outputs.out"
			}
			known, unknown = fmt.Sprintf(`"${%s}/${%s.known}"`, known, source), source+".id"
		}
		code += fmt.Sprintf(
			"resource \"terraform_data\" \"main\" {\n input = { known = %s, id = %s }\n triggers_replace = %s\n}\n",
			known, unknown, []string{known, unknown, "1"}[random.IntN(3)])
		id := "terraform_data.main.id"
		if random.IntN(2) == 0 {
			code += fmt.Sprintf("resource \"terraform_data\" \"keyed\" { for_each = toset([%s]) }\n",
				[]string{unknown, id}[random.IntN(2)])
			id = []string{id, "values(terraform_data.keyed)[0].id"}[random.IntN(2)]
		}
		files[name+"/main.tf"] = code + fmt.Sprintf(
			"output \"out\" { value = { known = terraform_data.main.input.known, id = %s } }\n", id)
	}
	return files
}

// TestRandomPlansAreHonest checks that an apply changes only what the plan before it
// showed or deferred, and that each value shown as known is the value applied.
func TestRandomPlansAreHonest(t *testing.T) {
	t.Parallel()
	forSeeds(t, 4, func(t *testing.T, random *rand.Rand) {
		files := randomLayers(random)
		t.Log(files)
		s := newSandbox(t, files)
		for _, round := range []string{"-var=round=first", "-var=round=second"} {
			s.ok("tfstage", "plan", "-out=all.plan", round)
			var shown struct {
				Roots []struct {
					Name     string
					Deferred []struct{ Address string }
					Plan     struct {
						Changes []struct {
							Address string
							Change  struct {
								Actions []string
								After   struct{ Input map[string]any }
							}
						} `json:"resource_changes"`
					}
				}
			}
			must(t, json.Unmarshal([]byte(s.ok("tfstage", "show", "-json", "all.plan").Stdout), &shown))
			// Not the saved plan, whose own checks would hide a dishonest one.
			s.ok("tfstage", "apply", "-auto-approve", "-report=report.json", round)
			for i, root := range s.report().Roots {
				foreseen := map[string]bool{}
				for _, deferred := range shown.Roots[i].Deferred {
					foreseen[deferred.Address] = true
				}
				for _, change := range shown.Roots[i].Plan.Changes {
					foreseen[change.Address] = change.Change.Actions[0] != "no-op"
					for key, want := range change.Change.After.Input {
						if got := s.inputOf(root.Name)[key]; want != nil && got != want {
							t.Errorf("%s: %s was shown as %v, and is %v", root.Name, key, want, got)
						}
					}
				}
				for _, stage := range root.Stages {
					for _, change := range stage.Changes {
						if block, _, _ := strings.Cut(change.Address, "["); !foreseen[change.Address] && !foreseen[block] {
							t.Errorf("%s: %s %v was neither shown nor deferred", root.Name, change.Address, change.Actions)
						}
					}
				}
			}
		}
		s.ok("tfstage", "plan", "-out=all.plan", "-var=round=third", "-unreviewed=create,update,delete")
		s.ok("tfstage", "apply", "all.plan")
		s.ok("tfstage", "plan", "-detailed-exitcode", "-var=round=third")
	})
}

// inputOf returns the input of a root's terraform_data.main, as applied.
func (s sandbox) inputOf(root string) map[string]any {
	var state struct {
		Resources []struct {
			Name      string
			Instances []struct {
				Attributes struct {
					Input struct{ Value map[string]any }
				}
			}
		}
	}
	must(s.t, json.Unmarshal([]byte(s.read(root+"/terraform.tfstate")), &state))
	for _, resource := range state.Resources {
		if resource.Name == "main" {
			return resource.Instances[0].Attributes.Input.Value
		}
	}
	return nil
}
