package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	generatedApp = "set-GROUP-prod"
	selected     = `labels = { world = "GROUP" }` + "\n"
)

// applicationSet declares the set GROUP, which syncs the folder bootstrap to each cluster that is selected.
func applicationSet(more, inTemplate string) string {
	return `
resource "idp_argocd_application_set" "this" {
  name = "GROUP"
  cluster_generator {
    selector = "world=GROUP"
    values   = { folder = "bootstrap" }
  }
  template {
    name = "set-{{nameNormalized}}"
    source {
      repo_url = "REPO"
      path     = "{{values.folder}}"
    }
    destination { server = "{{server}}" }
    automated {}
    ` + inTemplate + `
  }
  ` + more + `
}
`
}

func (w *world) set() kube.Ref { return kinds.ApplicationSet.Named("argocd", w.group) }

// foreignSet is a set from Git, as the GitOps Bridge writes them. It deletes workloads with its Applications.
func (w *world) foreignSet() {
	w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP, namespace: argocd}, spec: {
  generators: [{merge: {mergeKeys: [server], generators: [{clusters: {selector: {matchExpressions: [{key: world, operator: In, values: [GROUP]}]}}}, {clusters: {selector: {matchLabels: {none: x}}}}]}}],
  template: {metadata: {name: "set-{{nameNormalized}}"}, spec: {project: default, source: {repoURL: "REPO", path: "{{metadata.annotations.addons_repo_path}}"},
    destination: {name: "{{name}}"}, syncPolicy: {automated: {}}}}}}`)
}

func TestApplicationSetLife(t *testing.T) {
	overBothTransports(t, func(w *world) {
		const address = "idp_argocd_application_set.this"
		w.commit(bootstrapFiles("one"))
		registered := controlPlane("") + bootstrap(selected+`wait_for = "registered"`)
		const after = "depends_on = [argocd_bootstrap.prod]\nmin_applications = 1\n"
		updated := registered + strings.ReplaceAll(applicationSet(after+"go_template = true", `labels = { from = "{{metadata.labels.world}}" }`), "{{", "{{.")
		w.steps(
			resource.TestStep{Config: registered + applicationSet(after, ""), PostApplyFunc: func() { w.equal("the deployed value", w.deployed(), "one") }},
			resource.TestStep{
				Config: updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
				PostApplyFunc: func() {
					w.equal("the generated label", w.get(platform.Hub, w.app(generatedApp)).GetLabels()["from"], "GROUP")
				},
			},
			resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: []string{"min_applications"}},
			resource.TestStep{
				PreConfig: func() { w.edit(platform.Hub, w.set(), `{spec: {template: {spec: {source: {path: other}}}}}`) },
				Config:    updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
			},
		)
		w.expectExists(platform.Hub, w.app(generatedApp), false)
		w.equal("the workload that destroy keeps", w.deployed(), "one")
	})
}

func TestApplicationSetMinimumAndResume(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.config(applicationSet("go_template = true", "")).fails("plan", "write {{.nameNormalized}} in place of {{nameNormalized}}")
		const tooFew = "has generated 0 of at least 1 Applications"
		w.config(applicationSet("min_applications = 1", "")).interruptAt("apply", tooFew).exits(1, tooFew)
		uid := w.get(platform.Hub, w.set()).GetUID()
		w.config(applicationSet("", "")).apply("1 added")
		w.equal("the UID", w.get(platform.Hub, w.set()).GetUID(), uid)
		w.planIsEmpty()

		w.discardState()
		w.fails("apply", "already exists")
		w.remove(platform.Hub, w.set())
	})
}

func TestBootstrapWithApplicationSets(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"one/a.yaml": configMapYAML("settings", "one"), "two/a.yaml": configMapYAML("settings", "two")})
		declare := func(folder, more string) *world {
			return w.config(controlPlane("") + bootstrap(fmt.Sprintf("annotations = { addons_repo_path = %q }\n%s", folder, more)) +
				`output "applications" { value = argocd_bootstrap.prod.applications }`)
		}
		const named = `application_sets = ["GROUP"]` + "\n"
		run := declare("one", named).startLogged("apply")
		w.eventually("the plane is registered", func() bool { return len(w.registrations("GROUP/prod")) == 1 })
		w.foreignSet()
		run.await("does not select this cluster").interrupt().exits(1, "ApplicationSet argocd/GROUP", "does not select this cluster", `"world in (GROUP)"`)

		declare("one", named+selected).apply("1 added")
		w.equal("the Applications", w.output("applications"), []any{generatedApp})
		w.equal("the deployed value", w.deployed(), "one")
		if !w.rest {
			// A set that selects the cluster is waited for although it is not named.
			declare("two", selected).apply("1 changed")
			w.equal("the deployed value", w.deployed(), "two")
		}

		declare("one", "").fails("plan", "would make Argo CD delete these Applications and their workloads", "Application "+generatedApp+", of ApplicationSet GROUP")
		declare("one", selected+`name = "renamed"`).fails("plan", "would make Argo CD delete")

		declare("one", named+selected+`on_destroy = "delete_workloads"`).apply()
		w.run("destroy")
		w.expectExists(plane, w.configMap("settings"), false)
	})
}

// setWith is a set from Git that deletes workloads with its Applications, and syncs the folder bootstrap.
func (w *world) setWith(generator, name, destination string) {
	w.put(platform.Hub, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP, namespace: argocd}, spec: {generators: [%s],
  template: {metadata: {name: %q}, spec: {project: default, source: {repoURL: "REPO", path: bootstrap}, destination: {server: %q}, syncPolicy: {automated: {}}}}}}`,
		generator, name, destination))
}

const worldGenerator = `{clusters: {selector: {matchLabels: {world: GROUP}}}}`

func TestBootstrapReportsASetThatFailsInPart(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.setWith(`{matrix: {generators: [`+worldGenerator+`, {list: {elements: [{suffix: ""}, {suffix: "-Not_A_Name"}]}}]}}`, "set-{{nameNormalized}}{{suffix}}", "{{server}}")
	config := controlPlane("") + bootstrap(selected+`application_sets = ["GROUP"]`+"\nfailure_grace = %q")
	w.config(config, "1h").interruptAt("apply", "Not_A_Name").exits(1)
	w.config(config, "0s").fails("apply", "ApplicationSet argocd/GROUP failed")
}
