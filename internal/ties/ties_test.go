package ties

import (
	"path"
	"testing"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
)

func TestOf(t *testing.T) {
	const file = "\nresource \"local_file\" \"f\" { filename = \"${path.module}/out/conf\" }"
	const host = "\nvariable \"v\" { default = \"db\" }\nresource \"s_vm\" \"m\" { name = var.v }"
	const unset = "\nvariable \"v\" {}\nresource \"local_file\" \"f\" { filename = var.v }"
	const record = "\nresource \"s_dns\" \"r\" { fqdn = \"DB.example.com.\" }"
	for code, want := range map[string]string{
		`provider "p" { config_path = "out/conf" }` + file:                         "local_file.f",
		`provider "p" { paths = ["a", "./out/../out/conf"] }` + file:               "local_file.f",
		`provider "p" { key = file("out/conf") }` + file:                           "local_file.f",
		"locals { k = file(\"out/conf\") }\nprovider \"p\" { k = local.k }" + file: "local_file.f",
		`provider "p" { config_path = var.v }` + unset:                             "local_file.f",
		`provider "p" { config_path = "conf" }` + file:                             "",
		`provider "p" { url = "https://${var.v}:8200/v1" }` + host:                 "s_vm.m",
		`provider "p" { host = "db" }` + host:                                      "",
		`provider "p" { host = "${var.v}2" }` + host:                               "",
		`provider "p" { username = var.v }` + host:                                 "",
		`provider "p" { host = "db.example.com" }` + record:                        "s_dns.r",
		`provider "p" { host = "a.db.example.com" }` + record:                      "",
	} {
		g, got := sample.Graph(t, code), ""
		finder := Finder{Graph: g, Values: eval.Root(g, eval.Inputs{}), Canonical: path.Clean}
		for _, provider := range g.Providers() {
			for _, tie := range finder.Of(provider) {
				got = tie.Resource.String()
			}
		}
		fixture.Equal(t, code+" => "+got, code+" => "+want)
	}
}
