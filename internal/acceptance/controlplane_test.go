package acceptance

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// controlPlane declares GROUP/prod, unprotected, with more arguments.
func controlPlane(more string) string {
	return `
resource "spaces_control_plane" "prod" {
  provider            = idp
  group               = "GROUP"
  name                = "prod"
  deletion_protection = false
  ` + more + `
}
`
}

func isString(address, attribute, want string) statecheck.StateCheck {
	return statecheck.ExpectKnownValue(address, tfjsonpath.New(attribute), knownvalue.StringExact(want))
}

func TestControlPlaneLife(t *testing.T) {
	w := newWorld(t)
	const address = "spaces_control_plane.prod"
	ref, updated := w.prod(), controlPlane(`labels = { tier = "gold" }`+"\n"+`class = "small"`)
	w.steps(
		resource.TestStep{
			Config: controlPlane(`labels = { env = "prod", tier = "free" }`),
			ConfigStateChecks: []statecheck.StateCheck{
				isString(address, "id", w.group+"/prod"),
				isString(address, "endpoint", platform.Spaces.Endpoint(w.group+"/prod")),
				isString(address, "crossplane_version", sandbox.DefaultCrossplaneVersion),
				statecheck.ExpectIdentity(address, map[string]knownvalue.Check{"group": knownvalue.StringExact(w.group), "name": knownvalue.StringExact("prod")}),
			},
		},
		resource.TestStep{
			Config: updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
			PostApplyFunc: func() {
				live := w.get(platform.Host, ref)
				w.equal("the labels", live.GetLabels(), map[string]string{"tier": "gold"})
				w.equal("settled", lifecycle.Settled(live), true)
			},
		},
		// An imported plane is protected, and its manifest says so.
		resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true, ImportStateVerifyIgnore: []string{"deletion_protection", "manifest"}},
		resource.TestStep{
			PreConfig: func() { w.edit(platform.Host, ref, `{metadata: {labels: {tier: lead}}}`) },
			Config:    updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
			PostApplyFunc: func() {
				w.equal("the labels", w.get(platform.Host, ref).GetLabels(), map[string]string{"tier": "gold"})
			},
		},
		resource.TestStep{
			PreConfig: func() { w.remove(platform.Host, ref) },
			Config:    updated, ConfigPlanChecks: expectAction(address, plancheck.ResourceActionCreate),
		},
	)
	w.expectExists(platform.Host, ref, false)
}

func TestControlPlaneKeepsWhatOthersAdd(t *testing.T) {
	w := newWorld(t)
	ref := w.prod()
	w.config(controlPlane(`labels = { a = "1" }`)).apply()
	w.edit(platform.Host, ref, `{metadata: {labels: {theirs: x}, annotations: {theirs: x}}, spec: {class: small}}`)
	for i := range 3 {
		w.edit(platform.Host, ref, fmt.Sprintf(`{status: {controlPlaneID: id%d}}`, i), "status")
		w.planIsEmpty()
	}
	w.config(controlPlane(`labels = { a = "2" }`)).apply("1 changed")
	live := w.get(platform.Host, ref)
	w.equal("the labels", live.GetLabels(), map[string]string{"a": "2", "theirs": "x"})
	w.equal("the class", kube.String(live.Object, "spec", "class"), "small")
	w.equal("the finalizers", live.GetFinalizers(), []string{sandbox.SpacesFinalizer})

	w.behave(sandbox.Behaviour{Unhealthy: true, ProvisioningError: "etcd is down"})
	w.planIsEmpty()
}

func TestControlPlaneVersion(t *testing.T) {
	w := newWorld(t)
	ref := w.prod()
	version := func() string { return spaces.Version(w.get(platform.Host, ref)) }
	declare := func(channel, version, label string) *world {
		return w.config(controlPlane(`labels = { a = %q }
			crossplane {
			  channel = %q
			  version = %s
			}`)+`output "version" { value = spaces_control_plane.prod.crossplane_version }`, label, channel, version)
	}
	declare("Patch", `"2.0.7-up.2"`, "1").apply()

	w.edit(platform.Host, ref, `{spec: {crossplane: {version: 2.0.8-up.1}}}`)
	w.apply("0 added, 0 changed")
	w.equal("the output after an upgrade", w.output("version"), "2.0.8-up.1")
	declare("Patch", `"2.0.7-up.2"`, "2").apply("1 changed")
	w.equal("the version after an unrelated update", version(), "2.0.8-up.1")

	declare("None", `"2.0.8-up.3"`, "2").apply("1 changed")
	w.edit(platform.Host, ref, `{spec: {crossplane: {version: 2.0.8-up.4}}}`)
	w.apply("1 changed")
	w.equal("a pinned version after drift", version(), "2.0.8-up.3")

	declare("Stable", "null", "2").apply("1 changed")
	w.equal("the version after it is no longer declared", version(), "2.0.8-up.3")
}

func TestControlPlaneWaits(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{Unhealthy: true, SecretAfter: time.Second})
	w.config(controlPlane("")).apply()
	w.expectExists(platform.Host, kube.Secret.Named(w.group, "kubeconfig-prod"), true)

	w.config(controlPlane(`wait_for = "healthy"`))
	w.interruptAt("apply", "Healthy=False").exits(1, "Healthy=False (UnhealthyControlPlane)", "Crossplane has no ready replica")

	// A paused plane is never Healthy, so that wait is for the pause.
	w.config(controlPlane(`wait_for = "healthy"` + "\n" + `crossplane { paused = true }`)).apply()
	w.contains(fmt.Sprint(w.get(platform.Host, w.prod()).Object["status"]), "reason:Paused")

	w.behave(sandbox.Behaviour{Stuck: true})
	w.config(controlPlane(`wait_for = "none"`)).apply()
	w.planIsEmpty()
}

