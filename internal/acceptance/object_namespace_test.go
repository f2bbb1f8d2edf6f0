package acceptance

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestObjectDefaultNamespace(t *testing.T) {
	w := newWorld(t)
	w.provider += "\nskip_dry_run = true\n"
	w.config(anyObject("this", inNoNamespace, `cluster = "GROUP/later"`)).fails("plan", "ConfigMap is a namespaced kind", "default_namespace")
	w.config(`resource "idp_objects" "this" {`+"\n cluster = \"GROUP/later\"\n yaml = %q\n}", inNoNamespace).
		fails("plan", "ConfigMap is a namespaced kind", "namespace in idp_objects")
	w.put(plane, sandbox.OpenCRD("GROUP.example.com", "v1", "Gadget"))
	w.config(anyObject("this", `{apiVersion: GROUP.example.com/v1, kind: Gadget, metadata: {name: a}}`, "")).
		fails("plan", "Gadget is a namespaced kind", "default_namespace")

	w.config(anyObject("this", inNoNamespace, defaultsToGroup)).apply()
	w.edit(plane, w.configMap("a"), `{"data": {"value": "2"}}`)
	w.apply("0 added, 1 changed, 0 destroyed")
	w.planIsEmpty()
	w.config(anyObject("this", configMapYAML("a", "1"), `default_namespace = "unused"`)).apply("0 added, 1 changed, 0 destroyed")
	w.config(anyObject("this", inNoNamespace, defaultsToGroup)).apply("0 added, 1 changed, 0 destroyed")
	w.config(anyObject("this", inNoNamespace, `default_namespace = "default"`)).planHas("must be replaced")
	w.config(anyObject("this", inNoNamespace, defaultsToGroup+onTheHub)).planHas("must be replaced")
}

func TestObjectWaitsForANamespaceOfTheSameRun(t *testing.T) {
	w := newWorld(t)
	const inTeam = "default_namespace = \"GROUP-team\"\n"
	w.config(anyObject("a", inNoNamespace, inTeam+briefGrace)).fails("apply", `namespaces "GROUP-team" not found`, "correct its name")
	// The Namespace comes last, and nothing tells Terraform that the ConfigMap needs it.
	w.config(anyObject("a", inNoNamespace, inTeam) + `resource "terraform_data" "slow" {
	  provisioner "local-exec" { command = "sleep 1" }
	}
	` + anyObject("team", `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-team}}`, inTeam+"depends_on = [terraform_data.slow]")).apply()
	w.expectExists(plane, kube.ConfigMap.Named(w.group+"-team", "a"), true)
	w.planIsEmpty()
}
