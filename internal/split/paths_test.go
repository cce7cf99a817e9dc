package split

import (
	"slices"
	"testing"

	"tfstage.internal/tfstage/internal/fixture"
)

func TestCommandFrom(t *testing.T) {
	isFile := func(name string) bool {
		return slices.Contains([]string{"./login.sh", "login.sh", "bin/login", "check", "/bin/sh"}, name)
	}
	for line, want := range map[string]string{
		"./login.sh prod":              "../site/login.sh prod",
		"./built-later":                "../site/built-later",
		"../shared/login":              "../site/../shared/login",
		". ./login.sh&&env":            ". ../site/login.sh&&env",
		"/bin/sh login.sh | bin/login": "/bin/sh ../site/login.sh | ../site/bin/login",
		"make check":                   "make check",
		"scan -d . --as=login.sh":      "scan -d . --as=login.sh",
		`echo 'see login.sh now'`:      `echo 'see login.sh now'`,
	} {
		fixture.Equal(t, commandFrom(line, "../site", isFile), want)
	}
	fixture.Equal(t, commandFrom("sh login.sh", "../$my site", isFile), "sh '../$my site'/login.sh")
}
