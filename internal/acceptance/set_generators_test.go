package acceptance

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// expectWrittenInOrder goes by resource versions, which are one sequence in a cluster.
func (w *world) expectWrittenInOrder(cluster *sandbox.Cluster, configMaps ...string) {
	w.Helper()
	versions := kube.MapSlice(configMaps, func(name string) int {
		return must(strconv.Atoi(w.get(cluster, w.configMap(name)).GetResourceVersion()))(w)
	})
	if !slices.IsSorted(versions) {
		w.Errorf("%q were last written at the versions %d", configMaps, versions)
	}
}

// generatorSet declares the set GROUP, which syncs the folder that path gives to the hub.
func generatorSet(generators, name, path, more string) string {
	return fmt.Sprintf(`
resource "idp_argocd_application_set" "this" {
  name        = "GROUP"
  go_template = true
  generators  = %q
  template {
    name   = "GROUP-%s"
    labels = { stage = "%[2]s" }
    source {
      repo_url = "REPO"
      path     = %q
    }
    destination { server = %q }
    automated {}
  }
  %s
}
`, generators, name, path, inCluster, more)
}

func TestSetFromGitAndAList(t *testing.T) {
	overBothTransports(t, func(w *world) {
		declare := func(version string) *world {
			return w.config(generatorSet(`[{matrix: {generators: [{list: {elements: [{version: `+version+`}]}},
			  {git: {repoURL: "REPO", revision: main, directories: [{path: "{{.version}}/*"}]}}]}}]`,
				"{{.path.basename}}", "{{.path.path}}", "preserve_resources_on_deletion = false"))
		}
		w.commit(map[string]string{"v1/web/a.yaml": configMapYAML("web", "1")})
		declare("v1").apply("1 added")
		w.equal("the first version", w.onHub("web"), "1")
		w.planIsEmpty()

		w.commit(map[string]string{"v2/web/a.yaml": configMapYAML("web", "2"), "v2/db/a.yaml": configMapYAML("db", "2")})
		declare("v2").apply("1 changed", "may delete workloads", "Application GROUP-web")
		w.equal("the second version", w.onHub("web")+w.onHub("db"), "22")
	})
}

func TestRollingSync(t *testing.T) {
	overBothTransports(t, func(w *world) {
		// push returns a run that has to roll the commit out.
		push := func(dev, staging, prod string) *running {
			commit := w.commit(map[string]string{"dev/a.yaml": dev, "staging/a.yaml": staging, "prod/a.yaml": prod})
			return w.config(generatorSet("[{list: {elements: [{stage: prod}, {stage: staging}, {stage: dev}]}}]", "{{.stage}}", "{{.stage}}", `
			  annotations   = { commit = "`+commit+`" }
			  failure_grace = "3s"
			  rolling_sync {
			    step { selector = "stage=dev" }
			    step { selector = "stage=staging" }
			    step {
			      selector   = "stage=prod"
			      max_update = "50%"
			    }
			  }`)).start("apply")
		}
		deployed := func() string { return w.onHub("dev") + w.onHub("staging") + w.onHub("prod") }
		push(configMapYAML("dev", "1"), configMapYAML("staging", "1"), configMapYAML("prod", "1")).exits(0, "1 added")
		w.equal("the first rollout", deployed(), "111")
		w.planIsEmpty()

		nowhere := strings.Replace(configMapYAML("staging", "2"), "GROUP", "GROUP-missing", 1)
		push(configMapYAML("dev", "2"), nowhere, configMapYAML("prod", "2")).
			exits(1, "Step 2 of 3", `namespaces "GROUP-missing" not found`)
		w.equal("the rollout that failed", deployed(), "211")

		push(configMapYAML("dev", "3"), configMapYAML("staging", "3"), configMapYAML("prod", "3")).exits(0, "1 changed")
		w.equal("the mended rollout", deployed(), "333")
		w.expectWrittenInOrder(platform.Hub, "staging", "prod")
	})
}

