package acceptance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestTheRequestsOfAnUnchangedPlanDoNotGrow(t *testing.T) {
	w := newWorld(t)
	const planes = 40
	w.config(`resource "idp_spaces_control_plane" "this" {
	  count               = %d
	  group               = "GROUP"
	  name                = "p${count.index}"
	  labels              = { tier = "dev" }
	  deletion_protection = false
	}
	resource "idp_argocd_bootstrap" "this" {
	  count    = %[1]d
	  cluster  = idp_spaces_control_plane.this[count.index].id
	  wait_for = "registered"
	}`, planes).apply("80 added")
	requestsOf := func(run func()) []string {
		host, hub := len(w.toHost.Requests()), len(w.toHub.Requests())
		run()
		return slices.Concat(w.toHost.Requests()[host:], w.toHub.Requests()[hub:])
	}

	// Single reads would be six for each plane.
	sent := requestsOf(w.planIsEmpty)
	t.Logf("the plan sent %d requests", len(sent))
	if len(sent) > 60 {
		t.Errorf("the plan sent:\n%s", strings.Join(sent, "\n"))
	}

	for i := range 12 {
		w.edit(platform.Host, kinds.ControlPlane.Named(w.group, fmt.Sprint("p", i)), `{metadata: {labels: {tier: other}}}`)
	}
	w.planHas("0 to add, 12 to change, 0 to destroy")

	onlyGet := func(cluster *sandbox.Cluster, proxy *sandbox.Proxy, file, namespace string) string {
		return platform.Kubeconfig(proxy.URL, w.identity(cluster, "reader", []string{"get"}, map[string]string{file: namespace}), "")
	}
	w.file("host.kubeconfig", onlyGet(platform.Host, w.toHost, "spaces.yaml", w.group))
	w.file("hub.kubeconfig", onlyGet(platform.Hub, w.toHub, "hub.yaml", sandbox.ArgoCDNamespace))
	lists := slices.DeleteFunc(requestsOf(func() {
		run := w.start("plan", "-detailed-exitcode")
		run.exits(2, "0 to add, 12 to change, 0 to destroy")
		w.equal("whether the plan warns", strings.Contains(run.printed(), "Warning"), false)
	}), func(request string) bool {
		return !strings.HasSuffix(request, "/secrets") && !strings.HasSuffix(request, "/controlplanes")
	})
	w.equal("the refused lists, one for each kind and namespace", len(lists), 3)
}
