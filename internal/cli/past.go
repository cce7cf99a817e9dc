package cli

import (
	"cmp"

	"tfstage.internal/tfstage/internal/engine"
	"tfstage.internal/tfstage/internal/orchestrate"
	"tfstage.internal/tfstage/internal/repo"
	"tfstage.internal/tfstage/internal/tfargs"
)

// openAt opens today's roots, or with -at those of an earlier commit.
func (a *app) openAt(args *tfargs.Args) (*repo.Repo, error) {
	if args.At == "" {
		return a.open(args.Repo)
	}
	today, err := repo.Open(a.located(repo.Options{Lists: true, MayBeEmpty: true}))
	base, baseErr := a.host.Scratch.Mkdir("past-*")
	if err = cmp.Or(err, baseErr); err != nil {
		return nil, err
	}
	past, err := today.At(args.At, base, a.located(args.Repo))
	if err != nil {
		return nil, err
	}
	a.warn(past)
	return past, today.CheckPast(past)
}

// deletedRoots reports those that have gone since the commit of -changed-since, unless roots were named.
func (a *app) deletedRoots(roots *repo.Repo, args *tfargs.Args) []*engine.Outcome {
	if !roots.MayHaveLostRoots || len(args.Repo.Names) > 0 || a.host.Stopped() {
		return nil
	}
	var past *repo.Repo
	base, err := a.host.Scratch.Mkdir("past-*")
	if err == nil {
		past, err = roots.Deleted(base)
	}
	if err != nil {
		a.console.Warn("Whether a root has been deleted cannot be told: " + err.Error())
		return nil
	}
	outcomes := orchestrate.New(a.host, past, orchestrate.Options{Jobs: 1}, a.silent).Abandoned()
	for _, outcome := range outcomes {
		a.console.Warn(outcome.Reason)
	}
	return outcomes
}
