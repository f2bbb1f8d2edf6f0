package secretsync_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/secretsync"
)

func TestAwaitReturnsOnlyTheChosenKeysOnceAllHaveValues(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		registry, store := clusterstest.New(t)
		source := store.Put(`{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: db}, data: {password: "", other: Yg==}}`)
		time.AfterFunc(time.Minute, func() { store.Edit(kube.RefOf(source), "data: {password: YQ==}") })
		copied := secretsync.Copy{From: clusters.RefOf(clusters.Kubernetes, source), Keys: map[string]string{"renamed": "password"}}
		data, err := copied.Await(t.Context(), readiness.Waiter{Clusters: registry})
		if diff := cmp.Diff(kube.Fields{"renamed": "YQ=="}, data); err != nil || diff != "" {
			t.Errorf("error %v, data (-want +got):\n%s", err, diff)
		}
	})
}
