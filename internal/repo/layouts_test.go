package repo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/graph"
	"tfstage.internal/tfstage/internal/lists"
)

const acts = "resource \"a\" \"b\" {}\n"

func folder(name string, code ...string) string {
	return "-- " + name + "/main.tf --\n" + strings.Join(code, "\n") + "\n"
}

func s3(settings string) string { return "terraform {\nbackend \"s3\" {\n" + settings + "\n}\n}" }

func readsS3(bucket, key string) string {
	return fmt.Sprintf("variable \"v\" {}\ndata \"terraform_remote_state\" \"r\" {\nbackend = \"s3\"\n"+
		"config = { bucket = \"%s\", key = \"%s\" }\n}", bucket, key)
}

// TestLayouts lists each root as NAME<UPSTREAM.
func TestLayouts(t *testing.T) {
	const cloud = "terraform {\ncloud {\norganization = \"o\"\nworkspaces { %s }\n}\n}"
	const outputs = "variable \"v\" {}\ndata \"tfe_outputs\" \"o\" {\norganization = \"o\"\nworkspace = \"z-${var.v}\"\n}"
	parameter := func(mode, name string) string {
		return fmt.Sprintf("variable \"v\" {}\n%s \"aws_ssm_parameter\" \"p\" { name = \"%s\" }", mode, name)
	}
	secret := func(mode, mount string) string {
		return fmt.Sprintf("%s \"vault_kv_secret_v2\" \"s\" {\nmount = %q\nname = \"db\"\n}", mode, mount)
	}
	for name, c := range map[string]struct{ files, want, warns string }{
		"unknown bucket": {folder("a", readsS3("${var.v}", "z")) + folder("z", s3(`key = "z"`)), "z a<z", ""},
		"a bucket holds no slash": {
			folder("a", readsS3("${var.v}", "z")) + folder("z", s3("bucket = \"b\"\nkey = \"y/z\"")), "a z", "",
		},
		"two fit": {
			folder("a", readsS3("b", "${var.v}/s")) + folder("y", s3(`key = "y/s"`)) + folder("z", s3(`key = "z/s"`)),
			"a y z", "both y and z",
		},
		"backend files": {
			folder("a", readsS3("b", "z")) + folder("z", s3("")) + "-- z/dev.tfbackend --\nkey = \"z\"\n", "z a<z", "",
		},
		"tags": {
			folder("a", fmt.Sprintf(cloud, `tags = ["a", "x"]`), outputs) + folder("z", fmt.Sprintf(cloud, `tags = ["z"]`)),
			"z a<z", "",
		},
		"store": {
			folder("a", parameter("data", "/${var.v}/host")) + folder("y", parameter("resource", "/x/port")) +
				folder("z", parameter("resource", "/x/host")), "y z a<z", "",
		},
		"store by environment": {
			folder("a", parameter("data", "/host")) + folder("z", parameter("resource", "/host")) +
				"-- stages.yaml --\nrules: [{ environments: [d, p], workspace: $env }]", "z@d z@p a@d<z@d a@p<z@p", "",
		},
		"a store's mount": {
			folder("a", secret("data", "one")) + folder("y", secret("resource", "two")) + folder("z", secret("resource", "one")),
			"y z a<z", "",
		},
		"a store's blocks": {
			folder("a", "data \"consul_keys\" \"k\" {\nkey { path = \"app/host\" }\n}") +
				folder("z", "resource \"consul_key_prefix\" \"k\" {\npath_prefix = \"app/\"\nsubkeys = { host = 1 }\n}"),
			"z a<z", "",
		},
		"its own state": {folder("a", reads("a"), acts), "a", ""},
		"cycle": {
			folder("a", reads("b")) + folder("b", reads("a"), reads("z")) + folder("z", acts), "z a<z b<z", "cycle",
		},
		"no code":   {folder("a", acts) + folder("b", "resource {"), "a b", "b: main.tf:1"},
		"only pins": {folder("a", acts) + folder("b", "terraform {}") + folder("c", "locals {}"), "a", "1 more: c"},
		"emptied":   {folder("a", "") + "-- a/terraform.tfstate --\n", "a", ""},
		"unlisted":  {folder("a", acts) + folder("b", s3("")) + "-- stages.yaml --\nroots: { a: }", "a", "b has a backend"},
		"idle rule": {folder("app", acts) + "-- stages.yaml --\nrules: [{ match: ap }]", "app", "stages.yaml:1: this rule"},
		"a terragrunt source": {
			folder("a", acts) + folder("m/x", acts) + "-- u/terragrunt.hcl --\nterraform { source = \"${f()}/m//x\" }",
			"a", "m/x is left out",
		},
		"terragrunt sources in conditions and locals": {
			folder("a", acts) + folder("m/x", acts) + folder("m/y", acts) + folder("m/z", acts) + `-- u/terragrunt.hcl --
terraform { source = "${get_env("E") == "prod" ? "git::https://h/r//x?ref=${f("V")}" : "../m//x"}" }
inputs = { resource = "../a" }
-- v/terragrunt.hcl --
terraform {
  source = (
    local.pinned ?
    "git::https://h/r//y"
    : "../m//y"
  )
}
-- common.hcl --
locals { base_source_url = "git::https://h/r//m/z" }`,
			"a", "2 more: m/y, m/z",
		},
	} {
		r := fixture.Must(Open(Options{Context: t.Context(), Lists: true, Chdir: fixture.Dir(t, c.files)}))
		got := lists.Map(r.Roots, func(l *Root) string { return strings.TrimSuffix(l.Name+"<"+names(l.Upstream()), "<") })
		fixture.Equal(t, name+": "+strings.Join(got, " "), name+": "+c.want)
		if said := strings.Join(r.TakeWarnings(), "\n"); !strings.Contains(said, c.warns) || (c.warns == "" && said != "") {
			t.Errorf("%s: it warns %q, want %q", name, said, c.warns)
		}
	}
}

