package acceptance

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func secretResource(arguments string) string {
	return fmt.Sprintf("resource \"idp_secret\" \"this\" {\n namespace = \"GROUP\"\n name = \"given\"\n %s\n}\n", arguments)
}

var secretHolder = holder{
	"idp_secret", "kubernetes,GROUP,given", secretResource(`data_wo = { password = file("marker") }`), false, inPlane(kube.Secret, "given"),
}

func (w *world) expectSecretValues(want map[string]string) {
	w.Helper()
	secret, got := w.get(plane, kube.Secret.Named(w.group, "given")), map[string]string{}
	for key := range kube.Map(secret.Object, "data") {
		got[key] = kube.SecretValue(secret, key)
	}
	w.equal("the Secret's values", got, want)
}

func TestSecret(t *testing.T) {
	w := newWorld(t)
	ref := kube.Secret.Named(w.group, "given")
	w.file("marker", sandbox.Marker)
	w.config(secretResource(`data_wo = { password = file("marker"), user = "ann", empty = "" }`)).apply("1 added")
	w.edit(plane, ref, `{stringData: {theirs: x}}`)
	w.planIsEmpty()

	w.edit(plane, ref, `{stringData: {password: guess}}`)
	w.config(secretResource(`data_wo = { password = file("marker"), host = "db", empty = "" }`)).
		apply(`adds ["host"], changes ["password"], removes ["user"]`, "1 changed")
	w.expectSecretValues(map[string]string{"password": sandbox.Marker, "host": "db", "empty": "", "theirs": "x"})

	w.config(secretResource(`data_wo = { password = terraform_data.late.output }`) + `resource "terraform_data" "late" { input = "late" }`).
		apply("1 added, 1 changed")
	kept := map[string]string{"password": "late", "theirs": "x"}
	w.expectSecretValues(kept)
	w.config(secretResource(`type = "kubernetes.io/tls"`)).fails("apply", `needs the key "tls.crt"`)

	w.importsWithGeneratedConfig("idp_secret kubernetes,GROUP,given")
	w.config(secretResource(`labels = { a = "1" }`)).apply("1 changed")
	w.expectSecretValues(kept)
	w.config(secretResource(`data_wo = { theirs = "x" }`)).apply(`takes over ["theirs"]`)
	w.config(secretResource("")).apply(`removes ["theirs"]`)
	w.expectSecretValues(map[string]string{"password": "late"})
	w.run("destroy")
	w.expectExists(plane, ref, false)
}

func TestSecretThatOthersDeleteAndMakeAgain(t *testing.T) {
	w := newWorld(t)
	ref := kube.Secret.Named(w.group, "given")
	w.config(secretResource(`data_wo = {}`)).start("apply").passesWithProof()
	w.remove(plane, ref)
	w.config(secretResource("")).planHas("The Secret will have no values")
	w.config(secretResource(`data_wo = {}`)).apply("1 added")

	w.remove(plane, ref)
	w.ok(plane.PutObjects(t.Context(), ref.New()))
	w.planHas("Another object has taken the name")
	w.fails("apply", "already exists")
}

// secretCases belong to the sweep of markers.
var secretCases = []markerCase{
	{"a Secret's changed value", false, func(w *markerWorld) {
		w.create(secretHolder.config)
		w.file("marker", sandbox.Marker+"2")
		w.step(savePlan, 2, `changes ["password"]`)
		w.step("apply "+planFile, 0)
		w.expectSecretValues(map[string]string{"password": sandbox.Marker + "2"})
	}},
	{"a policy that echoes a Secret's value", false, func(w *markerWorld) {
		w.echoPasswords(plane, w.group, `object.metadata.namespace == 'GROUP'`)
		w.file("marker", sandbox.Marker)
		w.config(secretHolder.config)
		w.step("apply", 1, "weak password")
	}},
}
