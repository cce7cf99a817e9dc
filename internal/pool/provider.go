package pool

import (
	"context"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"tfstage.internal/tfstage/internal/lists"
)

// The provider's address and release, and the version of its state schema. A new
// schema version needs an UpgradeState for every earlier one.
const (
	Source        = "tfstage.internal/tfstage/pool"
	Version       = "1.0.0"
	schemaVersion = 1
)

// poolProvider has no settings, so one server can serve every root and alias.
type poolProvider struct{}

func (poolProvider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "pool", Version
}

func (poolProvider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

func (poolProvider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {
}

func (poolProvider) DataSources(context.Context) []func() datasource.DataSource { return nil }

func (poolProvider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{func() resource.Resource { return leases{} }}
}

type leases struct{}

var _ resource.ResourceWithModifyPlan = leases{}

type leasesModel struct {
	Keys     types.Set  `tfsdk:"keys"`
	Values   types.List `tfsdk:"values"`
	Pinned   types.Map  `tfsdk:"pinned"`
	Assigned types.Map  `tfsdk:"assigned"`
}

func (leases) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = "pool_leases"
}

func (leases) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = schema.Schema{
		Version:     schemaVersion,
		Description: "Leases each key a value of its own from a pool, and remembers it.",
		Attributes: map[string]schema.Attribute{
			"keys": schema.SetAttribute{Required: true, ElementType: types.StringType, Description: "Who needs a value."},
			"values": schema.ListAttribute{
				Required: true, ElementType: types.StringType, Description: "The pool, in the order in which it is handed out.",
			},
			"pinned": schema.MapAttribute{
				Optional: true, ElementType: types.StringType, Description: "Keys that must have a certain value.",
			},
			"assigned": schema.MapAttribute{Computed: true, ElementType: types.StringType, Description: "Each key's value."},
		},
	}
}

// ModifyPlan assigns during plan, so that the result can feed for_each.
func (leases) ModifyPlan(ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse) {
	if req.Plan.Raw.IsNull() {
		return
	}
	resp.Diagnostics.Append(assign(ctx, req.Plan, req.State, resp.Plan.Set)...)
}

func (leases) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	resp.Diagnostics.Append(assign(ctx, req.Plan, tfsdk.State{}, resp.State.Set)...)
}

func (leases) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	resp.Diagnostics.Append(assign(ctx, req.Plan, req.State, resp.State.Set)...)
}

// Read and Delete have nothing to do: the state is the only record.
func (leases) Read(context.Context, resource.ReadRequest, *resource.ReadResponse) {}

func (leases) Delete(context.Context, resource.DeleteRequest, *resource.DeleteResponse) {}

// assign works out the leases, and stores them in a plan or a state.
func assign(
	ctx context.Context, plan tfsdk.Plan, prior tfsdk.State, store func(context.Context, any) diag.Diagnostics,
) diag.Diagnostics {
	var model, before leasesModel
	diags := plan.Get(ctx, &model)
	var held map[string]string
	if !prior.Raw.IsNull() {
		diags.Append(prior.Get(ctx, &before)...)
		diags.Append(before.Assigned.ElementsAs(ctx, &held, false)...)
	}
	inputs := slices.Concat(model.Keys.Elements(), model.Values.Elements(), lists.Values(model.Pinned.Elements()))
	const summary = "Values cannot be leased"
	switch {
	case diags.HasError():
		return diags
	case slices.ContainsFunc(append(inputs, model.Keys, model.Values, model.Pinned), attr.Value.IsUnknown):
		model.Assigned = types.MapUnknown(types.StringType)
		return store(ctx, model)
	case slices.ContainsFunc(inputs, attr.Value.IsNull):
		diags.AddError(summary, "keys, values and pinned may not hold null.")
		return diags
	}
	var request Request
	diags.Append(model.Keys.ElementsAs(ctx, &request.Keys, false)...)
	diags.Append(model.Values.ElementsAs(ctx, &request.Values, false)...)
	diags.Append(model.Pinned.ElementsAs(ctx, &request.Pinned, false)...)
	result, err := Assign(request, held)
	if err != nil {
		diags.AddError(summary, err.Error())
	}
	if diags.HasError() {
		return diags
	}
	model.Assigned, _ = types.MapValueFrom(ctx, types.StringType, result) // they are all strings
	return store(ctx, model)
}
