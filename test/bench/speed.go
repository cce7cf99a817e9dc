//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"

	"tfstage.internal/tfstage/test/testbed"
)

const (
	slow       = "FAKE_LATENCY=100ms "
	terragrunt = "TG_TF_PATH=terraform terragrunt run --all --non-interactive "
	gate       = "provider \"nsxt\" { host = vmc_sddc.main.nsxt_reverse_proxy_url }\n"
)

func segments(count int) string {
	return fmt.Sprintf("resource \"nsxt_policy_segment\" \"s\" {\n count = %d\n display_name = \"s${count.index}\"\n}\n",
		count)
}

func server(name string, seconds int) string {
	return fmt.Sprintf("resource \"vmc_sddc\" %q {\n sddc_name = %[1]q\n create_seconds = %d\n}\n", name, seconds)
}

func oneRoot(code string) map[string]string {
	return map[string]string{"versions.tf": testbed.Versions, "main.tf": code}
}

// grid has roots 4 deep and 6 wide, each reading two of the row above. For Terragrunt
// it passes outputs as Terragrunt's users do, by dependency blocks and inputs.
func grid(forTerragrunt bool) map[string]string {
	files := map[string]string{}
	for row := range 4 {
		for column := range 6 {
			name := fmt.Sprintf("r%d%d", row, column)
			code := fmt.Sprintf("terraform {\n required_providers {\n vmc = { source = \"vmware/vmc\" }\n }\n"+
				" backend \"local\" { path = \"@WORK@/%s.tfstate\" }\n}\n", name)
			var unit, inputs string
			reads := []string{`"top"`}
			for i := range min(row, 1) * 2 {
				from := fmt.Sprintf("r%d%d", row-1, (column+i)%6)
				if forTerragrunt {
					unit += fmt.Sprintf("dependency %q { config_path = \"../%[1]s\" }\n", from)
					inputs += fmt.Sprintf("%s = dependency.%[1]s.outputs.id\n", from)
					code, reads = code+fmt.Sprintf("variable %q {}\n", from), append(reads, "var."+from)
				} else {
					code += fmt.Sprintf("data \"terraform_remote_state\" %q {\n backend = \"local\"\n"+
						" config = { path = \"@WORK@/%[1]s.tfstate\" }\n}\n", from)
					reads = append(reads, "data.terraform_remote_state."+from+".outputs.id")
				}
			}
			files[name+"/main.tf"] = code + fmt.Sprintf("resource \"vmc_sddc\" \"x\" {\n sddc_name = %q\n"+
				" region = join(\",\", [%s])\n}\noutput \"id\" { value = vmc_sddc.x.id }\n",
				name, strings.Join(reads, ", "))
			if forTerragrunt {
				files[name+"/terragrunt.hcl"] = unit + "inputs = {\n" + inputs + "}\n"
			}
		}
	}
	return files
}

type workload struct {
	name, peer string
	target     float64
	// ours and theirs set up what all rounds share, and return one round.
	ours, theirs func() func() sample
}

// settled repeats a command in a root that has been applied.
func (b *bench) settled(files map[string]string, setUp string, lines ...string) func() func() sample {
	return func() func() sample {
		s := b.sandbox(files)
		b.run(s, setUp)
		return func() sample { return b.run(s, lines...) }
	}
}

// fresh runs commands in a new folder each time, after any set-up.
func (b *bench) fresh(files map[string]string, setUp []string, lines ...string) func() func() sample {
	return func() func() sample {
		return func() sample {
			s := b.sandbox(files)
			b.run(s, setUp...)
			return b.run(s, lines...)
		}
	}
}

