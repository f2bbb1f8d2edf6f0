package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const bootstrapApp = "GROUP-prod-bootstrap"

// bootstrap registers the plane of controlPlane, with more arguments.
func bootstrap(more string) string {
	return `
resource "argocd_bootstrap" "prod" {
  provider = idp
  cluster  = spaces_control_plane.prod.id
  ` + more + `
}
`
}

func application(more string) string {
	return "application {\n repo_url = \"REPO\"\n path = \"bootstrap\"\n" + more + "\n}\n"
}

// theMainJob declares a plane, its gate and its registration, with more arguments for the first and the last.
func theMainJob(inPlane, inBootstrap string) string {
	return controlPlane(inPlane) + gate("target { ref = spaces_control_plane.prod.ref }", "5m") +
		bootstrap("depends_on = [idp_readiness_gate.this]\nlabels = spaces_control_plane.prod.labels\n"+inBootstrap+application(""))
}

func configMapYAML(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  namespace: GROUP\ndata:\n  value: %q\n", name, value)
}

func bootstrapFiles(value string) map[string]string {
	return map[string]string{"bootstrap/settings.yaml": configMapYAML("settings", value)}
}

// deployed is the value that bootstrapFiles has put in the plane.
func (w *world) deployed() string {
	w.Helper()
	return w.valueIn(plane, "settings")
}

func (w *world) valueIn(cluster *sandbox.Cluster, configMap string) string {
	w.Helper()
	return kube.String(w.get(cluster, w.configMap(configMap)).Object, "data", "value")
}

// rotate revokes the plane's token and waits until the connection secret has the new one.
func (w *world) rotate() string {
	w.Helper()
	token := platform.Spaces.Rotate(w.group + "/prod")
	w.eventually("the connection secret has rotated", func() bool {
		return strings.Contains(kube.SecretValue(w.get(platform.Host, kube.Secret.Named(w.group, "kubeconfig-prod")), "kubeconfig"), token)
	})
	return token
}

func TestBootstrapLife(t *testing.T) { overBothTransports(t, testBootstrapLife) }

func testBootstrapLife(w *world) {
	const address = "argocd_bootstrap.prod"
	w.commit(bootstrapFiles("one"))
	pinned := w.commit(bootstrapFiles("two"))
	w.commit(bootstrapFiles("three"))
	updated := controlPlane("") + bootstrap(`labels = { tier = "gold" }`+"\nshard = 0\n"+application(fmt.Sprintf("revision = %q", pinned)))
	isUpdate := expectAction(address, plancheck.ResourceActionUpdate)
	w.steps(
		resource.TestStep{
			Config: controlPlane("") + bootstrap(`labels = { env = "prod" }`+"\n"+application("")),
			ConfigStateChecks: []statecheck.StateCheck{
				isString(address, "server", platform.Spaces.Endpoint(w.group+"/prod")),
				statecheck.ExpectKnownValue(address, tfjsonpath.New("applications"), knownvalue.ListExact([]knownvalue.Check{knownvalue.StringExact(w.expand(bootstrapApp))})),
			},
			PostApplyFunc: func() { w.equal("the deployed value", w.deployed(), "three") },
		},
		resource.TestStep{
			Config: updated, ConfigPlanChecks: isUpdate,
			PostApplyFunc: func() {
				w.equal("the deployed value, as soon as apply returns", w.deployed(), "two")
				w.equal("the labels", w.registration("GROUP/prod").GetLabels(), map[string]string{"argocd.argoproj.io/secret-type": "cluster", "tier": "gold"})
			},
		},
		resource.TestStep{ResourceName: address, ImportState: true, ImportStateVerify: true},
		resource.TestStep{ResourceName: address, ImportState: true, ImportStateKind: resource.ImportBlockWithResourceIdentity},
		resource.TestStep{
			PreConfig: func() {
				w.edit(platform.Hub, kube.RefOf(w.registration("GROUP/prod")), `{metadata: {labels: {tier: null}}}`)
				w.edit(platform.Hub, w.app(bootstrapApp), `{spec: {source: {path: elsewhere}}}`)
			},
			Config: updated, ConfigPlanChecks: isUpdate,
		},
		resource.TestStep{
			PreConfig: func() { w.remove(platform.Hub, kube.RefOf(w.registration("GROUP/prod"))) },
			Config:    updated, ConfigPlanChecks: isUpdate,
		},
		resource.TestStep{
			PreConfig: func() { w.remove(platform.Hub, w.app(bootstrapApp)) },
			Config:    updated, ConfigPlanChecks: isUpdate,
		},
	)
	w.equal("the registrations left", len(w.registrations("GROUP/prod")), 0)
	w.expectExists(platform.Hub, w.app(bootstrapApp), false)
	w.equal("the workload that destroy keeps", w.deployed(), "two")
}

