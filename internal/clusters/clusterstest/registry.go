// Package clusterstest builds a clusters.Registry from in-memory stores.
package clusterstest

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

// HubNamespace is where Argo CD runs.
const HubNamespace = "argocd"

// New returns a registry in which one store plays every reserved cluster. It serves the kinds of Argo CD, Spaces and Fleet.
func New(t testing.TB) (*clusters.Registry, *kubetest.Store) {
	store := NewHub(t)
	return Registry(map[string]kube.Store{clusters.Kubernetes: store}), store
}

// NewHub returns a store that has Argo CD's namespace, and serves the kinds of Argo CD, Spaces and Fleet.
func NewHub(t testing.TB) *kubetest.Store {
	store := kubetest.New(t, kinds.Application, kinds.ApplicationSet, kinds.AppProject, kinds.ControlPlane,
		kinds.FleetCluster, kinds.GitRepo, kinds.FleetBundle, kinds.BundleDeployment, kube.Type{APIVersion: "batch/v1", Kind: "Job"})
	store.AddNamespace(HubNamespace)
	return store
}

// Registry returns a registry that has one connection for each store, by name.
func Registry(stores map[string]kube.Store) *clusters.Registry {
	return clusters.NewRegistry(Config(stores))
}

// Config is for a test that changes the configuration, such as its Transports, before it makes the registry.
func Config(stores map[string]kube.Store) clusters.Config {
	config := clusters.Config{HubNamespace: HubNamespace, Sources: map[string]clusters.Source{}}
	for name, store := range stores {
		config.Sources[name] = clusters.Source{Open: func() (kube.Store, clusters.Endpoint, error) {
			return store, clusters.Endpoint{Server: Server(name)}, nil
		}}
	}
	return config
}

// Server is the address that a registry reports for a connection. Nothing dials it.
func Server(name string) string { return "https://" + name + ".invalid" }
