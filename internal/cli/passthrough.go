package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/runner"
	"tfstage.internal/tfstage/internal/source"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

// release is set when a release is built.
var release string

func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "v" + cmp.Or(release, "0.0.0-dev")
}

// passThrough runs one of Terraform's own commands.
func (a *app) passThrough(words []string) error { return a.passThroughTo(a.streams.Out, words) }

func (a *app) passThroughTo(out io.Writer, words []string) error {
	selection, words, err := tfargs.TakeSelection(words)
	if err == nil && a.host == nil {
		err = a.start(ui.Options{})
	}
	if err != nil {
		return err
	}
	if len(words) == 0 {
		return errors.New("say which command to run")
	}
	if !selection.Chooses() && tfargs.NeedsCode(words[0]) && !slices.ContainsFunc(words, isHelp) {
		selection.All = repo.HasOnlyRoots(a.chdir)
	}
	if name, plain := selection.One(); plain {
		return a.passIn(out, name, words)
	}
	return a.passAcross(out, selection, words)
}

// passIn runs a command in the named root, or else in the working folder.
func (a *app) passIn(out io.Writer, name string, words []string) error {
	r, err := repo.Single(a.located(repo.Options{Command: words[0]}), name)
	if err != nil && (r == nil || terraform.NeedsInit(words[0]) || words[0] == "init") {
		return err
	}
	return a.passWith(out, r, name, words)
}

func (a *app) passWith(out io.Writer, r *root.Root, name string, words []string) (err error) {
	tf, command := a.client(r), words[0]
	usesState := command == "init" || terraform.NeedsInit(command)
	if err := r.CheckSettled(); err != nil && usesState {
		return err
	}
	if variables := terraform.TakesVariables(command); len(r.Inputs) > 0 && variables {
		tf, words, err = a.withVariables(r, name, words)
	} else if len(r.BackendInputs) > 0 && usesState {
		tf, err = a.withInputs(name, nil, variables)
	}
	if err != nil {
		return err
	}
	// A root that is run by name may have a data folder that only tfstage fills.
	if name != "" && r.Graph != nil && r.CheckStore() == nil && terraform.NeedsInit(command) {
		if err := tf.Prepare(); err != nil {
			return err
		}
	}
	if resource, anywhere, isImport := tfargs.Imported(words, r.Dir, tf.Root.Env.Get); isImport {
		var remove func()
		job := engine.Job{Root: tf.Root, TF: tf, Console: a.silent(nil)}
		tf, remove = job.ForImport(resource)
		defer remove()
		words = anywhere
	}
	return a.attach(tf, words, out)
}

// withVariables reads a command's variables as a plan would, since the root's inputs rank between
// the files and -var. It returns the words that are left, with those of TF_CLI_ARGS.
func (a *app) withVariables(r *root.Root, name string, words []string) (*terraform.Client, []string, error) {
	fromEnvironment, envErr := tfargs.FromEnvironment(words[0], r.Env.Get)
	given, rest, err := tfargs.TakeVariables(fromEnvironment, words[1:])
	given = source.Anchored(r.Dir, given) // like every other path of such a command
	if err := cmp.Or(envErr, err, a.keepPipedVariables(given)); err != nil {
		return nil, nil, err
	}
	tf, err := a.withInputs(name, given, true)
	if err == nil {
		tf.Root.Env = tf.Root.Env.Without("TF_CLI_ARGS")
	}
	return tf, slices.Concat(words[:1], rest), err
}

// withInputs returns a root that has been given the outputs of those that it reads.
func (a *app) withInputs(name string, given []source.Assignment, variables bool) (*terraform.Client, error) {
	options := repo.Options{Variables: given}
	if name != "" {
		options.Names = []string{name}
	}
	roots, err := a.open(options)
	if err != nil {
		return nil, err
	}
	job, err := orchestrate.New(a.host, roots, orchestrate.Options{Jobs: 1}, a.silent).HandInputs(variables)
	return job.TF, err
}

// silent is the console of a root whose command owns standard output.
func (a *app) silent(*repo.Root) engine.Console { return a.display.Run().Silenced() }

func (a *app) client(r *root.Root) *terraform.Client { return terraform.New(a.host, r, a.silent(nil)) }

func (a *app) attach(tf *terraform.Client, words []string, out io.Writer) error {
	a.display.Close()
	return tf.PassThrough(words, runner.Streams{In: a.streams.In, Out: out, Err: a.streams.Err})
}

// version adds to Terraform's answer, so that tools which parse it keep working.
func (a *app) version(words []string) error {
	var theirs bytes.Buffer
	err := a.passThroughTo(&theirs, append([]string{"version"}, words...))
	text := theirs.Bytes()
	if start := bytes.IndexByte(text, '{'); slices.Contains(words, "-json") && start >= 0 && json.Valid(text[start:]) {
		end := bytes.LastIndexByte(text, '}')
		text = fmt.Appendf(nil, "%s,\n  \"tfstage_version\": %q\n%s", bytes.TrimRight(text[:end], " \r\n"), ownVersion()[1:],
			text[end:])
	} else {
		text = fmt.Appendf(text, "tfstage %s\n", ownVersion())
	}
	_, writeErr := a.streams.Out.Write(text)
	return cmp.Or(err, writeErr)
}
