package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestExternalRegistration(t *testing.T) {
	t.Parallel()
	for name, mode := range map[string]sandbox.PluginMode{"by name": sandbox.PluginByName, "by UID": sandbox.PluginByUID} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if mode == sandbox.PluginByUID {
				w.useREST("")
			}
			w.commit(bootstrapFiles("one"))
			// Secrets that are named after their plane collide across groups.
			declare := func(more string) *world {
				return w.config(strings.Replace(controlPlane(""), `name                = "prod"`, `name = "GROUP"`, 1) + bootstrap(more+"\n"+application("")))
			}
			const external = `registration = "external"` + "\n"
			const unregistered = "no cluster Secret on the hub has this name or URL"
			declare(external).interruptAt("apply", unregistered).exits(1, unregistered, "argocd-plugin")

			w.behave(sandbox.Behaviour{Plugin: mode})
			declare(external).apply("1 added")
			w.equal("the deployed value", w.deployed(), "one")
			w.planIsEmpty()
			w.config(strings.Replace(controlPlane(""), `name                = "prod"`, `name = "GROUP"`, 1)).apply("1 destroyed")
			theirs := w.registration("GROUP/GROUP")

			says := "registers \"GROUP/GROUP\""
			if w.rest {
				says = "already exists" // Argo CD's API knows one cluster for each URL.
			}
			declare("").fails("apply", says)
			w.equal("the plugin's Secret", w.registration("GROUP/GROUP").GetResourceVersion(), theirs.GetResourceVersion())
		})
	}
}

func TestRegistrationMovesToThePlugin(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.setWith(worldGenerator, "set-{{nameNormalized}}", "{{server}}")
	w.commit(map[string]string{"own/a.yaml": configMapYAML("own", "one")})
	declare := func(planeLabels, registration string) *world {
		return w.config(controlPlane(planeLabels) + bootstrap(selected+registration+"\n"+strings.Replace(application(""), `"bootstrap"`, `"own"`, 1)))
	}
	declare("", "").apply()
	uids := func() string {
		return fmt.Sprint(w.get(platform.Hub, w.app(generatedApp)).GetUID(), w.get(platform.Hub, w.app(bootstrapApp)).GetUID(), w.get(plane, w.configMap("settings")).GetUID())
	}
	before := uids()

	// The plugin copies the ControlPlane's labels, which lack the one that the set selects.
	w.behave(sandbox.Behaviour{Plugin: sandbox.PluginByUID})
	declare("", `registration = "external"`).fails("apply", "may refuse to hand over", "cannot take the place of our cluster Secret", "selects by the label")
	w.equal("the registrations", len(w.registrations("GROUP/prod")), 2)

	declare(selected, `registration = "external"`).apply()
	w.equal("the Secret that is left", w.registration("GROUP/prod").GetName(), string(w.get(platform.Host, w.prod()).GetUID()))
	w.equal("the UIDs of both Applications and the workload", uids(), before)
	w.planIsEmpty()

	declare(selected, "").planHas("may refuse to take back the registration", "still registers")
}

