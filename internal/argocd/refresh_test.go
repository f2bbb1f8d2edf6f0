package argocd_test

import (
	"context"
	"fmt"
	"strings"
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

// slowPatches takes its time before it stores a patch, and before it replies.
type slowPatches struct {
	*kubetest.Store
	toStore, toReply time.Duration
}

func (s slowPatches) Patch(ctx context.Context, ref kube.Ref, patch kube.Fields) (*kube.Object, error) {
	pause := func(d time.Duration) error {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
		return ctx.Err()
	}
	if err := pause(s.toStore); err != nil {
		return nil, err
	}
	patched, err := s.Store.Patch(ctx, ref, patch)
	if err == nil {
		err = pause(s.toReply)
	}
	return patched, err
}

func (s slowPatches) hub() argocd.Hub {
	registry := clusterstest.Registry(map[string]kube.Store{clusters.Kubernetes: s})
	return argocd.NewHub(lifecycle.Manager{Clusters: registry, GitOps: gitops.Tracker{}, Waiter: readiness.Waiter{Clusters: registry}})
}

func TestARefreshThatIsNeverAnsweredDoesNotHideTheCause(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		store := slowPatches{Store: clusterstest.NewHub(t), toReply: time.Hour}
		store.Put(healthyApplication("web"))
		store.Edit(web.Ref, atOldCommit)
		store.Edit(web.Ref, `metadata: {annotations: {`+skipReconcile+`: "true"}}`)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := store.hub().AwaitTargets(ctx, webAtNewCommit)
		if got := fmt.Sprint(err); !strings.Contains(got, "web failed") || !strings.Contains(got, skipReconcile) {
			t.Errorf("got %v", err)
		}
	})
}

func TestARefreshReachesASlowServer(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		store := slowPatches{Store: clusterstest.NewHub(t), toStore: 20 * time.Second}
		err := store.hub().Refresh(t.Context(), web.Cluster, store.Put(healthyApplication("web")))
		if got := kube.Annotation(store.Object(web.Ref), kinds.RefreshAnnotation); err != nil || got == "" {
			t.Errorf("got the annotation %q and the error %v", got, err)
		}
	})
}
