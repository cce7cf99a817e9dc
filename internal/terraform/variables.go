package terraform

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/eval"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/stage"
)

// varFlags returns -var and -var-file flags, in order. What may not be put on a command line
// travels in a private file: the environment has the lowest precedence, and loses types.
func (c *Client) varFlags(assignments []source.Assignment) ([]string, error) {
	var flags []string
	for _, a := range assignments {
		if a.Private {
			declared := c.Root.Graph.Root.Variables[a.Name]
			if declared == nil {
				flags = append(flags, "-var="+a.Name+"=") // enough for Terraform to refuse it
				continue
			}
			text, err := eval.ToJSON(eval.ParseText(declared, a.Text))
			if err != nil {
				return nil, fmt.Errorf("the value of -var %s in TF_CLI_ARGS is not a valid expression", a.Name)
			}
			a.Values = map[string]json.RawMessage{a.Name: text}
		}
		if len(a.Values) > 0 {
			var err error
			if a.File, err = c.valuesFile(a.Values); err != nil {
				return nil, err
			}
		}
		flags = slices.Concat(flags, valued("-var-file", a.File),
			when(a.File == "" && a.Name != "", "-var="+a.Name+"="+a.Text))
	}
	return flags, nil
}

func (c *Client) valuesFile(values map[string]json.RawMessage) (string, error) {
	document, err := json.Marshal(values)
	if file, written := c.valueFiles.Load(string(document)); written || err != nil {
		return fmt.Sprint(file), err
	}
	file, err := c.Host.Scratch.Write("*.tfvars.json", document)
	if err == nil {
		c.valueFiles.Store(string(document), file)
	}
	return file, err
}

// assignmentsToApply is for a plan file. Newer releases need ephemeral variables again, and
// older ones refuse any. With a plan from another run, what is typed now is for Terraform
// to judge. OpenTofu also compares the automatic files and the environment with the plan,
// so the plan's values cover those.
func (c *Client) assignmentsToApply(s *stage.Stage) []source.Assignment {
	r, takesVariables := c.Root, c.Program.AtLeast("1.10.0", "1.11.0")
	switch {
	case !s.Saved && takesVariables:
		return r.Assignments()
	case !s.Saved:
		return nil
	}
	assignments := slices.DeleteFunc(r.Assignments(), func(a source.Assignment) bool { return a.Values != nil })
	if !takesVariables {
		return assignments[len(r.VarFiles):]
	}
	covering := r.Lasting(s.Plan.Variables)
	maps.DeleteFunc(covering, func(name string, _ json.RawMessage) bool {
		_, given := r.Given[name]
		return !given || (!c.Program.Tofu && len(r.VarFiles) == 0)
	})
	return slices.Insert(assignments, len(r.VarFiles), source.Assignment{Values: covering})
}

// sourcesTakeVariables reports whether the program allows variables in a module's source.
func (c *Client) sourcesTakeVariables() bool { return c.Program.AtLeast("1.15.0", "1.8.0") }

// needsEarlyVariables reports whether a command that plans nothing, such as init or
// state pull, must be given the variables. OpenTofu's encryption may use them too.
func (c *Client) needsEarlyVariables(command string) bool {
	switch first, _, _ := strings.Cut(command, " "); {
	case c.Root.Graph == nil:
		return false
	case c.Program.Tofu:
		takes := NeedsInit(first) || first == "init" || first == "get" || first == "providers"
		return takes && (c.Root.InitReadsVariables() || c.Root.IsEncrypted())
	}
	// Terraform's other commands refuse the flags.
	takes := []string{
		"init", "get", "validate", "graph", "show", "taint", "providers", "providers lock", "state pull", "state rm",
		"state mv", "state push",
	}
	return slices.Contains(takes, command) && c.sourcesTakeVariables() && len(c.Root.Graph.ComputedCalls()) > 0
}

// earlyVariables are those for such a command. They include a saved plan's, which nobody types again.
func (c *Client) earlyVariables(needed bool) []source.Assignment {
	if !needed {
		return nil
	} else if c.Root.InitReadsVariables() {
		return append(c.Root.Assignments(), source.Assignment{Values: c.Root.Assumed})
	}
	return c.Root.Assignments()
}
