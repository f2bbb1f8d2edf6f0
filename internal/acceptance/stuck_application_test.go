package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// failsSoon leaves a wait so much time that "failed" in its error shows that it ended before the timeout.
const failsSoon = `failure_grace = "2s"` + "\ntimeouts { create = \"2m\" }\n"

const suspendedJobYAML = `apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  suspend: true
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: example.com/migrate}]}
`

func TestASuspendedJobIsNamedAndCanBeAccepted(t *testing.T) {
	overBothTransports(t, func(w *world) {
		commit := w.commit(map[string]string{"app/job.yaml": suspendedJobYAML})
		run := w.config(hubApplication(automated+failsSoon, `path = "app"`)).start("apply")
		// The sandbox has no Job controller to set this condition.
		job := kube.Type{APIVersion: "batch/v1", Kind: "Job"}.Named(w.group, "migrate")
		w.eventually("the Job exists", func() bool { return w.exists(platform.Hub, job) })
		w.edit(platform.Hub, job, `status: {conditions: [{type: Suspended, status: "True", reason: JobSuspended}]}`, "status")
		run.exits(1, "Application argocd/GROUP failed", "Job GROUP/migrate", "(at commit "+commit[:12]+")", "accept-suspended")

		w.config(hubApplication(automated+failsSoon+`annotations = { "readiness.idp-bridge.io/accept-suspended" = "true" }`, `path = "app"`))
		w.apply("1 added")
		w.planIsEmpty()
	})
}

func TestASuspendedJobIsNamedByItsSpecAlone(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"app/job.yaml": suspendedJobYAML})
		w.config(hubApplication(automated+failsSoon, `path = "app"`)).
			fails("apply", "Application argocd/GROUP failed", "Job GROUP/migrate: suspended", "Resume it")
	})
}

func TestASuspendedJobThatHoldsUpAWaveIsNamed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{
			"app/job.yaml":   suspendedJobYAML,
			"app/later.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: '1'}}",
		})
		run := w.config(hubApplication(automated+failsSoon, `path = "app"`)).start("apply")
		run.exits(1, "Application argocd/GROUP failed", "Job GROUP/migrate: suspended", "sync goes on only once")
		w.equal("the lines about the missing child", strings.Count(run.printed(), "ConfigMap "+w.group+"/later"), 1)
		w.equal("the advice to change the transport", strings.Count(run.printed(), "out of reach"), 0)
	})
}

func TestADenyWindowIsNamed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: GROUP, namespace: argocd},
			spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}],
				syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"]}]}}`)
		commit := w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.config(hubApplication(automated+failsSoon+`project = "GROUP"`, `path = "app"`))
		w.fails("apply", "Application argocd/GROUP failed", `in project "GROUP", the deny window "* * * * *"`, "(at commit "+commit[:12]+")")

		w.edit(platform.Hub, kinds.AppProject.Named(sandbox.ArgoCDNamespace, w.group), `spec: {syncWindows: null}`)
		w.config(hubApplication(automated+`project = "GROUP"`, `path = "app"`)).apply("1 added")
		w.equal("the value", w.onHub("a"), "1")
	})
}

func TestSkipReconcileIsNamed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		first := w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.put(platform.Hub, childApplicationYAML("GROUP", "app"))
		at := func(revision string) *world {
			return w.config(gate(`failure_grace = "2s"`+"\n"+applicationTarget(fmt.Sprintf("revision = %q", revision)), "2m"))
		}
		at(first).apply("1 added")

		w.edit(platform.Hub, w.app("GROUP"), `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`)
		at(w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "2")}))
		w.fails("apply", "Application argocd/GROUP failed", "argocd.argoproj.io/skip-reconcile", "(at commit "+first[:12]+")")

		w.edit(platform.Hub, w.app("GROUP"), `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: null}}`)
		w.config(gate(applicationTarget(""), "2m")).apply("1 added")
		w.equal("the value", w.onHub("a"), "2")
	})
}
