package bootstrap_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestTheSecretIsWrittenFirstAndDeletedLast(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		registry, store := clusterstest.New(t)
		store.Put("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cm}}")
		manager := lifecycle.Manager{GitOps: gitops.Tracker{}, Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Reservations: &lifecycle.NameReservations{}}
		registrar := bootstrap.NewRegistrar(argocd.NewHub(manager))
		spec := bootstrap.Spec{
			Cluster: clusters.Kubernetes, Registration: argocd.Registration{Name: "hub"},
			Application: &argocd.Application{Name: "root", Project: "default"},
		}
		done, err := registrar.Register(t.Context(), spec, nil)
		if err != nil {
			t.Fatal(err)
		}
		state := bootstrap.State{Spec: spec, RegisteredAt: argocd.ServerOf(done.Secret), SecretName: done.Secret.GetName()}
		if found, err := registrar.Refresh(t.Context(), state); err != nil || *found.Settled {
			t.Errorf("a refresh before Finish gave the error %v, or called the registration settled", err)
		}
		if _, err := registrar.Unregister(t.Context(), state); err != nil {
			t.Fatal(err)
		}
		writes := kube.MapSlice(store.Requests(kubetest.Writes()), func(r kubetest.Request) string { return string(r.Verb) + " " + r.Kind })
		if diff := cmp.Diff([]string{"create Secret", "create Application", "delete Application", "delete Secret"}, writes); diff != "" {
			t.Errorf("writes (-want +got):\n%s", diff)
		}
	})
}
