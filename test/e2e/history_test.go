//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tfstage.internal/tfstage/test/testbed"
)

// site is a server, which is an SDDC or an edge on an earlier site, and its segments.
type site struct {
	name   string
	parent *site
	// route is how the provider gets the host, and layout how the segments are written.
	route, layout int
	// Each of these counts the edits of one kind.
	replaced, rotated, resized, described, serverMoves, segmentMoves int
	segments                                                         []string
	off                                                              bool
}

func (s *site) isOn() bool { return !s.off && (s.parent == nil || s.parent.isOn()) }

func (s *site) serverAt(moves int) string {
	if s.parent == nil {
		return fmt.Sprintf("vmc_sddc.%s_%d", s.name, moves)
	}
	return fmt.Sprintf("nsxt_edge.%s_%d", s.name, moves)
}

func (s *site) server() string { return s.serverAt(s.serverMoves) }

func (s *site) segmentsAt(moves int) string {
	if s.layout == 0 {
		return fmt.Sprintf("module.%s_%d", s.name, moves)
	}
	return fmt.Sprintf("nsxt_policy_segment.%s_%d", s.name, moves)
}

func (s *site) code() string {
	var code strings.Builder
	write := func(format string, args ...any) { fmt.Fprintf(&code, format+"\n", args...) }
	count, names := 0, "[]"
	if s.isOn() {
		count, names = 1, `["`+strings.Join(s.segments, `", "`)+`"]`
	}
	url, password, nodes := "one("+s.server()+"[*].url)", "null", ""
	if s.parent == nil {
		// Its nodes need no gate, and must go before it.
		nodes = "vmc_sddc." + s.name + "_nodes"
		write("resource \"vmc_sddc\" \"%s_nodes\" {\n count = %d\n sddc_name = \"nodes\"\n"+
			" hostname = \"nodes-${%s[0].id}\"\n}", s.name, count, s.server())
		url, password = "one("+s.server()+"[*].nsxt_reverse_proxy_url)", "one("+s.server()+"[*].password)"
		write("resource \"vmc_sddc\" \"%s_%d\" {\n count = %d\n sddc_name = %[1]q\n region = \"r%[4]d\"\n"+
			" password = \"p%d\"\n num_host = %d\n}",
			s.name, s.serverMoves, count, s.replaced, s.rotated, s.resized)
	} else {
		write("resource \"nsxt_edge\" \"%s_%d\" {\n count = %d\n provider = nsxt.%s\n display_name = %[1]q\n"+
			" type = \"t%[5]d\"\n description = \"d%d\"\n}",
			s.name, s.serverMoves, count, s.parent.name, s.replaced, s.resized)
	}
	write("output %q { value = %s }", s.name, url)
	host := url
	switch s.route {
	case 0:
		write("module \"%s_relay\" {\n source = \"./relay\"\n in = { url = %s }\n}", s.name, url)
		host = "module." + s.name + "_relay.out.url"
	case 1:
		write("data \"vmc_sddc\" %q {\n count = %d\n sddc_id = %s\n}", s.name, count, url)
		host = "one(data.vmc_sddc." + s.name + "[*].nsxt_reverse_proxy_url)"
	case 2:
		host = "coalesce(" + url + `, "nowhere")`
	}
	write("provider \"nsxt\" {\n alias = %q\n host = %s\n password = %s\n}", s.name, host, password)
	label := fmt.Sprintf("%s_%d", s.name, s.segmentMoves)
	switch s.layout {
	case 0:
		write("module %q {\n source = \"./segment\"\n for_each = toset(%s)\n providers = { nsxt = nsxt.%s }\n"+
			" name = each.key\n text = \"d%d\"\n depends_on = [%s]\n}", label, names, s.name, s.described, nodes)
	case 1:
		write("resource \"terraform_data\" \"%s_ids\" { for_each = toset([for s in %s : s.id]) }", s.name,
			s.segmentsAt(s.segmentMoves))
		fallthrough
	default:
		write("resource \"nsxt_policy_segment\" %q {\n for_each = toset(%s)\n provider = nsxt.%s\n"+
			" display_name = each.key\n description = \"d%d\"\n depends_on = [%s]\n}",
			label, names, s.name, s.described, nodes)
	}
	for i := range s.serverMoves {
		write("moved {\n from = %s\n to = %s\n}", s.serverAt(i), s.serverAt(i+1))
	}
	for i := range s.segmentMoves {
		write("moved {\n from = %s\n to = %s\n}", s.segmentsAt(i), s.segmentsAt(i+1))
	}
	return code.String()
}