func TestConsulPrefixLinksOnce(t *testing.T) {
	for prefix, want := range map[string]int{
		"states/a": 1, "states/app": 1, "states/${var.v}": 1, "/states/": 1, "/": 1, "states/app/": 0, "/other/": 0,
	} {
		dir := fixture.Dir(t, folder("a", "terraform {\nbackend \"consul\" { path = \"states/app\" }\n}")+
			folder("z", `resource "consul_key_prefix" "p" { path_prefix = "`+prefix+`" }`))
		r := fixture.Must(Open(Options{Context: t.Context(), Lists: true, Chdir: dir}))
		fixture.Equal(t, []any{prefix, len(lists.FlatMap(r.Roots, (*Root).Housing))}, []any{prefix, want})
	}
}

func TestStateComesAfterItsObject(t *testing.T) {
	object := func(bucket, key string) string {
		return fmt.Sprintf("resource \"aws_s3_object\" \"o\" {\nbucket = %s\nkey = %q\n}\n", bucket, key)
	}
	for name, c := range map[string]struct{ code, order string }{
		"named":           {object(`"b"`, "a"), "z a"},
		"another key":     {object(`"b"`, "index.html"), ""},
		"known in part":   {object("x.y.id", "a") + `resource "x" "y" {}`, ""},
		"reads the state": {object(`"b"`, "a") + readsS3("b", "a"), "a z"},
	} {
		dir := fixture.Dir(t, folder("a", s3("bucket = \"b\"\nkey = \"a\""))+folder("z", c.code))
		r := fixture.Must(Open(Options{Context: t.Context(), Lists: true, Chdir: dir}))
		order := ""
		if r.Roots[0].IsOrderedWith(r.Roots[1]) && r.Roots[1].IsOrderedWith(r.Roots[0]) {
			order = r.Roots[0].Name + " " + r.Roots[1].Name
		}
		fixture.Equal(t, []any{name, order, len(lists.FlatMap(r.Roots, (*Root).Housing)), len(r.TakeWarnings())},
			[]any{name, c.order, 0, 0})
	}
}

func TestStatesNamedByInputs(t *testing.T) {
	const pg, key = "terraform {\nbackend \"pg\" {}\n}", `key = "k"`
	for name, c := range map[string]struct{ backend, first, second, fails string }{
		"one bucket":      {s3(key), "bucket: z.x", "bucket: z.x", "both write the state s3:*/k"},
		"two buckets":     {s3(key), "bucket: z.x", "bucket: z.y", ""},
		"no key yet":      {s3(""), "bucket: z.x", "bucket: z.x", ""},
		"two lock tables": {s3(key + "\nbucket = \"b\""), "dynamodb_table: z.x", "dynamodb_table: z.y", "s3:b/k"},
		"one database":    {pg, "conn_str: z.x", "conn_str: z.x", "both write"},
		"two databases":   {pg, "conn_str: z.x", "conn_str: z.y", ""},
	} {
		dir := fixture.Dir(t, folder("a", c.backend)+folder("b", c.backend)+
			folder("z", `output "x" { value = 1 }`, `output "y" { value = 2 }`)+"-- stages.yaml --\n"+fmt.Sprintf(
			"rules: [{ match: a, backend_inputs: { %s } }, { match: b, backend_inputs: { %s } }]", c.first, c.second))
		_, err := Open(Options{Context: t.Context(), Chdir: dir, Runs: true})
		t.Run(name, func(t *testing.T) { fixture.Error(t, err, c.fails) })
	}
}

func TestLinkedFragment(t *testing.T) {
	dir := fixture.Dir(t, folder("common", s3(""))+folder("dev", acts)+"-- dev/terraform.tfvars --\n-- prod/x --\n")
	fixture.Error(t, os.Symlink("../common/main.tf", filepath.Join(dir, "prod", "backend.tf")), "")
	fixture.Error(t, os.Symlink("../dev/main.tf", filepath.Join(dir, "prod", "main.tf")), "")
	fixture.Equal(t, names(fixture.Must(Open(Options{Context: t.Context(), Lists: true, Chdir: dir})).Roots), "dev prod")
}

