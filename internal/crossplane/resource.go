// Package crossplane moves a cloud resource that exists under a Crossplane managed resource. Before the managed
// resource is written, short-lived ones that cannot write show that it is the same resource with the same values.
package crossplane

import (
	"cmp"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ExternalNameAnnotation tells a provider which cloud resource an object stands for.
const ExternalNameAnnotation = "crossplane.io/external-name"

// The kinds of configuration that a namespaced managed resource can refer to.
const (
	ClusterProviderConfig = "ClusterProviderConfig"
	ProviderConfig        = "ProviderConfig"
)

const defaultProviderConfig = "default"

// Declaration is a managed resource as it is written. It needs no CRD.
type Declaration struct {
	// Ref has a namespace exactly if the kind is namespaced.
	kube.Ref
	Control Control
	// ProviderConfig and ProviderConfigKind may be empty, for "default" and ClusterProviderConfig.
	ProviderConfig, ProviderConfigKind string
	// Spec is read by Object and NeedsProof only for its ExternalName, ForProvider and InitProvider.
	Spec upjet.Spec
}

// Object returns the declared fields.
func (d Declaration) Object() *kube.Object {
	obj := d.New()
	kube.Annotate(obj, ExternalNameAnnotation, d.Spec.ExternalName)
	spec := kube.Fields{"forProvider": kube.Fields{}}
	kube.SetList(spec, d.Control.Policies(), "managementPolicies")
	if len(d.Spec.ForProvider) > 0 {
		spec["forProvider"] = runtime.DeepCopyJSON(d.Spec.ForProvider)
	}
	if len(d.Spec.InitProvider) > 0 {
		spec["initProvider"] = runtime.DeepCopyJSON(d.Spec.InitProvider)
	}
	if d.namesAccount() {
		kube.Set(spec, cmp.Or(d.ProviderConfig, defaultProviderConfig), "providerConfigRef", "name")
		if d.Namespace != "" {
			kube.Set(spec, cmp.Or(d.ProviderConfigKind, ClusterProviderConfig), "providerConfigRef", "kind")
		}
	}
	// Only cluster-scoped kinds have this field. It is the guard that is left if someone removes the policies.
	if d.Namespace == "" {
		spec["deletionPolicy"] = "Orphan"
		if d.Control == Full {
			spec["deletionPolicy"] = "Delete"
		}
	}
	obj.Object["spec"] = spec
	return obj
}

// DeclarationOf is the inverse of Object. Its Spec shares obj's maps.
func DeclarationOf(obj *kube.Object) Declaration {
	spec := kube.Map(obj.Object, "spec")
	control, _ := ControlOf(obj)
	return Declaration{
		Ref: kube.RefOf(obj), Control: control,
		ProviderConfig: kube.String(spec, "providerConfigRef", "name"), ProviderConfigKind: kube.String(spec, "providerConfigRef", "kind"),
		Spec: upjet.Spec{
			ExternalName: kube.Annotation(obj, ExternalNameAnnotation),
			ForProvider:  kube.Map(spec, "forProvider"), InitProvider: kube.Map(spec, "initProvider"),
		},
	}
}

// NeedsProof reports whether a write of d has to be proved first. prior is nil for a create.
func (d Declaration) NeedsProof(prior *Declaration) bool {
	switch {
	case prior == nil, d.Spec.ExternalName != prior.Spec.ExternalName, d.account() != prior.account():
		return true
	case d.Control.Exceeds(Observe):
		return !prior.Control.Exceeds(Observe)
	}
	return !sameFields(d.Spec.ForProvider, prior.Spec.ForProvider) || !sameFields(d.Spec.InitProvider, prior.Spec.InitProvider)
}

func sameFields(a, b kube.Fields) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }

// account names the configuration whose credential reaches the resource. It has a namespace only if that configuration does.
type account struct{ namespace, name string }

func (d Declaration) account() account {
	a := account{name: cmp.Or(d.ProviderConfig, defaultProviderConfig)}
	if d.ProviderConfigKind == ProviderConfig {
		a.namespace = d.Namespace
	}
	return a
}

// Resource is a Declaration with all that is needed to check it. Its Spec is the whole result of Kind.Build.
type Resource struct {
	Declaration
	Cluster string
	Kind    *upjet.Kind
	Mapping upjet.Mapping
	// From is the Terraform object, secrets included. It is nil once the argument is gone.
	From kube.Fields
	// Sensitive keeps the values of fields out of errors and warnings.
	Sensitive bool
}

func (r Resource) ref() clusters.Ref { return clusters.Ref{Cluster: r.Cluster, Ref: r.Ref} }

// CheckScope refuses a namespace or a kind of ProviderConfig that does not go with the kind. The error is an upjet.Problems.
func CheckScope(kind *upjet.Kind, namespace, providerConfigKind string) error {
	switch {
	case kind.Namespaced && namespace == "":
		return problem("namespace", "A namespace is required", "%s is namespaced. Set namespace.", kind)
	case !kind.Namespaced && namespace != "":
		return problem("namespace", "This kind has no namespace",
			"%s is cluster-scoped. Remove namespace, or use the namespaced kind: kind = %q", kind, kind.Kind+"."+kind.TwinGroup())
	case providerConfigKind != "" && !kind.HasProviderConfigKind:
		return problem("provider_config_kind", "This kind has one kind of ProviderConfig",
			"%s refers to its ProviderConfig by name alone. Remove provider_config_kind.", kind)
	}
	return nil
}

func problem(argument, summary, format string, args ...any) error {
	return upjet.Problems{{Argument: argument, Summary: summary, Detail: fmt.Sprintf(format, args...)}}
}

// AtProvider returns what the provider last saw of the cloud resource.
func AtProvider(obj *kube.Object) kube.Fields { return kube.Map(obj.Object, "status", "atProvider") }

func observedID(obj *kube.Object) string { return kube.String(AtProvider(obj), "id") }