func TestFailedBootstrapIsResumed(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{ClusterAdmin: true}) // For the Deployment.
	w.commit(map[string]string{"README.md": "The bootstrap folder is still missing."})
	withGrace := controlPlane("") + bootstrap("failure_grace = %q\n"+application(""))
	w.config(withGrace, "1h").interruptAt("apply", "app path does not exist").exits(1, "Interrupted", "Run apply again to resume")
	w.config(withGrace, "0s").fails("apply",
		"Application argocd/"+bootstrapApp+" failed", "ComparisonError", "app path does not exist", "Run apply again to resume")
	w.expectResources(1)
	secret, app := w.registration("GROUP/prod"), w.get(platform.Hub, w.app(bootstrapApp))

	// A Deployment never becomes healthy here, as no controller serves it.
	w.commit(map[string]string{"bootstrap/web.yaml": deploymentYAML})
	w.timesOut(func(timeout string) *running {
		return w.config(controlPlane("")+bootstrap("timeouts { create = %q }\n"+application("")), timeout).start("apply")
	}, "Application argocd/"+bootstrapApp+" is not ready after")
	w.config(controlPlane("")+bootstrap(application(""))).interruptAt("apply", "Deployment GROUP/web").exits(1, "Interrupted")

	w.commit(map[string]string{"bootstrap/web.yaml": "", "bootstrap/settings.yaml": configMapYAML("settings", "one")})
	w.config(controlPlane("") + bootstrap(`name = "GROUP-edited"`+"\n"+application("prune = true"))).apply("1 added")
	w.equal("the Secret's UID", w.registration("GROUP-edited").GetUID(), secret.GetUID())
	w.config(controlPlane("") + bootstrap(application("prune = true"))).apply("1 changed")
	resumed := w.get(platform.Hub, w.app(bootstrapApp))
	w.equal("the Application's UID", resumed.GetUID(), app.GetUID())
	w.equal("settled", lifecycle.Settled(resumed) && lifecycle.Settled(w.registration("GROUP/prod")), true)
	w.noRequest(w.toHub, "DELETE")

	w.ok(w.Command(t.Context(), "state", "rm", "argocd_bootstrap.prod").Run())
	w.fails("apply", `to = argocd_bootstrap.<name> id = "GROUP/prod"`)
}

const deploymentYAML = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: GROUP}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: example.com/web}]}
`

func TestFailedSyncFailsAtOnceAndARerunFixesIt(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"bootstrap/settings.yaml": strings.Replace(configMapYAML("settings", "one"), "GROUP", "GROUP-late", 1)})
	run := w.config(controlPlane("") + bootstrap(`timeouts { create = "30m" }`+"\n"+application(""))).start("apply")
	// Argo CD would retry for minutes. Ending its operation has the result of retries that are spent.
	w.eventually("the sync is retried", func() bool {
		app, err := platform.Hub.Get(t.Context(), w.app(bootstrapApp))
		return err == nil && kube.Int(app.Object, "status", "operationState", "retryCount") > 0
	})
	w.edit(platform.Hub, w.app(bootstrapApp), `{status: {operationState: {operation: {retry: {limit: 1}}}}}`)
	run.exits(1, "sync Failed", `namespaces "GROUP-late" not found`)

	w.put(plane, `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-late}}`)
	w.apply("1 added")
}

func TestHubWithoutArgoCD(t *testing.T) {
	w := newWorld(t)
	var installed atomic.Bool
	w.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.Contains(req.URL.Path, "argoproj.io") && !installed.Load() {
			http.NotFound(rw, req)
			return
		}
		next.ServeHTTP(rw, req)
	})
	const notServed = "does not serve the API argoproj.io/v1alpha1"
	w.config(controlPlane("") + bootstrap(""))
	w.interruptAt("apply", notServed).exits(1, notServed, "Install Argo CD on the hub")

	asked := len(w.toHub.Requests("argoproj.io"))
	run := w.start("apply")
	w.eventually("the provider asks again", func() bool { return len(w.toHub.Requests("argoproj.io")) > asked+1 })
	installed.Store(true)
	run.exits(0, "1 added")
}

func TestApplicationThatArgoCDIgnores(t *testing.T) {
	w := newWorld(t)
	// The controller serves only its own namespace, so here it is as good as crashed.
	w.ownHubNamespace()
	w.config(controlPlane("")+bootstrap(`failure_grace = "0s"`)).fails("apply", `namespace "GROUP" has no argocd-cm`, "Set namespace in the provider's argocd block")
	w.noRequest(w.toHub, "PATCH")

	w.put(platform.Hub, `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP}}`)
	w.config(controlPlane("")+bootstrap(application(""))).interruptAt("apply", "Argo CD has not reconciled it").exits(1,
		"Argo CD has not reconciled it", "argocd-application-controller")
}

func TestOneProviderBlockServesAFleet(t *testing.T) {
	w := newWorld(t)
	w.file("plane/main.tf", requiredProviders+w.expand(`
	  variable "name" {}
	  resource "idp_spaces_control_plane" "this" {
	    group               = "GROUP"
	    name                = var.name
	    deletion_protection = false
	  }
	  resource "idp_readiness_gate" "inside" {
	    target {
	      cluster     = idp_spaces_control_plane.this.id
	      api_version = "v1"
	      kind        = "Namespace"
	      name        = "GROUP"
	    }
	  }
	  resource "idp_argocd_bootstrap" "this" {
	    cluster    = idp_spaces_control_plane.this.id
	    depends_on = [idp_readiness_gate.inside]
	  }`))
	const fleet = `module "plane" {
	  source   = "./plane"
	  for_each = toset([for i in range(%d) : "p${i}"])
	  name     = each.key
	}`
	w.config(fleet, 20).apply("60 added")
	w.config(fleet, 19).apply("0 added, 0 changed, 3 destroyed")
	w.equal("the deletes on the host", len(w.toHost.Requests("DELETE")), 1)
	w.equal("the registrations of the dropped plane", len(w.registrations("GROUP/p19")), 0)

	// A replaced plane has the same id, and its gate and registration must still run again.
	before := w.registration("GROUP/p0")
	w.start("apply", `-replace=module.plane["p0"].idp_spaces_control_plane.this`).exits(0, "3 added, 0 changed, 3 destroyed")
	w.equal("whether the credential is the old one", kube.SecretValue(w.registration("GROUP/p0"), "config") == kube.SecretValue(before, "config"), false)
	w.run("destroy")
}
