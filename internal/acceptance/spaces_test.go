package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestGroup(t *testing.T) {
	w := newWorld(t)
	const protection = "spaces.upbound.io/group-deletion-protection"
	ref := kube.Namespace.Named("", w.group+"-team")
	declare := func(protected bool) *world {
		return w.config("resource \"idp_spaces_group\" \"this\" {\n name = \"GROUP-team\"\n labels = { a = \"1\" }\n deletion_protection = %t\n failure_grace = \"1s\"\n}", protected)
	}
	w.Env = append(w.Env, "TFC_WORKSPACE_SLUG=acme/platform")
	declare(true).apply()
	w.equal("the labels", w.get(platform.Host, ref).GetLabels(), map[string]string{
		"a": "1", "kubernetes.io/metadata.name": "GROUP-team", "spaces.upbound.io/group": "true", protection: "true",
		"idp-bridge.io/owner": "9333e523c88257a5a6f03e7ad97a278a",
	})
	w.edit(platform.Host, ref, `{metadata: {labels: {`+protection+`: null}}}`)
	w.fails("destroy", "deletion protection is on")
	w.apply("1 changed")
	w.importsWithGeneratedConfig("idp_spaces_group GROUP-team")

	platform.Spaces.Behave(ref.Name, sandbox.Behaviour{API: sandbox.NoAPI})
	w.put(platform.Host, strings.Replace(planeYAML, "GROUP", "GROUP-team", 1))
	declare(false).apply("1 changed")
	w.equal("the protection label", w.get(platform.Host, ref).GetLabels()[protection], "")
	w.fails("destroy", "still holds objects", "(1: ControlPlane GROUP-team/prod")
	w.remove(platform.Host, kube.Ref{Type: w.prod().Type, Namespace: ref.Name, Name: "prod"})
	w.run("destroy")
	w.expectExists(platform.Host, ref, false)
}

func TestDestroyRefusesToAbandonManagedResources(t *testing.T) {
	w := newWorld(t)
	platform.Spaces.Behave(w.group, sandbox.Behaviour{API: sandbox.OwnAPI})
	w.config(controlPlane("")).apply()
	inside := platform.Spaces.API(w.group + "/prod")
	const bucket = "---\n{apiVersion: s3.example.com/v1, kind: Bucket, metadata: {name: %s, namespace: default}, spec: {managementPolicies: [%s]}}\n"
	w.put(inside, strings.Replace(sandbox.OpenCRD("s3.example.com", "v1", "Bucket"), "plural:", "categories: [managed], plural:", 1)+
		fmt.Sprintf(bucket, "a", "'*'")+fmt.Sprintf(bucket, "b", "'*'")+fmt.Sprintf(bucket, "watched", "Observe"))
	w.fails("destroy", "The apply may refuse to delete control plane GROUP/prod", "still holds managed resources (2: Bucket default/a", "abandon_managed_resources = true")

	platform.Spaces.Behave(w.group, sandbox.Behaviour{APIAfter: time.Hour})
	w.fails("destroy", "that cannot be checked")
	w.noRequest(w.toHost, "DELETE")

	w.config(controlPlane("abandon_managed_resources = true")).apply()
	w.run("destroy")
}
