//go:build all

package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// These tests need programs that take minutes to fetch or build, so only `make test-all` runs them.

func TestAllRealCrossplane(t *testing.T) {
	w := newWorld(t)
	platform.Spaces.Behave(w.group, sandbox.Behaviour{API: sandbox.OwnAPI})
	w.config(controlPlane("")).apply()
	inside := platform.Spaces.API(w.group + "/prod")
	w.ok(inside.StartCrossplane(t.Context()))

	const inPlane = "cluster = spaces_control_plane.prod.id\n"
	run := w.config(controlPlane("") + gate(target("apiextensions.crossplane.io/v2", "CompositeResourceDefinition", inPlane+`name = "databases.example.com"`), "2m")).start("apply")
	w.put(inside, `{apiVersion: apiextensions.crossplane.io/v2, kind: CompositeResourceDefinition, metadata: {name: databases.example.com},
  spec: {group: example.com, names: {kind: Database, plural: databases},
    versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}]}}`)
	run.exits(0, "1 added")

	w.put(inside, "{apiVersion: v1, kind: Namespace, metadata: {name: GROUP}}\n---\n{apiVersion: example.com/v1, kind: Database, metadata: {name: db, namespace: GROUP}, spec: {}}")
	w.config(controlPlane("")+gate(target("example.com/v1", "Database", inPlane+`name = "db"`)+`failure_grace = "2s"`, "30m")).fails("apply",
		"Database GROUP/db failed", "Synced=False (ReconcileError)", "no compatible Compositions found")
}

func TestAllMoveFromRealKubernetesProvider(t *testing.T) {
	w := newWorld(t)
	w.ok(w.AlsoInstall(t.Context(), platform.Mirror(), programs.KubernetesProvider))
	peer := fmt.Sprintf(`
	provider "kubernetes" { config_path = %q }
	provider "kubernetes" {
	  alias       = "hub"
	  config_path = %q
	}`, platform.Host.KubeconfigPath, platform.Hub.KubeconfigPath)
	w.config(peer+`
	resource "kubernetes_manifest" "old" { manifest = yamldecode(%q) }
	resource "kubernetes_secret_v1" "old" {
	  provider = kubernetes.hub
	  metadata {
	    name      = "GROUP"
	    namespace = "argocd"
	    labels    = { "argocd.argoproj.io/secret-type" = "cluster", a = "1" }
	  }
	  data = { name = "GROUP-old", server = %q, config = file(%q) }
	}`, planeYAML, platform.Spaces.Endpoint(w.group+"/prod"), w.file("config.json", `{"bearerToken": "`+sandbox.Marker+`"}`)).apply()
	secret := kube.Secret.Named("argocd", w.group)
	uids := func() string {
		return fmt.Sprint(w.get(platform.Host, w.prod()).GetUID(), w.get(platform.Hub, secret).GetUID())
	}
	before := uids()
	w.expectManager(platform.Host, w.prod(), "Terraform", true)
	w.expectManager(platform.Hub, secret, "HashiCorp", true)

	w.config(peer+"\n"+controlPlane(`labels = { a = "1" }`)+movedBootstrap+moved+moved,
		"GROUP/prod", "kubernetes_manifest", "spaces_control_plane.prod", "kubernetes_secret_v1", "idp_argocd_bootstrap.this").apply("0 added, 2 changed, 0 destroyed")
	w.planIsEmpty()
	w.equal("the UIDs", uids(), before)
	w.expectManager(platform.Host, w.prod(), "Terraform", false)
	w.expectManager(platform.Hub, secret, "HashiCorp", false)
}

var clis = map[string]programs.Program{"Terraform 1.5.7": programs.OldestTerraform, "Terraform 1.15.5": programs.Terraform, "OpenTofu": programs.OpenTofu}

// TestAllAsAHostedWorker plans as an identity that may only read, revokes it, and applies the saved plan as another.
// No workspace has HOME or PATH.
func TestAllAsAHostedWorker(t *testing.T) {
	t.Parallel()
	for name, cli := range clis {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.CLI, w.provider = must(cli.Path(t.Context()))(t), ""
			spacesOnHub.Behave(w.group, sandbox.Behaviour{API: sandbox.SharedAPI})
			inside := must(spacesOnHub.SharedAPI())(t)
			w.put(inside, `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP}}`)
			w.commit(bootstrapFiles("one"))
			w.Env = append(w.Env, "KUBE_HOST="+platform.Hub.URL, "KUBE_CLUSTER_CA_CERT_DATA="+platform.CA(), "TFC_WORKSPACE_SLUG=acme/platform")
			for round, labels := range []string{"", `labels = { a = "1" }`} {
				planner := fmt.Sprint("planner", round)
				w.Env = append(w.Env, "KUBE_TOKEN="+w.identity(platform.Hub, planner, []string{"get", "list"}, map[string]string{"spaces.yaml": w.group, "hub.yaml": "argocd"}))
				w.config(theMainJob(labels, "")).run("plan", "-out="+planFile)
				w.remove(platform.Hub, kube.Type{APIVersion: "v1", Kind: "ServiceAccount"}.Named(w.group, planner))
				w.Env = append(w.Env, "KUBE_TOKEN="+platform.Hub.Token)
				w.start("apply", planFile).exits(0, "Apply complete")
			}
			w.equal("the deployed value", w.valueIn(inside, "settings"), "one")
			w.planIsEmpty()
			w.run("destroy")
		})
	}
}

func TestAllCLIs(t *testing.T) {
	t.Parallel()
	for name, cli := range clis {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.CLI = must(cli.Path(t.Context()))(t)
			w.commit(bootstrapFiles("one"))
			config := theMainJob("%s", "")
			w.behave(sandbox.Behaviour{Stuck: true})
			w.config(config, "").interruptAt("apply", "Ready=False (Creating)").exits(1, "Run apply again to resume")
			w.behave(sandbox.Behaviour{})
			w.config(config, "").apply("3 added")
			w.config(config, `labels = { a = "1" }`).apply("2 changed")
			w.planIsEmpty()
			w.equal("the deployed value", w.deployed(), "one")
			if name != "Terraform 1.5.7" {
				renamed := strings.NewReplacer("spaces_control_plane", "idp_spaces_control_plane").Replace(config) + `
				moved {
				  from = spaces_control_plane.prod
				  to   = idp_spaces_control_plane.prod
				}
				resource "idp_argocd_repository" "this" {
				  name        = "GROUP"
				  url         = "https://${provider::idp::normalize_name("GROUP/X")}.example.com"
				  username    = "git"
				  password_wo = ephemeral.idp_cluster_credentials.this.token
				}
				ephemeral "idp_cluster_credentials" "this" { cluster = "kubernetes" }`
				w.config(renamed, `labels = { a = "1" }`).apply("1 added, 0 changed, 0 destroyed")
			}
			w.run("destroy")
		})
	}
}
