package acceptance

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A sync has Argo CD write the Application, which adds an empty jsonnet to a source that has recurse.
func TestASyncedApplicationGainsAndLosesASource(t *testing.T) {
	overBothTransports(t, func(w *world) {
		const first, second = "path = \"app\"\nrecurse = true", "source {\n repo_url = \"REPO\"\n path = \"more\"\n}\n"
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1"), "more/b.yaml": configMapYAML("b", "2")})
		w.config(hubApplication(automated, first)).apply()
		w.config(hubApplication(automated+second, first)).apply("1 changed")
		w.equal("the second source's value", w.onHub("b"), "2")
		w.equal("the single source", kube.Value(w.get(platform.Hub, w.app("GROUP")).Object, "spec", "source"), nil)
		w.config(hubApplication(automated+`wait_for = "none"`, first)).apply("1 changed")
		w.equal("the list", kube.Value(w.get(platform.Hub, w.app("GROUP")).Object, "spec", "sources"), nil)
		w.planIsEmpty()
	})
}

func TestTheLastRoleGoesWithItsToken(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.config(project("")).apply()
		w.edit(platform.Hub, w.project(), `{spec: {roles: [
			{name: dev, policies: ["p, proj:GROUP:dev, applications, get, GROUP/*, allow"], jwtTokens: [{iat: 1, id: ci}]}]}}`)
		w.config(`resource "idp_argocd_project" "this" { name = "GROUP" }`).apply("1 changed")
		w.equal("the roles", kube.Value(w.get(platform.Hub, w.project()).Object, "spec", "roles"), nil)
		w.planIsEmpty()
	})
}
