package acceptance

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const automated = "automated {}\n"

// hubApplication declares the Application GROUP, which deploys to the hub itself.
func hubApplication(more string, sources ...string) string {
	for _, source := range sources {
		if !strings.Contains(source, "repo_url") {
			source += "\nrepo_url = \"REPO\""
		}
		more += "\nsource {\n" + source + "\n}"
	}
	return `
resource "idp_argocd_application" "this" {
  name = "GROUP"
  destination {
    server    = "` + inCluster + `"
    namespace = "GROUP"
  }
  ` + more + `
}
`
}

func (w *world) onHub(name string) string {
	w.Helper()
	return w.valueIn(platform.Hub, name)
}

func childApplicationYAML(name, path string) string {
	return fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: default
  source: {repoURL: "REPO", path: %s}
  destination: {server: %q, namespace: GROUP}
  syncPolicy: {automated: {}}
`, name, path, inCluster)
}

func TestApplicationLife(t *testing.T) {
	overBothTransports(t, func(w *world) {
		const address = "idp_argocd_application.this"
		w.commit(map[string]string{"one/a.yaml": configMapYAML("a", "1"), "two/deep/a.yaml": configMapYAML("a", "2")})
		updated := hubApplication(`
		  labels       = { tier = "gold" }
		  sync_options = ["ServerSideApply=true"]
		  automated { prune = true }
		  retry { backoff_duration = "1s" }
		  ignore_difference {
		    kind          = "ConfigMap"
		    json_pointers = ["/data/other"]
		  }`, `path = "two"`+"\nrecurse = true")
		w.steps(
			resource.TestStep{Config: hubApplication(automated+`labels = { env = "prod" }`, `path = "one"`)},
			resource.TestStep{
				Config: updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
				PostApplyFunc: func() {
					w.equal("the deployed value", w.onHub("a"), "2")
					w.equal("the labels", w.get(platform.Hub, w.app("GROUP")).GetLabels(), map[string]string{"tier": "gold"})
				},
			},
			resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true},
			resource.TestStep{
				PreConfig: func() { w.edit(platform.Hub, w.app("GROUP"), `{spec: {syncPolicy: {automated: null}}}`) },
				Config:    updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
			},
			resource.TestStep{
				PreConfig: func() { w.remove(platform.Hub, w.app("GROUP")) },
				Config:    updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionCreate),
			},
		)
		w.expectExists(platform.Hub, w.app("GROUP"), false)
		w.equal("the workload that destroy keeps", w.onHub("a"), "2")
	})
}

func TestApplicationTreeAtTheCurrentRevision(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"apps/child.yaml": childApplicationYAML("GROUP-child", "child")})
		declare := func(more string) *world { return w.config(hubApplication(automated+more, `path = "apps"`)) }
		declare("").interruptAt("apply", "GROUP-child: ComparisonError", "app path does not exist").exits(1,
			"└ Application argocd/GROUP-child: ComparisonError", "app path does not exist", "Run apply again to resume")
		uid := w.get(platform.Hub, w.app("GROUP")).GetUID()

		w.commit(map[string]string{"child/a.yaml": configMapYAML("a", "1")})
		declare("").apply("1 added")
		w.equal("the UID", w.get(platform.Hub, w.app("GROUP")).GetUID(), uid)

		// The child is green for the old commit, and Argo CD would not poll again for minutes.
		w.commit(map[string]string{"child/a.yaml": configMapYAML("a", "2")})
		declare(`labels = { release = "2" }`).apply("1 changed")
		w.equal("the child's value as soon as apply returns", w.onHub("a"), "2")

		declare(`labels = { release = "2" }` + "\n" + `on_destroy = "delete_workloads"`).apply()
		w.run("destroy")
		w.expectExists(platform.Hub, w.app("GROUP-child"), false)
	})
}

func TestSyncTriggersAndAction(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1"), "app/b.yaml": configMapYAML("b", "1")})
		w.config(hubApplication(`failure_grace = "1h"`, `path = "app"`)).interruptAt("apply", "OutOfSync").exits(1)
		w.config(hubApplication(`failure_grace = "0s"`, `path = "app"`)).fails("apply", "OutOfSync", "Nothing will sync it")
		config := hubApplication(`sync_triggers = { v = %q }`+"\n"+`sync_options = ["Validate=false"]`, `path = "app"`) + `
		action "idp_argocd_sync" "this" {
		  config {
		    application = "GROUP"
		    prune       = true
		  }
		}`
		w.config(config, "1").apply()
		sync := kube.Map(w.get(platform.Hub, w.app("GROUP")).Object, "status", "operationState", "operation", "sync")
		w.equal("the sync's options", kube.Strings(sync, "syncOptions"), []string{"Validate=false"})

		w.commit(map[string]string{"app/a.yaml": strings.Replace(configMapYAML("a", "2"), "GROUP", "GROUP-late", 1), "app/b.yaml": configMapYAML("b", "2")})
		w.config(config, "2").fails("apply", "sync Failed", `namespaces "GROUP-late" not found`)
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "3")})
		w.apply("1 changed")
		w.equal("the value after a second try", w.onHub("a"), "3")

		w.commit(map[string]string{"app/b.yaml": ""})
		w.config(strings.Replace(config, "prune       = true", `failure_grace = "0s"`, 1), "2").
			start("apply", "-invoke=action.idp_argocd_sync.this").exits(1, "have left Git", "prune = true")
		w.config(config, "2")
		w.start("apply", "-invoke=action.idp_argocd_sync.this").exits(0, "Application argocd/GROUP: requesting a sync", "Application argocd/GROUP: ready")
		w.expectExists(platform.Hub, w.configMap("b"), false)
	})
}

// helmRepository serves version 1.0.0 of a chart called web, to the user "me" with that password.
func helmRepository(password string) string {
	return platform.Serve(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		switch _, given, _ := req.BasicAuth(); {
		case given != password:
			http.Error(rw, "wrong credentials", http.StatusUnauthorized)
		case req.URL.Path == "/index.yaml":
			_, _ = fmt.Fprint(rw, "apiVersion: v1\nentries:\n  web:\n  - {apiVersion: v2, name: web, version: 1.0.0, urls: [web.tgz]}\n")
		default:
			zipped := gzip.NewWriter(rw)
			archive := tar.NewWriter(zipped)
			_ = archive.AddFS(fstest.MapFS{
				"web/Chart.yaml":       {Data: []byte("apiVersion: v2\nname: web\nversion: 1.0.0\n")},
				"web/templates/a.yaml": {Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  value: {{ .Values.a }}-{{ .Values.b }}-{{ .Values.c }}\n")},
			})
			_, _ = archive.Close(), zipped.Close()
		}
	}))
}

func TestHelmKustomizeAndSeveralSources(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"values.yaml": "a: file\n", "base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": configMapYAML("a", "kustomized")})
		w.config(`
		resource "idp_argocd_repository" "charts" {
		  name        = "GROUP"
		  type        = "helm"
		  url         = %q
		  username    = "me"
		  password_wo = file(%q)
		}`+hubApplication(automated,
			`repo_url = idp_argocd_repository.charts.url
			 chart    = "web"
			 revision = "1.0.0"
			 helm {
			   release_name = "release"
			   value_files  = ["$git/values.yaml"]
			   values       = yamlencode({ b = "inline" })
			   parameters   = { c = "parameter" }
			 }`,
			`ref = "git"`,
			`path = "base"`+"\n"+`kustomize { name_prefix = "my-" }`,
		), helmRepository(sandbox.Marker), w.file("chart-password", sandbox.Marker)).apply()
		w.equal("the chart's value", w.onHub("release"), "file-inline-parameter")
		w.equal("the kustomized value", w.onHub("my-a"), "kustomized")
		w.planIsEmpty()
		w.run("destroy")
	})
}

func TestApplicationKeepsAnotherManagersParameters(t *testing.T) {
	w := newWorld(t)
	config := hubApplication(`wait_for = "none"`+"\n"+`labels = { v = %q }`, `path = "chart"`)
	w.config(config, "1").apply()
	w.edit(platform.Hub, w.app("GROUP"), `{metadata: {finalizers: [example.com/x]}, spec: {source: {helm: {parameters: [{name: tag, value: v9}]}}}}`)
	w.planIsEmpty()
	w.config(config, "2").apply("1 changed")
	live := w.get(platform.Hub, w.app("GROUP"))
	w.equal("the parameters", kube.Value(live.Object, "spec", "source", "helm", "parameters"), []any{kube.Fields{"name": "tag", "value": "v9"}})
	w.equal("the finalizers", live.GetFinalizers(), []string{"example.com/x"})
}
