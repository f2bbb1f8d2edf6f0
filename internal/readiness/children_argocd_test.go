package readiness_test

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestAnUnreadableChildWithAReportedHealthIsListedOnce(t *testing.T) {
	p := newPlatform(t)
	p.hub.Put(healthyApp("root", onHub, `{version: v1, kind: ConfigMap, namespace: default, name: a, health: {status: Missing}}`))
	p.hub.Edit(root.Ref.Ref, "status: {health: {status: Missing}}")
	p.hub.Fail(kubetest.Match{Kind: "ConfigMap"}, kubetest.ErrForbidden)
	detail := (&readiness.NotReadyError{Tree: root.Check(t.Context(), p.registry.Snapshot())}).Detail()
	if strings.Count(detail, "ConfigMap default/a") != 1 || !strings.Contains(detail, "Missing; cannot be read") {
		t.Errorf("got:\n%s", detail)
	}
}
