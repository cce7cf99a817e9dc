package servers

import (
	"cmp"
	"fmt"
	"slices"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfconfig"
	"tfstage.internal/tfstage/internal/tfstate"
)

func (c *Case) listed() string { return addr.Listed(tfstate.AddressesOf(c.Objects)) }

// Population says how many objects live on the server.
func (c *Case) Population() string {
	if len(c.Objects) == 1 {
		return "1 object lives"
	}
	return fmt.Sprintf("%d objects live", len(c.Objects))
}

func targeting(q Question, command string, c *Case) []string {
	return append([]string{command}, addr.Flags("-target", q.Naming(c.Objects))...)
}

func forgetting(q Question, c *Case) []string {
	return append([]string{"state rm"}, addr.Strings(q.Naming(c.Objects))...)
}

const (
	ifTheyWent      = "If they went with the server, forget them, and run this command again:"
	ifFallbackRight = "If the environment does name the right server, run this first:"
)

func proceed(Question, *Case, *Answer) error { return nil }

func warnLost(_ Question, c *Case, answer *Answer) error {
	answer.Warnings = append(answer.Warnings, fmt.Sprintf("%s is %s, and %s on it: %s. "+
		"What is still configured is created again if the provider no longer finds it.",
		c.Server, c.Fate, c.Population(), c.listed()))
	return nil
}

func warnRenamed(_ Question, c *Case, answer *Answer) error {
	answer.Warnings = append(answer.Warnings, fmt.Sprintf("%s is gone from the files, so this run deletes it, "+
		"and %s on it: %s. If it was only renamed, add a moved block.", c.Server, c.Population(), c.listed()))
	return nil
}

func emptyFirst(q Question, c *Case, answer *Answer) error {
	answer.EmptyFirst = cmp.Or(answer.EmptyFirst, c)
	return c.checkDestroying(q, withDependents(q, c.Objects))
}

func refuseWithoutAddress(q Question, c *Case, _ *Answer) error {
	lack, remedy := "has no block any more", "provider block"
	if hasProviderBlock(q, c.Objects) {
		lack, remedy = "is given no address", "provider's address"
	}
	return stage.Refuse(stage.FallbackServer, "%s would be deleted through provider %q, which %s. "+
		"All its objects depend on %s, and if it was configured from that, it now reaches only a fallback server.",
		c.listed(), c.Objects[0].Provider.Source.Type, lack, c.Server).
		Advise("Put the "+remedy+" back until its objects are gone. "+ifFallbackRight, targeting(q, "apply", c))
}

func refuseFallback(q Question, c *Case, _ *Answer) error {
	return stage.Refuse(stage.FallbackServer, "%s takes its server from %s, which does not exist. "+
		"It would look for %s on a fallback server.", c.gate, c.Server, c.listed()).
		Advise(ifTheyWent, forgetting(q, c)).Advise(ifFallbackRight, targeting(q, "apply", c))
}

func refuseGone(q Question, c *Case, _ *Answer) error {
	return stage.Refuse(stage.ServerGone, "%s takes its server from %s, which does not exist any more, "+
		"so %s cannot be reached.", c.gate, c.Server, c.listed()).Advise(ifTheyWent, forgetting(q, c))
}

func refuseDoubtful(q Question, c *Case, _ *Answer) error {
	return stage.Refuse(stage.DoubtfulServer, "%s cannot be shown to reach the server that %s are on, "+
		"and could reach another one.", c.gate, c.listed()).
		Advise("Run this command with the configuration and variables that created them. "+
			"If they are gone already, forget them:", forgetting(q, c))
}

func refuseProtected(q Question, c *Case, _ *Answer) error {
	object := firstProtected(q, c.Objects)
	refusal := stage.Refuse(stage.Protected, "%s would be %s, taking with it %s, which lives on it and has "+
		"prevent_destroy (%s).", c.Server, c.Fate, object.Address, tfconfig.Place(q.NodeOf[object].Range()))
	if c.after == renamed {
		refusal = refusal.Advise(
			fmt.Sprintf("If it was only renamed, add this:\n\n  moved {\n    from = %s\n    to   = %s\n  }",
				c.Server, c.successor))
	}
	return refusal.Advise("If that is intended, remove prevent_destroy, or apply the server alone:",
		[]string{"apply", "-target=" + c.Server})
}

func refuseForgetting(q Question, c *Case, _ *Answer) error {
	object := c.Objects[slices.IndexFunc(c.Objects, q.IsForgotten)]
	return stage.Refuse(stage.CannotEmpty, "%s would be deleted, and %s can then not be forgotten without "+
		"configuring its provider.", c.Server, object.Address).
		Advise("Forget it first:", []string{"state rm", object.Stored.String()})
}

func refuseRebuild(q Question, c *Case, _ *Answer) error {
	return c.cannotEmpty(q, "stages.yaml asks for it to be emptied first, "+
		"but the old settings of %s cannot be shown to reach it", c.gate)
}

func refuseHomeless(q Question, c *Case, _ *Answer) error {
	return c.cannotEmpty(q, "%s may still be configured, with no server to go to",
		addr.Listed(tfstate.AddressesOf(stayers(q, c.Objects, true))))
}

func refuseAstray(q Question, c *Case, _ *Answer) error {
	return c.cannotEmpty(q, "%s no longer evaluates to the old server, "+
		"so deleting its objects now could hit another one", c.gate)
}

func (c *Case) cannotEmpty(q Question, format string, args ...any) error {
	return stage.Refuse(stage.CannotEmpty, "%s would be %s while %s on it, and %s.",
		c.Server, c.Fate, c.Population(), fmt.Sprintf(format, args...)).
		Advise("Run this first, with the configuration and variables as they were before this change:",
			targeting(q, "destroy", c)).
		Advise("If the objects may simply go with the server, forget them instead:", forgetting(q, c))
}
