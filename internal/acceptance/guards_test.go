package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const (
	onTheHub    = "cluster = \"argocd\"\n"
	briefGrace  = "failure_grace = \"1s\"\n"
	keepsThem   = "keeps its workloads"
	deletesThem = "deletes its workloads"
)

func TestRawControlPlaneIsGuarded(t *testing.T) {
	w := newWorld(t)
	// The provider's own Space is another cluster, so nothing may be looked for there.
	w.provider = fmt.Sprintf("kubernetes { config_path = %q }\ncluster {\n name = \"other\"\n config_path = %q\n}\n",
		w.Dir+"/hub.kubeconfig", w.Dir+"/host.kubeconfig")
	declare := func(label, more string) *world {
		return w.config(anyObject("prod", `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane,
		  metadata: {name: prod, namespace: GROUP, labels: {a: "`+label+`"}},
		  spec: {crossplane: {version: 2.0.7-up.2}, writeConnectionSecretToRef: {name: kubeconfig-prod}}}`, "cluster = \"other\"\n"+more))
	}
	w.behave(sandbox.Behaviour{SecretAfter: time.Second})
	declare("1", "").apply()
	w.expectExists(platform.Host, kube.Secret.Named(w.group, "kubeconfig-prod"), true)

	w.edit(platform.Host, w.prod(), `{spec: {crossplane: {version: 2.0.8-up.1}}}`)
	declare("2", "").apply("1 changed")
	w.equal("the version", kube.String(w.get(platform.Host, w.prod()).Object, "spec", "crossplane", "version"), "2.0.8-up.1")

	w.config(anyObject("prod", strings.Replace(planeYAML, "prod", "renamed", 1), `cluster = "other"`))
	replacing := w.start("plan")
	replacing.exits(0, "must be replaced", "This plan deletes control plane GROUP/prod")
	w.equal("whether an empty plane is said to be refused", strings.Contains(replacing.printed(), "may refuse"), false)

	w.behave(sandbox.Behaviour{APIAfter: time.Hour})
	w.fails("destroy", "The apply may refuse to delete control plane GROUP/prod", "that cannot be checked")
	w.noRequest(w.toHost, "DELETE")
	declare("2", "abandon_managed_resources = true").apply("1 changed")
	w.run("destroy")
	w.expectExists(platform.Host, w.prod(), false)
	w.noRequestAtAll(w.toHub)
}

func TestReplacingARawControlPlaneMakesItsContentsAgain(t *testing.T) {
	w := newWorld(t)
	w.config(anyObject("prod", planeYAML, `cluster = "spaces"`) +
		anyObject("a", configMapYAML("a", "1"), "cluster = \"GROUP/prod\"\ndepends_on = [idp_object.prod]")).apply()
	w.start("plan", "-replace=idp_object.prod").exits(0, "2 to add, 0 to change, 2 to destroy")
}

func TestRawApplicationSetWaitsAndKeepsWorkloads(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"one/a.yaml": configMapYAML("a", "1"), "two/a.yaml": configMapYAML("a", "2")})
	declare := func(path, more string) *world {
		return w.config(anyObject("set", `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP, namespace: argocd},
		  spec: {generators: [{list: {elements: [{path: `+path+`}]}}], template: {metadata: {name: GROUP}, spec: {project: default,
		    source: {repoURL: "REPO", path: "{{path}}"}, destination: {server: "`+inCluster+`"}, syncPolicy: {automated: {}}}}}}`,
			onTheHub+`outputs = { app = "self.status.resources[0].name" }`+"\n"+more) + `output "app" { value = idp_object.set.values.app }`)
	}
	declare("one", "").apply()
	w.equal("the output", w.output("app"), "GROUP")
	declare("typo", briefGrace).fails("apply", "app path does not exist")
	declare("two", "").apply()
	w.equal("the deployed value", w.onHub("a"), "2")

	w.start("destroy").exits(0, "Deleting ApplicationSet argocd/GROUP "+keepsThem)
	w.expectExists(platform.Hub, w.app("GROUP"), false)
	w.equal("the value that is kept", w.onHub("a"), "2")
}

