package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestFailedCreateIsTaintedOnRequest(t *testing.T) {
	w := newWorld(t)
	w.provider += `on_failed_create = "taint"` + "\n"
	w.commit(map[string]string{"bootstrap/broken.yaml": "kind: [unclosed"})
	w.config(theMainJob("", "failure_grace = \"1s\"\n")).fails("apply", "saved in state as tainted")
	w.expectResources(3)
	w.run("destroy")
	w.equal("the registrations", len(w.registrations("GROUP/prod")), 0)
	w.expectExists(platform.Hub, w.app(bootstrapApp), false)

	// A protected plane could not be replaced, so it is resumed all the same.
	w.behave(sandbox.Behaviour{Stuck: true})
	w.config(protectedPlane()).interruptAt("apply", "Ready=False").exits(1, "Run apply again to resume")
	w.expectResources(0)
}

func TestReplacementThatResumesItsPredecessorKeepsIt(t *testing.T) {
	w := newWorld(t)
	w.provider += `on_failed_create = "taint"` + "\n"
	w.behave(sandbox.Behaviour{Stuck: true})
	w.config(controlPlane("lifecycle { create_before_destroy = true }")).interruptAt("apply", "Ready=False").exits(1, "tainted")
	w.behave(sandbox.Behaviour{})
	w.apply("1 added")
	w.noRequest(w.toHost, http.MethodDelete, "controlplanes/prod")
	w.planIsEmpty()
}

func TestResumedCreateDropsWhatIsNoLongerAskedFor(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"good/a.yaml": configMapYAML("a", "1")})
		w.config(hubApplication("automated { prune = true }\nlabels = { old = \"1\" }\nfailure_grace = \"1s\"",
			"path = \"missing\"\nhelm { parameters = { old = \"1\" } }")).fails("apply", "unfinished create")
		w.config(hubApplication(`wait_for = "none"`, `path = "good"`)).apply()
		app := w.get(platform.Hub, w.app("GROUP"))
		w.equal("the labels", app.GetLabels(), map[string]string{})
		w.equal("automated sync", kube.Value(app.Object, "spec", "syncPolicy", "automated"), nil)
		w.equal("the Helm parameters", kube.Value(app.Object, "spec", "source", "helm", "parameters"), nil)
	})
}

func TestUpdateKeepsWhatOthersPutInLists(t *testing.T) {
	overBothTransports(t, func(w *world) {
		declare := func(label, replicas string) *world {
			return w.config(hubApplication(fmt.Sprintf("wait_for = \"none\"\nlabels = { a = %q }", label),
				fmt.Sprintf("path = \"one\"\nhelm { parameters = { replicas = %q } }", replicas), `path = "two"`))
		}
		declare("1", "1").apply()
		w.edit(platform.Hub, w.app("GROUP"), `{spec: {sources: [
		  {repoURL: "REPO", path: one, helm: {valuesObject: {tier: gold}, parameters: [{name: replicas, value: "1"}, {name: image.tag, value: v2}]}},
		  {repoURL: "REPO", path: two}]}}`)
		w.planIsEmpty()
		declare("2", "1").apply("1 changed")
		declare("2", "3").apply("1 changed")
		w.equal("the first source's helm", kube.Map(kube.Maps(w.get(platform.Hub, w.app("GROUP")).Object, "spec", "sources")[0], "helm"), kube.Fields{
			"valuesObject": kube.Fields{"tier": "gold"},
			"parameters":   []any{kube.Fields{"name": "replicas", "value": "3"}, kube.Fields{"name": "image.tag", "value": "v2"}},
		})
		w.planIsEmpty()
	})
}

