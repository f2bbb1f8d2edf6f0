package tfkube

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework-validators/listvalidator"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// targetModel is the target block of the gate, the data source and the action.
type targetModel struct {
	Ref        *engine.RefModel `tfsdk:"ref"`
	Cluster    types.String     `tfsdk:"cluster"`
	APIVersion types.String     `tfsdk:"api_version"`
	Kind       types.String     `tfsdk:"kind"`
	Namespace  types.String     `tfsdk:"namespace"`
	Name       types.String     `tfsdk:"name"`
	Selector   types.String     `tfsdk:"selector"`
	MinReady   types.Int64      `tfsdk:"min_ready"`
	Revision   types.String     `tfsdk:"revision"`
	ruleModel
}

func targetBlock() schema.ListNestedBlock {
	return schema.ListNestedBlock{
		MarkdownDescription: "What must be ready. Give at least one; they may be in different clusters.",
		Validators:          []validator.List{listvalidator.IsRequired(), listvalidator.SizeAtLeast(1)},
		NestedObject: schema.NestedBlockObject{
			Validators: []validator.Object{tfschema.BlockSatisfies(validateTarget)},
			Attributes: tfschema.Merged(ruleAttributes(), tfschema.Attributes{
				"ref":         refArgument(),
				"cluster":     tfschema.OptionalString("Where the object is: "+tfschema.ClusterNames+" Defaults to `\"kubernetes\"`.", clusters.ValidateName),
				"api_version": tfschema.OptionalString("As in a manifest, such as `apps/v1`. Its CRD may appear during the wait.", tfschema.IsAPIVersion),
				"kind":        tfschema.OptionalString("As in a manifest, such as `Deployment`."),
				"namespace": tfschema.OptionalString("Needed with `name` for a namespaced kind. With `selector` it defaults to all namespaces.",
					tfschema.IsDNSLabel),
				"name":      tfschema.OptionalString("One object, which may appear during the wait.", tfschema.IsPathSegment),
				"selector":  tfschema.OptionalString("A label selector, such as `app=web,tier in (a,b)`, in place of `name`.", tfschema.IsSelector),
				"min_ready": tfschema.OptionalInt("How many matches of `selector` must be ready. Defaults to all, and at least one.", 1),
				"revision": tfschema.OptionalString("The commit that an Application, an ApplicationSet's Applications or a GitRepo must be at: "+
					"a SHA of at least 7 digits, or else a chart's version or an OCI digest. "+
					"See [Wait for a commit](../guides/readiness.md#wait-for-a-commit). Defaults to any.", readiness.ValidateRevision),
			}),
		},
	}
}

func validateTarget(a tfschema.Arguments) error {
	if a.Given("min_ready") && a.Absent("selector") {
		return errors.New("min_ready counts the matches of a selector: remove it, or set selector")
	}
	kind := kube.Type{APIVersion: a.StringValue("api_version"), Kind: a.StringValue("kind")}
	if a.Given("revision") && kind.APIVersion != "" && kind.Kind != "" {
		if err := readiness.ValidateRevisionTarget(kind, a.Given("ready_when")); err != nil {
			return err
		}
	}
	if !a.Absent("ref") {
		for _, name := range []string{"cluster", "api_version", "kind", "namespace", "name", "selector"} {
			if a.Given("ref") && a.Given(name) {
				return fmt.Errorf("a ref says all about its object: remove %s", name)
			}
		}
		return nil
	}
	switch {
	case a.Given("outputs") && a.Given("selector"):
		return errors.New("a selector can match several objects, and outputs read one: use name")
	case a.Given("outputs") && a.StringValue("api_version") == kube.Secret.APIVersion && a.StringValue("kind") == kube.Secret.Kind:
		return readiness.ErrSecretOutputs
	case a.Absent("api_version") && a.Absent("kind"):
		return errors.New("set ref, or else api_version, kind and then name or selector")
	}
	return cmp.Or(a.Require("api_version", "kind"), a.ExactlyOneOf("name", "selector"))
}

func (m targetModel) clusterName() string {
	if m.Ref != nil {
		return m.Ref.Cluster.ValueString()
	}
	return cmp.Or(m.Cluster.ValueString(), clusters.Kubernetes)
}

func (m targetModel) target() (t readiness.Target, err error) {
	t = cmp.Or(m.Ref, &engine.RefModel{Cluster: tfschema.StringOrNull(m.clusterName()), APIVersion: m.APIVersion, Kind: m.Kind,
		Namespace: m.Namespace, Name: m.Name}).AsTarget()
	t.Selector, t.MinReady = m.Selector.ValueString(), int(m.MinReady.ValueInt64())
	t.Revision = readiness.Revision(m.Revision.ValueString())
	if t.Name == "" && t.Selector == "" {
		return t, errors.New("a target has neither a name nor a selector")
	}
	return m.applyTo(t)
}

// targetsOf converts blocks whose values are all known.
func targetsOf(registry *clusters.Registry, models []targetModel) ([]readiness.Target, error) {
	if err := uniqueOutputs(models); err != nil {
		return nil, err
	}
	targets := make([]readiness.Target, len(models))
	for i, m := range models {
		var err error
		if targets[i], err = m.target(); err != nil {
			return nil, err
		}
		if err := checkTarget(registry, m); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// checkTarget finds, without dialling, a target that can have no revision, or that the provider's connections cannot serve.
func checkTarget(registry *clusters.Registry, m targetModel) error {
	named := cmp.Or(m.Ref, &engine.RefModel{APIVersion: m.APIVersion, Kind: m.Kind}).AsTarget()
	kind := named.Kind
	if m.Revision.ValueString() != "" && named.APIVersion != "" && kind != "" {
		if err := readiness.ValidateRevisionTarget(named.Type, m.ReadyWhen.ValueString() != ""); err != nil {
			return err
		}
	}
	if err := registry.Transport(m.clusterName()).RequireKind(kind); err != nil && kind != "" {
		return err
	}
	return registry.Check(m.clusterName())
}

func uniqueOutputs(models []targetModel) error {
	seen := map[string]bool{}
	for _, m := range models {
		for name := range m.Outputs {
			if seen[name] {
				return fmt.Errorf("two targets have an output named %q, and they share one map of values: rename one", name)
			}
			seen[name] = true
		}
	}
	return nil
}

func valuesOf(tree *readiness.Node) map[string]string {
	values := map[string]string{}
	for node := range tree.All() {
		for name, value := range node.Values {
			values[name] = value
		}
	}
	return values
}

// refArgument is a nested attribute and not an object, so that a ref which is written out may leave out spec_version.
func refArgument() schema.Attribute {
	return schema.SingleNestedAttribute{
		Optional: true,
		MarkdownDescription: "The `ref` of another resource of this provider, in place of `cluster`, `api_version`, `kind`, `namespace` and `name`. " +
			"A gate runs again when that resource is replaced or its spec is updated. Unset by default.",
		Attributes: tfschema.Attributes{
			"cluster":      tfschema.OptionalString("Where the object is."),
			"api_version":  tfschema.OptionalString("Its API version."),
			"kind":         tfschema.OptionalString("Its kind."),
			"namespace":    tfschema.OptionalString("Its namespace."),
			"name":         tfschema.OptionalString("Its name."),
			"uid":          tfschema.OptionalString("Its UID. Another object of the same name fails the wait."),
			"spec_version": tfschema.OptionalInt("How often Terraform has updated its spec.", 0),
		},
	}
}
