package tfcrossplane

import (
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// importFrom sets the arguments and the mapping with which the live spec is declared again.
func (m *model) importFrom(live *kube.Object) {
	kind, found := m.resource.Kind, crossplane.DeclarationOf(live)
	derived, overrides := kind.Import(live)
	// An import must not gain the right to delete the cloud resource.
	if found.Control == crossplane.Full && crossplane.CheckDelete(crossplane.Update, live) == nil {
		found.Control = crossplane.Observe
		if crossplane.MayUpdate(live) {
			found.Control = crossplane.Update
		}
	}
	m.Control = types.StringValue(string(found.Control))
	m.DeletionProtection = types.BoolValue(found.Control == crossplane.Full)
	m.ExternalName = tfschema.StringOrNull(found.Spec.ExternalName)
	m.ProviderConfig, m.ProviderConfigKind = unless(found.ProviderConfig, "default"), unless(found.ProviderConfigKind, crossplane.ClusterProviderConfig)
	m.SecretRefs, m.Ignore, m.Unmanaged = overrides.SecretRefs, overrides.Ignore, overrides.Unmanaged
	if len(overrides.ForProvider) > 0 {
		m.ForProvider = tfschema.ToYAML(overrides.ForProvider)
	}
	spec, err := kind.Build(derived, m.overrides())
	if err != nil {
		spec = found.Spec // The first plan that changes anything reports the problem.
	}
	r := record{Derived: derived, Rest: restOf(live)}.declaring(m.declaration(spec))
	// The first plan has to show it if the policies are none of the three levels.
	if observed, drifted := lifecycle.Observe(&kube.Object{Object: r.Declared}, live); drifted {
		r.Drifted = observed.Object
	}
	m.Mapping = r.text()
}

func unless(value, defaultValue string) types.String {
	if value == defaultValue {
		return types.StringNull()
	}
	return tfschema.StringOrNull(value)
}

func restOf(live *kube.Object) kube.Fields {
	declared := []string{"forProvider", "initProvider", "managementPolicies", "deletionPolicy", "providerConfigRef"}
	rest := maps.Clone(kube.Map(live.Object, "spec"))
	maps.DeleteFunc(rest, func(name string, _ any) bool { return slices.Contains(declared, name) })
	return rest
}
