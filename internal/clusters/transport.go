package clusters

import "slices"

// Capability is something that a Kubernetes API server offers and another API may lack. A system's
// package may declare more.
type Capability string

const (
	// AnyKind is reading and writing objects of every kind, any Secret or ConfigMap included.
	AnyKind Capability = "any kind"
	// FieldOwnership is reading and editing an object's managedFields.
	FieldOwnership Capability = "field ownership"
	// Preconditions means that a create fails if the object exists, and a patch if the resourceVersion in it is not current.
	Preconditions Capability = "preconditions"
	// KubernetesRBAC means that permissions are named by Kubernetes' verbs and resources.
	KubernetesRBAC Capability = "Kubernetes RBAC"
)

// Transport describes the API through which a cluster is reached. It follows from the provider's
// configuration, so a plan can ask before the cluster exists. The zero value is a Kubernetes API server.
type Transport struct {
	Lacks []Capability
	// Kinds are those that can be read even without AnyKind.
	Kinds []string
	// Refuse makes the error for something that this API cannot do.
	Refuse func(what string) error
}

// Can reports whether the API has a capability.
func (t Transport) Can(capability Capability) bool { return !slices.Contains(t.Lacks, capability) }

// Require fails if the API lacks a capability. what names the user's request that needs it.
func (t Transport) Require(capability Capability, what string) error {
	if t.Can(capability) {
		return nil
	}
	return t.Refuse(what)
}

// RequireKind fails if objects of this kind cannot be read through the API.
func (t Transport) RequireKind(kind string) error {
	if slices.Contains(t.Kinds, kind) {
		return nil
	}
	return t.Require(AnyKind, "A "+kind)
}

// Transport is the one place to ask what a cluster's API can do. It dials nothing.
func (r *Registry) Transport(name string) Transport { return r.config.Transports[name] }
