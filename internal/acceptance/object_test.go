package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func anyObject(name, manifest, more string) string {
	return fmt.Sprintf("resource \"idp_object\" %q {\n yaml = %q\n %s\n}\n", name, manifest, more)
}

func TestObjectLife(t *testing.T) {
	w := newWorld(t)
	const address = "idp_object.this"
	ref, updated := w.configMap("a"), anyObject("this", configMapYAML("a", "2"), "")
	reformatted := "\ufeff--- # saved on Windows\r\n{kind: ConfigMap, apiVersion: v1, data: {value: '2'},\r\n metadata: {namespace: GROUP, name: a, uid: pasted}}\r\n---\r\n"
	w.steps(
		resource.TestStep{Config: anyObject("this", configMapYAML("a", "1")+"  dropped: x\n", "")},
		resource.TestStep{
			Config: updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
			PostApplyFunc: func() { w.equal("the data", w.get(plane, ref).Object["data"], kube.Fields{"value": "2"}) },
		},
		resource.TestStep{Config: anyObject("this", reformatted, ""), ConfigPlanChecks: expectAction(address, plancheck.ResourceActionNoop)},
		resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: []string{"yaml"}},
		resource.TestStep{
			PreConfig: func() { w.edit(plane, ref, `{data: {value: drifted, theirs: x}}`) },
			Config:    updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
			PostApplyFunc: func() {
				w.equal("the data", w.get(plane, ref).Object["data"], kube.Fields{"theirs": "x", "value": "2"})
			},
		},
		resource.TestStep{PreConfig: func() { w.remove(plane, ref) }, Config: updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionCreate)},
		resource.TestStep{Config: anyObject("this", configMapYAML("b", "2"), ""), ConfigPlanChecks: expectAction(address, plancheck.ResourceActionReplace)},
	)
	w.expectExists(plane, ref, false)
	w.expectExists(plane, w.configMap("b"), false)
}

func TestObjectInAPlaneOfTheSameApply(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{ClusterAdmin: true}) // For the CRD and the Deployment.
	const inPlane = "cluster = spaces_control_plane.prod.id\n"
	const gadget = `{apiVersion: GROUP.example.com/v1, kind: Gadget, metadata: {name: x, namespace: GROUP}, spec: {size: 1}}`
	deployment := strings.Replace(deploymentYAML, "example.com/web}", "example.com/web, resources: {limits: {cpu: 0.5}}}", 1)
	declare := func(timeout string) *world {
		return w.config(controlPlane(`connection_secret_name = ""`) + anyObject("crd", sandbox.OpenCRD("GROUP.example.com", "v1", "Gadget"), inPlane) +
			anyObject("web", deployment, inPlane+`wait_for = "none"`) +
			anyObject("gadget", gadget, inPlane+`outputs = { ip = "self.status.ip" }`+"\n"+fmt.Sprintf("timeouts { create = %q }", timeout)) +
			`output "ip" { value = idp_object.gadget.values.ip }`)
	}
	declare("30m").startLogged("apply").await("Gadget GROUP/x: no status yet").
		awaitOutput("idp_object.crd: Creation complete", "idp_object.web: Creation complete").
		interrupt().exits(1, "Gadget GROUP/x is not ready", "Run apply again to resume")
	ref := kube.Type{APIVersion: w.group + ".example.com/v1", Kind: "Gadget"}.Named(w.group, "x")
	w.edit(plane, ref, `{status: {ip: 192.0.2.1, conditions: [{type: Ready, status: "True"}]}}`, "status")
	declare("1m").apply("1 added")
	w.equal("the output", w.output("ip"), "192.0.2.1")
	w.edit(plane, ref, `{status: {ip: null}}`, "status")
	w.planIsEmpty()

	w.remove(plane, kube.DefinitionOf(ref.Type))
	w.planHas("2 to add, 0 to change")
	w.remove(platform.Host, w.prod())
	w.planHas("4 to add, 0 to change")
}

func TestObjectMistakes(t *testing.T) {
	w := newWorld(t)
	config := ""
	for i, manifest := range []string{
		`{apiVersion: v1, kind: Secret, metadata: {name: x}}`, configMapYAML("a", "1") + "---\n" + configMapYAML("b", "1"),
		configMapYAML("a", "1") + "data: {}\n", `{apiVersion: v1, kind: ConfigMap}`, `{apiVersion: v1, kind: ConfigMap, metadata: {name: x, labels: {a: 1}}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: x}, data: ` + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "}",
	} {
		config += anyObject(fmt.Sprint("o", i), manifest, "")
	}
	w.config(config+`resource "idp_object" "big" { yaml = format("%4000000s", "#") }`).fails("validate",
		"idp_secret, whose data_wo", "holds 2 objects", `key "data" already set`, "needs apiVersion, kind and metadata.name", "put it in quotes", "more than 200 levels", "takes at most 3145728")
}

