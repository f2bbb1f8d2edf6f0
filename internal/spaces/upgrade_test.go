package spaces

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestSkippedMinor(t *testing.T) {
	for _, c := range [][3]string{
		{"2.0.8-up.4", "2.0.9-up.1", ""}, {"2.0.8-up.4", "2.1.0-up.1", ""}, {"2.0.8-up.4", "2.2.0-up.3", "2.1"},
		{"1.20.5-up.1", "2.0.8-up.1", ""}, {"1.20.5-up.1", "2.1.7-up.2", "2.0"}, {"1.19.3-up.1", "2.0.8-up.1", "1.20"},
		{"", "2.2.0-up.3", ""},
	} {
		if got := skippedMinor(c[0], c[1]); got != c[2] {
			t.Errorf("from %q to %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

// The Space here publishes no way into its planes, so nothing shows which version runs.
func TestHowLongAPlaneIsWaitedFor(t *testing.T) {
	const ready = `{type: Ready, status: "True"}`
	const failing = `{type: ControlPlaneProvisioned, status: "False", reason: ProvisioningError}`
	const available = `firstAvailableAt: "2000-01-01T00:00:00Z", `
	for name, c := range map[string]struct {
		status, version string
		timeout, want   time.Duration
		says            string
	}{
		"an upgrade that cannot be seen":  {"conditions: [" + ready + "]", "2.2.0", time.Hour, blindUpgradeTime, "could not be checked"},
		"within a short timeout":          {"conditions: [" + ready + "]", "2.2.0", time.Minute, 30 * time.Second, "could not be checked"},
		"an update of something else":     {"conditions: [" + ready + "]", "2.1.0", time.Hour, 0, ""},
		"an error during the first start": {"conditions: [" + failing + "]", "2.1.0", 20 * time.Minute, 20 * time.Minute, "is not ready"},
		"an error later on":               {available + "conditions: [" + failing + "]", "2.1.0", time.Hour, readiness.LongGrace, "failed"},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				const plane = `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {namespace: default, name: prod},
					spec: {crossplane: {version: %s}}, status: {%s}}`
				registry, store := clusterstest.New(t)
				var said string
				warn := func(summary, _ string) { said += summary }
				m := lifecycle.Manager{Waiter: readiness.Waiter{Clusters: registry, Warn: warn}, OnWarning: warn, Guards: Guards()}
				applied := lifecycle.Applied{
					Cluster: clusters.Spaces,
					Before:  kubetest.Parse(t, fmt.Sprintf(plane, "2.1.0", c.status)), Object: store.Put(fmt.Sprintf(plane, c.version, c.status)),
				}
				ctx, cancel := context.WithTimeout(t.Context(), c.timeout)
				defer cancel()
				start := time.Now()
				if _, err := m.AwaitReady(ctx, applied, readiness.Target{}); err != nil {
					said += err.Error()
				}
				if took := time.Since(start).Round(time.Second); took != c.want || !strings.Contains(said, c.says) || (c.says == "" && said != "") {
					t.Errorf("got %q after %s, want %q after %s", said, took, c.says, c.want)
				}
			})
		})
	}
}
