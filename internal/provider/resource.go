package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
)

// definition is all that differs between the resource types that write to a cluster. M is the
// type's model, which embeds base.
type definition[M any] struct {
	// name has no "idp_" prefix. If bare is set, the type answers to the bare name too.
	name string
	bare bool
	// noun is how messages call one such resource.
	noun        string
	description string
	attributes  attributes
	blocks      blocks
	// identity lists the arguments that identify an object. Joined by idSeparator, they are its id.
	identity []string
	// idSeparator is "/" if it is empty.
	idSeparator string
	// writesProtection is set where deletion_protection is also written to the object.
	writesProtection bool
	// mutableIdentity allows an update to change it.
	mutableIdentity bool
	// volatile lists the outputs that any update may change.
	volatile []string
	timeout  time.Duration

	// needs names the clusters that m cannot be read or destroyed without.
	needs func(m *M) []string
	// validate, if set, checks rules that span top-level arguments.
	validate func(arguments) error
	// moveFrom, if set, allows moved blocks from other providers. It returns the arguments that find the object.
	moveFrom func(otherstate.Resource) (map[string]string, error)
	// plan, if set, completes or refuses a plan.
	plan func(ctx context.Context, op *operation, p *planning[M]) error
	// apply creates if prior is nil, and otherwise updates. It fills m's outputs.
	apply func(ctx context.Context, op *operation, c change[M]) error
	// refresh reports false only on proof that the object is gone. After an import m has no id yet.
	refresh func(ctx context.Context, op *operation, m *M) (found bool, err error)
	destroy func(ctx context.Context, op *operation, m *M) error
}

// change is one create or update.
type change[M any] struct {
	// prior is nil for a create.
	prior, planned *M
	// config alone holds write-only values, and is never stored.
	config *M
}

// base is the part of a model that every such resource has.
type base struct {
	ID           types.String   `tfsdk:"id"`
	Settled      types.Bool     `tfsdk:"settled"`
	FailureGrace types.String   `tfsdk:"failure_grace"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
}

func (b *base) shared() *base { return b }

// imported reports whether the model holds only an identity so far.
func (b *base) imported() bool { return b.ID.IsNull() }

func baseOf[M any](m *M) *base {
	return any(m).(interface{ shared() *base }).shared() //nolint:forcetypeassert // Every model embeds base.
}

// localArguments steer the provider and change nothing on a cluster.
var localArguments = []string{"timeouts", "failure_grace", "deletion_protection", "abandon_managed_resources", "on_destroy"}

// withLocalArguments returns state with the local arguments of plan.
func (d *definition[M]) withLocalArguments(state, plan tftypes.Value) tftypes.Value {
	planned := attributesOf(plan)
	return withAttributes(state, func(name string, current tftypes.Value) tftypes.Value {
		if name == "deletion_protection" && d.writesProtection {
			return current
		}
		return planned[name]
	}, localArguments...)
}

// managedResource serves one type name of a definition.
type managedResource[M any] struct {
	configured
	*definition[M]
	typeName string
}

func (d *definition[M]) typeNames() []string {
	if d.bare {
		return []string{typePrefix + d.name, d.name}
	}
	return []string{typePrefix + d.name}
}

func (d *definition[M]) serve() []func() resource.Resource {
	return mapSlice(d.typeNames(), func(name string) func() resource.Resource {
		return func() resource.Resource { return &managedResource[M]{definition: d, typeName: name} }
	})
}

func (r *managedResource[M]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = r.typeName, r.mutableIdentity
}

func (r *managedResource[M]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.receive(req.ProviderData)
}

func (r *managedResource[M]) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.schema(ctx)
}

func (d *definition[M]) schema(ctx context.Context) schema.Schema {
	limit := func(verb string) string {
		return fmt.Sprintf("How long %s may take, waits included. Defaults to `%s`.", verb, strings.TrimSuffix(d.timeout.String(), "0s"))
	}
	return schema.Schema{
		MarkdownDescription: d.description,
		Attributes: merged(attributes{
			"id":            stableComputedString("`" + d.idFormat() + "`."),
			"failure_grace": failureGraceAttribute(),
			// The default makes a refreshed false into an update.
			"settled": schema.BoolAttribute{
				Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "False while the last change has not been waited for successfully, which makes the next apply wait again. Later ill health does not change it.",
			},
		}, d.attributes),
		Blocks: merged(d.blocks, blocks{"timeouts": timeouts.Block(ctx, timeouts.Opts{
			Create: true, CreateDescription: limit("a create"),
			Update: true, UpdateDescription: limit("an update"),
			Delete: true, DeleteDescription: limit("a destroy"),
		})}),
	}
}

func (r *managedResource[M]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	if r.validate == nil {
		return
	}
	var config types.Object
	if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
		return
	}
	if err := r.validate(config.Attributes()); err != nil {
		resp.Diagnostics.AddError("Invalid "+r.typeName, sentence(err))
	}
}