func TestControlPlaneRestoreAndHostNamespace(t *testing.T) {
	w := newWorld(t)
	const host = "host_namespace {\n name = %q\n deletion_policy = %q\n}\n"
	const restore = `restore_from { name = "nightly" }` + "\n"
	w.put(platform.Host, completedBackup)
	w.config(controlPlane(restore+host), "mine", "Delete").apply()
	w.config(controlPlane(restore+host), "mine", "Orphan").apply("0 added, 1 changed, 0 destroyed")
	w.config(controlPlane(host), "mine", "Orphan").apply("0 added, 1 changed, 0 destroyed")
	w.planIsEmpty()
	w.config(controlPlane(host), "other", "Orphan").planHas("must be replaced")
	w.config(controlPlane("")).planHas("must be replaced")

	w.run("destroy")
	w.behave(sandbox.Behaviour{RestoreError: "the backup is empty"})
	w.config(controlPlane(restore)).fails("apply", "ControlPlane GROUP/prod failed", "the backup is empty")
}

func TestDeletionProtection(t *testing.T) {
	w := newWorld(t)
	const protected = `resource "idp_spaces_control_plane" "prod" {
	  group = "GROUP"
	  name  = %q
	}`
	const address = "idp_spaces_control_plane.prod"
	w.config(protected, "prod").apply()

	w.fails("destroy", "Refusing to destroy control plane GROUP/prod", "deletion_protection = false")
	w.start("plan", "-replace="+address).exits(1, "Refusing to replace")
	w.config(protected, "renamed").fails("plan", "Refusing to replace")
	w.config("").fails("plan", "Refusing to destroy")

	w.config(protected, "prod").run("taint", address)
	w.fails("apply", "Refusing to")
	w.noRequest(w.toHost, "DELETE")
	w.run("untaint", address)

	// Protection must not stand in the way of making a plane again that was deleted by hand.
	w.config(protected+"\n", "prod").apply()
	w.remove(platform.Host, w.prod())
	w.apply("1 added")
}

func TestImportThenMoveBetweenTypeNames(t *testing.T) {
	w := newWorld(t)
	w.put(platform.Host, `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP, labels: {a: "1", b: "2"}},
  spec: {crossplane: {}, writeConnectionSecretToRef: {name: kubeconfig-prod}}}`)
	uid := w.get(platform.Host, w.prod()).GetUID()
	const arguments = "group = \"GROUP\"\nname = \"prod\"\n"
	w.config(`import {
	  to       = spaces_control_plane.prod
	  identity = { group = "GROUP", name = "prod" }
	}
	resource "spaces_control_plane" "prod" {
	  provider = idp
	  labels   = { a = "1", b = "2" }
	  ` + arguments + `}`).apply("1 imported, 0 added, 0 changed, 0 destroyed")

	const moved = `moved {
	  from = spaces_control_plane.prod
	  to   = idp_spaces_control_plane.prod
	}
	resource "idp_spaces_control_plane" "prod" {
	  labels = %s
	  ` + arguments + `}`
	w.config(moved, `{ a = "1", b = "2" }`).apply("0 added, 0 changed, 0 destroyed")

	// The plan says that the label goes, so it must, although another manager wrote it.
	w.config(moved, `{ a = "1" }`).apply("1 changed")
	live := w.get(platform.Host, w.prod())
	w.equal("the labels", live.GetLabels(), map[string]string{"a": "1"})
	w.equal("the UID", live.GetUID(), uid)

	w.config(controlPlane("")).start("import", "spaces_control_plane.prod", "prod").exits(1, "<group>/<name>")
}

func TestMistakesFailAtValidate(t *testing.T) {
	w := newOfflineWorld(t)
	w.config(`
resource "idp_spaces_control_plane" "a" {
  name   = "Prod"
  labels = { url = "https://example.com", "idp-bridge.io/unfinished-create" = "" }
  crossplane { version = "v2.1.0" }
}
resource "idp_spaces_control_plane" "b" {
  name = "b"
  crossplane { channel = "None" }
  host_namespace {}
}
resource "idp_argocd_bootstrap" "a" {
  cluster = "default/Prod"
  application { repo_url = "https://me:hunter2@git.example.com/x.git" }
  credentials { source = "exec" }
}
resource "idp_readiness_gate" "a" {
  stable_for = "5"
  target {
    api_version = "apps/v1/x"
    kind        = "Deployment"
    selector    = "a in ("
    conditions  = { Ready = true }
    ready_when  = "self.status.phase = 'x'"
    failed_when = "1 + 1"
  }
  target {
    api_version = "v1"
    kind        = "Secret"
    name        = "db"
    outputs     = { password = "self.data.password" }
  }
  target { kind = "Pod" }
}
resource "idp_readiness_gate" "b" {}
`).fails("validate",
		`"Prod" is not a valid name`, "put it in an annotation", "are the provider's own", `write "2.1.0"`,
		"set version too", "This block needs name", "is not a control plane's id", "holds a credential", "needs an exec block",
		`"5" is not a duration`, "is not an API version", "not a label selector", `"True" "False" "Unknown"`,
		"1:19: Syntax error", "must give true or false", "cannot read a Secret", "needs api_version", "Block target must have a configuration value")
}

func TestEmptyArgumentsSurviveAnUpgrade(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("labels = {}\nconnection_secret_name = \"\"\ncrossplane { version = \"2.1.6-up.1\" }")).apply()
	w.edit(platform.Host, w.prod(), `{spec: {crossplane: {version: 2.2.2-up.1}}}`)
	w.planIsEmpty()
	w.importsWithGeneratedConfig("spaces_control_plane GROUP/prod")
}
