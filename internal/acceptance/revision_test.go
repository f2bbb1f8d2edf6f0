package acceptance

import (
	"fmt"
	"strings"
	"testing"
)

func applicationTarget(more string) string {
	return fmt.Sprintf(`target {
  cluster     = "argocd"
  api_version = "argoproj.io/v1alpha1"
  kind        = "Application"
  namespace   = "argocd"
  name        = "GROUP"
  %s
}
`, more)
}

// retriesForEver leaves Argo CD no way to end a failing sync by itself.
const retriesForEver = `automated: {}, retry: {limit: -1, backoff: {duration: 1h, maxDuration: 1h}}`

func TestGateFollowsAPipelinesCommits(t *testing.T) {
	overBothTransports(t, func(w *world) {
		child := strings.Replace(childApplicationYAML("GROUP-child", "child"), "automated: {}", retriesForEver, 1)
		first := w.commit(map[string]string{"apps/child.yaml": child, "child/a.yaml": configMapYAML("a", "1")})
		at := func(revision string) *world {
			return w.config(hubApplication(automated, `path = "apps"`) + gate(
				"depends_on = [idp_argocd_application.this]\n"+applicationTarget(fmt.Sprintf("revision = %q", revision)), "2m"))
		}
		at(strings.ToUpper(first[:8])).apply("2 added")
		w.planIsEmpty()

		// Argo CD would not poll again for minutes.
		second := w.commit(map[string]string{"child/a.yaml": configMapYAML("a", "2")})
		at(second).apply("1 added, 0 changed, 1 destroyed")
		w.equal("the child's value as soon as apply returns", w.onHub("a"), "2")

		bad := w.commit(map[string]string{"child/b.yaml": configMapYAML("Bad_Name", "1")})
		at(bad).fails("apply", "Application argocd/GROUP failed", `"Bad_Name" is invalid`, "(at commit "+bad[:12]+")", "Push a fix")

		fixed := w.commit(map[string]string{"child/b.yaml": configMapYAML("b", "1")})
		at(fixed).apply("A failing sync of Application argocd/GROUP-child was terminated")
		w.equal("the fixed value", w.onHub("b"), "1")

		at("main").fails("validate", "A branch or a tag can move")
	})
}

func TestAnInvalidObjectFailsAtOnceAndItsFixIsDeployed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		bad := w.commit(map[string]string{"app/a.yaml": configMapYAML("Bad_Name", "1")})
		w.config(hubApplication(automated+`failure_grace = "1h"`+"\ntimeouts { create = \"2m\" }", `path = "app"`))
		w.fails("apply", "Application argocd/GROUP failed", `"Bad_Name" is invalid`, "(at commit "+bad[:12]+")", "retries will fail too")

		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.apply("1 added")
		w.equal("the fixed value", w.onHub("a"), "1")
	})
}

func TestAFixIsDeployedWhereOnlySomePathsCount(t *testing.T) {
	overBothTransports(t, func(w *world) {
		const onlyItsFolder = `annotations = { "argocd.argoproj.io/manifest-generate-paths" = "." }` + "\n"
		w.commit(map[string]string{"app/a.yaml": configMapYAML("Bad_Name", "1")})
		w.config(hubApplication(automated+onlyItsFolder+`timeouts { create = "1m" }`, `path = "app"`))
		w.fails("apply", `"Bad_Name" is invalid`)

		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.apply("1 added")
		w.equal("the fixed value", w.onHub("a"), "1")
	})
}

func TestTheActionAndTheDataSourceTakeARevision(t *testing.T) {
	overBothTransports(t, func(w *world) {
		first := w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		application := hubApplication(automated, `path = "app"`)
		w.config(application).apply("1 added")

		second := w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "2")})
		at := func(revision string) string {
			return applicationTarget(fmt.Sprintf("revision = %q", revision))
		}
		w.config(application+`
		action "idp_wait" "this" {
		  config {
		    %[2]s
		    timeouts { invoke = "2m" }
		  }
		}
		data "idp_readiness" "this" {
		  %[1]s
		  %[2]s
		}
		output "states" { value = data.idp_readiness.this.objects[*].state }
		`, at(first), at(second))
		w.start("apply", "-invoke=action.idp_wait.this").exits(0)
		w.equal("the value as soon as the action returns", w.onHub("a"), "2")
		w.apply()
		w.equal("the states at the first commit and the second", w.output("states"), []any{"pending", "ready"})
	})
}

func TestACommitThatCannotBeRenderedFailsItsGate(t *testing.T) {
	overBothTransports(t, func(w *world) {
		at := func(revision, grace string) *world {
			return w.config(gate(grace+"\n"+applicationTarget(fmt.Sprintf("revision = %q", revision)), "2m"))
		}
		first := w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.put(platform.Hub, childApplicationYAML("GROUP", "app"))
		at(first, "").apply("1 added")

		bad := w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1") + "\nunclosed: ["})
		at(bad, `failure_grace = "2s"`).
			fails("apply", "Application argocd/GROUP failed", "a.yaml", "from reaching commit "+bad[:12], "last sync was of commit "+first[:12])

		at(w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "2")}), "").apply("1 added")
		w.equal("the fixed value", w.onHub("a"), "2")
	})
}
