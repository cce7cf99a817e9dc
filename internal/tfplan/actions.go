package tfplan

import (
	"strings"

	tfjson "github.com/hashicorp/terraform-json"

	"tfstage.internal/tfstage/internal/addr"
	"tfstage.internal/tfstage/internal/lists"
)

// invocation is one run of an action. That of -invoke has no trigger.
type invocation struct {
	Address   addr.Address
	Config    any                           `json:"config_values"`
	Unknown   any                           `json:"config_unknown"`
	Sensitive any                           `json:"config_sensitive"`
	Trigger   tfjson.LifecycleActionTrigger `json:"lifecycle_action_trigger"`
}

// takeIn makes each action one more argument of the change, named by its address, so that whatever
// shows or compares values covers it too.
func (c *Change) takeIn(invocations []invocation) {
	events := map[string][]string{}
	for _, a := range invocations {
		name := a.Address.String()
		c.Invokes, events[name] = append(c.Invokes, a.Address), append(events[name], a.Trigger.ActionTriggerEvent)
		on := strings.Join(lists.Sorted(events[name]), ", ")
		c.After = with(c.After, name, map[string]any{"on": on, "config": a.Config})
		c.AfterUnknown = with(c.AfterUnknown, name, map[string]any{"config": a.Unknown})
		c.AfterSensitive = with(c.AfterSensitive, name, map[string]any{"config": a.Sensitive})
	}
}
