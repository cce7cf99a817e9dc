package terraform

import (
	"testing"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/fixture"
	"tfstage.internal/tfstage/internal/stage"
)

func TestOneLine(t *testing.T) {
	for source, want := range map[string]string{
		"f(\na, # why\nb,\n)":         "f( a, b, )",
		"{\na = 1\nb = \"x ${y}\"\n}": `{ a = 1, b = "x ${y}", }`,
		"{ for k in x :\nk => 1\n}":   "{ for k in x : k => 1 }",
		"<<END\ntext\nEND\n":          "",
	} {
		got, ok := oneLine(source)
		if !ok {
			got = ""
		}
		fixture.Equal(t, got, want)
	}
}

func TestSelecting(t *testing.T) {
	selection := stage.Selection{
		Mode: stage.Destroy, NoRefresh: true, Targets: []addr.Address{fixture.Must(addr.Parse(`a.b["x y"]`))},
	}
	fixture.Equal(t, Flags{}.planning(selection), []string{"-destroy", "-refresh=false", `-target=a.b["x y"]`})
}
