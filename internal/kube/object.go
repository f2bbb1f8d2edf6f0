// Package kube talks to one Kubernetes API: connections, discovery, reads, writes and the shared
// watch. It knows nothing about what the objects mean.
package kube

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// FieldManager names this provider in managedFields. Released objects carry it, so it cannot change.
const FieldManager = "terraform-provider-idp"

// LastAppliedAnnotation is where a client-side apply, by kubectl or Argo CD, keeps a copy of what it sent.
const LastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration"

// Object is any Kubernetes object. Those that a Reader returns are shared: copy before changing one.
type Object = unstructured.Unstructured

// Fields is a piece of an unstructured object.
type Fields = map[string]any

// Type is an apiVersion and a kind.
type Type struct {
	APIVersion string
	Kind       string
}

// The core types that several packages read.
var (
	Secret    = Type{"v1", "Secret"}
	ConfigMap = Type{"v1", "ConfigMap"}
	Namespace = Type{"v1", "Namespace"}

	CustomResourceDefinition = Type{"apiextensions.k8s.io/v1", "CustomResourceDefinition"}
)

// GroupKind drops the version.
func (t Type) GroupKind() schema.GroupKind {
	return schema.FromAPIVersionAndKind(t.APIVersion, t.Kind).GroupKind()
}

// HoldsOthers is true of a Namespace and a CRD: other objects need one in order to exist, and are deleted with it.
func (t Type) HoldsOthers() bool {
	return t.GroupKind() == Namespace.GroupKind() || t.GroupKind() == CustomResourceDefinition.GroupKind()
}

// Named refers to one object of this type.
func (t Type) Named(namespace, name string) Ref {
	return Ref{Type: t, Namespace: namespace, Name: name}
}

// Ref names one object. The namespace is ignored for a cluster-scoped kind.
type Ref struct {
	Type
	Namespace string
	Name      string
}

// RefOf names obj.
func RefOf(obj *Object) Ref {
	return Type{obj.GetAPIVersion(), obj.GetKind()}.Named(obj.GetNamespace(), obj.GetName())
}

func (r Ref) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// New returns an object that has only this identity.
func (r Ref) New() *Object {
	obj := &Object{Object: Fields{"apiVersion": r.APIVersion, "kind": r.Kind}}
	obj.SetNamespace(r.Namespace)
	obj.SetName(r.Name)
	return obj
}

// Query selects objects of one type. Each empty field matches everything.
type Query struct {
	Type
	Namespace string
	Labels    string
	Fields    string
}