func TestWhichRunsAFaultStops(t *testing.T) {
	cycle := folder("a", reads("b")) + folder("b", reads("a")) + folder("c", acts)
	broken := folder("a", acts) + folder("b", "resource {") + folder("c", reads("elsewhere"))
	unplaced := folder("a", readsS3("b", "${var.v}")) + folder("b", acts) + folder("c", acts)
	shared := folder("a", s3("bucket = \"b\"\nkey = \"k\"")) + folder("b", s3("bucket = \"b\"\nkey = \"k\"")) +
		folder("c", acts)
	for files, runs := range map[string]map[string]string{
		cycle:    {"apply a c": "", "apply a b": "cycle", "destroy a": "cycle", "destroy c": ""},
		broken:   {"apply a": "", "apply b": "main.tf:1", "apply c": "", "apply a c": "main.tf:1", "destroy a": "main.tf:1"},
		unplaced: {"apply a": "", "apply b c": "", "apply a b": "worked out", "destroy b": "worked out"},
		shared:   {"apply c": "", "apply b": "both write"},
	} {
		dir := fixture.Dir(t, files)
		for run, want := range runs {
			words := strings.Fields(run)
			_, err := Open(Options{Context: t.Context(),
				Selection: Selection{Names: words[1:]}, Chdir: dir, Runs: true, Destroys: words[0] == "destroy",
			})
			t.Run(run, func(t *testing.T) { fixture.Error(t, err, want) })
		}
	}
}

// TestFolderThatCannotBeListed uses a path that is too long to open, since no mode keeps a superuser out.
func TestFolderThatCannotBeListed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a path this long can be opened")
	}
	const unseen = "any root in there is not seen"
	for name, c := range map[string]struct {
		settings, fails string
		destroys, warns bool
	}{
		"an apply":  {warns: true},
		"a destroy": {destroys: true, fails: unseen},
		"excluded":  {destroys: true, settings: "exclude: [deep]"},
		"listed":    {destroys: true, settings: "roots: { a: }"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := fixture.Dir(t, folder("a", acts)+"-- stages.yaml --\n"+c.settings)
			top := fixture.Must(os.OpenRoot(dir))
			defer func() { _ = top.Close() }()
			fixture.Error(t, top.MkdirAll("deep"+strings.Repeat("/"+strings.Repeat("x", 200), 25), 0o700), "")
			r, err := Open(Options{Context: t.Context(),
				Selection: Selection{Names: []string{"a"}}, Chdir: dir, Runs: true, Destroys: c.destroys,
			})
			if fixture.Error(t, err, c.fails); err == nil {
				fixture.Equal(t, strings.Contains(strings.Join(r.TakeWarnings(), "\n"), unseen), c.warns)
			}
		})
	}
}

func TestPatterns(t *testing.T) {
	dir := fixture.Dir(t, folder("a", acts)+folder("a/b", acts)+folder("c", acts)+
		"-- stages.yaml --\nrules: [{ match: c, environments: [d, p] }, { match: [a/b, c@p], tags: [t] }]")
	for want, s := range map[string]Selection{
		"a": {Names: []string{"a"}}, "c@p": {Names: []string{"*@p"}}, "a/b c@p": {Tags: []string{"t"}},
		"c@d": {Names: []string{"c"}, Environments: []string{"d"}}, "a a/b": {Skips: []string{"c"}},
	} {
		fixture.Equal(t, names(fixture.Must(Open(Options{Context: t.Context(), Selection: s, Chdir: dir})).Selection()), want)
	}
}

// Whatever the cycles, a root comes after each that it reaches and that does not reach it.
func TestOrderHoldsThroughCycles(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	template := fixture.Must(Open(Options{Context: t.Context(), Chdir: fixture.Dir(t, "-- main.tf --\n")})).Roots[0]
	from := func(l *Root) []*Root { return lists.Map(l.Edges, func(e Edge) *Root { return e.From }) }
	for range 300 {
		r := &Repo{}
		for i := range 7 {
			inner := *template.Root
			inner.Name = fmt.Sprint(i)
			r.Roots = append(r.Roots, &Root{Root: &inner})
		}
		for range 9 {
			reader := r.Roots[random.IntN(7)]
			reader.Edges = append(reader.Edges, Edge{From: r.Roots[random.IntN(7)]})
		}
		r.order()
		for i, member := range r.Roots {
			for other := range graph.Reach([]*Root{member}, from) {
				inCycle, isDirect := graph.Reach([]*Root{other}, from)[member], slices.Contains(from(member), other)
				isAwaited := slices.Contains(member.Upstream(), other)
				if (inCycle && isAwaited) || (!inCycle && (slices.Index(r.Roots, other) > i || (isDirect && !isAwaited))) {
					t.Fatalf("%s and %s in %s", member.Name, other.Name, names(r.Roots))
				}
			}
		}
	}
}
