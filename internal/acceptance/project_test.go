package acceptance

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func project(more string) string {
	return `
resource "idp_argocd_project" "this" {
  name         = "GROUP"
  source_repos = ["REPO"]
  role {
    name     = "dev"
    policies = ["p,proj:GROUP:dev,applications,get,GROUP/*,allow"]
  }
  sync_window {
    kind         = "deny"
    schedule     = "0 0 * * *"
    duration     = "1h"
    applications = ["none"]
  }
  ` + more + `
}
`
}

func (w *world) project() kube.Ref { return kinds.AppProject.Named(sandbox.ArgoCDNamespace, w.group) }

func TestProjectFencesATeam(t *testing.T) {
	overBothTransports(t, func(w *world) {
		const fence = "destination {\n server = \"" + inCluster + "\"\n namespace = \"GROUP\"\n}\n"
		const secrets = `namespace_resource_blacklist { kind = "Secret" }` + "\n"
		app := hubApplication(automated+"project = idp_argocd_project.this.name\n", `path = "app"`)
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.config(project(fence+secrets) + app).apply("2 added")
		w.equal("the deployed value", w.onHub("a"), "1")
		w.planIsEmpty()

		w.edit(platform.Hub, w.project(), `{spec: {clusterResourceWhitelist: [{group: "*", kind: "*"}], orphanedResources: {warn: true},
			destinationServiceAccounts: [{server: "*", namespace: "*", defaultServiceAccount: admin}], roles: [
			{name: dev, policies: ["p, proj:GROUP:dev, applications, get, GROUP/*, allow"], jwtTokens: [{iat: 1, id: ci}]}, {name: backdoor}]}}`)
		w.apply("- cluster_resource_whitelist", `"backdoor" -> null`, "1 changed")
		spec := kube.Map(w.get(platform.Hub, w.project()).Object, "spec")
		w.equal("the kinds that were allowed by hand", spec["clusterResourceWhitelist"], nil)
		w.equal("the accounts that were allowed by hand", spec["destinationServiceAccounts"], nil)
		w.equal("another's field", spec["orphanedResources"], kube.Fields{"warn": true})
		w.equal("the roles' tokens", kube.MapSlice(kube.Maps(spec, "roles"), func(role kube.Fields) any { return role["jwtTokens"] }),
			[]any{[]any{kube.Fields{"iat": int64(1), "id": "ci"}}})

		w.config(project(fence+secrets+`failure_grace = "0s"`) + app).apply()
		w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: GROUP-other, namespace: argocd},
			spec: {project: GROUP, source: {repoURL: "REPO", path: app}, destination: {server: "`+inCluster+`", namespace: GROUP}}}`)
		w.fails("destroy", "Applications still use", "is still used by Applications (1: GROUP-other)")
		w.expectExists(platform.Hub, w.project(), true)
		w.remove(platform.Hub, w.app("GROUP-other"))
		w.run("destroy")
		w.expectExists(platform.Hub, w.project(), false)
	})
}

func TestProjectPlanShowsItsRulesWhileADestinationIsUnknown(t *testing.T) {
	w := newWorld(t)
	w.config(`resource "terraform_data" "plane" { input = "https://plane.example.com" }`+
		project("destination {\n server = terraform_data.plane.output\n namespace = \"team\"\n}")).
		planHas(`namespace = "team"`, "applications,get,GROUP/*,allow", `"0 0 * * *"`)
}

func TestATypoInAPolicyIsAWarning(t *testing.T) {
	w := newWorld(t)
	w.config(project(`role {
	  name     = "ci"
	  policies = ["p, proj:GROUP:ci, aplications, get, GROUP/*, allow", "p, proj:GROUP:ci, applications, snyc, GROUP/*, deny"]
	}`)).planHas(`resource "aplications"`, `action "snyc"`, "1 to add")
}
