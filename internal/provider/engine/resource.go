package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// Definition is all that differs between the resource types that write to a cluster. M is the
// type's model, which embeds Base.
type Definition[M any] struct {
	// Name has no "idp_" prefix. If Bare is set, the type answers to the name without it too.
	Name string
	Bare bool
	// Noun is how messages call one such resource.
	Noun        string
	Description string
	Attributes  tfschema.Attributes
	Blocks      tfschema.Blocks
	Timeout     time.Duration

	// Identity lists the arguments that identify an object. Joined by IDSeparator, they are its id.
	Identity []string
	// OptionalIdentity lists those of them that an import may leave empty.
	OptionalIdentity []string
	// Qualified says that the first part of Identity is unset for most objects. It is then left out of the id, and is
	// null in the identity, as in state from before the type had that part.
	Qualified bool
	// IDSeparator is "/" if it is empty.
	IDSeparator string
	// MutableIdentity allows an update to change the identity.
	MutableIdentity bool
	// Volatile lists the outputs that any update may change.
	Volatile []string
	// Local lists the arguments that only steer the provider. A change to them alone sends no request,
	// and is saved even if the rest of the update fails.
	Local []string
	// ProtectedBy, if set, names the boolean argument that makes a destroy or a replacement an error.
	ProtectedBy string
	// DerivedProtection says that the default of ProtectedBy follows from other arguments. It is then saved only with them.
	DerivedProtection bool

	// Needs names the clusters that m cannot be read or destroyed without. The first holds its objects.
	Needs func(m *M) []string
	// Validate, if set, checks rules that span top-level arguments.
	Validate func(tfschema.Arguments) error
	// ValidateModel, if set, checks rules that span blocks. It sees no defaults, and reads what is unknown as unset.
	// Terraform validates again once that is known.
	ValidateModel func(config *M) error
	// MoveFrom, if set, allows moved blocks from other types. It returns the arguments that find the object.
	MoveFrom func(otherstate.Resource) (map[string]string, error)
	// MovesWhole says that MoveFrom returns the whole declaration, so that no import follows. Plan then has to find the object.
	MovesWhole bool
	// Plan, if set, completes or refuses a plan. It neither writes nor waits, and like Refresh it may be run twice: see kube.Copies.
	Plan func(ctx context.Context, op *Operation, p *Planning[M]) error
	// PlanDestroy, if set, warns of what a destroy or a replacement would take along, or refuses it. It
	// neither writes nor waits. A replacement that -replace or a nested block asks for does not reach it: only
	// Terraform's second plan shows one, and Terraform drops the warnings of that plan.
	PlanDestroy func(ctx context.Context, op *Operation, m *M) error
	// Irreplaceable, if set, says why a replacement would do harm, and what to do first. It sends no request. Any
	// replacement is then refused, although one that -replace asks for is not told the reason.
	Irreplaceable func(p *Planning[M]) error
	// CreatesCluster, if set, names the cluster that comes to exist with m, or is "".
	CreatesCluster func(op *Operation, m *M) string
	// Write makes the writes of a create or an update, and fills the outputs that follow from them. Once it
	// has succeeded an update is saved to state, even if Settle then fails.
	Write func(ctx context.Context, op *Operation, c Change[M]) (Pending, error)
	// Refresh updates m from the cluster, and fails if it cannot tell whether the object exists. After an
	// import m has no id yet.
	Refresh func(ctx context.Context, op *Operation, m *M) (lifecycle.Presence, error)
	Destroy func(ctx context.Context, op *Operation, m *M) error
	// Protect is set with ProtectedBy. It tells the objects of a change to that argument, in an update that changes only local ones.
	Protect func(ctx context.Context, op *Operation, m *M) error

	// notInManifest is Object.NotInManifest.
	notInManifest []string
}

// Pending is a create or an update that has been written and is not finished.
type Pending struct {
	// Written are the objects whose marks the engine removes after Settle. If Write fails, they are
	// those that it leaves behind.
	Written lifecycle.Written
	// PriorHasProgress says that a Write which fails has brought Change.Prior up to date, and that an update is to save that.
	PriorHasProgress bool
	// Settle, if set, takes the steps that follow the write, waits, and fills the remaining outputs.
	Settle func(ctx context.Context) error
}

// Change is one create or update.
type Change[M any] struct {
	// Prior is nil for a create.
	Prior, Planned *M
	// Config alone holds write-only values, and is never stored.
	Config *M
}

// Base is the part of a model that every such resource has.
type Base struct {
	ID           types.String   `tfsdk:"id"`
	Settled      types.Bool     `tfsdk:"settled"`
	FailureGrace types.String   `tfsdk:"failure_grace"`
	Timeouts     timeouts.Value `tfsdk:"timeouts"`
}

