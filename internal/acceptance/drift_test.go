package acceptance

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func (w *world) deployment() kube.Ref {
	return kube.Type{APIVersion: "apps/v1", Kind: "Deployment"}.Named(w.group, "web")
}

// mutateWith puts a mutating webhook in front of one resource, for the objects that have the label mutate=GROUP.
// probe is such an object, and the webhook is in force once its dry run has been seen.
func (w *world) mutateWith(cluster *sandbox.Cluster, resource, probe string, mutate func(spec kube.Fields)) {
	called := make(chan struct{}, 1)
	url := platform.Serve(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		var review kube.Fields
		if err := json.NewDecoder(in.Body).Decode(&review); err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		spec := kube.Map(review, "request", "object", "spec")
		mutate(spec)
		patch := must(json.Marshal([]kube.Fields{{"op": "replace", "path": "/spec", "value": spec}}))(w)
		review["response"] = kube.Fields{"uid": kube.String(review, "request", "uid"), "allowed": true, "patchType": "JSONPatch", "patch": patch}
		_, _ = out.Write(must(json.Marshal(review))(w))
		select {
		case called <- struct{}{}:
		default:
		}
	}))
	w.put(cluster, `{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: GROUP}, webhooks: [{
  name: mutate.example.com, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {mutate: GROUP}},
  clientConfig: {url: "`+url+`", caBundle: `+base64.StdEncoding.EncodeToString([]byte(platform.CA()))+`},
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [`+resource+`]}]}]}`)
	w.eventually("the webhook is in force", func() bool {
		w.ok(cluster.DryRun(w.Context(), must(kube.ParseDocuments(w.expand(probe)))(w)[0]))
		return len(called) > 0
	})
}

func TestAWebhooksRespellingIsNotDrift(t *testing.T) {
	w := newWorld(t)
	const manifest = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: GROUP, labels: {mutate: GROUP}}, spec: {
  replicas: 1, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {
    tolerations: [{key: a, operator: Exists}, {key: b, operator: Exists}], containers: [{name: web, image: "web:1"}]}}}}`
	w.mutateWith(plane, "deployments", manifest, func(spec kube.Fields) {
		pod := kube.Map(spec, "template", "spec")
		for _, container := range kube.Maps(pod, "containers") {
			container["image"] = "mirror.example.com/" + strings.TrimPrefix(kube.String(container, "image"), "mirror.example.com/")
		}
		tolerations := slices.DeleteFunc(kube.Maps(pod, "tolerations"), func(item kube.Fields) bool { return item["key"] == "spot" })
		tolerations = append(tolerations, kube.Fields{"key": "spot", "operator": "Exists"})
		slices.SortFunc(tolerations, func(a, b kube.Fields) int { return strings.Compare(kube.String(b, "key"), kube.String(a, "key")) })
		kube.SetList(pod, tolerations, "tolerations")
	})
	w.put(plane, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: planner, namespace: GROUP}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: planner, namespace: GROUP},
 rules: [{apiGroups: [apps], resources: [deployments], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: planner, namespace: GROUP},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: planner}, subjects: [{kind: ServiceAccount, name: planner, namespace: GROUP}]}`)
	image := func() any {
		return kube.Maps(w.get(plane, w.deployment()).Object, "spec", "template", "spec", "containers")[0]["image"]
	}

	w.config(anyObject("web", manifest, `wait_for = "none"`)).apply()
	w.planIsEmpty()
	w.config(anyObject("web", strings.Replace(manifest, "web:1", "web:2", 1), `wait_for = "none"`)).apply("1 changed")
	w.equal("the image", image(), "mirror.example.com/web:2")

	w.file("plane.kubeconfig", platform.Kubeconfig(w.toPlane.URL, must(plane.ServiceAccountToken(t.Context(), w.group, "planner"))(t), ""))
	w.planIsEmpty()
	w.edit(plane, w.deployment(), `{spec: {replicas: 5}}`)
	plan := w.start("plan")
	plan.exits(0, "1 to change", "replicas: 5")
	w.equal("the plan shows the webhook's spelling", strings.Contains(plan.printed(), "mirror") || strings.Contains(plan.printed(), "spot"), false)
	w.edit(plane, w.deployment(), `{spec: {replicas: 1, template: {spec: {containers: [{name: web, image: "web:3"}]}}}}`)
	w.planHas("1 to change", "mirror.example.com/web:3")
}

func TestAWebhooksRespellingIsNotDriftInATypedResource(t *testing.T) {
	w := newWorld(t)
	const probe = `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: probe, namespace: GROUP, labels: {mutate: GROUP}}, spec: {}}`
	w.mutateWith(platform.Hub, "appprojects", probe, func(spec kube.Fields) {
		spec["description"] = strings.ToUpper(kube.String(spec, "description"))
	})
	w.config(`resource "idp_argocd_project" "this" {
  name        = "GROUP"
  description = "shop"
  labels      = { mutate = "GROUP" }
}`).apply()
	w.planIsEmpty()
	w.edit(platform.Hub, w.project(), `{spec: {description: other}}`)
	w.planHas(`"OTHER" -> "shop"`)
}

