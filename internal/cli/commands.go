package cli

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

const overview = `tfstage runs Terraform or OpenTofu in as many stages as a configuration needs,
and applies layered roots in order. Use it in place of terraform.

Every other command (init, output, state, import, ...) goes to Terraform unchanged.
Add -root, -env, -tag or -all to run one in each root's folder, workspace and backend.
-chdir=DIR comes before the command, as in Terraform.`

// terraformCommands are offered by shell completion.
var terraformCommands = []string{
	"console", "fmt", "force-unlock", "get", "graph", "import", "init", "login", "logout", "output",
	"providers", "refresh", "state", "taint", "test", "untaint", "validate", "workspace",
}

func (a *app) commands() *cobra.Command {
	top := &cobra.Command{
		Use: "tfstage", Long: overview, SilenceErrors: true, SilenceUsage: true, DisableFlagParsing: true,
		Example: "  tfstage apply\n  tfstage plan -all -out=all.plan\n  tfstage output -root=network",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() }, ValidArgs: terraformCommands,
	}
	top.SetOut(a.streams.Out)
	top.SetErr(a.streams.Err)
	top.AddCommand(
		a.command("apply [flags] [PLANFILE]", "Plan and apply, in stages where something is deferred", a.run,
			"tfstage apply", "tfstage apply -auto-approve -scope=minimal", "tfstage apply -unreviewed=create tfplan",
			"tfstage apply -all -jobs=4", "tfstage apply -all -reviewed=review.json"),
		a.command("plan [flags]", "Show the first stage, and what waits for later ones", a.run,
			"tfstage plan -detailed-exitcode", "tfstage plan -out=tfplan", "tfstage plan -all -summary=plan.md"),
		a.command("destroy [flags]", "Destroy, from any state that a run has left", a.run,
			"tfstage destroy", "tfstage destroy -root=network -with-dependents", "tfstage destroy -root=old -at=HEAD~1"),
		a.command("drift [flags]", "Show what has changed outside Terraform, apart from code not yet applied", a.run,
			"tfstage drift -all", "tfstage drift -env=prod -summary=drift.md"),
		a.command("explain [flags]", "Show the likely stages and why, from the files alone", a.onRoots(a.explain),
			"tfstage explain", "tfstage explain -all -format=mermaid"),
		a.command("roots [flags]", "List root names in apply order", a.onRoots(a.roots),
			"tfstage roots -all", "tfstage roots -changed-since=origin/main"),
		a.command("adopt [flags]", "Suggest a stages.yaml from the repository's own conventions", a.adopt,
			"tfstage adopt", "tfstage adopt -write"),
		a.command("split [flags] [FOLDER]", "Move a part of this root into a layer of its own, or list the cuts", a.split,
			"tfstage split", "tfstage split ../network", "tfstage split -take=module.db ../data"),
		a.command("run [flags] -- PROGRAM [ARGUMENTS]", "Run a program in each root's folder and environment", a.runProgram,
			"tfstage run -all -- tflint", "tfstage run -env=prod -- sh -c 'echo $TFSTAGE_ROOT'"),
		a.command("ci github|gitlab|jobs [flags]", "Print a pipeline with one job a root", a.onRoots(a.ci),
			"tfstage ci github -all > .github/workflows/tfstage.yml", "tfstage ci gitlab -all > .gitlab-ci.yml",
			"tfstage ci gitlab -all -check=.gitlab-ci.yml", "tfstage ci jobs -all -changed-since=origin/main"),
		a.command("check [flags]", "Find mistakes that look like ordering problems", a.onRoots(a.check),
			"tfstage check", "tfstage check -fix", "tfstage check -all -json"),
		a.command("pool install [flags]", "Install the pool provider for plain Terraform and OpenTofu", a.pool,
			"tfstage pool install", "tfstage pool install -dir=/srv/terraform/mirror"),
		a.wrapper("show [-json] [PLANFILE]", "Show a saved plan of one root or of many, or the state", a.showPlan,
			"tfstage show all.plan", "tfstage show -json all.plan"),
		a.wrapper("version [-json]", "Show Terraform's version, and tfstage's", a.version, "tfstage version -json"),
	)
	top.SetHelpCommand(&cobra.Command{
		Use: "help [COMMAND]", Short: "Show a command's help", DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, words []string) error {
			if command, rest, err := top.Find(words); err == nil && len(rest) == 0 {
				return command.Help()
			}
			return a.passThrough(append(words, "-help"))
		},
	})
	return top
}

