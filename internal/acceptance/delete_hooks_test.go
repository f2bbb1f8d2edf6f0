package acceptance

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
)

// uninstaller is a PostDelete hook. The ConfigMap exists only if the hook has run.
const uninstaller = `apiVersion: v1
kind: ConfigMap
metadata: {name: uninstaller, namespace: GROUP, annotations: {argocd.argoproj.io/hook: PostDelete}}
`

func (w *world) awaitHookFinalizer(app string) {
	w.Helper()
	w.eventually(app+" has the finalizer of its hook", func() bool { return argocd.RunsDeleteHooks(w.get(platform.Hub, w.app(app))) })
}

func (w *world) expectGoneWithoutHook(app string) {
	w.Helper()
	w.eventually(app+" is gone", func() bool { return !w.exists(platform.Hub, w.app(app)) })
	w.expectExists(plane, w.configMap("uninstaller"), false)
	w.equal("the workload", w.deployed(), "one")
}

func (w *world) commitWithHook() {
	files := bootstrapFiles("one")
	files["bootstrap/uninstaller.yaml"] = uninstaller
	w.commit(files)
}

func TestOnlyDeleteWorkloadsRunsDeleteHooks(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commitWithHook()
		w.config(controlPlane("") + bootstrap(application(""))).apply()
		w.awaitHookFinalizer(bootstrapApp)
		w.config(controlPlane("") + bootstrap(`on_destroy = "delete_workloads"`+"\n"+application(`name = "GROUP-renamed"`))).apply()
		w.expectGoneWithoutHook(bootstrapApp)

		w.awaitHookFinalizer("GROUP-renamed")
		w.config(controlPlane("")).apply("1 destroyed")
		w.expectExists(plane, w.configMap("uninstaller"), true)
	})
}

func TestAPreservingSetRunsNoDeleteHooks(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commitWithHook()
		registered := controlPlane("") + bootstrap(selected+`wait_for = "registered"`)
		const after = "depends_on = [argocd_bootstrap.prod]\nmin_applications = 1\n"
		w.config(registered + applicationSet(after+"preserve_resources_on_deletion = false", "")).apply()
		w.awaitHookFinalizer(generatedApp)

		renamed := strings.Replace(applicationSet(after+"preserve_resources_on_deletion = false", ""), `"set-`, `"new-`, 1)
		w.config(registered+renamed).start("plan").exits(0, "may delete workloads", generatedApp)
		w.config(registered).start("plan").exits(0, "ApplicationSet GROUP deletes workloads", generatedApp)

		workload := w.get(plane, w.configMap("settings")).GetUID()

		// One apply both starts to preserve, and drops an Application that still cascades.
		w.config(registered + strings.Replace(applicationSet(after, ""), `"set-`, `"new-`, 1)).apply("1 changed")
		w.expectGoneWithoutHook(generatedApp)

		w.awaitHookFinalizer("new-GROUP-prod")
		w.config(registered).apply("1 destroyed")
		w.expectGoneWithoutHook("new-GROUP-prod")
		w.equal("the workload's UID", w.get(plane, w.configMap("settings")).GetUID(), workload)
	})
}
