package tfcrossplane

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type model struct {
	engine.ObjectModel
	Cluster             types.String      `tfsdk:"cluster"`
	Kind                types.String      `tfsdk:"kind"`
	Namespace           types.String      `tfsdk:"namespace"`
	Name                types.String      `tfsdk:"name"`
	Version             types.String      `tfsdk:"version"`
	From                types.Dynamic     `tfsdk:"from"`
	FromAddress         types.String      `tfsdk:"from_address"`
	Control             types.String      `tfsdk:"control"`
	ExternalName        types.String      `tfsdk:"external_name"`
	ProviderConfig      types.String      `tfsdk:"provider_config"`
	ProviderConfigKind  types.String      `tfsdk:"provider_config_kind"`
	ForProvider         types.String      `tfsdk:"for_provider"`
	SecretRefs          map[string]string `tfsdk:"secret_refs"`
	Ignore              []string          `tfsdk:"ignore"`
	Unmanaged           []string          `tfsdk:"unmanaged"`
	DeletionProtection  types.Bool        `tfsdk:"deletion_protection"`
	Attributes          types.Dynamic     `tfsdk:"attributes"`
	SensitiveAttributes types.Dynamic     `tfsdk:"sensitive_attributes"`
	Proof               types.Object      `tfsdk:"proof"`
	Mapping             types.String      `tfsdk:"mapping"`

	// These pass between the steps of one operation. resource is set for a write and an import, and live once the object has been read.
	resource crossplane.Resource
	live     *kube.Object
}

// specArguments are those that the spec is built from, apart from from.
var specArguments = []string{"version", "for_provider", "secret_refs", "ignore", "unmanaged"}

func (m *model) ClusterName() string { return m.Cluster.ValueString() }

func (m *model) IsProtected() bool { return m.DeletionProtection.ValueBool() }

func (m *model) control() crossplane.Control { return crossplane.Control(m.Control.ValueString()) }

func (m *model) groupKind() schema.GroupKind {
	kind, _ := crossplane.ParseKind(m.Kind.ValueString()) // A validator has passed it.
	return kind
}

func (m *model) ref() kube.Ref {
	kind := m.groupKind()
	return kube.Type{APIVersion: kind.Group + "/" + m.Version.ValueString(), Kind: kind.Kind}.Named(m.Namespace.ValueString(), m.Name.ValueString())
}

func (m *model) located() clusters.Ref { return clusters.Ref{Cluster: m.ClusterName(), Ref: m.ref()} }

// from is nil unless m is a configuration in which from is set. What is unknown in it is nil.
func (m *model) from() kube.Fields {
	fields, _ := plain(m.From).(kube.Fields)
	return fields
}

func (m *model) record() record {
	r, _ := parseRecord(m.Mapping) // The refresh and the plan have reported one that cannot be read.
	return r
}

// recordFor forgets the original's id once the user accepts another external name, as after Crossplane has made the resource again.
func (m *model) recordFor(externalName string) record {
	r := m.record()
	if externalName != r.declaration().Spec.ExternalName {
		r.Derived.ID = ""
	}
	return r
}

func (m *model) overrides() upjet.Overrides {
	return upjet.Overrides{
		ExternalName: m.ExternalName.ValueString(), ForProvider: tfschema.FromYAML[kube.Fields](m.ForProvider),
		SecretRefs: m.SecretRefs, Ignore: slices.Sorted(slices.Values(m.Ignore)), Unmanaged: slices.Sorted(slices.Values(m.Unmanaged)),
	}
}

// sameSpecArguments compares the arguments in specArguments.
func (m *model) sameSpecArguments(other *model) bool {
	a, b := m.overrides(), other.overrides()
	return m.Version.Equal(other.Version) && reflect.DeepEqual(a.ForProvider, b.ForProvider) && maps.Equal(a.SecretRefs, b.SecretRefs) &&
		slices.Equal(a.Ignore, b.Ignore) && slices.Equal(a.Unmanaged, b.Unmanaged)
}

func (m *model) declaration(spec upjet.Spec) crossplane.Declaration {
	return crossplane.Declaration{
		Ref: m.ref(), Control: m.control(), Spec: spec,
		ProviderConfig: m.ProviderConfig.ValueString(), ProviderConfigKind: m.ProviderConfigKind.ValueString(),
	}
}

// ToObject gives only the identity until the spec has been derived.
func (m *model) ToObject(*engine.Operation) *kube.Object {
	switch r := m.record(); {
	case r.Drifted != nil:
		return &kube.Object{Object: r.Drifted}
	case r.Declared != nil:
		return &kube.Object{Object: r.Declared}
	}
	return m.ref().New()
}

func (m *model) FromObject(obj *kube.Object, importing bool) error {
	if importing {
		m.importFrom(obj)
		return nil
	}
	r := m.record()
	if r.Drifted = obj.Object; reflect.DeepEqual(r.Drifted, r.Declared) {
		r.Drifted = nil
	}
	m.Mapping = r.text()
	m.ExternalName = tfschema.StringOrNull(kube.Annotation(obj, crossplane.ExternalNameAnnotation))
	return nil
}

// attributes returns whichever of attributes and sensitive_attributes is in use.
func (m *model) attributes() types.Dynamic {
	if m.Sensitive.ValueBool() {
		return m.SensitiveAttributes
	}
	return m.Attributes
}

func (m *model) setAttributes(value types.Dynamic) {
	m.Attributes, m.SensitiveAttributes = value, types.DynamicNull()
	if m.Sensitive.ValueBool() {
		m.Attributes, m.SensitiveAttributes = m.SensitiveAttributes, m.Attributes
	}
}

// observe sets the attributes from the live object. It keeps them while that has no status, as after Git has made it again,
// so that dependents are not disturbed. If keepType is set they have the type that the plan has promised.
func (m *model) observe(ctx context.Context, kind *upjet.Kind, keepType bool) {
	seen, before := crossplane.AtProvider(m.live), m.attributes()
	if len(seen) == 0 && !isNull(before) {
		return
	}
	derived := m.record().Derived
	t := terraformType(kind.AttributesType(derived))
	if keepType && !isNull(before) {
		t = before.UnderlyingValue().Type(ctx)
	}
	externalName := cmp.Or(kube.Annotation(m.live, crossplane.ExternalNameAnnotation), m.ExternalName.ValueString())
	m.setAttributes(types.DynamicValue(terraformValue(t, kind.Attributes(derived, externalName, seen))))
}
