package main

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// hook has one action, which pings its host. The older SDK has no actions.
type hook struct{ host types.String }

func (*hook) Metadata(_ context.Context, _ provider.MetadataRequest, response *provider.MetadataResponse) {
	response.TypeName = "hook"
}

func (*hook) Schema(_ context.Context, _ provider.SchemaRequest, response *provider.SchemaResponse) {
	response.Schema.Attributes = map[string]schema.Attribute{"host": schema.StringAttribute{Optional: true}}
}

func (h *hook) Configure(ctx context.Context, request provider.ConfigureRequest, response *provider.ConfigureResponse) {
	response.Diagnostics = request.Config.GetAttribute(ctx, path.Root("host"), &h.host)
	record("configure %s", h.host.ValueString())
}

func (*hook) Resources(context.Context) []func() resource.Resource       { return nil }
func (*hook) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (h *hook) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return ping{h} }}
}

type ping struct{ provider *hook }

func (ping) Metadata(_ context.Context, _ action.MetadataRequest, response *action.MetadataResponse) {
	response.TypeName = "hook_ping"
}

func (ping) Schema(context.Context, action.SchemaRequest, *action.SchemaResponse) {}

func (p ping) Invoke(ctx context.Context, _ action.InvokeRequest, response *action.InvokeResponse) {
	if countDown(".throttle-ping") {
		response.Diagnostics.AddError("ping failed", "429 Too Many Requests")
		return
	}
	if countDown(".hang-ping") {
		if terraform, err := os.FindProcess(os.Getppid()); err == nil && countDown(".signal-terraform") {
			_ = terraform.Signal(os.Interrupt) // without it the test times out
		}
		<-ctx.Done()
		response.Diagnostics.AddError("ping failed", ctx.Err().Error())
		return
	}
	record("ping %s", p.provider.host.ValueString())
}
