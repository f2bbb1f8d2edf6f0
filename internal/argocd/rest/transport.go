package rest

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Transport lists what Argo CD's API cannot do.
var Transport = clusters.Transport{
	Lacks: []clusters.Capability{
		clusters.AnyKind, clusters.FieldOwnership, clusters.Preconditions, clusters.KubernetesRBAC, argocd.StoredSecrets,
		argocd.AnySetUpdate, argocd.AutomatedSync,
	},
	Kinds:  slices.Sorted(maps.Keys(collections)),
	Refuse: notServed,
}

var (
	_ kube.Store        = (*Client)(nil)
	_ kube.NarrowLister = (*Client)(nil)
	_ argocd.API        = (*Client)(nil)
)

// notServed is the Unsupported error for what only the hub's Kubernetes API offers.
func notServed(what string) error {
	return kube.StatusError(http.StatusMethodNotAllowed, what+" is out of reach of Argo CD's API: "+
		"give the provider's argocd block a kubernetes block in place of api")
}

// Serves implements kube.Store.
func (*Client) Serves(_ context.Context, t kube.Type) error { return Transport.RequireKind(t.Kind) }

// ServedAs implements kube.Store.
func (*Client) ServedAs(context.Context, kube.Type) (kube.Type, error) {
	return kube.Type{}, notServed("Discovery")
}

// Catalog implements kube.Store.
func (*Client) Catalog(context.Context) (kube.Catalog, error) {
	return kube.Catalog{}, notServed("Discovery")
}

// DryRun implements kube.Store.
func (*Client) DryRun(context.Context, *kube.Object) error { return notServed("A dry run") }

// Rehearse implements kube.Store.
func (*Client) Rehearse(context.Context, *kube.Object, string) (*kube.Object, error) {
	return nil, notServed("A dry run")
}
