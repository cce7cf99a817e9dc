//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// manyModules has modules of 20 resources, each in a folder of its own and reading the one before.
func manyModules(calls int) map[string]string {
	files := map[string]string{}
	var root strings.Builder
	for m := range calls {
		input := `"first"`
		if m > 0 {
			input = fmt.Sprintf("module.m%d.out", m-1)
		}
		fmt.Fprintf(&root, "module \"m%d\" {\n source = \"./m%[1]d\"\n in = %s\n}\n", m, input)
		code := "variable \"in\" {}\nresource \"terraform_data\" \"r0\" { input = var.in }\n" +
			"output \"out\" { value = terraform_data.r18.id }\n" +
			"resource \"terraform_data\" \"r19\" { count = length(terraform_data.r18.id) }\n"
		for r := 1; r < 19; r++ {
			code += fmt.Sprintf("resource \"terraform_data\" \"r%d\" { input = { id = terraform_data.r%d.id, name = "+
				"\"${var.in}-%[1]d\" } }\n", r, r-1)
		}
		files[fmt.Sprintf("m%d/main.tf", m)] = code
	}
	files["main.tf"] = root.String()
	return files
}

// manyRoots has roots that each read two earlier ones.
func manyRoots(count int) map[string]string {
	files := map[string]string{}
	for i := range count {
		code := fmt.Sprintf("terraform {\n backend \"s3\" {\n bucket = \"states\"\n key = \"r%d\"\n }\n}\n"+
			"output \"id\" { value = 1 }\n", i)
		for n, from := range []int{i - 1, i / 2}[:min(i, 2)] {
			code += fmt.Sprintf("data \"terraform_remote_state\" \"up%d\" {\n backend = \"s3\"\n"+
				" config = { bucket = \"states\", key = \"r%d\" }\n}\n"+
				"resource \"terraform_data\" \"use%[1]d\" { input = data.terraform_remote_state.up%[1]d.outputs.id }\n", n, from)
		}
		files[fmt.Sprintf("r%d/main.tf", i)] = code
	}
	return files
}

// inEnvironments gives each of manyRoots three workspaces, with a var file for each.
func inEnvironments(count int) map[string]string {
	files := map[string]string{
		"stages.yaml": "rules: [{ environments: [dev, test, prod], workspace: $env, var_files: [$env.tfvars] }]",
	}
	for name, code := range manyRoots(count) {
		files[name] = "variable \"size\" {}\n" +
			strings.ReplaceAll(code, " config =", " workspace = terraform.workspace\n config =")
		for _, env := range []string{"dev", "test", "prod"} {
			files[filepath.Join(filepath.Dir(name), env+".tfvars")] = "size = 1\n"
		}
	}
	return files
}

// twoThousand has 2,000 resources beside a count gate, and the same with the gate taken out.
func twoThousand(inModules bool) (gated, plain map[string]string) {
	blocks := func(count int) string {
		var code strings.Builder
		for i := range count {
			fmt.Fprintf(&code, "resource \"terraform_data\" \"resource_%d\" { input = %[1]d }\n", i)
		}
		return code.String()
	}
	code, module := blocks(2000), ""
	if inModules {
		code, module = "", blocks(20)
		for i := range 100 {
			code += fmt.Sprintf("module \"m%d\" { source = \"./module\" }\n", i)
		}
	}
	with := func(count string) map[string]string {
		return map[string]string{
			"module/main.tf": module, "main.tf": code +
				"resource \"terraform_data\" \"size\" { input = 1 }\nresource \"terraform_data\" \"late\" { count = " + count +
				" }\n",
		}
	}
	return with("terraform_data.size.output"), with("1")
}

func (b *bench) scale() {
	fmt.Println("\n| Scale | Result |\n|---|---|")
	for _, w := range []struct {
		name, line  string
		large, tiny map[string]string
	}{
		{"`explain` on 10,000 resources in 500 module calls", "tfstage explain", manyModules(500), manyModules(50)},
		{"`roots` on 1,000 roots", "tfstage roots -all", manyRoots(1000), manyRoots(100)},
		{"`roots` on 1,000 folders in 3 environments", "tfstage roots -all", inEnvironments(1000), inEnvironments(100)},
		{"`explain` on 1,000 folders in 3 environments", "tfstage explain -all", inEnvironments(1000), inEnvironments(100)},
		{"`adopt` on 1,000 folders in 3 environments", "tfstage adopt", inEnvironments(1000), inEnvironments(100)},
	} {
		if wanted(w.name) {
			large, tiny := b.sandbox(w.large), b.sandbox(w.tiny)
			full, tenth, _ := compare(func() sample { return b.run(large, w.line) },
				func() sample { return b.run(tiny, w.line) })
			fmt.Printf("| %s | %.2f s and %d MB; a tenth of it takes %.2f s and %d MB |\n", w.name, full.seconds, full.megabytes,
				tenth.seconds, tenth.megabytes)
		}
	}
	for _, inModules := range []bool{true, false} {
		if name := "First-stage plan of 2,000 resources " +
			map[bool]string{true: "in 100 modules", false: "as separate blocks"}[inModules]; wanted(name) {
			b.targeted(name, inModules)
		}
	}
	if name := "Staged apply that makes a 100 MB state"; wanted(name) {
		s := b.sandbox(map[string]string{"blob.txt": strings.Repeat("x", 1<<20), "main.tf": `
resource "terraform_data" "blob" {
  count = 50
  input = sensitive(file("blob.txt"))
}
resource "terraform_data" "late" { count = min(length(terraform_data.blob[0].id), 1) }
`})
		measured := b.run(s, "tfstage apply -auto-approve")
		state, err := os.Stat(filepath.Join(s.Work, "terraform.tfstate"))
		b.check(err)
		fmt.Printf("| %s | %.0f s for %d MiB (one run) |\n", name, measured.seconds, state.Size()>>20)
	}
	b.clean()
}

// targeted compares the targeted plan that tfstage chooses with an untargeted one.
func (b *bench) targeted(name string, inModules bool) {
	gatedFiles, plainFiles := twoThousand(inModules)
	gated, plain := b.sandbox(gatedFiles), b.sandbox(plainFiles)
	b.run(plain, "tf init")
	b.run(gated, "tfstage plan")
	plans := gated.Commands("^plan ")
	_, targets, _ := strings.Cut(plans[len(plans)-1], "-target=")
	targets = "-target=" + targets
	_, _, ratio := compare(func() sample { return b.run(gated, "terraform plan -out=p "+targets) },
		func() sample { return b.run(plain, "terraform plan -out=p") })
	fmt.Printf("| %s | %d target(s) in %d bytes; %.2f times the untargeted plan |\n", name, len(strings.Fields(targets)),
		len(targets), ratio)
}
