package argocd

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// What the hub's Kubernetes API offers and Argo CD's own API does not.
const (
	// StoredSecrets means that cluster and repository Secrets are seen as they are stored: under a name
	// that we choose, with a UID and with their credentials. Without it, the URL identifies a cluster.
	StoredSecrets clusters.Capability = "stored Secrets"
	// AutomatedSync is starting a sync that is pinned to a revision, and that sync windows treat as automated.
	AutomatedSync clusters.Capability = "automated sync"
	// AnySetUpdate is writing any valid ApplicationSet, and removing its labels and annotations.
	AnySetUpdate clusters.Capability = "any update of an ApplicationSet"
)

// API is what Argo CD's own API offers beyond a kube.Store.
type API interface {
	// DeleteApplication sets the cascade finalizer to match and deletes, in one request.
	DeleteApplication(ctx context.Context, app *kube.Object, cascade bool) error
	// Version is Argo CD's, such as "v2.14.21+abcdef0".
	Version(ctx context.Context) (string, error)
}

// Transport says what the API through which we reach the hub can do.
func (h Hub) Transport() clusters.Transport { return h.Clusters.Transport(h.Cluster) }

// API returns nil for a hub that is reached through Kubernetes.
func (h Hub) API(ctx context.Context) (API, error) { return h.apiOf(ctx, h.Cluster) }

// apiOf returns nil for a cluster that is reached through Kubernetes.
func (h Hub) apiOf(ctx context.Context, cluster string) (API, error) {
	store, err := h.Clusters.Store(ctx, cluster)
	api, _ := store.(API)
	return api, err
}
