package tfkube

import (
	"context"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestOnlyATokenSecretWaitsToBeFilledIn(t *testing.T) {
	for fields, usable := range map[string]bool{
		"type: Opaque": true,
		"type: kubernetes.io/service-account-token":                      false,
		"type: kubernetes.io/service-account-token, data: {token: YQ==}": true,
	} {
		kubetest.Run(t, func(t *testing.T) {
			registry, store := clusterstest.New(t)
			secret, err := store.Create(t.Context(), kubetest.Parse(t, "{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: a}, "+fields+"}"))
			if err != nil {
				t.Fatal(err)
			}
			op := &engine.Operation{Clusters: registry, Lifecycle: lifecycle.Manager{Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}}}
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err = awaitSecret(ctx, op, nil, lifecycle.Applied{Cluster: clusters.Kubernetes, Object: secret})
			if (err == nil) != usable {
				t.Errorf("the wait for a Secret with %s ended with the error %v", fields, err)
			}
		})
	}
}
