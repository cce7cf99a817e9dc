package repo

import (
	"fmt"
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

func TestSlugsDiffer(t *testing.T) {
	slugs := []string{Slug("a-b"), Slug("a/b"), Slug("A-b"), Slug("."), Slug("..")}
	fixture.Equal(t, slugs[0], "a-b")
	fixture.Equal(t, len(lists.Sorted(slugs)), len(slugs))
}

func reads(from string) string {
	return fmt.Sprintf("data \"terraform_remote_state\" %q {\nbackend = \"local\"\n"+
		"config = { path = \"../%[1]s/terraform.tfstate\" }\n}\n", from)
}

func names(roots []*Root) string {
	var all []string
	for _, member := range roots {
		all = append(all, member.Name)
	}
	return strings.Join(all, " ")
}

func TestOrderAndSelection(t *testing.T) {
	const own = "resource \"a\" \"b\" {}\n"
	dir := fixture.Dir(t, "-- z/main.tf --\n"+own+"-- m/main.tf --\n"+own+reads("z")+
		"module \"x\" { source = \"../x\" }\n"+
		"-- a/main.tf --\n"+own+reads("m")+"-- x/main.tf --\n"+own)
	for want, selection := range map[string]Selection{
		"z m a": {All: true}, "m": {Names: []string{"m"}},
		"z m": {Names: []string{"m"}, WithDependencies: true}, "m a": {Names: []string{"m"}, WithDependents: true},
	} {
		fixture.Equal(t, names(fixture.Must(Open(Options{Context: t.Context(), Selection: selection,
			Chdir: dir})).Selection()), want)
	}
}

func TestAFaultStopsTheRootsThatItConcerns(t *testing.T) {
	dir := fixture.Dir(t, "-- a/main.tf --\noutput \"n\" { value = 1 }\n-- b/main.tf --\n"+reads("a")+
		"output \"n\" { value = data.terraform_remote_state.a.outputs.missing }\n")
	for name, want := range map[string]string{"a": "", "b": `root a has no output "missing"`} {
		_, err := Open(Options{Context: t.Context(), Selection: Selection{Names: []string{name}}, Chdir: dir, Runs: true})
		fixture.Error(t, err, want)
	}
}
