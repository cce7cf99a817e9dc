package tfargs

import (
	"regexp"
	"slices"
)

// Listed is a flag in the help of the program in use.
type Listed struct {
	Name       string
	TakesValue bool
	// ForPlan is set when `plan -help` lists it, and otherwise `apply -help` does.
	ForPlan bool
}

var helpEntry = regexp.MustCompile(`(?m)^ {1,4}-([a-z][a-z0-9-]*)(=\S*| ['"<]\S+| [A-Za-z]+ {2})?`)

// ListedIn reads the flags in a help text.
func ListedIn(help string, forPlan bool) []Listed {
	var flags []Listed
	for _, match := range helpEntry.FindAllStringSubmatch(help, -1) {
		isSwitch := match[2] == "" || match[2] == "=true" || match[2] == "=false"
		flags = append(flags, Listed{match[1], !isSwitch, forPlan})
	}
	return flags
}

func (p *parser) defineListed(listed []Listed) {
	for _, f := range listed {
		inBoth := slices.ContainsFunc(listed, func(other Listed) bool {
			return other.Name == f.Name && other.ForPlan != f.ForPlan
		})
		switch {
		case p.set.Lookup(f.Name) != nil || slices.Contains(managedFlags, f.Name):
		case inBoth:
			p.passOn(f.Name, f.TakesValue, &p.Shared)
		case f.ForPlan:
			p.passOn(f.Name, f.TakesValue, &p.PlanOnly)
		case p.Command != "plan":
			p.passOn(f.Name, f.TakesValue, &p.ApplyOnly)
		}
	}
}

// managedFlags are known, and belong to plan or to apply alone.
var managedFlags = []string{"out", "generate-config-out", "detailed-exitcode", "auto-approve"}

// passOn defines a flag that tfstage does not act on.
func (p *parser) passOn(name string, takesValue bool, to *[]string) {
	define := p.set.BoolFunc
	if takesValue {
		define = p.set.Func
	}
	define(name, "passed on to every plan and apply", func(value string) error {
		word := "-" + name
		// Some switches are taken out of the line before it is parsed, and only in their bare form.
		if takesValue || value != "true" {
			word += "=" + value
		}
		*to = append(*to, word)
		return nil
	})
}