func TestServiceAccountAndExecCredentials(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		w.put(plane, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: GROUP, namespace: GROUP}}`)
		declare := func(credentials string) *world {
			return w.config(`resource "idp_argocd_bootstrap" "this" {
			  cluster    = "kubernetes"
			  name       = "GROUP"
			  namespaces = ["GROUP"]
			  credentials {
			  ` + credentials + "\n}\n" + application(`name = "GROUP"`) + "}")
		}
		const account = "source = \"service_account\"\nservice_account_name = \"GROUP\"\nservice_account_namespace = \"GROUP\""
		declare(account).apply()
		w.equal("the deployed value", w.deployed(), "one")
		token := kube.Secret.Named(w.group, w.group+"-long-lived-token")
		w.contains(kube.SecretValue(w.registration("GROUP"), "config"), kube.SecretValue(w.get(plane, token), "token"))
		w.planIsEmpty()

		w.remove(plane, token)
		w.apply("1 changed")
		w.contains(kube.SecretValue(w.registration("GROUP"), "config"), kube.SecretValue(w.get(plane, token), "token"))

		w.file("token", plane.Token)
		w.commit(bootstrapFiles("two"))
		declare(`source = "exec"
		  exec {
		    command = "/bin/sh"
		    args    = ["-c", "printf '{\"apiVersion\":\"client.authentication.k8s.io/v1beta1\",\"kind\":\"ExecCredential\",\"status\":{\"token\":\"%s\"}}' $TOKEN"]
		    env_wo  = { TOKEN = file("token") }
		  }`).apply("1 changed")
		w.equal("the deployed value", w.deployed(), "two")
		w.planIsEmpty()
		w.expectExists(plane, token, false)
		w.expectExists(plane, kube.Type{APIVersion: "v1", Kind: "ServiceAccount"}.Named(w.group, w.group), true)
		w.run("destroy")
	})
}

// The plane answers through the router as soon as it is Ready, and Spaces writes the secret only afterwards.
func TestRegistrationWaitsForALateConnectionSecret(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{SecretAfter: 5 * time.Second})
	w.config(controlPlane(`wait_for = "none"`) + bootstrap("")).apply()
	w.equal("the registrations", len(w.registrations("GROUP/prod")), 1)
}

func TestRegistrationWaitsUntilThePlaneAnswers(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{SecretAfter: time.Second, APIAfter: time.Hour})
	w.config(controlPlane(`wait_for = "none"`) + bootstrap(""))
	w.interruptAt("apply", "unable to handle the request").exits(1, "the API of cluster GROUP/prod is not ready", "unable to handle the request")
	w.equal("the registrations", len(w.registrations("GROUP/prod")), 0)

	w.behave(sandbox.Behaviour{})
	w.apply()
	w.equal("the server", kube.SecretValue(w.registration("GROUP/prod"), "server"), platform.Spaces.Endpoint(w.group+"/prod"))

	w.remove(platform.Hub, kube.RefOf(w.registration("GROUP/prod")))
	w.apply("1 added")
}

func TestCredentialRotation(t *testing.T) { overBothTransports(t, testCredentialRotation) }

func testCredentialRotation(w *world) {
	w.config(controlPlane("") + bootstrap(`labels = { selected = "yes" }`)).apply()
	writes := func() int { return len(w.toHub.Requests("PATCH")) + len(w.toHub.Requests("PUT")) }
	before, earlier := w.registration("GROUP/prod"), writes()
	token := w.rotate()

	w.apply("credentials_digest", "0 added, 1 changed, 0 destroyed")
	after := w.registration("GROUP/prod")
	w.contains(kube.SecretValue(after, "config"), token)
	w.equal("the UID", after.GetUID(), before.GetUID())
	w.equal("the labels", after.GetLabels(), before.GetLabels())
	w.equal("the writes: one with the change, one to remove the mark", writes()-earlier, 2)
	w.noRequest(w.toHub, "DELETE")
	w.planIsEmpty()

	// A changed route leaves exactly one entry, and going back does too.
	route := strings.Replace(platform.Spaces.Endpoint(w.group+"/prod"), platform.Spaces.RouterURL, platform.NewProxy(platform.Spaces.RouterURL).URL, 1)
	w.config(controlPlane("") + bootstrap(`server = "`+route+`/"`)).apply("1 changed")
	w.equal("the server", kube.SecretValue(w.registration("GROUP/prod"), "server"), route)
	w.planIsEmpty()
	w.config(controlPlane("") + bootstrap("")).apply("1 changed")
	w.equal("the server", kube.SecretValue(w.registration("GROUP/prod"), "server"), platform.Spaces.Endpoint(w.group+"/prod"))
	if w.rest {
		w.config(controlPlane("")+bootstrap(`registration = "external"`)).fails("plan", "is out of reach of Argo CD's API")
	}
}
