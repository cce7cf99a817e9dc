//go:build unix

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

// rootToSplit has resources of each kind of repetition, each of which reads earlier ones in some way.
func rootToSplit(random *rand.Rand) (files map[string]string, units []string) {
	files = map[string]string{
		"versions.tf": testbed.Versions, "main.tf": "variable \"word\" { default = \"w\" }\n",
		"part/versions.tf": testbed.Versions,
		"part/main.tf": `variable "name" {}
variable "note" {}
resource "vmc_sddc" "this" { sddc_name = var.name }
resource "terraform_data" "note" { input = var.note }
output "id" { value = vmc_sddc.this.id }
`}
	values := []string{"var.word"}
	for i := range 4 + random.IntN(4) {
		name, read := fmt.Sprint("r", i), values[random.IntN(len(values))]
		code := ""
		if random.IntN(3) == 0 {
			code, read = fmt.Sprintf("locals {\n  %s = [%s]\n}\n\n", name, read), "local."+name
		}
		unit, body := "terraform_data."+name, fmt.Sprintf("resource \"terraform_data\" %q {\n  input = %s\n", name, read)
		switch random.IntN(5) {
		case 0:
			body += "  count = 2\n"
			values = append(values, unit+"[*].id", unit+"[1].output", unit+"[length(var.word)].id")
		case 1:
			body += "\n  for_each = toset([\"w\", \"x\"])\n"
			values = append(values, unit+"[var.word].id", "keys("+unit+")")
		case 2:
			unit, body = "module."+name, fmt.Sprintf(
				"module %q {\n  source = \"./part\"\n  name   = %[1]q\n  note   = %s\n", name, read)
			values = append(values, `"id-${`+unit+`.id}"`)
		case 3:
			unit = "vmc_sddc." + name
			body = fmt.Sprintf("resource \"vmc_sddc\" %q {\n  sddc_name = %[1]q\n  password  = \"p\"\n", name)
			values = append(values, unit+".id", unit+".password")
		default:
			values = append(values, unit+".output")
		}
		if i > 0 && random.IntN(4) == 0 {
			body += "\n  depends_on = [" + units[random.IntN(i)] + "]\n"
		}
		file := fmt.Sprintf("f%d.tf", random.IntN(3))
		files[file] = strings.TrimLeft(files[file]+"\n"+code+"# About "+name+".\n"+body+"}\n", "\n")
		units = append(units, unit)
	}
	return files, units
}

// TestSplitTouchesNothing splits random roots at random. Either that is refused, or both roots are settled afterwards.
func TestSplitTouchesNothing(t *testing.T) {
	t.Parallel()
	if !tools.Terraform.AtLeast("1.8.0", "1.10.0") {
		t.Skip("split needs a later release")
	}
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("TFSTAGE_TEST_SEEDS"), "4"))
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 17))
			files, units := rootToSplit(random)
			s := newSandbox(t, nil)
			for name, code := range files {
				must(t, s.Write(map[string]string{"site/" + name: code}))
			}
			s.ok("tfstage", "-chdir=site", "apply", "-auto-approve")
			for isSplit := false; !isSplit; {
				words := []string{"tfstage", "-chdir=site", "split", "../new"}
				for _, i := range random.Perm(len(units))[:1+random.IntN(len(units)-1)] {
					words = append(words, "-take="+units[i])
				}
				result := s.Run(words...)
				if isSplit = result.Status == 0; !isSplit && !strings.Contains(result.Stderr, "would read the other") {
					t.Fatal(result.Said())
				}
			}
			t.Log(s.ok("sh", "-c", "tail -n+1 site/*.tf new/*.tf stages.yaml").Stdout)
			s.ok("tf", "fmt", "-check", "-recursive")
			s.ClearLogs()
			s.exits(1, "tf", "-chdir=site", "apply", "-auto-approve")
			s.ok("tfstage", "apply", "-auto-approve", "-report=report.json")
			if report := s.read("report.json"); regexp.MustCompile(`"(create|update|delete)"`).MatchString(report) ||
				len(s.Calls("^(begin|create|update|delete) ")) > 0 {
				t.Fatalf("an object was touched:\n%s", report)
			}
			s.ok("tf", "-chdir=site", "plan", "-detailed-exitcode")
			s.ok("tf", "-chdir=new", "plan", "-detailed-exitcode")
		})
	}
}

func TestMovesSurviveEveryStop(t *testing.T) {
	t.Parallel()
	const server = "resource \"vmc_sddc\" \"db\" { sddc_name = \"db\" }\n"
	killedAtEachStep(t, func(s sandbox) {
		must(t, errors.Join(os.Mkdir(filepath.Join(s.Cloud, ".buckets", "b"), 0o750), s.Write(map[string]string{
			"left/main.tf": testbed.S3Backend("b", "left") + testbed.Versions, "left/db.tf": server,
			"right/main.tf": testbed.S3Backend("b", "right") + testbed.Versions,
		})))
		s.ok("tfstage", "apply", "-root=left", "-auto-approve")
		s.ok("tfstage", "init", "-root=right")
		must(t, s.Write(map[string]string{
			"left/db.tf": "", "right/db.tf": server,
			"stages.yaml": `moves: [{from: "left:vmc_sddc.db", to: "right:vmc_sddc.db"}]`,
		}))
	}, func(s sandbox) {
		left, right := s.ok("tf", "-chdir=left", "state", "list").Stdout, s.ok("tf", "-chdir=right", "state", "list").Stdout
		if calls := s.Calls("^(begin|delete) "); left != "" || right != "vmc_sddc.db\n" || len(calls) > 0 {
			t.Fatalf("left has %q and right %q, after %q", left, right, calls)
		}
		s.holds("sddc-db")
	}, "tfstage", "apply", "-auto-approve", "-jobs=1")
}

func TestMovesWaitForTheLock(t *testing.T) {
	t.Parallel()
	const object = "resource \"terraform_data\" \"db\" {}\n"
	s := newSandbox(t, map[string]string{"left/main.tf": object,
		"right/main.tf": "resource \"terraform_data\" \"r\" {}\n"})
	s.ok("tfstage", "apply", "-all", "-auto-approve")
	must(t, s.Write(map[string]string{
		"left/main.tf": "output \"o\" { value = 1 }\n", "right/db.tf": object,
		"stages.yaml": `moves: [{from: "left:terraform_data.db", to: "right:terraform_data.db"}]`,
	}))
	state, err := os.OpenFile(filepath.Join(s.Work, "left", "terraform.tfstate"), os.O_RDWR, 0)
	must(t, err)
	must(t, syscall.FcntlFlock(state.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}))
	if said := s.exits(1, "tfstage", "apply", "-auto-approve").Said(); !strings.Contains(said, "state lock") ||
		len(s.Commands("state push")) > 0 {
		t.Fatal(said)
	}
	must(t, state.Close())
	s.ok("tfstage", "apply", "-auto-approve")
}
