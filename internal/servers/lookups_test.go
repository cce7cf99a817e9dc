package servers

import (
	"fmt"
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/fixture/sample"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfplan"
)

func TestAskOfLookups(t *testing.T) {
	const code = `variable "host" {}
variable "unset" { default = null }
variable "site" { default = { host = "", name = "a" } }
data "s_x" "off" { count = 0 }
resource "s_server" "main" {}
data "s_x" "d" {}
data "s_x" "behind" { id = s_server.main.id }
resource "p_object" "web" {}
provider "p" {
%s
}`
	const host, stored = "host = data.s_x.d.url", "data.s_x.d data.s_x.behind p_object.web"
	const off = "data.s_x.off[0] p_object.web"
	for name, c := range map[string]struct {
		settings, stored, answer, plan string
		refused                        bool
	}{
		"gone":                  {host, stored, "", "", true},
		"null":                  {host, stored, `{"url": null, "id": "a"}`, "", true},
		"empty":                 {host, stored, `{"url": ""}`, "", true},
		"empty, with its type":  {host, stored, `{"url": {"value": "", "type": "string"}}`, "", true},
		"another":               {host, stored, `{"url": "b"}`, "", false},
		"read in the apply":     {host, stored, "", "data.s_x.d read", false},
		"never read":            {host, "p_object.web", "", "", false},
		"no objects":            {host, "data.s_x.d", "", "", false},
		"no address":            {"tags = data.s_x.d.url", stored, "", "", false},
		"an address of its own": {"host = \"a\"\nproxy_url = data.s_x.d.url", stored, "", "", false},
		"another source":        {"host = coalesce(data.s_x.d.url, var.host)", stored, "", "", false},
		"an unset variable":     {"host = try(data.s_x.d.url, var.unset)", stored, "", "", true},
		"an empty part of one":  {"host = try(data.s_x.d.url, var.site.host)", stored, "", "", true},
		"a part that is set":    {"host = try(data.s_x.d.url, var.site.name)", stored, "", "", false},
		"switched off":          {`host = try(data.s_x.off[0].url, "")`, off, "", "", true},
		"written in its place":  {`host = try(data.s_x.off[0].url, "a")`, off, "", "", false},
		"a placeholder":         {`host = try(data.s_x.off[0].url, "a")`, off + " p_object.old", "", "", true},
		"a server of this root": {"host = data.s_x.behind.url", stored, "", "", false},
	} {
		q := question(t, fmt.Sprintf(code, c.settings), c.stored)
		err := AskOfLookups(q, &stage.Draft{Plan: sample.Plan(c.plan), Answers: func(block addr.Address) map[string]any {
			return map[string]any{block.String(): tfplan.Decoded([]byte(c.answer))}
		}})
		fixture.Equal(t, []any{name, stage.IsRefused(err, stage.FallbackServer)}, []any{name, c.refused})
	}
}