func TestRegistrationAmongOtherTeamsSets(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		set := func(name, generator, path, syncPolicy string) {
			w.put(platform.Hub, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP-%s, namespace: argocd},
  spec: {generators: [%s], template: {metadata: {name: GROUP-%[1]s},
    spec: {project: default, source: {repoURL: "REPO", path: %[3]s}, destination: {name: "{{name}}"}, syncPolicy: %s}}}}`,
				name, generator, path, syncPolicy))
		}
		w.commit(map[string]string{"manual/a.yaml": configMapYAML("manual", "1")})
		set("manual", worldGenerator, "manual", "{}")
		set("broken", worldGenerator, "missing", "{automated: {}}")
		declare := func(more string) *world {
			return w.config(controlPlane("") + bootstrap(selected+`skip_application_sets = ["GROUP-broken"]`+"\n"+more) +
				`output "applications" { value = argocd_bootstrap.prod.applications }`)
		}
		const list = "{list: {elements: [{name: GROUP/prod}]}}"
		manual := "until a person starts a sync: GROUP-manual"
		if w.rest {
			// Argo CD's API cannot wake a set that has failed for want of the cluster, so this one comes after it.
			declare("").apply(manual)
			set("listed", list, "bootstrap", "{automated: {}}")
			declare(`annotations = { team = "a" }`).apply(manual)
		} else {
			set("listed", list, "bootstrap", "{automated: {}}")
			declare("").apply(manual)
		}
		w.equal("the Applications", w.output("applications"), []any{"GROUP-listed"})
		w.equal("the deployed value", w.deployed(), "one")
	})
}

// TestTheGuardAgreesWithTheController first sees each change refused, and then sees Argo CD drop the Application for it.
func TestTheGuardAgreesWithTheController(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"one/web/a.yaml": configMapYAML("a", "1"), "two/db/a.yaml": configMapYAML("a", "1")})
	const (
		first = `{clusters: {selector: {matchLabels: {world: GROUP, stage: one}}}}`
		stage = `{{index .metadata.labels "stage"}}`
	)
	sets := map[string]struct{ generator, name, patch string }{
		"post": {`{clusters: {selector: {matchLabels: {world: GROUP}}}, selector: {matchLabels: {metadata.annotations.tier: gold}}}`, "", ""},
		"templated": {`{matrix: {generators: [{list: {elements: [{want: one}]}},
		  {clusters: {selector: {matchLabels: {world: GROUP, stage: "{{.want}}"}}}}]}}`, "", ""},
		"path": {`{matrix: {generators: [` + worldGenerator + `,
		  {git: {repoURL: "REPO", revision: main, directories: [{path: '` + stage + `/*'}]}}]}}`, "-{{.path.basename}}", ""},
		"own": {`{clusters: {selector: {matchLabels: {world: GROUP}},
		  template: {metadata: {name: 'GROUP-own-` + stage + `'}, spec: {project: default, destination: {}}}}}`, "", ""},
		"patch": {worldGenerator, "", `metadata: {{dict "name" (print "GROUP-patch-" .metadata.labels.stage) | toJson}}`},
		"merge": {`{merge: {mergeKeys: [server], generators: [` + worldGenerator + `,
		  {matrix: {generators: [` + first + `, {list: {elements: [{suffix: -early}]}}]}}]}}`, `{{dig "suffix" "" .}}`, ""},
		"stays": {worldGenerator, "", "spec: {info: [{name: stage, value: " + stage + "}]}"},
	}
	for name, set := range sets {
		text := fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP-%s, namespace: argocd},
  spec: {goTemplate: true, generators: [%s], templatePatch: %q, template: {metadata: {name: 'GROUP-%[1]s%[4]s'},
    spec: {project: default, source: {repoURL: "REPO", path: one/web}, destination: {server: "{{.server}}"}}}}}`,
			name, set.generator, cmp.Or(set.patch, "spec: {}"), set.name)
		if name == "post" { // With Go templates, Argo CD 2.14 shows a post-selector no single annotation.
			text = strings.NewReplacer("goTemplate: true", "goTemplate: false", "{{.", "{{").Replace(text)
		}
		w.put(platform.Hub, text)
	}
	declare := func(stage, tier, more string) *world {
		return w.config(controlPlane("") + bootstrap(fmt.Sprintf(`wait_for = "registered"
		  labels      = { world = "GROUP", stage = %q }
		  annotations = { tier = %q }
		  %s`, stage, tier, more)))
	}
	dropped := []string{"GROUP-post", "GROUP-templated", "GROUP-path-web", "GROUP-own-one", "GROUP-patch-one", "GROUP-merge-early"}
	declare("one", "gold", "").apply()
	for _, name := range append(dropped, "GROUP-stays") {
		w.eventually(name+" is generated", func() bool { return w.exists(platform.Hub, w.app(name)) })
	}

	refusal := declare("two", "free", "").start("plan")
	refusal.exits(1, kube.MapSlice(dropped, func(name string) string { return "Application " + name + "," })...)
	w.equal("whether the refusal names the Application that stays", strings.Contains(refusal.printed(), "-stays"), false)

	declare("two", "free", `on_destroy = "delete_workloads"`).apply("may delete workloads")
	for _, name := range dropped {
		w.eventually(name+" is dropped", func() bool { return !w.exists(platform.Hub, w.app(name)) })
	}
	w.equal("the deletion of the one that stays", w.get(platform.Hub, w.app("GROUP-stays")).GetDeletionTimestamp() != nil, false)
}
