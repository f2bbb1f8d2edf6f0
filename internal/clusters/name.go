// Package clusters turns the one string that names a cluster into a client for it.
package clusters

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The names of the provider's own connections.
const (
	Kubernetes = "kubernetes"
	Spaces     = "spaces"
	ArgoCD     = "argocd"
	Fleet      = "fleet"
)

// Reserved are the names that a cluster block cannot take.
var Reserved = []string{Kubernetes, Spaces, ArgoCD, Fleet}

// ValidateName checks the form of a cluster's name, not that such a cluster exists.
func ValidateName(name string) error {
	if strings.Contains(name, "/") {
		_, err := ParsePlaneID(name)
		return err
	}
	if name == "" || strings.TrimSpace(name) != name || strings.Contains(name, ",") {
		return fmt.Errorf(`%q is not a cluster's name: `+
			`use "kubernetes", "spaces", "argocd", a cluster block's name or a control plane's id`, name)
	}
	return nil
}

// PlaneID names a control plane in the Space.
type PlaneID struct{ Group, Name string }

// ParsePlaneID reads "<group>/<name>".
func ParsePlaneID(id string) (PlaneID, error) {
	group, name, _ := strings.Cut(id, "/")
	if len(validation.IsDNS1123Label(group)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return PlaneID{}, fmt.Errorf(`%q is not a control plane's id: write "<group>/<name>" in lower case, such as "default/prod"`, id)
	}
	return PlaneID{group, name}, nil
}

// IsPlane reports whether a cluster's name is a control plane's id.
func IsPlane(name string) bool {
	_, err := ParsePlaneID(name)
	return err == nil
}

func (id PlaneID) String() string { return id.Group + "/" + id.Name }

// Ref refers to the ControlPlane object.
func (id PlaneID) Ref() Ref {
	return Ref{Cluster: Spaces, Ref: kinds.ControlPlane.Named(id.Group, id.Name)}
}

// Ref names one object in a named cluster.
type Ref struct {
	Cluster string
	kube.Ref
}

// RefOf names obj in cluster.
func RefOf(cluster string, obj *kube.Object) Ref {
	return Ref{Cluster: cluster, Ref: kube.RefOf(obj)}
}
