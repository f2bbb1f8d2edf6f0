package acceptance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestAnUpdateThatNoControllerAnswersPassesWithAWarning(t *testing.T) {
	w := newWorld(t)
	const warning = "Ready may be about the previous spec"
	declare := func(size string) *world {
		return w.config(anyObject("this", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: db, namespace: GROUP}, spec: {size: `+size+`}}`,
			`wait_for = "none"`) + gate(`target { ref = idp_object.this.ref }`, "5m"))
	}
	ref := kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named(w.group, "db")
	run := declare("1").start("apply")
	w.eventually("the Widget exists", func() bool { return w.exists(plane, ref) })
	w.edit(plane, ref, `{status: {conditions: [{type: Ready, status: "True"}]}}`, "status")
	run.exits(0)
	w.equal("a warning on create", strings.Contains(run.printed(), warning), false)
	declare("2").apply(warning, "Widget GROUP/db")
}

func TestReadinessDataSourceTellsOfUncheckedChildren(t *testing.T) {
	w := newWorld(t)
	w.stagedApp("root", inCluster, "Healthy", childApp("secret"))
	w.toHub.Intercept(refuse(http.StatusForbidden, "applications/secret"))
	w.config(`data "idp_readiness" "this" {
	` + rootTarget + `}
	output "unchecked" { value = join("; ", data.idp_readiness.this.unchecked) }`).apply("Some objects could not be checked")
	w.contains(w.stateText(), "Application GROUP/secret: ")
}

func TestATriggeredSyncNeverPrunesEverything(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1"), "app/README.md": "No manifest."})
		config := hubApplication("automated { prune = true }\nsync_triggers = { v = %q }", `path = "app"`)
		w.config(config, "1").apply()
		w.commit(map[string]string{"app/a.yaml": ""})
		w.config(config, "2").fails("apply", "would delete every object")
		w.expectExists(platform.Hub, w.configMap("a"), true)
	})
}

func TestAnInterruptedWaitTerminatesItsSync(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"app/a.yaml": strings.Replace(configMapYAML("a", "1"), "GROUP", "GROUP-missing", 1)})
		w.config(hubApplication("retry { limit = 100 }\nsync_triggers = { v = 1 }", `path = "app"`)).
			interruptAt("apply", "Retrying attempt").exits(1, "was terminated")
		w.eventually("the sync has ended", func() bool { return w.get(platform.Hub, w.app("GROUP")).Object["operation"] == nil })
	})
}

func TestARetriedSyncIsAutomatedAndATerminatedOneStaysStopped(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"app/a.yaml": strings.Replace(configMapYAML("a", "1"), "GROUP", "GROUP-missing", 1)})
	w.config(hubApplication("automated {}\nretry {\nlimit = 1\nbackoff_duration = \"2s\"\n}", `path = "app"`)).fails("apply", "sync Failed")
	state := func() kube.Fields {
		return kube.Map(w.get(platform.Hub, w.app("GROUP")).Object, "status", "operationState")
	}

	run := w.start("apply")
	// An attempt that is failing just then would overwrite the termination, so this waits for the pause after it.
	w.eventually("our retry pauses", func() bool {
		now := state()
		return len(kube.Maps(now, "operation", "info")) > 0 && kube.Int(now, "retryCount") > 0
	})
	w.equal("the retry is automated", kube.Bool(state(), "operation", "initiatedBy", "automated"), true)
	w.edit(platform.Hub, kinds.Application.Named("argocd", w.group), `{status: {operationState: {phase: Terminating}}}`)
	run.exits(1, "The sync was terminated")

	stopped := state()
	w.fails("apply", "The sync was terminated")
	w.equal("the last sync", state(), stopped)
}
