package acceptance

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const (
	movedBetween    = "\nmoved {\n from = %s\n to = %s\n}\n"
	inNoNamespace   = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {value: "1"}}`
	defaultsToGroup = "default_namespace = \"GROUP\"\n"
)

// expectMovedInPlace is expectMoved between two of our own types, which share a field manager.
func (w *world) expectMovedInPlace(cluster *sandbox.Cluster, before *kube.Object) {
	w.Helper()
	w.apply("moved from", "0 added, 1 changed, 0 destroyed")
	w.planIsEmpty()
	w.equal("the UID", w.get(cluster, kube.RefOf(before)).GetUID(), before.GetUID())
	w.expectManager(cluster, kube.RefOf(before), kube.FieldManager, true)
}

func TestMoveFromManifestsToObject(t *testing.T) {
	t.Parallel()
	for typeName, manager := range map[string]string{"kubernetes_manifest": "Terraform", "kubectl_manifest": "kubectl"} {
		t.Run(typeName, func(t *testing.T) {
			w := newWorld(t)
			oldState := func(manifest, uid string) {
				w.foreignState(typeName, kube.Fields{
					"yaml_body": manifest, "live_uid": uid,
					"manifest": kube.Fields{"value": must(kube.ParseDocuments(manifest))(t)[0].Object},
					"object":   kube.Fields{"value": kube.Fields{"metadata": kube.Fields{"uid": uid}}},
				})
			}
			movedTo := func(more string) *world {
				return w.config(anyObject("this", inNoNamespace, more)+moved, typeName, "idp_object.this")
			}
			oldState(`{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: GROUP}, stringData: {k: v}}`, "")
			movedTo(defaultsToGroup).fails("plan", "It holds a Secret")

			before := w.writtenBy(platform.Hub, manager, configMapYAML("a", "edited"))
			oldState(configMapYAML("a", "1"), string(before.GetUID()))
			movedTo(defaultsToGroup).fails("plan", `ConfigMap GROUP/a is not in cluster "kubernetes"`)
			w.put(plane, configMapYAML("a", "another"))
			movedTo(defaultsToGroup).fails("plan", "has another UID")
			movedTo(onTheHub+`default_namespace = "default"`).fails("plan", "this plan would delete it")
			movedTo(onTheHub+defaultsToGroup).planHas("moved from", "0 to add, 1 to change, 0 to destroy")
			// This saves the moved state before any update has said which cluster it is about.
			w.start("apply", "-refresh-only").exits(0)
			w.apply("has changed since its last apply", "data.value", "0 added, 1 changed, 0 destroyed")
			w.planIsEmpty()
			w.equal("the UID", w.get(platform.Hub, w.configMap("a")).GetUID(), before.GetUID())
			w.expectManager(platform.Hub, w.configMap("a"), manager, false)
			w.equal("the value", kube.String(w.get(platform.Hub, w.configMap("a")).Object, "data", "value"), "1")
		})
	}
}

func TestMoveBetweenAPlaneAndAnObjectKeepsItsProtection(t *testing.T) {
	w := newWorld(t)
	const typed, raw, onHost = "spaces_control_plane.prod", "idp_object.prod", "cluster = \"spaces\"\n"
	protected := strings.Replace(controlPlane(`labels = { a = "1" }`), "deletion_protection = false", "", 1)
	w.config(protected).apply()
	before := w.get(platform.Host, w.prod())
	w.config(anyObject("prod", planeYAML, onHost)+movedBetween, typed, raw).fails("plan", "set deletion_protection = true to keep it")

	// The typed resource has no argument for a finalizer.
	withMore := strings.Replace(planeYAML, "labels:", "finalizers: [example.com/kept], labels:", 1)
	w.config(anyObject("prod", withMore, onHost+"deletion_protection = true")+movedBetween, typed, raw).expectMovedInPlace(platform.Host, before)
	w.fails("destroy", "deletion protection is on")
	w.config(protected+movedBetween, raw, typed).expectMovedInPlace(platform.Host, before)
	w.fails("destroy", "deletion protection is on")
	w.equal("whether the finalizer is kept", strings.Contains(strings.Join(w.get(platform.Host, w.prod()).GetFinalizers(), " "), "kept"), true)
	w.edit(platform.Host, w.prod(), `{"metadata": {"finalizers": null}}`)
}

func TestMoveBetweenASetAndAnObject(t *testing.T) {
	w := newWorld(t)
	const typed, raw = "idp_argocd_application_set.this", "idp_object.this"
	w.config(applicationSet(`labels = { dropped = "1" }`, "") + `output "manifest" { value = ` + typed + `.manifest }`).apply()
	before := w.get(platform.Hub, w.set())
	manifest, _ := w.output("manifest").(string)
	manifest = strings.Replace(manifest, "dropped:", "added:", 1)
	w.config(anyObject("this", manifest, onTheHub+"deletion_protection = true")+movedBetween, typed, raw).expectMovedInPlace(platform.Hub, before)
	w.equal("the labels", w.get(platform.Hub, w.set()).GetLabels(), map[string]string{"added": "1"})

	w.config(applicationSet("", "")+movedBetween, raw, typed).fails("plan", "this type has none")
	w.config(anyObject("this", manifest, onTheHub)).apply()
	w.config(applicationSet("", "")+movedBetween, raw, typed).expectMovedInPlace(platform.Hub, before)
	w.equal("the number of labels", len(w.get(platform.Hub, w.set()).GetLabels()), 0)
}
