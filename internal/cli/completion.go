package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

func (a *app) completer(command string) cobra.CompletionFunc {
	return func(_ *cobra.Command, before []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		name, _, hasValue := strings.Cut(strings.TrimLeft(typed, "-"), "=")
		values := map[string][]string{
			"scope": {"ready", "minimal"}, "refresh": {"true", "false", "changed"},
			"format":     {"text", "json", "dot", "mermaid"},
			"unreviewed": {"none", "create", "create,update", "create,update,delete"},
		}[name]
		operands := map[string][]string{"ci": {"github", "gitlab", "jobs"}, "pool": {"install"}}[command]
		switch isFlag := strings.HasPrefix(typed, "-"); {
		case !isFlag && operands != nil && len(before) == 0:
			return operands, cobra.ShellCompDirectiveNoFileComp
		case isFlag && hasValue && labels[name] != nil:
			return a.labelsOfRoots(labels[name]), cobra.ShellCompDirectiveNoFileComp
		case isFlag && hasValue && values != nil:
			return values, cobra.ShellCompDirectiveNoFileComp
		case !isFlag || hasValue:
			return nil, cobra.ShellCompDirectiveDefault
		}
		var flags []cobra.Completion
		for _, f := range tfargs.Flags(command) {
			if strings.HasPrefix(f.Name, name) {
				flags = append(flags, cobra.CompletionWithDesc("-"+f.Name, f.Usage))
			}
		}
		return flags, cobra.ShellCompDirectiveNoFileComp
	}
}

// labels has what each flag that chooses roots may name.
var labels = map[string]func(*repo.Root) []string{
	"root": nameOf, "skip": nameOf, "env": (*repo.Root).Environments, "tag": (*repo.Root).Tags,
}

func nameOf(member *repo.Root) []string { return []string{member.Name} }

func (a *app) labelsOfRoots(of func(*repo.Root) []string) []string {
	if a.start(ui.Options{}) != nil {
		return nil
	}
	roots, err := repo.Open(a.located(repo.Options{Lists: true}))
	if err != nil {
		return nil
	}
	return lists.Distinct(lists.FlatMap(roots.Roots, of))
}
