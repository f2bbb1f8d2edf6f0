package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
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

func TestNormalizeName(t *testing.T) {
	w := newWorld(t)
	w.config(`output "names" {
	  value = [for name in ["default/My_CP", "-a//b.", "é1", join("", [for i in range(300) : "x"])] : provider::idp::normalize_name(name)]
	}`).apply()
	w.equal("the names", w.output("names"), "[default-my-cp a--b 1 "+strings.Repeat("x", 253)+"]")
}

// TestAppOfApps runs both topologies in turn, because they share the hub's settings and the example's names.
func TestAppOfApps(t *testing.T) {
	w := newWorld(t)
	w.ok(w.CopyExample("app-of-apps"))
	w.ok(w.repo().CommitTree(t.Context(), "examples/app-of-apps/git"))
	files := map[string]string{}
	for _, name := range []string{"argocd/apps/bootstrap.yaml", "argocd/apps/control-planes.yaml"} {
		files[name] = strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(w.repo().Dir, name)))(t)), "https://git.example.com/platform.git", "REPO")
	}
	w.commit(files)
	w.Env = append(w.Env, platform.ExampleVariables(w.repo())...)
	root, planeRef := w.Dir, clusters.ControlPlane.Named("default", "team-a")
	for _, topology := range []struct {
		name   string
		host   *sandbox.Cluster
		spaces *sandbox.Spaces
	}{{"remote", platform.Host, platform.Spaces}, {"co-located", platform.Hub, spacesOnHub}} {
		w.Dir = filepath.Join(root, topology.name)
		w.run("init")
		w.apply("4 added")
		w.equal("the Applications", w.output("applications"), "[bootstrap-default-team-a]")
		w.expectWaveOrder(topology.spaces.API("default/team-a"), "bootstrap-default-team-a")
		w.planIsEmpty()
		if topology.host == platform.Hub {
			w.waveWaitsForAControlPlane()
		}

		w.run("destroy")
		w.expectExists(topology.host, planeRef, true)
		w.remove(platform.Hub, w.app("control-planes"))
		w.remove(platform.Hub, readiness.ApplicationSet.Named("argocd", "bootstrap"))
		w.remove(topology.host, planeRef)
	}
}

func (w *world) expectWaveOrder(inside *sandbox.Cluster, application string) {
	w.Helper()
	var order []string
	for _, obj := range must(inside.SyncedObjects(w.Context(), w.get(platform.Hub, w.app(application))))(w) {
		order = append(order, obj.GetKind())
	}
	w.equal("the order in which the plane got its objects", order, "[Namespace RoleBinding ConfigMap]")
}

// waveWaitsForAControlPlane needs our health checks in the hub's argocd-cm.
func (w *world) waveWaitsForAControlPlane() {
	spacesOnHub.Behave(w.group, sandbox.Behaviour{API: sandbox.NoAPI, Stuck: true})
	w.commit(map[string]string{
		"waves/plane.yaml": "apiVersion: spaces.upbound.io/v1beta1\nkind: ControlPlane\nmetadata: {name: slow}\nspec: {crossplane: {}}\n",
		"waves/after.yaml": strings.Replace(configMapYAML("after", "x"), "metadata:", "metadata:\n  annotations: {argocd.argoproj.io/sync-wave: '1'}", 1),
	})
	w.put(platform.Hub, childApplicationYAML("GROUP-waves", "waves"))
	w.eventually("the sync waits for the plane", func() bool {
		message := kube.String(w.get(platform.Hub, w.app("GROUP-waves")).Object, "status", "operationState", "message")
		return strings.Contains(message, "waiting for healthy state of spaces.upbound.io/ControlPlane/slow")
	})
	time.Sleep(2 * time.Second) // Time for the next wave to start, if it wrongly would.
	w.expectExists(platform.Hub, w.configMap("after"), false)
	spacesOnHub.Behave(w.group, sandbox.Behaviour{API: sandbox.NoAPI})
	w.eventually("the next wave is synced", func() bool { return w.exists(platform.Hub, w.configMap("after")) })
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
	w.equal("the data", w.get(platform.Hub, w.configMap("argocd-cm")).Object["data"], "map[first:1]")
}
