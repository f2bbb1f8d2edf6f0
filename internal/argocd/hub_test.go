package argocd_test

import (
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

var web = clusters.Ref{Cluster: clusters.ArgoCD, Ref: kinds.Application.Named("argocd", "web")}

const refreshDone = "metadata: {annotations: {" + kinds.RefreshAnnotation + ": null}}"

func hubWithApplication(t *testing.T) (argocd.Hub, *kubetest.Store) {
	registry, store := clusterstest.New(t)
	store.PutAs(kubetest.OtherManager, web.New())
	store.Edit(web.Ref, "{spec: {source: {path: a}}, status: {sync: {comparedTo: {source: {path: a}}}}}")
	waiter := readiness.Waiter{Clusters: registry}
	return argocd.NewHub(lifecycle.Manager{Clusters: registry, GitOps: gitops.Tracker{}, Waiter: waiter, Reservations: &lifecycle.NameReservations{}}), store
}

func TestSyncStartsAfterTheRefreshAndReportsItsOwnResult(t *testing.T) {
	for _, phase := range []string{"Succeeded", "Failed"} {
		kubetest.Run(t, func(t *testing.T) {
			hub, store := hubWithApplication(t)
			time.AfterFunc(10*time.Second, func() {
				if store.Object(web.Ref).Object["operation"] != nil {
					t.Error("the sync was requested before the refresh had ended")
				}
				store.Edit(web.Ref, refreshDone)
			})
			time.AfterFunc(20*time.Second, func() {
				id := kube.String(kube.Maps(store.Object(web.Ref).Object, "operation", "info")[0], "value")
				info := "{info: [{name: terraform-request, value: " + id + "}]}"
				store.Edit(web.Ref, "{operation: null, status: {operationState: {phase: "+phase+", operation: "+info+"}}}")
			})
			if err := hub.Sync(t.Context(), web, argocd.SyncRequest{}); (err == nil) != (phase == "Succeeded") {
				t.Errorf("phase %s gave the error %v", phase, err)
			}
		})
	}
}

func TestDeletionCascadesOnlyIfAsked(t *testing.T) {
	for cascade, finalizers := range map[bool]string{true: "null", false: "[resources-finalizer.argocd.argoproj.io]"} {
		kubetest.Run(t, func(t *testing.T) {
			hub, store := hubWithApplication(t)
			app := store.Edit(web.Ref, "metadata: {finalizers: "+finalizers+"}")
			store.Before(kubetest.Verbs(kubetest.Delete), func(kubetest.Request) error {
				if got := argocd.DeletesWorkloads(store.Object(web.Ref)); got != cascade {
					t.Errorf("the deletion cascades: %t, want %t", got, cascade)
				}
				store.Edit(web.Ref, "metadata: {finalizers: null}")
				return nil
			})
			if err := hub.ApplicationDeleter(cascade)(t.Context(), web.Cluster, app); err != nil {
				t.Error(err)
			}
		})
	}
}
