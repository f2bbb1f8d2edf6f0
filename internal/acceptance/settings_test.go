package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ownHubNamespace gives the world an Argo CD namespace that no controller serves.
func (w *world) ownHubNamespace() {
	w.provider = strings.Replace(w.provider, "argocd {", "argocd {\nnamespace = \"GROUP\"", 1)
}

func TestSettingsLife(t *testing.T) {
	w := newWorld(t)
	w.ownHubNamespace()
	w.put(platform.Hub, `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP}, data: {
  url: "https://cd.example.com", resource.respectRBAC: normal, application.resourceTrackingMethod: label,
  resource.exclusions: "# noisy\n-   apiGroups: ['']\n    kinds: [Endpoints]\n"}}`)
	const address = "idp_argocd_settings.this"
	ref := w.configMap("argocd-cm")
	data := func() map[string]string { return kube.StringMap(w.get(platform.Hub, ref).Object, "data") }
	original := data()
	declare := func(more string) string {
		return `resource "idp_argocd_settings" "this" {
		  respect_rbac = "normal"
		  resource_exclusion {
		    api_groups = [""]
		    kinds      = ["Pod"]
		  }
		  ` + more + "\n}\n"
	}
	w.config(declare(`tracking_method = "annotation"`)).fails("apply", "already has another value for application.resourceTrackingMethod", "overwrite = true")

	updated := declare(`tracking_method = "annotation"
	  overwrite             = true
	  builtin_health_checks = ["crossplane"]
	  ignore_difference {
	    group         = "apps"
	    kind          = "Deployment"
	    json_pointers = ["/spec/replicas"]
	  }`)
	w.steps(
		resource.TestStep{
			Config:        declare(`entries = { "timeout.reconciliation" = "60s" }`),
			PostApplyFunc: func() { w.contains(data()["resource.exclusions"], "# noisy", "Endpoints", "- Pod") },
		},
		resource.TestStep{Config: updated, PostApplyFunc: func() {
			w.equal("an entry that is no longer declared", data()["timeout.reconciliation"], "")
			w.contains(data()["resource.customizations"], "'*.upbound.io/*':", "health.lua")
			w.contains(data()["resource.customizations.ignoreDifferences.apps_Deployment"], "jsonPointers: - /spec/replicas")
		}},
		resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true},
		resource.TestStep{
			PreConfig: func() {
				w.edit(platform.Hub, ref, fmt.Sprintf(`{data: {resource.exclusions: %q}}`, original["resource.exclusions"]))
			},
			Config: updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
		},
	)
	if diff := cmp.Diff(original, data()); diff != "" {
		t.Errorf("destroy did not leave argocd-cm as it was:\n%s", diff)
	}
	w.config(declare("")+strings.Replace(declare(`name = "other"`), "this", "other", 1)).fails("apply", "already hold")
}

func TestSettingsOfAnotherWorkspaceAreNotTakenOver(t *testing.T) {
	w := newWorld(t)
	w.ownHubNamespace()
	w.put(platform.Hub, `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP}}`)
	const config = `resource "idp_argocd_settings" "this" { entries = { %s = "1" } }`
	w.config(config, "first").apply()
	w.importsWithGeneratedConfig(`idp_argocd_settings { name = "default" }`)
	w.discardState()
	w.config(config, "second").fails("apply", `already has other settings called "default"`)
	w.equal("the data", w.get(platform.Hub, w.configMap("argocd-cm")).Object["data"], kube.Fields{"first": "1"})
}
