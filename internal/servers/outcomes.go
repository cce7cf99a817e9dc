package servers

import (
	"cmp"
	"fmt"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
	"tfstage.internal/tfstage/internal/stage"
	"tfstage.internal/tfstage/internal/tfstate"
)

func (c *Case) listed() string { return addr.Listed(tfstate.AddressesOf(c.Objects)) }

func (c *Case) named() []addr.Address { return c.q.Naming(c.Objects) }

// Population says how many objects live on the server.
func (c *Case) Population() string {
	if len(c.Objects) == 1 {
		return "1 object lives"
	}
	return fmt.Sprintf("%d objects live", len(c.Objects))
}

const (
	ifTheyWent      = "If they went with the server, forget them, and run this command again:"
	ifFallbackRight = "If the environment does name the right server, run this first:"
)

func proceed(*Case) error { return nil }

func (c *Case) warn(format string, args ...any) error {
	c.answer.Warnings = append(c.answer.Warnings, fmt.Sprintf(format, args...))
	return nil
}

func warnLost(c *Case) error {
	return c.warn("%s is %s, and %s on it: %s. What is still configured is created again if the provider "+
		"no longer finds it.", c.Server, c.Fate, c.Population(), c.listed())
}

func warnRenamed(c *Case) error {
	return c.warn("%s is gone from the files, so this run deletes it, "+
		"and %s on it: %s. If it was only renamed, add a moved block.", c.Server, c.Population(), c.listed())
}

func emptyFirst(c *Case) error {
	c.answer.EmptyFirst = cmp.Or(c.answer.EmptyFirst, c)
	return c.checkDestroying(withDependents(c.q, c.Objects))
}

func refuseWithoutAddress(c *Case) error {
	lack, remedy := "has no block any more", "provider block"
	if hasProviderBlock(c.q, c.Objects) {
		lack, remedy = "is given no address", "provider's address"
	}
	return stage.Refuse(stage.FallbackServer, "%s would be deleted through provider %q, which %s. "+
		"All its objects depend on %s, and if it was configured from that, it now reaches only a fallback server.",
		c.listed(), c.Objects[0].Provider.Source.Type, lack, c.Server).
		Advise("Put the "+remedy+" back until its objects are gone. "+ifFallbackRight,
			stage.Targeting("apply", c.named()))
}

func refuseFallback(c *Case) error { return c.fallsBack("does not exist") }

func refuseBlank(c *Case) error { return c.fallsBack("no longer gives one") }

func (c *Case) fallsBack(why string) error {
	return stage.Refuse(stage.FallbackServer, "%s takes its server from %s, which %s. "+
		"It would look for %s on a fallback server.", c.gate, c.Server, why, c.listed()).
		Advise(ifTheyWent, stage.Forgetting(c.named())).Advise(ifFallbackRight, stage.Targeting("apply", c.named()))
}

func refuseGone(c *Case) error {
	return stage.Refuse(stage.ServerGone, "%s takes its server from %s, which does not exist any more, "+
		"so %s cannot be reached.", c.gate, c.Server, c.listed()).Advise(ifTheyWent, stage.Forgetting(c.named()))
}

func refuseDoubtful(c *Case) error {
	return stage.Refuse(stage.DoubtfulServer, "%s cannot be shown to reach the server that %s are on, "+
		"and could reach another one.", c.gate, c.listed()).
		Advise("Run this command with the configuration and variables that created them. "+
			"If they are gone already, forget them:", stage.Forgetting(c.named()))
}

func refuseProtected(c *Case) error {
	object, _ := lists.Find(c.Objects, c.q.isProtected)
	refusal := stage.Refuse(stage.Protected, "%s would be %s, taking with it %s, which lives on it and has "+
		"prevent_destroy (%s).", c.Server, c.Fate, object.Address, c.q.NodeOf[object].Place())
	target := c.Server
	if c.after == renamed {
		advice := "If it was only renamed, add a moved block."
		if target = c.rename.From.String(); !c.rename.To.IsModule() {
			advice = fmt.Sprintf("If it was only renamed, add this:\n\n  moved {\n    from = %s\n    to   = %s\n  }",
				target, c.rename.To)
		}
		refusal = refusal.Advise(advice)
	}
	return refusal.Advise("If that is intended, remove prevent_destroy, or apply the server alone:",
		[]string{"apply", "-target=" + target})
}

func refuseForgetting(c *Case) error {
	object, _ := lists.Find(c.Objects, c.q.IsForgotten)
	return stage.Refuse(stage.CannotEmpty, "%s would be deleted, and %s can then not be forgotten without "+
		"configuring its provider.", c.Server, object.Address).
		Advise("Forget it first:", []string{"state rm", object.Stored.String()})
}

func refuseRebuild(c *Case) error {
	return c.cannotEmpty("stages.yaml asks for it to be emptied first, "+
		"but the old settings of %s cannot be shown to reach it", c.gate)
}

func refuseHomeless(c *Case) error {
	return c.cannotEmpty("%s may still be configured, with no server to go to",
		addr.Listed(tfstate.AddressesOf(stayers(c.q, c.Objects, true))))
}

func refuseAstray(c *Case) error {
	return c.cannotEmpty("%s no longer evaluates to the old server, "+
		"so deleting its objects now could hit another one", c.gate)
}

func (c *Case) cannotEmpty(format string, args ...any) error {
	return stage.Refuse(stage.CannotEmpty, "%s would be %s while %s on it, and %s.",
		c.Server, c.Fate, c.Population(), fmt.Sprintf(format, args...)).
		Advise("Run this first, with the configuration and variables as they were before this change:",
			stage.Targeting("destroy", c.named())).
		Advise("If the objects may simply go with the server, forget them instead:", stage.Forgetting(c.named()))
}
