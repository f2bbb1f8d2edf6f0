package acceptance

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// In these tests the test itself plays the operator or the Composition that an example relies on.

func exampleFiles() fs.FS { return os.DirFS(filepath.Join(programs.Root(), "examples")) }

func (w *world) example(name string, variables ...string) *running {
	w.Helper()
	w.ok(w.CopyExample(name))
	w.Env = append(w.Env, platform.ExampleVariables(w.repo())...)
	for _, variable := range append(variables, "kubeconfig="+plane.KubeconfigPath, "namespace=GROUP") {
		w.Env = append(w.Env, "TF_VAR_"+w.expand(variable))
	}
	w.run("init")
	return w.start("apply")
}

// answer waits for Terraform to make an object, and then gives it a status.
func (w *world) answer(apiVersion, kind, name, status string) {
	w.Helper()
	ref := kube.Type{APIVersion: apiVersion, Kind: kind}.Named(w.group, name)
	w.eventually(ref.String()+" exists", func() bool { return w.exists(plane, ref) })
	w.edit(plane, ref, "{status: "+status+"}", "status")
}

func TestExampleSelfServiceDatabase(t *testing.T) {
	w := newWorld(t)
	w.put(platform.Host, planeYAML)
	w.put(plane, sandbox.OpenCRD("platform.example.com", "v1", "Database"))
	w.commit(map[string]string{"orders/a.yaml": configMapYAML("orders", "1")})
	run := w.example("self-service-database", "control_plane=GROUP/prod", "team=GROUP")
	w.answer("platform.example.com/v1", "Database", "orders", `{connectionSecret: orders-abc, conditions: [{type: Ready, status: "True"}]}`)
	run.stillWaiting()
	w.expectExists(platform.Hub, w.app("GROUP-orders"), false)
	w.putSecret(plane, "orders-abc", "endpoint: db.internal, password: "+sandbox.Marker)
	run.exits(0, "3 added")
	w.equal("the password", kube.SecretValue(w.get(platform.Hub, kube.Secret.Named(w.group, "orders-database")), "password"), sandbox.Marker)
	w.equal("the app", w.onHub("orders"), "1")
}

func TestExampleFleet(t *testing.T) {
	w := newWorld(t)
	w.runFleet()
	w.commit(map[string]string{"crossplane/a.yaml": configMapYAML("crossplane", "1"), "crossplane/fleet.yaml": "namespace: GROUP"})
	w.put(plane, `{apiVersion: fleet.cattle.io/v1alpha1, kind: Cluster, metadata: {name: local, namespace: GROUP}, spec: {}}`+sandbox.OpenCRD("platform.example.com", "v1", "Cluster"))
	run := w.example("fleet", "local_namespace=GROUP")
	w.answer("platform.example.com/v1", "Cluster", "edge", isReady)
	w.putSecret(plane, "edge-connection", fmt.Sprintf("kubeconfig: %q", platform.Kubeconfig(platform.Host.URL, platform.Host.Token, "")))
	run.exits(0, "3 added")
	w.planIsEmpty()
}

func TestExampleOperator(t *testing.T) {
	w := newWorld(t)
	const olm = "operators.coreos.com"
	w.put(plane, sandbox.OpenCRD(olm, "v1alpha1", "Subscription")+sandbox.OpenCRD(olm, "v1alpha1", "ClusterServiceVersion"))
	run := w.example("operator")
	w.answer(olm+"/v1alpha1", "Subscription", "queues", `{installedCSV: queues.v1, currentCSV: queues.v1}`)
	w.put(plane, `{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: queues.v1, namespace: GROUP}, status: {phase: Succeeded}}`+
		sandbox.OpenCRD("queues.example.com", "v1", "Queue"))
	w.answer("queues.example.com/v1", "Queue", "orders", `{phase: Running, url: "amqp://orders"}`)
	run.exits(0, "2 added")
	w.equal("the URL", w.output("url"), "amqp://orders")
}

func TestExampleHCPWithUpboundCloud(t *testing.T) {
	w := newWorld(t)
	cloud := platform.Spaces.StartCloud(time.Hour)
	platform.Spaces.Behave(w.group+"-hcp", sandbox.Behaviour{API: sandbox.SharedAPI})
	// What the example leaves at Upbound's defaults has to point at the stand-in.
	w.file("sandbox_override.tf", `provider "idp" {
	  spaces {
	    upbound {
	      host           = var.space_host
	      organization   = var.organization
	      auth_url       = var.space_host
	      ca_certificate = var.space_ca_certificate
	    }
	  }
	}`)
	w.Env = append(w.Env, "UP_TOKEN="+cloud.Token, "TFC_WORKSPACE_SLUG=acme/platform", "ARGOCD_INSECURE=true", "ARGOCD_AUTH_TOKEN="+must(platform.ArgoCD.Login(t.Context(), "admin"))(t))
	w.example("hcp-upbound-cloud", "space_host="+cloud.URL, "organization="+sandbox.CloudOrganization, "argocd_address="+platform.ArgoCD.URL,
		"group=GROUP-hcp", "argocd_robot_token="+cloud.RobotToken, "argocd_team_id="+cloud.RobotTeam, "space_ca_certificate="+platform.CA()).exits(0, "4 added")
	w.contains(kube.SecretValue(w.registration("GROUP-hcp/prod"), "config"), `"command":"up"`)
	w.planIsEmpty()
}

// enterModule moves the workspace into a copy of a module, with the other modules and the mock data where it expects them.
func (w *world) enterModule(name string) {
	w.Helper()
	for _, folder := range []string{"modules", "mocks"} {
		w.ok(os.CopyFS(filepath.Join(w.Dir, folder), must(fs.Sub(exampleFiles(), folder))(w)))
	}
	w.Dir = filepath.Join(w.Dir, "modules", name)
}

func TestModules(t *testing.T) {
	t.Parallel()
	modules := must(fs.ReadDir(exampleFiles(), "modules"))(t)
	for _, module := range modules {
		t.Run(module.Name(), func(t *testing.T) {
			w := newWorld(t)
			w.commit(bootstrapFiles("one"))
			w.ok(w.AlsoInstall(t.Context(), platform.Mirror(), programs.LocalProvider))
			w.enterModule(module.Name())
			if module.Name() != "repository-layout" {
				w.file("provider.tf", w.withProvider(""))
			}
			w.Env = append(w.Env, "TF_VAR_group="+w.group, "TF_VAR_repo_url="+w.repo().URL)
			w.run("init")
			w.start("test", "-filter=tests/main.tftest.hcl").exits(0, "tests/main.tftest.hcl... pass")
		})
	}
}

func TestQuickstart(t *testing.T) {
	w := newWorld(t)
	w.ok(w.CopyExample("quickstart"))
	w.ok(w.repo().CommitTree(t.Context(), "examples/quickstart/git"))
	w.Env = append(w.Env, platform.ExampleVariables(w.repo())...)
	w.run("init")
	w.apply("3 added")

	w.expectWaveOrder(platform.Spaces.API("default/prod"), "default-prod-bootstrap")
	w.planIsEmpty()
	w.run("apply", "-var=deletion_protection=false")
	w.start("destroy", "-var=deletion_protection=false").exits(0, "3 destroyed")
}