func TestPlanAsksTheServer(t *testing.T) {
	w := newWorld(t)
	w.put(plane, `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: GROUP}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [configmaps]}]},
  validations: [{expression: "!has(object.data) || object.data.value != 'forbidden'", message: that value is not allowed here, reason: Forbidden}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: GROUP}, spec: {
  policyName: GROUP, validationActions: [Deny], matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: GROUP}}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: planner, namespace: GROUP}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: planner, namespace: GROUP},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: planner, namespace: GROUP}]}`)
	forbidden := configMapYAML("a", "forbidden")
	w.eventually("the policy is in force", func() bool {
		return kube.IsDenial(plane.DryRun(t.Context(), must(kube.ParseDocuments(w.expand(forbidden)))(t)[0]))
	})
	w.config(anyObject("a", forbidden, "")+anyObject("b", configMapYAML("b", "1")+"daat: {}\n", "")).fails("plan", "that value is not allowed here", ".daat: field not declared in schema", "skip_dry_run")

	w.config(anyObject("a", configMapYAML("a", "1")+"immutable: true\n", "")).apply()
	w.config(anyObject("a", configMapYAML("a", "2")+"immutable: true\n", "")).planHas("will fail unless the object is replaced")
	w.start("apply", "-replace=idp_object.a").exits(0, "1 added")

	w.file("plane.kubeconfig", platform.Kubeconfig(w.toPlane.URL, must(plane.ServiceAccountToken(t.Context(), w.group, "planner"))(t), ""))
	w.config(anyObject("a", configMapYAML("a", "2")+"immutable: true\n", "") + anyObject("c", configMapYAML("c", "1"), "")).planHas("1 to add")
}

func TestObjectFollowsItsKindToAnotherVersion(t *testing.T) {
	w := newWorld(t)
	crd := must(kube.ParseDocuments(w.expand(sandbox.OpenCRD("GROUP.example.com", "v1", "Gateway"))))(t)[0]
	// No rule would guess this plural.
	crd.SetName("doors." + w.group + ".example.com")
	kube.Set(crd.Object, "doors", "spec", "names", "plural")
	w.ok(plane.PutObjects(t.Context(), crd))
	declare := func(version string) *world {
		return w.config(anyObject("this", "{apiVersion: GROUP.example.com/"+version+", kind: Gateway, metadata: {name: x, namespace: GROUP}}", `wait_for = "none"`) +
			`output "version" { value = idp_object.this.ref.api_version }`)
	}
	declare("v1").apply()

	old := kube.Maps(crd.Object, "spec", "versions")[0]
	kube.SetList(crd.Object, []kube.Fields{kube.MergePatch(old, kube.Fields{"served": false, "storage": false}), kube.MergePatch(old, kube.Fields{"name": "v2"})}, "spec", "versions")
	w.ok(plane.PutObjects(t.Context(), crd))
	declare("v2").apply("0 added", "0 destroyed")
	w.equal("the version in ref", w.output("version"), "GROUP.example.com/v2")
	w.planIsEmpty()
}

func TestImportedObjectKeepsWhatOthersWrote(t *testing.T) {
	w := newWorld(t)
	w.put(plane, configMapYAML("a", "1")+"  theirs: x\n")
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: GROUP, namespace: %s}, rules: [],\n" +
		" aggregationRule: {clusterRoleSelectors: [{matchLabels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}}]}}"
	declare := func(namespace string) *world {
		return w.config(anyObject("role", fmt.Sprintf(role, namespace), "") + anyObject("this", configMapYAML("a", "2")+"binaryData: {}\n", "") +
			"import {\n to = idp_object.this\n id = \"kubernetes,v1,ConfigMap,GROUP,a\"\n}")
	}
	declare("stray").apply("1 imported, 1 added, 1 changed")
	w.equal("the data", w.get(plane, w.configMap("a")).Object["data"], kube.Fields{"theirs": "x", "value": "2"})
	w.planIsEmpty()
	declare("other").apply("0 added, 1 changed, 0 destroyed")
	w.importsWithGeneratedConfig(`idp_object { api_version = "v1", kind = "ConfigMap", namespace = "GROUP", name = "a" }`)
}
