package acceptance

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// objects declares an idp_objects for the documents, which go in a file of that name.
func (w *world) objects(name, more string, documents ...string) string {
	w.file(name+".yaml", w.expand(strings.Join(documents, "\n---\n")))
	return fmt.Sprintf("resource \"idp_objects\" %q {\n yaml = file(\"%[1]s.yaml\")\n namespace = \"GROUP\"\n %s\n}\n", name, more)
}

func entry(name, value string, wave int) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {argocd.argoproj.io/sync-wave: "%d"}}, data: {value: %q}}`,
		name, wave, value)
}

const (
	slowWidget  = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: slow}, spec: {size: 1}}`
	widgetReady = `{status: {conditions: [{type: Ready, status: "True"}]}}`
)

func TestObjectsLife(t *testing.T) {
	w := newWorld(t)
	gadget := kube.Type{APIVersion: w.group + ".example.com/v1", Kind: "Gadget"}.Named(w.group+"-new", "g")
	foundations := []string{
		`{apiVersion: GROUP.example.com/v1, kind: Gadget, metadata: {name: g, namespace: GROUP-new}}`, `{apiVersion: v1, kind: Secret, metadata: {name: s}}`,
		sandbox.OpenCRD("GROUP.example.com", "v1", "Gadget"), `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-new}}`,
	}
	declare := func(more string, documents ...string) *world {
		return w.config(w.objects("this", `wait_for = "none"`+"\n"+more, append(documents, foundations...)...) +
			`output "uid" { value = idp_objects.this.objects["ConfigMap/a"].uid }`)
	}
	declare("", entry("a", "1", 1), entry("b", "1", 0)).apply("1 added", `+ "ConfigMap/b"`)
	w.expectExists(plane, gadget, true)
	w.expectWrittenInOrder(plane, "b", "a")
	w.equal("the exported UID", w.output("uid"), string(w.get(plane, w.configMap("a")).GetUID()))

	secret := kube.Secret.Named(w.group, "s")
	w.edit(plane, secret, `{stringData: {key: `+sandbox.Marker+`}}`)
	w.planIsEmpty()
	w.edit(plane, w.configMap("a"), `{data: {value: edited}}`)
	w.remove(plane, w.configMap("b"))
	w.apply("value: edited", `+ "ConfigMap/b"`)
	w.equal("the values", w.valueIn(plane, "a")+w.valueIn(plane, "b"), "11")

	declare("deletion_protection = true", entry("a", "1", 1), entry("b", "1", 0)).apply()
	declare("deletion_protection = true", entry("a", "2", 1)).fails("plan", "Deletion protection is on", "ConfigMap GROUP/b")
	declare("", entry("a", "1", 1), entry("b", "1", 0)).apply()
	declare("", entry("a", "2", 1), entry("c", "2", 0)).apply(`- "ConfigMap/b"`, "deletes objects that have left the text")
	w.expectExists(plane, w.configMap("b"), false)
	w.equal("the values", w.valueIn(plane, "a")+w.valueIn(plane, "c"), "22")
	w.equal("another's value in the Secret", kube.SecretValue(w.get(plane, secret), "key"), sandbox.Marker)
	w.planIsEmpty()

	w.run("destroy")
	for _, ref := range []kube.Ref{w.configMap("a"), secret, kube.Namespace.Named("", gadget.Namespace)} {
		w.expectExists(plane, ref, false)
	}
}

