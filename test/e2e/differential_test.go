//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"tfstage.internal/tfstage/test/testbed"
)

// block is one resource or module of a configuration that has no gate.
type block struct {
	kind, name, host, repetition string
	// uses is an earlier block whose value this one holds.
	uses                 *block
	text, renames, count int
	lifecycle            string
	// recorded is set when a rename comes with a moved block.
	recorded, removed bool
}

func (b *block) addressAt(renames int) string {
	return fmt.Sprintf("%s.%s_%d", b.kind, b.name, renames)
}

func (b *block) address() string { return b.addressAt(b.renames) }

// value is known only after apply, and the same in every sandbox.
func (b *block) value() string {
	attribute := map[string]string{"terraform_data": "output", "nsxt_policy_segment": "id", "module": "out"}[b.kind]
	switch b.repetition {
	case "count":
		return fmt.Sprintf(`join(",", %s[*].%s)`, b.address(), attribute)
	case "for_each":
		return fmt.Sprintf(`join(",", values(%s)[*].%s)`, b.address(), attribute)
	}
	return b.address() + "." + attribute
}

func (b *block) code() string {
	if b.removed {
		return ""
	}
	text, key, body := fmt.Sprintf("${var.text}%d", b.text), "", ""
	if b.uses != nil && !b.uses.removed {
		text += "${" + b.uses.value() + "}"
	}
	switch b.repetition {
	case "count":
		key, body = "${count.index}", fmt.Sprintf("count = %d\n", b.count)
	case "for_each":
		key, body = "${each.key}", fmt.Sprintf("for_each = toset(slice([\"x\", \"y\", \"z\"], 0, %d))\n", b.count)
	}
	header := fmt.Sprintf(`resource %q "%s_%d"`, b.kind, b.name, b.renames)
	switch b.kind {
	case "module":
		header = fmt.Sprintf(`module "%s_%d"`, b.name, b.renames)
		body += fmt.Sprintf("source = \"./m\"\nin = \"%s\"\n", text)
	case "terraform_data":
		body += fmt.Sprintf("input = \"%s\"\nlifecycle { %s }\n", text, b.lifecycle)
	default:
		name := b.name + key
		if !b.recorded {
			name += fmt.Sprint("-", b.renames) // or the order of its create and delete would matter
		}
		body += fmt.Sprintf("provider = nsxt.%s\ndisplay_name = \"%s\"\ndescription = \"%s\"\n", b.host, name, text)
	}
	code := fmt.Sprintf("%s {\n%s}\noutput %q { value = %s }\n", header, body, b.name, b.value())
	for i := 0; b.recorded && i < b.renames; i++ {
		code += fmt.Sprintf("moved {\nfrom = %s\nto = %s\n}\n", b.addressAt(i), b.addressAt(i+1))
	}
	return code
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomBlocks(random *rand.Rand) []*block {
	var blocks []*block
	for i := range 4 {
		b := &block{
			kind: pick(random, "terraform_data", "nsxt_policy_segment", "nsxt_policy_segment", "module"),
			name: fmt.Sprint("b", i),
			host: pick(random, "east", "west"), repetition: pick(random, "", "count", "for_each"), count: 2,
			recorded: random.IntN(3) > 0,
		}
		if i > 0 && random.IntN(2) == 0 {
			b.uses = pick(random, blocks...)
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func (b *block) edit(random *rand.Rand) {
	pick(random,
		func() { b.text++ },
		func() { b.renames++ },
		func() { b.count = random.IntN(4) },
		func() { b.removed = !b.removed },
		func() { b.host = pick(random, "east", "west") },
		func() {
			b.lifecycle = pick(random, "", "prevent_destroy = true", "create_before_destroy = true", "ignore_changes = [input]")
		},
	)()
}

// randomLines returns what a user might type next, as runLine takes it.
func randomLines(random *rand.Rand, blocks []*block) []string {
	const apply = "@ apply -auto-approve"
	address := pick(random, blocks...).address()
	return pick(random,
		[]string{apply}, []string{"yes @ apply"}, []string{"no @ apply", "yes @ apply", "@ apply"},
		[]string{"@ plan -detailed-exitcode", "yes @ apply -var text=b"},
		[]string{"@ plan -out=tfplan -detailed-exitcode", "@ apply tfplan"},
		[]string{"yes @ apply -target=" + address}, []string{apply + " -replace=" + address},
		[]string{"yes @ apply -refresh=false"}, []string{"no @ apply -refresh-only", "yes @ apply -refresh-only"},
		[]string{"no @ destroy", "yes @ destroy -target=" + address}, []string{"@ destroy -auto-approve"},
	)
}

var randomID = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// outcome is the objects with their content, and the state without its random parts.
func (s sandbox) outcome() map[string]any {
	found := map[string]any{}
	for name := range strings.FieldsSeq(s.CloudHolds()) {
		content, _ := os.ReadFile(filepath.Join(s.Cloud, name)) // a server is a folder
		found[name] = string(content)
	}
	var state struct{ Outputs, Resources any }
	if text, _ := os.ReadFile(filepath.Join(s.Work, "terraform.tfstate")); len(text) > 0 {
		must(s.t, json.Unmarshal(randomID.ReplaceAll(text, nil), &state))
	}
	found["state"] = state
	return found
}

// TestSameAsTerraform takes a configuration with no gate through a history of edits, drift
// and commands. tfstage must leave the same objects and state as Terraform, and end with
// the same status, also through a wrapper that hides Terraform's.
func TestSameAsTerraform(t *testing.T) {
	t.Parallel()
	forSeeds(t, 3, func(t *testing.T, random *rand.Rand) {
		files := map[string]string{
			"versions.tf": testbed.Versions, "../cloud/east/.password": "", "../cloud/west/.password": "",
			"providers.tf": "variable \"text\" { default = \"a\" }\n" +
				"provider \"nsxt\" {\nalias = \"east\"\nhost = \"east\"\n}\nprovider \"nsxt\" {\nalias = \"west\"\n" +
				"host = \"west\"\n}\n",
			"m/main.tf": "variable \"in\" {}\nresource \"terraform_data\" \"this\" { input = var.in }\n" +
				"output \"out\" { value = terraform_data.this.output }\n",
		}
		plain, direct, wrapped := newSandbox(t, files), newSandbox(t, files), newSandbox(t, files)
		must(t, wrapped.Wrap())
		blocks, lines := randomBlocks(random), []string{"@ apply -auto-approve"}
		for range 5 {
			code, lost := "", pick(random, append(strings.Fields(plain.CloudHolds()), "", "", "", "")...)
			for _, b := range blocks {
				code += b.code()
			}
			for _, s := range []sandbox{plain, direct, wrapped} {
				if must(t, s.Write(map[string]string{"main.tf": code})); strings.Contains(lost, "/") {
					must(t, os.Remove(filepath.Join(s.Cloud, lost)))
				}
			}
			t.Logf("%q after losing %q:\n%s", lines, lost, code)
			plain.ok("tf", "init")
			for _, line := range lines {
				want := runLine(plain, "tf", line)
				for _, s := range []sandbox{direct, wrapped} {
					got := runLine(s, "tfstage", line)
					if diff := cmp.Diff([]any{want.Status, plain.outcome()}, []any{got.Status, s.outcome()}); diff != "" {
						t.Fatalf("%s: (-terraform +tfstage)\n%s\n%s\nTerraform:\n%s", line, diff, got.Said(), want.Said())
					}
				}
			}
			for range random.IntN(3) {
				pick(random, blocks...).edit(random)
			}
			lines = randomLines(random, blocks)
		}
	})
}
