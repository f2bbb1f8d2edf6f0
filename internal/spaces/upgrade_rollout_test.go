package spaces

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestAnUpgradeThatMakesTheDeploymentAgain(t *testing.T) {
	const planePath = "/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/prod"
	plane := func(version string) string {
		return `{"apiVersion": "spaces.upbound.io/v1beta1", "kind": "ControlPlane", "metadata": {"namespace": "default", "name": "prod", "generation": 2},
			"spec": {"crossplane": {"version": "` + version + `"}},
			"status": {"observedGeneration": 2, "conditions": [{"type": "Ready", "status": "True"}]}}`
	}
	crossplane := func(version string, available int) string {
		return fmt.Sprintf(`{"apiVersion": "apps/v1", "kind": "Deployment",
			"metadata": {"namespace": "crossplane-system", "name": "crossplane", "generation": 1},
			"spec": {"replicas": 1, "template": {"spec": {"containers": [{"image": "crossplane:v%s"}]}}},
			"status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": %[2]d, "availableReplicas": %[2]d,
				"conditions": [{"type": "Available", "status": "True"}]}}`, version, available)
	}
	var deployment atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		body := map[string]any{
			"/apis/spaces.upbound.io/v1beta1": `{"groupVersion": "spaces.upbound.io/v1beta1",
				"resources": [{"name": "controlplanes", "kind": "ControlPlane", "namespaced": true}]}`,
			planePath:                       plane("2.0.0"),
			planePath + "/k8s/apis/apps/v1": `{"groupVersion": "apps/v1", "resources": [{"name": "deployments", "kind": "Deployment", "namespaced": true}]}`,
			planePath + "/k8s/apis/apps/v1/namespaces/crossplane-system/deployments/crossplane": deployment.Load(),
		}[req.URL.Path]
		text, _ := body.(string)
		if text == "" {
			w.WriteHeader(http.StatusNotFound)
			text = `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "NotFound", "code": 404,
				"details": {"name": "crossplane", "group": "apps", "kind": "deployments"}}`
		}
		_, _ = io.WriteString(w, text)
	}))
	t.Cleanup(server.Close)
	registry := clusters.NewRegistry(clusters.Config{
		Cloud: &clusters.CloudAccount{}, Sources: map[string]clusters.Source{clusters.Spaces: {Connection: kube.Connection{Host: server.URL}}},
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	applied := lifecycle.Applied{Before: kubetest.Parse(t, plane("1.20.0")), Object: kubetest.Parse(t, plane("2.0.0"))}
	target := readiness.Target{Ref: clusters.RefOf(clusters.Spaces, applied.Object), Plane: writeOf(ctx, applied)}
	for _, step := range []struct {
		name, deployment string
		want             readiness.State
	}{
		{"the old one runs", crossplane("1.20.0", 1), readiness.Pending},
		{"it is gone", "", readiness.Pending},
		{"the new one starts", crossplane("2.0.0", 0), readiness.Pending},
		{"it runs", crossplane("2.0.0", 1), readiness.Ready},
	} {
		deployment.Store(step.deployment)
		if tree := target.Check(ctx, registry.Snapshot()); tree.Outcome() != step.want {
			t.Errorf("%s: got %s (%s), want %s", step.name, tree.Outcome(), tree.Text(), step.want)
		}
	}
}
