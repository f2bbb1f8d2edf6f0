package clusters

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// View reads objects in any named cluster. It serves one goroutine.
type View struct {
	registry *Registry
	reader   kube.Reader
	// otherSpace is set by InSpace.
	otherSpace string
	// login is set by As.
	login kube.TokenSource
}

// Snapshot returns a View that reads from the servers and remembers each result.
func (r *Registry) Snapshot() View { return View{registry: r, reader: &kube.Snapshot{}} }

// Watch returns a View that answers from shared watches. Close the subscription.
func (r *Registry) Watch() (View, *kube.Subscription) {
	subscription := r.watches.Subscribe()
	return View{registry: r, reader: subscription}, subscription
}

// Get reads one object.
func (v View) Get(ctx context.Context, ref Ref) (*kube.Object, error) {
	store, err := v.Store(ctx, ref.Cluster)
	if err != nil {
		return nil, err
	}
	return v.reader.Get(ctx, store, ref.Ref)
}

// List reads the objects that match query, in no particular order.
func (v View) List(ctx context.Context, name string, query kube.Query) ([]*kube.Object, error) {
	store, err := v.Store(ctx, name)
	if err != nil {
		return nil, err
	}
	return v.reader.List(ctx, store, query)
}

// Store returns the API of a cluster.
func (v View) Store(ctx context.Context, name string) (kube.Store, error) {
	found, err := v.cluster(ctx, name)
	if err != nil {
		return nil, err
	}
	return found.store, nil
}

// Endpoint returns where the provider reaches a cluster.
func (v View) Endpoint(ctx context.Context, name string) (Endpoint, error) {
	found, err := v.cluster(ctx, name)
	if err != nil {
		return Endpoint{}, err
	}
	return found.endpoint, nil
}

func (v View) cluster(ctx context.Context, name string) (*cluster, error) {
	if v.registry.IsDerived(name) {
		source := name
		if IsPlane(name) {
			source = v.space()
		}
		if err := v.registry.Check(source); err != nil {
			return nil, err
		}
		return v.derived(ctx, name)
	}
	served, err := v.registry.source(name)
	if err != nil {
		return nil, err
	}
	return v.registry.direct[served]()
}
