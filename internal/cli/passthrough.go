package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"tfstage.internal/tfstage/internal/job"
	"tfstage.internal/tfstage/internal/layers"
	"tfstage.internal/tfstage/internal/root"
	"tfstage.internal/tfstage/internal/tfargs"
	"tfstage.internal/tfstage/internal/ui"
)

// release is set when a release is built.
var release string

func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && info.Main.Version != "(devel)" && info.Main.Version != "" {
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
	r, err := layers.Single(a.host, a.chdir, name)
	if err != nil && (r == nil || root.NeedsInit(command) || command == "init") {
		return err
	}
	if len(r.Awaited) > 0 && root.TakesVariables(command) {
		args := &tfargs.Args{Command: command, Selection: tfargs.Selection{Jobs: 1}}
		if name != "" {
			args.Roots = []string{name}
		}
		repo, err := a.open(args)
		if err != nil {
			return err
		}
		if r, err = repo.NewRun(a.silent).HandInputs(); err != nil {
			return err
		}
	}
	// A root that is run by name may have a data folder that only tfstage fills.
	if name != "" && r.Graph != nil && root.NeedsInit(command) {
		if err := r.Prepare(a.silent(nil)); err != nil {
			return err
		}
	}
	return a.attach(r, words, out)
}

// silent is the console of a root whose command owns standard output.
func (a *app) silent(*layers.Layer) job.Console { return a.display.Run().Silenced() }

func (a *app) attach(r *root.Root, words []string, out io.Writer) error {
	words, err := r.PassThrough(words)
	if err != nil {
		return err
	}
	a.display.Close()
	status, err := r.TF.Attach(words, a.streams.In, out, a.streams.Err)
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
		text = fmt.Appendf(nil, "%s,\n  \"tfstage_version\": %q\n%s", bytes.TrimRight(text[:end], " \r\n"), ownVersion()[1:], text[end:])
	} else {
		text = fmt.Appendf(text, "tfstage %s\n", ownVersion())
	}
	_, writeErr := a.streams.Out.Write(text)
	return cmp.Or(err, writeErr)
}
