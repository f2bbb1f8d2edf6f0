package acceptance

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestDestroyKeepsGeneratedWorkloads(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.foreignSet()
	w.config(controlPlane("") + bootstrap(selected+`annotations = { addons_repo_path = "bootstrap" }`)).apply()
	w.config(controlPlane("")).apply("1 destroyed")
	w.eventually("the set drops its Application", func() bool { return !w.exists(platform.Hub, w.app(generatedApp)) })
	w.equal("the workload", w.deployed(), "one")
}

func TestWorkloadsOnTheHubAreKeptToo(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.setWith(worldGenerator, "set-{{nameNormalized}}", inCluster)
	w.config(controlPlane("") + bootstrap(selected)).apply()
	w.eventually("the set has generated", func() bool { return w.exists(platform.Hub, w.app(generatedApp)) })
	w.config(controlPlane("")+bootstrap("")).fails("plan", "would make Argo CD delete", generatedApp)
	w.config(controlPlane("")).fails("apply", "Removing this registration would make Argo CD delete", generatedApp)
}

func TestResumedRegistrationKeepsWorkloads(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"bootstrap/web.yaml": deploymentYAML})
	w.setWith(worldGenerator, "set-{{nameNormalized}}", "{{server}}")
	run := w.config(controlPlane("") + bootstrap(selected)).start("apply")
	w.eventually("the set has generated", func() bool { return w.exists(platform.Hub, w.app(generatedApp)) })
	run.interrupt().exits(1)
	w.config(controlPlane("")+bootstrap("")).fails("apply", "unfinished registration would make Argo CD delete", generatedApp)
}

func TestSecondDestroyWaitsForGeneratedWorkloads(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.setWith(worldGenerator, "set-{{nameNormalized}}", "{{server}}")
	w.config(controlPlane("") + bootstrap(selected+"on_destroy = \"delete_workloads\"\ntimeouts { delete = \"2s\" }")).apply()
	w.edit(plane, w.configMap("settings"), `{metadata: {finalizers: [example.com/hold]}}`)
	// A destroy takes its timeout from the state, so every try has the same one.
	destroy := func(string) *running { return w.start("destroy") }
	w.timesOut(destroy, generatedApp+" is not gone after")
	w.timesOut(destroy, generatedApp+" is not gone after")
	w.noRequest(w.toHub, "DELETE")
	w.edit(plane, w.configMap("settings"), `{metadata: {finalizers: null}}`)
}

func TestDestroyOrder(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: GROUP, namespace: argocd},
  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}}`)
	w.config(controlPlane("") + bootstrap(`on_destroy = "delete_workloads"`+"\n"+application(`project = "GROUP"`))).apply()

	w.edit(plane, w.configMap("settings"), `{metadata: {finalizers: [example.com/hold]}}`)
	w.interruptAt("destroy", "held by finalizer resources-finalizer").exits(1,
		"Application argocd/"+bootstrapApp+" is not gone", "held by finalizer resources-finalizer.argocd.argoproj.io")
	w.expectResources(2)
	w.noRequest(w.toHub, "DELETE", "secrets")
	w.noRequest(w.toHost, "DELETE")

	w.edit(plane, w.configMap("settings"), `{metadata: {finalizers: null}}`)
	w.eventually("Argo CD lets go", func() bool { return !w.exists(platform.Hub, w.app(bootstrapApp)) })
	w.run("destroy")
	w.expectExists(plane, w.configMap("settings"), false)
	w.expectExists(plane, kube.Namespace.Named("", w.group), true)
	w.expectExists(platform.Hub, kube.Type{APIVersion: "argoproj.io/v1alpha1", Kind: "AppProject"}.Named("argocd", w.group), true)
}

func TestKeepWorkloadsOverridesAFinalizer(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.config(controlPlane("") + bootstrap(application(""))).apply()
	w.edit(platform.Hub, w.app(bootstrapApp), `{metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}`)
	w.planIsEmpty()
	w.config(controlPlane("") + bootstrap("")).apply("1 changed")
	w.expectExists(platform.Hub, w.app(bootstrapApp), false)
	w.equal("the workload", w.deployed(), "one")
}
