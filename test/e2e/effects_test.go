//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfstage.internal/tfstage/test/testbed"
)

// step is a resource of a root in which changes set each other off.
type step struct {
	address string
	// isFresh is set if it is replaced on every run, and isShifting if it changes in any way.
	isFresh, isShifting bool
}

// randomSteps writes one root twice: with gates, and with a depends_on in the place of each.
func randomSteps(random *rand.Rand) (gated, plain string) {
	const segment = "nsxt_policy_segment.throttled"
	var steps []step
	mayBeFresh := random.IntN(2) == 0
	for i := range 8 {
		own := step{address: fmt.Sprint("terraform_data.r", i)}
		earlier := func() step { return pick(random, steps...) }
		value := func(isFresh *bool) string {
			switch kind := random.IntN(10); {
			case kind == 0 && mayBeFresh:
				*isFresh = true
				return "uuid()"
			case kind < 4:
				return "var.round"
			case kind < 8 && i > 0:
				from := earlier()
				*isFresh = from.isFresh
				return from.address + "[0].id"
			}
			return `"same"`
		}
		body := fmt.Sprintf("input = %s\ntriggers_replace = %s\n", value(&own.isShifting), value(&own.isFresh))
		lifecycle := pick(random, "", "", "create_before_destroy = true\n")
		if i > 0 && random.IntN(3) == 0 {
			from := earlier()
			lifecycle += fmt.Sprintf("replace_triggered_by = [%s[0]]\n", from.address)
			own.isFresh = own.isFresh || from.isShifting
		}
		if i == 3 {
			own, body, lifecycle = step{address: segment}, "display_name = var.round\n", ""
		}
		own.isShifting = own.isShifting || own.isFresh
		count, after := "1", ""
		if i > 0 {
			from := earlier()
			if after = from.address; !from.isFresh && random.IntN(2) == 0 {
				count = fmt.Sprintf("length(split(\"!\", %s[0].id))", from.address)
			}
		}
		spare := "" // an instance that the second run deletes
		if i != 3 && random.IntN(3) == 0 {
			spare = ` + (var.round == "first" ? 1 : 0)`
		}
		block := "resource \"" + strings.Replace(own.address, ".", `" "`, 1) + "\" {\ncount = %s" + spare + "\n" + body +
			"depends_on = [" + after + "]\nlifecycle {\n" + lifecycle + "}\n}\n"
		gated, plain, steps = gated+fmt.Sprintf(block, count), plain+fmt.Sprintf(block, "1"), append(steps, own)
	}
	return gated, plain
}

var (
	// An object is deposed where its successor is created first.
	completion = regexp.MustCompile(`(\w+\.\w+)\[\d\](?:: (\w+) complete after| \((deposed) object \w+\): Destroying)`)
	repetition = regexp.MustCompile(`Warning: (\w+\.\w+)\[\d\] changes in every plan`)
)

// effects counts what a run did to each resource, apart from some.
func effects(said string, apart map[string]bool) map[string]int {
	counts := map[string]int{}
	for _, match := range completion.FindAllStringSubmatch(said, -1) {
		if !apart[match[1]] {
			counts[match[1]+" "+match[2]+match[3]]++
		}
	}
	return counts
}

// TestRandomStagesHaveOneEffect checks that stages, reviews and a retry make just the changes that one plan of
// Terraform's makes where there is no gate, and replace in its order. Only what a warning names may happen more often.
func TestRandomStagesHaveOneEffect(t *testing.T) {
	t.Parallel()
	forSeeds(t, 8, func(t *testing.T, random *rand.Rand) {
		gated, plain := randomSteps(random)
		t.Log(gated)
		root := func(code string) sandbox {
			return newSandbox(t, map[string]string{
				"versions.tf": testbed.Versions, "main.tf": code, "../cloud/site/.password": "",
				"provider.tf": "variable \"round\" {}\nprovider \"nsxt\" { host = \"site\" }\n",
				"stages.yaml": "retry: { attempts: 2, wait: 1ms }\n",
			})
		}
		staged, twin := root(gated), root(plain)
		twin.ok("tf", "init")
		for _, round := range []string{"first", "second"} {
			variable, scope := "TF_VAR_round="+round, "-scope="+pick(random, "ready", "minimal")
			reference := twin.Run(variable, "tf", "apply", "-auto-approve", "-no-color")
			if strings.Contains(reference.Stderr, "Error: Cycle") {
				t.Skip("Terraform itself cannot order the changes of the", round, "run")
			} else if reference.Status != 0 {
				t.Fatal(reference.Said())
			}
			if !strings.Contains(gated, "uuid") { // which would end a retry
				must(t, staged.Write(map[string]string{"../cloud/.throttle-" + round: "1"}))
			}
			said, plan := "", []string{variable, "tfstage", "plan", scope, "-unreviewed=create,update,delete"}
			switch random.IntN(3) {
			case 0:
				said = staged.ok(variable, "tfstage", "apply", scope, "-auto-approve", "-no-color").Said()
			case 1:
				staged.ok(append(plan, "-out=saved")...)
				said = staged.ok("tfstage", "apply", "-no-color", "saved").Said()
			default:
				staged.ok(append(plan, "-record=record")...)
				said = staged.ok(variable, "tfstage", "apply", scope, "-reviewed=record", "-no-color").Said()
			}
			repeats := map[string]bool{}
			for _, match := range repetition.FindAllStringSubmatch(said, -1) {
				repeats[match[1]] = true
			}
			want := effects(reference.Said(), repeats)
			if diff := cmp.Diff(want, effects(said, repeats)); diff != "" || len(want) == 0 {
				t.Fatalf("the %s run: (-terraform +tfstage)\n%s\n%s", round, diff, said)
			}
		}
	})
}
