package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// KindsByGroup is a table of kinds. Each API group has its kinds with spaces between them, or "*" for all.
type KindsByGroup map[string]string

// Has reports whether the table lists a kind.
func (t KindsByGroup) Has(kind schema.GroupKind) bool {
	listed := t[kind.Group]
	return listed == "*" || slices.Contains(strings.Fields(listed), kind.Kind)
}

// builtInClusterScoped lists the kinds of Kubernetes itself that have no namespace, by group.
var builtInClusterScoped = KindsByGroup{
	"":                             "Namespace Node PersistentVolume",
	"admissionregistration.k8s.io": "*",
	"apiextensions.k8s.io":         "*",
	"apiregistration.k8s.io":       "*",
	"certificates.k8s.io":          "CertificateSigningRequest ClusterTrustBundle",
	"flowcontrol.apiserver.k8s.io": "*",
	"networking.k8s.io":            "IngressClass IPAddress ServiceCIDR",
	"node.k8s.io":                  "*",
	"rbac.authorization.k8s.io":    "ClusterRole ClusterRoleBinding",
	"resource.k8s.io":              "DeviceClass ResourceSlice",
	"scheduling.k8s.io":            "PriorityClass",
	"storage.k8s.io":               "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
}

// Scopes knows, with no cluster, which kinds have no namespace. A manifest must be the same at plan as at apply,
// and the cluster or the CRD may come to exist in between. The zero value knows the built-in kinds.
type Scopes struct{ defined map[schema.GroupKind]bool }

// ScopesWith also knows the kinds that the CRDs among objects define.
func ScopesWith(objects []*Object) Scopes {
	s := Scopes{defined: map[schema.GroupKind]bool{}}
	for _, obj := range objects {
		if RefOf(obj).GroupKind() == CustomResourceDefinition.GroupKind() {
			kind := schema.GroupKind{Group: String(obj.Object, "spec", "group"), Kind: String(obj.Object, "spec", "names", "kind")}
			s.defined[kind] = String(obj.Object, "spec", "scope") == "Cluster"
		}
	}
	return s
}

// Defines reports whether one of those CRDs defines t.
func (s Scopes) Defines(t Type) bool {
	_, defined := s.defined[t.GroupKind()]
	return defined
}

// IsClusterScoped is false for a kind that is not known. A server ignores the namespace of an object that can have none.
func (s Scopes) IsClusterScoped(t Type) bool {
	return s.defined[t.GroupKind()] || builtInClusterScoped.Has(t.GroupKind())
}
