package acceptance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// These tests take the steps of the task guides, and look for the output that the guides quote.

func TestExampleTeamEnvironment(t *testing.T) {
	w := newWorld(t)
	team := w.group + "-payments"
	prod := kinds.ControlPlane.Named(team, "prod")
	set := func(variable string) { w.Env = append(w.Env, "TF_VAR_"+variable) }
	credential := func() string {
		return kube.SecretValue(w.get(plane, kube.Secret.Named(team, "cloud-credentials")), "credentials")
	}
	region := func() string {
		return kube.String(w.get(plane, kube.ConfigMap.Named(team, "settings")).Object, "data", "region")
	}
	platform.Spaces.Behave(team, sandbox.Behaviour{API: sandbox.SharedAPI})
	w.ok(w.repo().CommitTree(t.Context(), "examples/team-environment/git"))

	w.example("team-environment", "team="+team, "cloud_credentials="+sandbox.Marker+"-1").exits(0, "6 added")
	w.equal("the region", region(), "eu-west-1")
	w.equal("the credential", credential(), sandbox.Marker+"-1")

	set("crossplane_version=" + newerVersion)
	w.apply("0 added, 1 changed, 0 destroyed")
	w.equal("the version", spaces.Version(w.get(platform.Host, prod)), newerVersion)

	set("cloud_credentials=" + sandbox.Marker + "-2")
	token := platform.Spaces.Rotate(team + "/prod")
	w.eventually("the connection secret has the new token", func() bool {
		return strings.Contains(kube.SecretValue(w.get(platform.Host, kube.Secret.Named(team, "kubeconfig-prod")), "kubeconfig"), token)
	})
	w.apply("A credential has rotated", "0 added, 2 changed, 0 destroyed")
	w.equal("the rotated credential", credential(), sandbox.Marker+"-2")
	w.contains(kube.SecretValue(w.registration(team+"/prod"), "config"), token)

	settings := func(name string) string {
		return w.commit(map[string]string{"bootstrap/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {region: us-east-1}"})
	}
	bad := settings("Bad_Name")
	set("commit=" + bad)
	w.fails("apply", `"Bad_Name" is invalid`, "(at commit "+bad[:12]+")", "Push a fix")
	set("commit=" + settings("settings"))
	w.apply("1 added")
	w.equal("the region after the fix", region(), "us-east-1")

	w.fails("destroy", "deletion protection is on")
	set("deletion_protection=false")
	w.apply("0 added, 2 changed, 0 destroyed")
	w.start("destroy").exits(0, "6 destroyed")
	w.expectExists(platform.Host, prod, false)
}

func TestExamplePullRequest(t *testing.T) {
	w := newWorld(t)
	nothingIsLeft := func() {
		w.Helper()
		w.expectExists(platform.Host, kinds.ControlPlane.Named(w.group, "pr-102"), false)
		w.expectExists(platform.Hub, w.app("GROUP-pr-102-bootstrap"), false)
		w.expectExists(plane, w.configMap("settings"), false)
		w.equal("the registrations", len(w.registrations("GROUP/pr-102")), 0)
	}
	push := func(files map[string]string) *world {
		w.Env = append(w.Env, "TF_VAR_commit="+w.commit(files))
		return w
	}

	broken := w.commit(map[string]string{"bootstrap/settings.yaml": configMapYAML("Bad_Name", "one")})
	w.example("pull-request", "group=GROUP", "pull_request=102", "commit="+broken).exits(1, `"Bad_Name" is invalid`, "saved in state as tainted")
	w.start("destroy").exits(0, "2 destroyed")
	nothingIsLeft()

	w.fails("apply", "saved in state as tainted")
	push(bootstrapFiles("one")).apply("1 added, 0 changed, 1 destroyed")
	push(bootstrapFiles("two")).apply("0 added, 1 changed, 0 destroyed")
	w.equal("the deployed value", w.deployed(), "two")

	// A sync that will retry for ever starts just as the Application is deleted.
	w.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method == http.MethodDelete && strings.Contains(req.URL.Path, "/applications/") {
			operation := "operation: {sync: {revision: '" + broken + "'}, retry: {limit: -1}}"
			if err := platform.Hub.Edit(req.Context(), w.app("GROUP-pr-102-bootstrap"), operation); err != nil {
				w.Error(err)
			}
		}
		next.ServeHTTP(rw, req)
	})
	w.start("destroy").exits(0, "2 destroyed")
	nothingIsLeft()
}
