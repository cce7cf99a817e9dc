package repo

import (
	"strings"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/lists"
)

// checkPast is for a destroy of the root old, from the earlier of two layouts.
func checkPast(t *testing.T, then, now string) (*Repo, error) {
	open := func(files string, names ...string) *Repo {
		return fixture.Must(Open(Options{
			Context: t.Context(), Lists: true, Chdir: fixture.Dir(t, files), Selection: Selection{Names: names},
		}))
	}
	past, today := open(then, "old"), open(now)
	past.Today = today
	for _, member := range past.Roots {
		member.Outdated = today.byName[member.Name] != nil
	}
	return past, today.CheckPast(past)
}

func onS3(name, key string, code ...string) string {
	return folder(name, append(code, s3("bucket = \"b\"\nkey = \""+key+"\""))...)
}

func TestWhatKeepsAnEarlierRoot(t *testing.T) {
	const (
		writes  = `resource "aws_ssm_parameter" "p" { name = "/db" }`
		reads   = `data "aws_ssm_parameter" "p" { name = "/db" }`
		inCloud = "terraform {\ncloud {\norganization = \"o\"\nworkspaces { name = \"old\" }\n}\n}"
	)
	looksUp := func(workspace string) string {
		return onS3("app", "app", "data \"tfe_outputs\" \"o\" {\norganization = \"o\"\nworkspace = \""+workspace+"\"\n}")
	}
	old, reader := onS3("old", "old", writes), onS3("app", "app", reads)
	for name, c := range map[string]struct{ then, now, refusal string }{
		"a value that it wrote":      {old + reader, reader, "root app still needs root old"},
		"read by a new root":         {old, reader, "root app still needs root old"},
		"its code no longer has it":  {old, onS3("old", "old") + reader, "root app still needs root old"},
		"no longer read":             {old + reader, onS3("app", "app"), ""},
		"another root writes it now": {old, onS3("heir", "heir", writes) + reader, ""},
		"read by its own new code":   {old, onS3("old", "old", reads), ""},
		"its outputs are looked up":  {folder("old", inCloud), looksUp("old"), "root app still reads the state of root old"},
		"another's are looked up":    {folder("old", inCloud), looksUp("other"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := checkPast(t, c.then, c.now); c.refusal != "" {
				fixture.Error(t, err, c.refusal)
			} else if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestHeirs(t *testing.T) {
	old, app, edited := onS3("old", "old"), onS3("app", "app"), onS3("app", "app", acts)
	const both = "-- stages.yaml --\nroots:\n  old: { path: old, environments: [dev] }\n" +
		"  app: { path: app, environments: [dev, prod], workspace: $env }\n"
	for name, c := range map[string]struct{ then, now, want string }{
		"as it was":          {old + app, app, ""},
		"new":                {old, app, "app"},
		"edited":             {old + app, edited, "app"},
		"the root itself":    {old, onS3("old", "old", acts), ""},
		"other environments": {old + app + both, old + edited + both, "app@dev"},
	} {
		past := fixture.Must(checkPast(t, c.then, c.now))
		fixture.Equal(t, name+": "+strings.Join(Names(past.Heirs(past.Selection()[0])), " "), name+": "+c.want)
	}
}

// TestNewerRoots lists each as NAME, or NAME<MAKER where its bucket is known to be another root's.
func TestNewerRoots(t *testing.T) {
	const bucket = `resource "aws_s3_bucket" "b" { bucket = "b" }`
	old := folder("old", bucket, s3("bucket = \"x\"\nkey = \"old\""))
	app, maker := onS3("app", "app"), onS3("maker", "maker", bucket)
	for name, c := range map[string]struct {
		then, now string
		want      []string
	}{
		"as it was":         {old + app, app, nil},
		"new":               {old, app, []string{"app"}},
		"another state":     {old + onS3("app", "before"), app, []string{"app"}},
		"an old maker":      {old + maker, maker + app, []string{"app<maker"}},
		"a new maker":       {old, maker + app, []string{"maker", "app"}},
		"makes it only now": {old + onS3("maker", "maker"), maker + app, []string{"app"}},
	} {
		past := fixture.Must(checkPast(t, c.then, c.now))
		fixture.Equal(t, append([]string{name}, lists.Map(past.Newer(), func(l *Root) string {
			for _, m := range l.Makers {
				return l.Name + "<" + m.Root.Name
			}
			return l.Name
		})...), append([]string{name}, c.want...))
	}
}
