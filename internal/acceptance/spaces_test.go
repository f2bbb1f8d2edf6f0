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

func (w *world) useCloud(lifetime time.Duration) *sandbox.Cloud {
	cloud := platform.Spaces.StartCloud(lifetime)
	w.Env = append(w.Env, "UP_TOKEN="+cloud.Token+"\n")
	_, hub, _ := strings.Cut(w.provider, "argocd {")
	w.provider = fmt.Sprintf("spaces {\n upbound {\n host = %q\n auth_url = %[1]q\n organization = %q\n ca_certificate = %q\n}\n}\nargocd {%s",
		strings.TrimPrefix(cloud.URL, "https://"), sandbox.CloudOrganization, platform.CA(), hub)
	return cloud
}

func TestUpboundCloud(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.behave(sandbox.Behaviour{Stuck: true})
	cloud := w.useCloud(6 * time.Second)
	// A request that is held up on a busy machine still passes. A provider that renewed its token
	// only after a refusal would still be refused once, and counted.
	cloud.Leeway = 30 * time.Second
	const credentials = "credentials {\n source = \"upbound_token\"\n token_wo = file(\"robot\")\n}\n"
	w.file("robot", cloud.RobotToken)
	run := w.config(controlPlane("") + bootstrap(credentials+application("")) + anyObject("a", configMapYAML("a", "1"), "cluster = spaces_control_plane.prod.id")).start("apply")
	w.eventually("the plane exists", func() bool { return w.exists(platform.Host, w.prod()) })
	exchanges := cloud.Exchanges.Load()
	w.eventually("the token is renewed in the wait", func() bool { return cloud.Exchanges.Load() > exchanges })
	w.behave(sandbox.Behaviour{})
	run.exits(0, "3 added")
	w.equal("the deployed value", w.deployed(), "one")
	w.equal("the requests with an expired token", cloud.Expired.Load(), int32(0))
	w.equal("whether the hub has the run's token", strings.Contains(kube.SecretValue(w.registration("GROUP/prod"), "config"), cloud.Token), false)
	w.planIsEmpty()

	w.file("robot", cloud.Token)
	w.fails("plan", "give Argo CD a robot token of its own")
	w.config(controlPlane("")+bootstrap("")).fails("plan", "has no connection secret", "upbound_token")
	w.run("destroy", "-refresh=false", "-target=idp_object.a")

	w.Env = append(w.Env, "UP_TOKEN="+sandbox.Marker)
	w.fails("plan", `exchanging the Upbound token for organization "acme": 401`, "check the token")
}