func TestObjectsResumeAfterAFailureInTheMiddle(t *testing.T) {
	w := newWorld(t)
	declare := func(documents ...string) *world { return w.config(w.objects("this", "", documents...)) }
	declare(entry("a", "1", 0), entry("typo", "1", 0), slowWidget, entry("late", "1", 1)).
		interruptAt("apply", "Widget GROUP/slow").exits(1, "Widget GROUP/slow of document 3 (line 5)", "Run apply again")
	w.expectExists(plane, w.configMap("late"), false)
	uid := w.get(plane, w.configMap("a")).GetUID()

	widget := kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named(w.group, "slow")
	w.edit(plane, widget, widgetReady, "status")
	declare(entry("a", "2", 0), slowWidget, entry("late", "2", 1)).apply("deletes what a failed one has left", "ConfigMap GROUP/typo")
	w.expectExists(plane, w.configMap("typo"), false)
	w.equal("the UID", w.get(plane, w.configMap("a")).GetUID(), uid)
	w.equal("whether it is settled", lifecycle.Settled(w.get(plane, w.configMap("a"))), true)

	// The namespace of the last object is missing, so the update fails after it has created another.
	w.config(w.objects("this", "sensitive = true\nfailure_grace = \"0s\"", entry("a", "3", 0), slowWidget, entry("extra", "3", 0),
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: GROUP-none, annotations: {argocd.argoproj.io/sync-wave: "1"}}}`)).
		fails("apply", "Document 4 (line 7)", "GROUP-none")
	w.expectExists(plane, w.configMap("late"), true)
	w.equal("the manifests that a plan would print", kube.Value(w.state().Resources[0].Instances[0], "attributes", "manifests"), nil)
	w.run("destroy")
	for _, name := range []string{"a", "extra", "late"} {
		w.expectExists(plane, w.configMap(name), false)
	}
}

func TestAnObjectThatMovesBetweenResourcesIsNotDeleted(t *testing.T) {
	w := newWorld(t)
	a, b, moving := entry("a", "1", 0), entry("b", "1", 0), entry("moving", "1", 0)
	w.config(w.objects("a", "", a, moving) + w.objects("b", "", b)).apply()
	uid := w.get(plane, w.configMap("moving")).GetUID()
	const afterA = "depends_on = [idp_objects.a]\n"

	w.config(w.objects("a", "", a) + w.objects("b", "", b, moving)).apply("Objects move to another resource")
	w.config(w.objects("a", "", a, moving) + w.objects("b", afterA, b)).apply("Objects move to another resource")
	// Terraform finishes a before it even plans b, so this one cannot be made safe.
	w.config(w.objects("a", "", a)+w.objects("b", afterA, b, moving)).fails("plan", "would delete it on the way", "keep argument")
	w.config(w.objects("a", `keep = ["ConfigMap/moving"]`, a) + w.objects("b", afterA, b, moving)).apply("only forgotten")
	w.config(w.objects("a", "", a)+w.objects("renamed", "", b, moving)).apply("1 added", "1 destroyed")
	w.config(w.objects("a", "", a)+w.objects("renamed", "", b)+`resource "idp_object" "this" {
	  yaml = "{apiVersion: v1, kind: ConfigMap, metadata: {name: moving, namespace: GROUP}}"
	}`).fails("plan", "would delete it on the way")
	w.equal("the UID", w.get(plane, w.configMap("moving")).GetUID(), uid)

	w.config("").apply("2 destroyed")
	w.expectExists(plane, w.configMap("moving"), false)
	w.expectExists(plane, w.configMap("b"), false)
}

func TestObjectsThatExistAlready(t *testing.T) {
	w := newWorld(t)
	w.put(plane, configMapYAML("theirs", "0"))
	documents := []string{entry("ours", "1", -1), entry("theirs", "1", 0)}
	w.config(w.objects("this", "", documents...)).fails("apply", "The apply will refuse", "ConfigMap GROUP/theirs", "adopt_existing")
	w.expectExists(plane, w.configMap("ours"), false)
	w.config(w.objects("this", "adopt_existing = true", documents...)).apply("takes over objects that exist already")
	w.equal("the value", w.valueIn(plane, "theirs"), "1")

	w.discardState()
	w.config(w.objects("this", "", documents...)+"import {\n to = idp_objects.this\n id = \"kubernetes\"\n}").apply("1 imported", "takes over")
	w.planIsEmpty()
	w.run("destroy")
	w.expectExists(plane, w.configMap("theirs"), false)
}

func TestObjectsPlanBeforeTheirClusterAndTheirText(t *testing.T) {
	w := newWorld(t)
	const config = `
	resource "idp_objects" "this" {
	  cluster   = spaces_control_plane.prod.id
	  sensitive = true
	  yaml      = "{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: GROUP}, data: {value: ${terraform_data.late.output}}}"
	}
	resource "terraform_data" "late" { input = %[1]q }`
	w.config(controlPlane("")+config, "a").apply("3 added")
	w.config(controlPlane("")+config, "b").apply("cannot say which objects change")
	w.expectExists(plane, w.configMap("a"), false)
	w.equal("the value", w.valueIn(plane, "b"), "b")
	w.planIsEmpty()
}

func TestObjectsErrorsNameTheDocument(t *testing.T) {
	w := newWorld(t)
	w.config(w.objects("this", "", entry("a", "1", 0), "kind: [")).fails("validate", "document 2 (line 3)")
	w.config(w.objects("this", "", entry("a", "1", 0), `{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, dta: {}}`)).
		fails("plan", "Document 2 (line 3)", "field not declared in schema")
}

func TestObjectsAreHandedOverAndTakenBack(t *testing.T) {
	w := newWorld(t)
	documents := []string{configMapYAML("a", "1"), configMapYAML("b", "1")}
	declare := func(more string) *world {
		return w.config(w.objects("this", `cluster = "argocd"`+"\n"+more, documents...))
	}
	declare("").apply()
	w.gitSyncs(documents[0], "")
	declare(`managed_by = "gitops"`+"\n"+`failure_grace = "0s"`).fails("apply", "ConfigMap GROUP/b", "is not tracked")
	w.gitSyncs(strings.Join(documents, "\n---\n"), "")
	declare(`managed_by = "gitops"`).apply()
	w.expectManager(platform.Hub, w.configMap("b"), kube.FieldManager, false)

	w.gitSyncs(documents[0]+"\n---\n"+configMapYAML("b", "2"), "")
	w.planIsEmpty()
	declare("").planHas("overwrites what Git has changed", "data.value")
	declare(`managed_by = "gitops"`).run("destroy")
	w.equal("the value from Git", w.onHub("b"), "2")
}

// killedAtTheWidget ends an apply with no chance to save state, once it has written the Widget of slowWidget.
func (w *world) killedAtTheWidget() {
	w.Helper()
	run := w.start("apply")
	w.eventually("the Widget exists", func() bool {
		run.stillWaiting()
		return w.exists(plane, kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named(w.group, "slow"))
	})
	for _, pid := range sandbox.Plugins(run.cmd.Process) {
		w.ok(syscall.Kill(pid, syscall.SIGKILL))
	}
	run.exits(1)
}

func TestAKilledUpdateOfObjectsLeavesNothingBehind(t *testing.T) {
	w := newWorld(t)
	declare := func(more ...string) *world {
		return w.config(w.objects("this", "", append(more, entry("a", "1", 0))...))
	}
	declare().apply()
	for _, command := range []string{"apply", "destroy"} {
		declare(entry("added", "1", -1), slowWidget).killedAtTheWidget()
		declare().start(command).exits(0, "deletes what a failed one has left", "ConfigMap GROUP/added")
		w.expectExists(plane, w.configMap("added"), false)
	}
}

func TestObjectsSpareWhatIsKeptOrAdopted(t *testing.T) {
	w := newWorld(t)
	w.put(plane, configMapYAML("theirs", "0"))
	uid := w.get(plane, w.configMap("theirs")).GetUID()
	w.provider += `on_failed_create = "taint"` + "\n"
	const arguments = "adopt_existing = true\nkeep = [\"ConfigMap/GROUP-new/kept\"]"
	documents := []string{
		entry("ours", "1", -1), entry("theirs", "1", -1), `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-new}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, namespace: GROUP-new}}`,
	}
	w.config(w.objects("this", arguments, append(documents, slowWidget)...)).interruptAt("apply", "Widget GROUP/slow").exits(1, "tainted")
	w.config(w.objects("this", arguments, documents...)).apply("1 added, 0 changed, 1 destroyed")
	w.equal("the adopted object's UID", w.get(plane, w.configMap("theirs")).GetUID(), uid)
	w.start("destroy").exits(0, "only forgotten", "Namespace GROUP-new")
	w.expectExists(plane, kube.ConfigMap.Named(w.group+"-new", "kept"), true)
}