func TestRawApplicationDeletesWorkloadsOnlyIfItsYAMLAsks(t *testing.T) {
	w := newWorld(t)
	const finalizer = "finalizers: [resources-finalizer.argocd.argoproj.io]"
	w.commit(map[string]string{"kept/a.yaml": configMapYAML("kept", "1"), "deleted/a.yaml": configMapYAML("deleted", "1")})
	asking := strings.Replace(childApplicationYAML("GROUP-deleted", "deleted"), "namespace: argocd", "namespace: argocd, "+finalizer, 1)
	w.config(anyObject("kept", childApplicationYAML("GROUP-kept", "kept"), onTheHub) + anyObject("deleted", asking, onTheHub)).apply()
	w.edit(platform.Hub, w.app("GROUP-kept"), "{metadata: {"+finalizer+"}}")

	w.start("destroy").exits(0, "argocd/GROUP-kept "+keepsThem, "argocd/GROUP-deleted "+deletesThem)
	w.expectExists(platform.Hub, w.configMap("kept"), true)
	w.expectExists(platform.Hub, w.configMap("deleted"), false)
}

func TestNamespaceAndCRDDoNotTakeOthersAlong(t *testing.T) {
	w := newWorld(t)
	const (
		onHost = "cluster = \"spaces\"\n"
		gadget = `{apiVersion: GROUP.example.com/v1, kind: Gadget, metadata: {name: theirs, namespace: GROUP}}`
	)
	namespace := kube.Namespace.Named("", w.group+"-team")
	inside := kube.ConfigMap.Named(namespace.Name, "a")
	containers := func(more string) string {
		return anyObject("namespace", `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-team}}`, onHost+briefGrace) +
			anyObject("crd", sandbox.OpenCRD("GROUP.example.com", "v1", "Gadget"), onHost+briefGrace+more)
	}
	content := anyObject("a", strings.Replace(configMapYAML("a", "1"), "GROUP", "GROUP-team", 1), onHost)
	w.config(containers("") + strings.Replace(content, onHost, onHost+"depends_on = [idp_object.namespace]", 1)).apply()
	w.put(platform.Host, gadget)

	w.config(content).fails("apply",
		"Deleting Namespace GROUP-team deletes what it holds", "(1: ConfigMap GROUP-team/a (another Terraform resource manages it))",
		"(1: Gadget GROUP/theirs)", "It still holds objects", "delete_contents = true")
	w.noRequest(w.toHost, "DELETE")

	// The ConfigMap now goes side by side with its namespace, with no dependency between them.
	w.config(strings.Replace(containers("delete_contents = true"), briefGrace, "", 1) + content).apply("2 changed")
	held := kube.ConfigMap.Named(namespace.Name, "held")
	w.put(platform.Host, `{apiVersion: v1, kind: ConfigMap, metadata: {name: held, namespace: GROUP-team, finalizers: [example.com/hold]}}`)
	const finalizer = "example.com/hold in 1 resource instances"
	w.startLogged("destroy").await(finalizer).awaitOutput("idp_object.a: Destruction complete", "idp_object.crd: Destruction complete").
		interrupt().exits(1, "Namespace GROUP-team is not gone", finalizer)
	w.expectExists(platform.Host, inside, false)
	w.expectResources(1)
	w.edit(platform.Host, held, `{metadata: {finalizers: null}}`)
}

func TestRenameThatIsUnknownAtPlanDeletesNothing(t *testing.T) {
	w := newWorld(t)
	declare := func(name string) *world {
		return w.config(`resource "terraform_data" "name" { input = "` + name + `" }` + "\n" + anyObject("this",
			"{apiVersion: v1, kind: ConfigMap, metadata: {namespace: GROUP, name: ${terraform_data.name.output}}}", ""))
	}
	declare("a").apply()
	declare("b").fails("apply", "inconsistent final plan")
	w.expectExists(plane, w.configMap("a"), true)
	w.apply("1 added, 0 changed, 1 destroyed")
}
