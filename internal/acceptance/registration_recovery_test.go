package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// sharedPlaneAs registers the shared plane through this world's proxy, with an account of this world's.
func sharedPlaneAs(more string) string {
	return `resource "idp_argocd_bootstrap" "this" {
	  cluster    = "kubernetes"
	  name       = "GROUP"
	  namespaces = ["GROUP"]
	  credentials {
	    source                    = "service_account"
	    service_account_name      = "GROUP"
	    service_account_namespace = "GROUP"
	  }
	  ` + more + "\n}\n"
}

func (w *world) accountToken() kube.Ref {
	return kube.Secret.Named(w.group, w.group+"-long-lived-token")
}

func TestFailedRegistrationLeavesNothingUnnamed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"README.md": "There is no bootstrap folder."})
		w.config(sharedPlaneAs("failure_grace = \"0s\"\n"+application(`name = "GROUP-first"`))).
			fails("apply", "Application argocd/GROUP-first and", "Secret GROUP/GROUP-long-lived-token", "RoleBinding GROUP/GROUP-role-binding")

		w.provider += `on_failed_create = "taint"` + "\n"
		w.config(sharedPlaneAs("failure_grace = \"0s\"\n"+application(`name = "GROUP-second"`))).
			fails("apply", "An Application from an unfinished run was deleted", "saved in state as tainted")
		w.expectExists(platform.Hub, w.app("GROUP-first"), false)
		w.run("destroy")
		w.expectExists(platform.Hub, w.app("GROUP-second"), false)
		w.expectExists(plane, w.accountToken(), false)
		w.equal("the registrations", len(w.registrations("GROUP")), 0)
	})
}

func TestRegistrationPlansSayWhatWillHappen(t *testing.T) {
	w := newWorld(t)
	declare := func(label, app string) *world {
		return w.config(controlPlane("")+`resource "idp_argocd_bootstrap" "this" {
		  cluster  = "${spaces_control_plane.prod.group}/${spaces_control_plane.prod.name}"
		  wait_for = "registered"
		  labels   = { a = %q }
		  %s
		}`, label, app)
	}
	credential := func() string { return kube.SecretValue(w.registration("GROUP/prod"), "config") }
	declare("1", application("")).apply()

	// Terraform hides the attributes that keep their values.
	token := w.rotate()
	run := declare("2", application("")).start("apply")
	run.exits(0, "A credential has rotated", "1 changed")
	for _, name := range []string{"credentials_digest", "secret_uid", "application_uid", "application_tracked_by"} {
		w.equal("whether the plan shows "+name, strings.Contains(run.printed(), name), false)
	}
	w.contains(credential(), token)

	before := credential()
	w.start("apply", "-replace=spaces_control_plane.prod").exits(0, "1 added, 1 changed, 1 destroyed")
	w.equal("whether the hub has the old plane's credential", credential() == before, false)

	w.edit(platform.Hub, w.app(bootstrapApp), `{metadata: {finalizers: [example.com/slow]}}`)
	old := w.get(platform.Hub, w.app(bootstrapApp))
	w.ok(platform.Hub.Remove(t.Context(), w.app(bootstrapApp)))
	run = w.start("apply")
	w.eventually("the apply has begun", func() bool { return strings.Contains(run.printed(), "Modifying...") || run.ended() })
	w.edit(platform.Hub, w.app(bootstrapApp), `{metadata: {finalizers: null}}`)
	run.exits(0, "An object is being deleted", "1 changed")
	w.equal("whether the Application is the old one", w.get(platform.Hub, w.app(bootstrapApp)).GetUID() == old.GetUID(), false)
	w.planIsEmpty()

	w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: GROUP, namespace: argocd},
  spec: {project: default, destination: {name: nowhere}}}`)
	declare("2", application(`name = "GROUP"`)).planHas("This update deletes an Application", "The new application.name is taken")
	declare("2", "").apply("This update deletes an Application", "Its workloads stay")
}

func TestUpdateKeepsTheSecretsOtherSettings(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.config(sharedPlaneAs("")).apply()
		secret := w.registration("GROUP")
		kube.SetSecretValue(secret, "config", `{"disableCompression":true,"awsAuthConfig":{"clusterName":"a"},`+kube.SecretValue(secret, "config")[1:])
		w.edit(platform.Hub, kube.RefOf(secret), fmt.Sprintf(`{data: {config: %q}}`, kube.String(secret.Object, "data", "config")))
		w.config(sharedPlaneAs(`labels = { a = "1" }`)).planHas("has an awsAuthConfig")
		w.apply("1 changed")
		var config kube.Fields
		w.ok(json.Unmarshal([]byte(kube.SecretValue(w.registration("GROUP"), "config")), &config))
		w.equal("disableCompression", config["disableCompression"], true)

		// With its Secret gone, only state still knows of the token.
		w.remove(platform.Hub, kube.RefOf(secret))
		w.start("destroy").exits(0, "1 destroyed")
		w.expectExists(plane, w.accountToken(), false)
	})
}

func TestRegistrationOfADeadClusterCanBeDestroyed(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		w.config(sharedPlaneAs(application(`name = "GROUP"`))).apply()
		w.toPlane.Intercept(func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { rw.WriteHeader(http.StatusUnauthorized) })
		w.fails("destroy", "set abandon_service_account = true")
		w.config(sharedPlaneAs("abandon_service_account = true\n" + application(`name = "GROUP"`))).apply("1 changed")
		w.start("destroy").exits(0, "Secret GROUP/GROUP-long-lived-token does not expire", "1 destroyed")
		w.equal("the registrations", len(w.registrations("GROUP")), 0)
		w.expectExists(platform.Hub, w.app("GROUP"), false)
	})
}