func randomSites(random *rand.Rand) []*site {
	var sites []*site
	for i := range 3 {
		s := &site{name: fmt.Sprint("s", i), route: random.IntN(4), layout: random.IntN(3), segments: []string{"a", "b"}}
		if i > 0 && random.IntN(2) == 0 {
			s.parent = sites[random.IntN(i)]
		}
		sites = append(sites, s)
	}
	return sites
}

// edit makes one of the changes that a server meets in its life, and names it.
func (s *site) edit(random *rand.Rand) string {
	edits := []struct {
		name string
		make func()
	}{
		{"replace", func() { s.replaced++ }},
		{"rotate", func() { s.rotated++ }},
		{"resize", func() { s.resized++ }},
		{"describe", func() { s.described++ }},
		{"move", func() { s.serverMoves++ }},
		{"move the segments of", func() { s.segmentMoves++ }},
		{"swap a segment of", func() { s.segments = []string{s.segments[1], s.segments[1] + "x"} }},
		{"switch", func() { s.off = !s.off }},
	}
	chosen := edits[random.IntN(len(edits))]
	chosen.make()
	return chosen.name + " " + s.name
}

func (s sandbox) writeSites(sites []*site) {
	var code strings.Builder
	for _, site := range sites {
		code.WriteString(site.code())
	}
	must(s.t, s.Write(map[string]string{"main.tf": code.String()}))
}

// serves checks that each server that is on holds just what is configured for it.
func (s sandbox) serves(sites []*site) {
	s.t.Helper()
	var hosts map[string]struct{ Value string }
	must(s.t, json.Unmarshal([]byte(s.ok("tf", "output", "-json").Stdout), &hosts))
	for _, server := range slices.DeleteFunc(slices.Clone(sites), func(site *site) bool { return !site.isOn() }) {
		want := []string{".password"}
		for _, name := range server.segments {
			want = append(want, "segment."+name)
		}
		for _, edge := range sites {
			if edge.parent == server && edge.isOn() {
				want = append(want, "edge."+edge.name)
			}
		}
		entries, err := os.ReadDir(filepath.Join(s.Cloud, hosts[server.name].Value))
		must(s.t, err)
		var got []string
		for _, entry := range entries {
			got = append(got, entry.Name())
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			s.t.Fatalf("%s holds %q, want %q", server.name, got, want)
		}
	}
}

// loseServer removes an SDDC behind Terraform's back, if there is one.
func (s sandbox) loseServer(random *rand.Rand) bool {
	servers, _ := filepath.Glob(filepath.Join(s.Cloud, "sddc-*"))
	if len(servers) > 0 {
		must(s.t, os.RemoveAll(servers[random.IntN(len(servers))]))
	}
	return len(servers) > 0
}

const withFallback = "NSXT_MANAGER_HOST=fallback"

var stateCommand = regexp.MustCompile(`(?m)^  tfstage state .*`)