// wrapper makes a command that adds to one of Terraform's. Cobra rejects long flags
// with one dash, so every command gets its words unparsed.
func (a *app) wrapper(use, short string, run func(words []string) error, examples ...string) *cobra.Command {
	command := &cobra.Command{
		Use: use, Short: short, Example: "  " + strings.Join(examples, "\n  "), DisableFlagParsing: true,
		DisableFlagsInUseLine: true,
	}
	command.RunE = func(_ *cobra.Command, words []string) error {
		if own := append(slices.Clone(words), "--"); slices.ContainsFunc(own[:slices.Index(own, "--")], isHelp) {
			return command.Help()
		}
		return run(words)
	}
	command.SetUsageTemplate(
		"Usage:\n  tfstage [-chdir=DIR] {{.Use}}\n\nExamples:\n{{.Example}}\n{{index .Annotations \"flags\"}}")
	return command
}

// command makes one whose flags tfargs knows.
func (a *app) command(use, short string, run func(*tfargs.Args) error, examples ...string) *cobra.Command {
	name, _, _ := strings.Cut(use, " ")
	command := a.wrapper(use, short, func(words []string) error {
		args, err := a.parse(name, words)
		if errors.Is(err, flag.ErrHelp) {
			return fmt.Errorf("see tfstage help %s", name)
		} else if err != nil {
			return err
		}
		asks := tfargs.Runs(name) && !args.OnlyPlans && !args.AutoApprove && !args.FollowsReview() && len(args.Operands) == 0
		if err := a.start(ui.Options{NoColor: args.NoColor, JSON: args.JSON && tfargs.Runs(name), Asks: asks}); err != nil {
			return err
		}
		return run(args)
	}, examples...)
	command.Annotations = map[string]string{"flags": flagHelp(name)}
	command.ValidArgsFunction = a.completer(name)
	return command
}

// onRoots gives a command the roots that its flags select.
func (a *app) onRoots(run func(*tfargs.Args, *repo.Repo) error) func(*tfargs.Args) error {
	return func(args *tfargs.Args) error {
		roots, err := a.open(args.Repo)
		if err != nil {
			return err
		}
		return run(args, roots)
	}
}

func (a *app) parse(command string, words []string) (*tfargs.Args, error) {
	if !tfargs.Runs(command) {
		return tfargs.Parse(command, nil, words)
	}
	fromEnvironment, err := tfargs.FromEnvironment(strings.Replace(command, "drift", "plan", 1), a.env.Get)
	if err != nil {
		return nil, err
	}
	args, err := tfargs.Parse(command, fromEnvironment, words)
	if errors.As(err, new(tfargs.UnknownFlagError)) {
		return tfargs.Parse(command, fromEnvironment, words, a.listedFlags(words)...)
	}
	return args, err
}

// listedFlags asks the program in use for its flags, since a later release may have more.
// Where it cannot be asked, the flag stays unknown.
func (a *app) listedFlags(words []string) []tfargs.Listed {
	asker := &app{streams: a.streams, env: a.env, chdir: a.chdir}
	defer asker.close()
	if asker.start(ui.Options{}) != nil {
		return nil
	}
	selection, _, _ := tfargs.TakeSelection(words)
	name, _ := selection.One()
	r, _ := repo.Single(asker.located(repo.Options{}), name)
	if r == nil {
		return nil
	}
	tf := asker.client(r)
	if tf.Start() != nil {
		return nil
	}
	return append(tfargs.ListedIn(tf.Help("plan"), true), tfargs.ListedIn(tf.Help("apply"), false)...)
}

func flagHelp(command string) string {
	own, terraforms := "\nFlags:\n", "\nFlags as in Terraform:\n"
	for _, f := range tfargs.Flags(command) {
		line := fmt.Sprintf("  %-28s %s\n", strings.TrimSuffix("-"+f.Name+"="+strings.ToUpper(f.Value), "="), f.Usage)
		if f.Own {
			own += line
		} else {
			terraforms += line
		}
	}
	return own + terraforms
}
