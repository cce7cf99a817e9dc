package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/terraform"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

// release is set when a release is built.
var release string

func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && info.Main.Version != "(devel)" &&
		info.Main.Version != "" {
		return info.Main.Version
	}
	return "v" + cmp.Or(release, "0.0.0-dev")
}

// passThrough runs one of Terraform's own commands.
func (a *app) passThrough(words []string) error { return a.passThroughTo(a.streams.Out, words) }

func (a *app) passThroughTo(out io.Writer, words []string) error {
	name, words, err := tfargs.TakeRoot(words)
	if err == nil && a.host == nil {
		err = a.start(ui.Options{})
	}
	if err != nil {
		return err
	}
	command := ""
	if len(words) > 0 {
		command = words[0]
	}
	r, err := repo.Single(a.host.Context, a.located(repo.Options{}), name)
	if err != nil && (r == nil || terraform.NeedsInit(command) || command == "init") {
		return err
	}
	tf := terraform.New(a.host, r, a.silent(nil))
	if len(r.Inputs) > 0 && terraform.TakesVariables(command) {
		if tf, err = a.withInputs(name); err != nil {
			return err
		}
	}
	// A root that is run by name may have a data folder that only tfstage fills.
	if name != "" && r.Graph != nil && terraform.NeedsInit(command) {
		if err := tf.Prepare(); err != nil {
			return err
		}
	}
	if resource, isImport := tfargs.Imported(words); isImport {
		var remove func()
		job := engine.Job{TF: tf, Console: a.silent(nil)}
		tf, remove = job.ForImport(resource)
		defer remove()
	}
	return a.attach(tf, words, out)
}

// withInputs returns a root that has been given the outputs of those that it reads.
func (a *app) withInputs(name string) (*terraform.Client, error) {
	var options repo.Options
	if name != "" {
		options.Names = []string{name}
	}
	roots, err := a.open(options)
	if err != nil {
		return nil, err
	}
	job, err := orchestrate.New(a.host, roots, orchestrate.Options{Jobs: 1}, a.silent).HandInputs()
	return job.TF, err
}

// silent is the console of a root whose command owns standard output.
func (a *app) silent(*repo.Root) engine.Console { return a.display.Run().Silenced() }

func (a *app) attach(tf *terraform.Client, words []string, out io.Writer) error {
	a.display.Close()
	status, err := tf.PassThrough(words, terraform.Streams{In: a.streams.In, Out: out, Err: a.streams.Err})
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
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
