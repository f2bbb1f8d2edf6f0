package clusters

import (
	"context"
	"crypto/sha256"
	"fmt"
)

// Address tells one server from another, and holds no credential. Private state stores its JSON, so
// that is a released format.
type Address struct {
	URL string `json:"url"`
	// CA is a digest of the CA bundle. It tells apart two clusters that take turns behind one tunnel.
	CA string `json:"ca,omitempty"`
	// Namespace is set for the hub, as one cluster can run several Argo CDs.
	Namespace string `json:"namespace,omitempty"`
}

// ComparedTo writes the address with as much detail as it takes to tell it from other.
func (a Address) ComparedTo(other Address) string {
	switch {
	case a.Namespace != other.Namespace:
		return fmt.Sprintf("%s (Argo CD in namespace %s)", a.URL, a.Namespace)
	case a.URL == other.URL && a.CA != "":
		return fmt.Sprintf("%s (CA digest %s)", a.URL, a.CA)
	}
	return a.URL
}

// Address returns where a cluster's name leads now. For a control plane that is its Space, which is
// the server that says whether the plane and its contents exist.
func (r *Registry) Address(ctx context.Context, name string) (Address, error) {
	if IsPlane(name) {
		name = Spaces
	}
	endpoint, err := r.Snapshot().Endpoint(ctx, name)
	if err != nil {
		return Address{}, err
	}
	address := Address{URL: endpoint.Server}
	if len(endpoint.CACertificate) > 0 {
		address.CA = fmt.Sprintf("%.8x", sha256.Sum256(endpoint.CACertificate))
	}
	if name == ArgoCD {
		address.Namespace = r.HubNamespace()
	}
	return address, nil
}

// Canonical returns the same text for all names whose configured connections lead to one URL. It sends
// no request, so a derived cluster stands for itself.
func (r *Registry) Canonical(name string) string {
	if r.IsDerived(name) {
		return name
	}
	served, err := r.source(name)
	if err != nil {
		return name
	}
	connected, err := r.direct[served]()
	if err != nil {
		return name
	}
	return connected.endpoint.Server
}