func (b *bench) speed() {
	const apply, plainApply = "tfstage apply -auto-approve", "terraform apply -auto-approve"
	flat := oneRoot("resource \"vmc_sddc\" \"s\" {\n count = 300\n sddc_name = \"s${count.index}\"\n}\n")
	gated := oneRoot(server("main", 0) + gate + segments(300))
	twoServers := oneRoot(server("main", 10) + server("db", 10) + gate + segments(50))
	large := oneRoot("variable \"v\" { default = 0 }\nresource \"vmc_sddc\" \"s\" {\n count = 1000\n" +
		" sddc_name = \"s${count.index}\"\n num_host = count.index == 0 ? var.v : 1\n}\n")
	initialised := []string{"tf init"}
	fmt.Println("| Workload | Peer | tfstage | Peer's time | Ratio | Target | Terraform starts | Provider starts |\n" +
		"|---|---|--:|--:|--:|--:|--:|--:|")
	for _, w := range []workload{
		{"No gates, 300 resources, no changes", "`terraform apply`", 1.05, b.settled(flat, apply, slow+apply),
			b.settled(flat, apply, slow+plainApply)},
		{"One provider gate, 300 resources behind it, no changes", "`terraform apply`", 1.20,
			b.settled(gated, apply, slow+apply), b.settled(gated, apply, slow+plainApply)},
		{
			"First apply of two 10 s servers, 50 objects on one", "`apply -target`, then `apply`", 0.65,
			b.fresh(twoServers, initialised, slow+apply),
			b.fresh(twoServers, initialised, slow+plainApply+" -target=vmc_sddc.main", slow+plainApply),
		},
		{"24 roots, first apply", "`terragrunt run --all`", 1.00, b.fresh(grid(false), nil, slow+apply+" -all"),
			b.fresh(grid(true), nil, slow+terragrunt+"apply")},
		{
			"24 roots, plan with no changes", "`terragrunt run --all`", 0.90,
			b.settled(grid(false), apply+" -all", slow+"tfstage plan -all"),
			b.settled(grid(true), terragrunt+"apply", slow+terragrunt+"plan"),
		},
		{"One change among 1,000 objects, `-refresh=changed`", "`terraform apply`", 0.50,
			b.changing(large, apply, slow+apply+" -refresh=changed"), b.changing(large, apply, slow+plainApply)},
		{"Real aws provider, one gate, no changes", "`terraform apply`", 1.20,
			b.onAWS(b.settled, apply), b.onAWS(b.settled, plainApply)},
		{"Real aws provider, one update behind the gate", "`terraform apply`", 1.80,
			b.onAWS(b.changing, apply), b.onAWS(b.changing, plainApply)},
	} {
		if !wanted(w.name) {
			continue
		} else if lacking := b.lacks(w); lacking != "" {
			fmt.Printf("| %s | %s is missing | | | | %.2f | | |\n", w.name, lacking, w.target)
			continue
		}
		ours, theirs := w.ours(), w.theirs()
		our, their, ratio := compare(ours, theirs)
		b.counting = true
		fmt.Printf("| %s | %s | %.2f s | %.2f s | %.2f | %.2f | %d : %d | %d : %d |\n", w.name, w.peer, our.seconds,
			their.seconds, ratio, w.target, our.processes, their.processes, ours().providers, theirs().providers)
		b.counting = false
		b.clean()
	}
}

func (b *bench) lacks(w workload) string {
	for word, program := range map[string]string{"terragrunt": "terragrunt", "aws": "moto_server"} {
		if _, err := exec.LookPath(program); err != nil && strings.Contains(w.name+w.peer, word) {
			return program + " on PATH"
		}
	}
	if strings.Contains(w.name, "aws") && !b.hasAWS {
		return "the aws provider in TFSTAGE_TEST_PROVIDERS"
	}
	return ""
}

// changing is settled, with another value of the variable v each time.
func (b *bench) changing(files map[string]string, setUp string, lines ...string) func() func() sample {
	return func() func() sample {
		s, round := b.sandbox(files), 1
		b.run(s, setUp)
		return func() sample {
			round++
			return b.run(s, fmt.Sprintf("%s -var=v=%d", lines[0], round))
		}
	}
}