// liveOn makes a few edits and applies them. The run must finish the job, or refuse
// before any change, in which case the edits are taken back.
func (s sandbox) liveOn(sites []*site, random *rand.Rand) {
	var before []site
	var edits []string
	for _, site := range sites {
		before = append(before, *site)
	}
	for range 1 + random.IntN(3) {
		edits = append(edits, sites[random.IntN(len(sites))].edit(random))
	}
	s.writeSites(sites)
	s.ClearLogs()
	forbidden := "fallback"
	// Drift, or a host that is null for good, reaches the fallback as under plain Terraform.
	if lost := random.IntN(5) == 0 && s.loseServer(random); lost ||
		slices.ContainsFunc(sites, func(site *site) bool { return site.off }) {
		forbidden, edits = "^(create|update|delete) fallback", append(edits, fmt.Sprint("lost: ", lost))
	}
	scope, refresh, said := "-scope="+pick(random, "ready", "minimal"), pick(random, "true", "changed"), ""
	if random.IntN(3) == 0 { // a run that is stopped after its first stage
		cmd := s.Command(withFallback, "tfstage", "apply", scope)
		cmd.Stdin = strings.NewReader("yes\nno\n")
		said, refresh = testbed.Finish(cmd).Said(), "true"
	}
	result := s.Run(withFallback, "tfstage", "apply", "-auto-approve", scope, "-refresh="+refresh)
	for range 3 { // as its user would, where a server is gone
		commands := stateCommand.FindAllString(result.Stderr, -1)
		if commands == nil || strings.Contains(result.Stderr, "destroy -target") {
			break
		}
		s.ok("sh", "-ec", strings.Join(commands, "\n"))
		result = s.Run(withFallback, "tfstage", "apply", "-auto-approve", scope)
	}
	s.t.Logf("%q, -refresh=%s:\n%s\n%s%s", edits, refresh, s.read("main.tf"), said, result.Said())
	if used := s.Calls(forbidden); len(used) > 0 {
		s.t.Fatalf("the fallback was used: %q", used)
	}
	if made := s.Calls("^create "); len(slices.Compact(slices.Sorted(slices.Values(made)))) != len(made) {
		s.t.Fatalf("something was made twice: %q", made)
	}
	// Terraform itself loses that order for a server that is moved and switched off at once.
	deleted, moved := s.Calls("^delete sddc "), strings.Contains(fmt.Sprint(edits), "move s")
	for i, call := range deleted {
		if !moved && slices.Contains(deleted[i:], strings.Replace(call, "sddc ", "sddc nodes-", 1)) {
			s.t.Fatalf("a server went before its nodes: %q", deleted)
		}
	}
	if result.Status == 0 {
		return
	}
	mentions(s.t, result.Stderr, " was changed.")
	if writes := s.Calls("^(create|update|delete) "); len(writes) > 0 {
		s.t.Fatalf("refused after %q", writes)
	}
	for i, site := range sites {
		before[i].serverMoves, before[i].segmentMoves = site.serverMoves, site.segmentMoves // they may have been recorded
		*site = before[i]
	}
	s.writeSites(sites)
	s.ok(withFallback, "tfstage", "apply", "-auto-approve")
}

// TestRandomHistories takes servers and their objects through a life of changes,
// several at a time, with a fallback server standing by.
func TestRandomHistories(t *testing.T) {
	t.Parallel()
	forSeeds(t, 2, func(t *testing.T, random *rand.Rand) {
		sites := randomSites(random)
		s := newSandbox(t, map[string]string{
			"versions.tf": testbed.Versions, "segment/versions.tf": testbed.Versions, "../cloud/fallback/.password": "",
			"../cloud/fallback/segment.a": "", "../cloud/fallback/segment.b": "", // which a stray plan would delete
			"relay/main.tf": "variable \"in\" {}\noutput \"out\" { value = var.in }",
			"segment/main.tf": "variable \"name\" {}\nvariable \"text\" {}\nresource \"nsxt_policy_segment\" \"this\" {\n" +
				" display_name = var.name\n description = var.text\n}",
			"stages.yaml": fmt.Sprintf("providers: { nsxt: { on_replace: %s } }",
				[]string{"keep", "destroy"}[random.IntN(2)]),
		})
		s.writeSites(sites)
		s.ok(withFallback, "tfstage", "apply", "-auto-approve")
		for range 3 {
			s.liveOn(sites, random)
			s.ok(withFallback, "tf", "plan", "-detailed-exitcode")
			s.serves(sites)
		}
		s.ClearLogs()
		s.ok(withFallback, "tfstage", "destroy", "-auto-approve")
		if left := s.CloudHolds(); strings.Contains(left, "sddc-") || len(s.Calls("fallback/")) > 0 {
			t.Errorf("after destroy the cloud holds %q, and the fallback got %q", left, s.Calls("fallback/"))
		}
	})
}