func (b *Base) shared() *Base { return b }

// Imported reports whether the model holds only an identity so far.
func (b *Base) Imported() bool { return b.ID.IsNull() }

func baseOf[M any](m *M) *Base {
	return any(m).(interface{ shared() *Base }).shared() //nolint:forcetypeassert // Every model embeds base.
}

// localArguments adds the engine's own to the type's.
func (d *Definition[M]) localArguments() []string {
	return append([]string{"timeouts", "failure_grace"}, d.Local...)
}

// withLocalArguments returns state with the local arguments of plan.
func (d *Definition[M]) withLocalArguments(state, plan tftypes.Value) tftypes.Value {
	planned := tfschema.AttributesOf(plan)
	return tfschema.WithAttributes(state, func(name string, _ tftypes.Value) tftypes.Value { return planned[name] }, d.localArguments()...)
}

// changesOnlyLocal reports whether plan differs from state in nothing but local arguments, and in the manifest that
// follows from the protection.
func (d *Definition[M]) changesOnlyLocal(state, plan tftypes.Value) bool {
	expected, planned := d.withLocalArguments(state, plan), tfschema.AttributesOf(plan)
	if d.changesProtection(state, plan) {
		expected = tfschema.WithAttributes(expected, func(name string, _ tftypes.Value) tftypes.Value { return planned[name] },
			"manifest", "sensitive_manifest")
	}
	return expected.Equal(plan)
}

// managedResource serves one type name of a definition.
type managedResource[M any] struct {
	Configured
	*Definition[M]
	typeName string
}

func (d *Definition[M]) typeNames() []string {
	if d.Bare {
		return []string{TypePrefix + d.Name, d.Name}
	}
	return []string{TypePrefix + d.Name}
}

// Resources serves the definition under each of its names.
func (d *Definition[M]) Resources() []func() resource.Resource {
	return kube.MapSlice(d.typeNames(), func(name string) func() resource.Resource {
		return func() resource.Resource { return &managedResource[M]{Definition: d, typeName: name} }
	})
}

func (r *managedResource[M]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName, resp.ResourceBehavior.MutableIdentity = r.typeName, r.MutableIdentity
}

func (r *managedResource[M]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	r.Receive(req.ProviderData)
}

func (r *managedResource[M]) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = r.buildSchema(ctx)
	// The compiler cannot check these names, and a misspelled one would be ignored in silence.
	for _, name := range slices.Concat(r.Identity, r.OptionalIdentity, r.Volatile, r.Local, r.notInManifest, strings.Fields(r.ProtectedBy)) {
		if resp.Schema.Attributes[name] == nil {
			resp.Diagnostics.AddError("Invalid definition of "+r.typeName, fmt.Sprintf("It refers to the attribute %q, which its schema lacks.", name))
		}
	}
}

func (d *Definition[M]) buildSchema(ctx context.Context) schema.Schema {
	limit := func(verb string) string {
		return fmt.Sprintf("How long %s may take, waits included. Defaults to `%s`.", verb, strings.TrimSuffix(d.Timeout.String(), "0s"))
	}
	return schema.Schema{
		MarkdownDescription: d.Description,
		Attributes: tfschema.Merged(tfschema.Attributes{
			"id":            tfschema.StableComputedString("`" + strings.Join(d.idFormats(), "` or `") + "`."),
			"failure_grace": tfschema.FailureGraceAttribute(),
			// The default makes a refreshed false into an update.
			"settled": schema.BoolAttribute{
				Computed: true, Default: booldefault.StaticBool(true),
				MarkdownDescription: "Whether the wait after the last change succeeded. While it is false, the next apply waits again. " +
					"It stays true if the object becomes unhealthy later.",
			},
		}, d.Attributes),
		Blocks: tfschema.Merged(d.Blocks, tfschema.Blocks{"timeouts": timeouts.Block(ctx, timeouts.Opts{
			Create: true, CreateDescription: limit("a create"),
			Update: true, UpdateDescription: limit("an update"),
			Delete: true, DeleteDescription: limit("a destroy"),
		})}),
	}
}

func (r *managedResource[M]) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	var err error
	if r.Validate != nil {
		var config types.Object
		if resp.Diagnostics.Append(req.Config.Get(ctx, &config)...); resp.Diagnostics.HasError() {
			return
		}
		err = r.Validate(config.Attributes())
	}
	if err == nil && r.ValidateModel != nil {
		// A value that the model cannot hold, such as a null item, is reported by its own validator.
		if config := new(M); !tfschema.Decode(ctx, tfsdk.State(req.Config), config).HasError() {
			err = r.ValidateModel(config)
		}
	}
	if err != nil {
		resp.Diagnostics.AddError("Invalid "+r.typeName, tfschema.Sentence(err))
	}
}