func TestEditReachesAOneItemSourcesList(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: GROUP, namespace: argocd},
  spec: {project: default, sources: [{repoURL: "REPO", path: one}], destination: {server: "`+inCluster+`", namespace: GROUP}}}`)
		w.config(hubApplication(`wait_for = "none"`, `path = "two"`) + "import {\n to = idp_argocd_application.this\n id = \"GROUP\"\n}\n").apply()
		spec := kube.Map(w.get(platform.Hub, w.app("GROUP")).Object, "spec")
		w.equal("the path in sources", kube.String(kube.Maps(spec, "sources")[0], "path"), "two")
		w.equal("the source that Argo CD would ignore", spec["source"], nil)
		w.planIsEmpty()
	})
}

func TestPlansSayWhatADestroyDoesToGitsObjects(t *testing.T) {
	w := newWorld(t)
	declare := func(cluster, managedBy string) *world {
		return w.config(anyObject("this", configMapYAML("a", "1"), fmt.Sprintf("cluster = %q\nmanaged_by = %q", cluster, managedBy)))
	}
	w.provider += fmt.Sprintf("cluster {\n name = \"hub\"\n config_path = %q\n}\n", w.Dir+"/hub.kubeconfig")
	declare("argocd", "terraform").apply()
	w.gitSyncs(configMapYAML("a", "1"), "")
	declare("argocd", "gitops").start("plan", "-destroy").exits(0, "This plan deletes an object that Git also has")
	declare("hub", "gitops").fails("plan", "both replaces ConfigMap GROUP/a and hands it over")

	// A run that is killed after the hand-over leaves state saying that Terraform manages the object.
	state := w.stateText()
	declare("argocd", "gitops").apply()
	w.start("plan", "-destroy").exits(0, "only forgets the object")
	w.file("terraform.tfstate", state)
	w.start("destroy").exits(0, "An object that Git manages was not deleted")
	w.expectExists(platform.Hub, w.configMap("a"), true)
}

func TestObjectsAreNotReplacedAndHandedOverAtOnce(t *testing.T) {
	w := newWorld(t)
	w.provider += fmt.Sprintf("cluster {\n name = \"hub\"\n config_path = %q\n}\n", w.Dir+"/hub.kubeconfig")
	declare := func(cluster, managedBy string) *world {
		return w.config(`resource "idp_objects" "this" {
		  cluster    = %q
		  managed_by = %q
		  yaml       = %q
		}`, cluster, managedBy, configMapYAML("a", "1"))
	}
	declare("argocd", "terraform").apply()
	declare("hub", "gitops").fails("plan", "both replaces the objects and hands them over")
}

func TestTwoNamesOfOneClusterCannotShareAnObject(t *testing.T) {
	w := newWorld(t)
	w.provider += fmt.Sprintf("cluster {\n name = \"twin\"\n config_path = %q\n}\n", w.Dir+"/plane.kubeconfig")
	w.config(anyObject("a", configMapYAML("a", "1"), "")+anyObject("b", configMapYAML("a", "1"), `cluster = "twin"`)).
		fails("apply", "Another resource in this configuration also creates")
	w.expectResources(1)
}

func TestSensitiveKeepsTheManifestOutOfThePlan(t *testing.T) {
	w := newWorld(t)
	const value = "hunter2-in-a-helm-parameter"
	w.config(hubApplication("sensitive = true\nwait_for = \"none\"", `path = "one"`+"\nhelm { parameters = { password = sensitive(file(\"value\")) } }") +
		"output \"manifest\" {\n value = idp_argocd_application.this.sensitive_manifest\n sensitive = true\n}")
	w.file("value", value)
	run := w.start("apply")
	run.exits(0, "sensitive_manifest = (sensitive value)")
	w.equal("whether the plan prints the value", strings.Contains(run.printed(), value), false)
	w.contains(fmt.Sprint(w.output("manifest")), value)
	w.planIsEmpty()
}

func TestRotationAfterASavedPlan(t *testing.T) {
	w := newWorld(t)
	declare := func(grace string) *world {
		return w.config(`resource "idp_secret_sync" "this" {
		  namespace     = "GROUP"
		  name          = "copy"
		  keys          = ["password"]
		  failure_grace = %q
		  source {
		    namespace = "GROUP"
		    name      = "db"
		  }
		}`, grace)
	}
	w.putSecret(plane, "db", "password: "+sandbox.Marker+"1")
	declare("1m").apply()
	declare("2m").run("plan", "-out="+planFile)
	w.putSecret(plane, "db", "password: "+sandbox.Marker+"2")
	w.run("apply", planFile)
	w.equal("the copy", kube.SecretValue(w.get(plane, kube.Secret.Named(w.group, "copy")), "password"), sandbox.Marker+"2")

	w.putSecret(plane, "db", "password: "+sandbox.Marker+"3")
	w.planHas("A credential has rotated", "Secret GROUP/copy")
}

func TestUnknownHubNamespaceLeavesTheManifestUnknown(t *testing.T) {
	w := newWorld(t)
	w.provider = strings.Replace(w.provider, "argocd {", "argocd {\nnamespace = terraform_data.namespace.output", 1)
	w.config(`resource "terraform_data" "namespace" { input = "GROUP" }` + hubApplication(`wait_for = "none"`, `path = "one"`)).apply("2 added")
	w.expectExists(platform.Hub, w.app("GROUP").Named(w.group, w.group), true)
}