func TestIgnoredFieldsStayWithTheirController(t *testing.T) {
	w := newWorld(t)
	hooks := kube.Type{APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingWebhookConfiguration"}.Named("", w.group)
	declare := func(timeout, ca string) string {
		return `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: GROUP}, webhooks: [{
  name: check.example.com, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: ` + timeout + `,
  clientConfig: {service: {namespace: GROUP, name: check}, caBundle: ` + ca + `}}]}`
	}
	const ignore = `ignore_fields = ["/webhooks/*/clientConfig/caBundle"]`
	ca := base64.StdEncoding.EncodeToString([]byte(platform.CA()))
	w.config(anyObject("hooks", declare("5", "Cg=="), ignore)).apply()
	w.put(plane, declare("5", ca))
	w.planIsEmpty()
	w.config(anyObject("hooks", declare("7", "Cg=="), ignore)).apply("1 changed")
	live := w.get(plane, hooks)
	hook := kube.Maps(live.Object, "webhooks")[0]
	w.equal("the timeout", hook["timeoutSeconds"], int64(7))
	w.equal("the CA", kube.String(hook, "clientConfig", "caBundle"), ca)
	w.equal("we own the CA", strings.Contains(kube.FieldsOwnedBy(live, kube.FieldManager).String(), "caBundle"), false)
	w.config(anyObject("hooks", declare("7", "Cg=="), `ignore_fields = ["webhooks.0"]`)).fails("validate", "not a JSON pointer")
}

func TestEmptyingAMapOfACustomResourceNamesTheWayRound(t *testing.T) {
	w := newWorld(t)
	declare := func(orphans string) *world {
		return w.config(anyObject("this", `{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: GROUP, namespace: argocd},
  spec: {`+orphans+` description: d}}`, `cluster = "argocd"`))
	}
	const advice = "Leave the whole map out"
	declare("orphanedResources: {warn: true},").apply()
	declare("orphanedResources: {},").planHas(advice)
	w.fails("apply", "spec.orphanedResources", advice)

	declare("").apply("1 changed")
	w.equal("the spec", kube.Map(w.get(platform.Hub, w.project()).Object, "spec"), kube.Fields{"description": "d"})
	declare("orphanedResources: {},").apply("1 changed")
	w.planIsEmpty()
}

func TestAnEditDisplacesTheAlternativeThatWasThere(t *testing.T) {
	w := newWorld(t)
	workload := func(kind, name, spec, container, volume string) string {
		return `{apiVersion: apps/v1, kind: ` + kind + `, metadata: {name: ` + name + `, namespace: GROUP}, spec: {` + spec + `
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {volumes: [{` + volume + ` name: data}],
    containers: [{` + container + ` name: web, image: web, volumeMounts: [{name: data, mountPath: /data}]}]}}}}`
	}
	const noWait, recreate = `wait_for = "none"`, "strategy: {type: Recreate},"
	imported := workload("Deployment", "imported", "strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 2}},",
		"env: [{name: A, value: a}], livenessProbe: {httpGet: {port: 80}},", "secret: {secretName: s},")
	w.put(plane, imported)
	w.config(anyObject("web", workload("Deployment", "web", "", "", ""), noWait) +
		anyObject("with_null", workload("Deployment", "with-null", "", "", ""), noWait) +
		anyObject("set", workload("StatefulSet", "set", "", "", ""), noWait) +
		anyObject("imported", imported, noWait) + `import {
  to = idp_object.imported
  id = "kubernetes,apps/v1,Deployment,GROUP,imported"
}`).apply()
	others := anyObject("with_null", workload("Deployment", "with-null", "strategy: {type: Recreate, rollingUpdate: null},", "", ""), noWait) +
		anyObject("set", workload("StatefulSet", "set", "updateStrategy: {type: OnDelete},", "", ""), noWait) +
		anyObject("imported", workload("Deployment", "imported", recreate,
			"env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], livenessProbe: {tcpSocket: {port: 80}},", "configMap: {name: c},"), noWait)
	apply := w.config(others + anyObject("web", workload("Deployment", "web", recreate, "", "configMap: {name: c},"), noWait)).start("apply")
	apply.exits(0, "0 added, 4 changed, 0 destroyed")
	w.equal("the plan warned", strings.Contains(apply.printed(), "will fail"), false)
	strategy := func() kube.Fields { return kube.Map(w.get(plane, w.deployment()).Object, "spec", "strategy") }
	w.equal("the strategy", strategy(), kube.Fields{"type": "Recreate"})

	w.config(others + anyObject("web", workload("Deployment", "web", "", "", ""), noWait)).apply("1 changed")
	w.equal("the strategy once it is not declared", strategy()["type"], "RollingUpdate")
	immutable := strings.ReplaceAll(workload("Deployment", "web", recreate, "", ""), "app: web", "app: other")
	w.config(others + anyObject("web", immutable, noWait)).planHas("will fail unless the object is replaced")
}
