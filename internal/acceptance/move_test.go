package acceptance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const moved = "\nmoved {\n from = %s.old\n to = %s\n}\n"

// writtenBy makes an object as another provider would, under its field manager.
func (w *world) writtenBy(cluster *sandbox.Cluster, manager, manifest string) *kube.Object {
	w.Helper()
	obj := must(kube.ParseDocuments(w.expand(manifest)))(w)[0]
	w.ok(cluster.PutAs(w.Context(), manager, obj))
	return w.get(cluster, kube.RefOf(obj))
}

// foreignState writes the state of another provider's resource "old", from that provider's
// documented schema. Its plugin is not at hand, and a move needs none, so the state names ours.
func (w *world) foreignState(typeName string, attributes kube.Fields) {
	w.Helper()
	w.file("terraform.tfstate", w.expand(string(must(json.Marshal(kube.Fields{"version": 4, "serial": 1, "lineage": "x", "resources": []any{kube.Fields{
		"mode": "managed", "type": typeName, "name": "old", "provider": `provider["registry.terraform.io/idp-bridge/idp"]`,
		"instances": []any{kube.Fields{"schema_version": 1, "attributes": attributes}},
	}}}))(w))))
}

func (w *world) expectMoved(cluster *sandbox.Cluster, before *kube.Object, manager string) {
	w.Helper()
	w.apply("moved from", "0 added, 1 changed, 0 destroyed")
	w.planIsEmpty()
	ref := kube.RefOf(before)
	w.equal("the UID", w.get(cluster, ref).GetUID(), before.GetUID())
	w.expectManager(cluster, ref, manager, false)
}

const (
	planeYAML = `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP, labels: {a: "1"}},
  spec: {crossplane: {}, writeConnectionSecretToRef: {name: kubeconfig-prod}}}`
	clusterSecretYAML = `{apiVersion: v1, kind: Secret, metadata: {name: GROUP, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster, a: "1"}},
  stringData: {name: GROUP-old, server: %q, config: '{"bearerToken": "` + sandbox.Marker + `"}'}}`
	movedBootstrap = `resource "idp_argocd_bootstrap" "this" {
	  cluster = %q
	  name    = "GROUP-old"
	  labels  = { a = "1" }
	}`
)

func TestMoveFromManifests(t *testing.T) {
	t.Parallel()
	for typeName, manager := range map[string]string{"kubernetes_manifest": "Terraform", "kubectl_manifest": "kubectl"} {
		t.Run(typeName, func(t *testing.T) {
			w := newWorld(t)
			before := w.writtenBy(platform.Host, manager, planeYAML)
			w.foreignState(typeName, kube.Fields{"yaml_body": planeYAML, "manifest": kube.Fields{"value": must(kube.ParseDocuments(planeYAML))(t)[0].Object}})
			w.config(hubApplication("", `path = "."`)+moved, typeName, "idp_argocd_application.this").fails("plan", "It holds ControlPlane GROUP/prod")
			w.config(controlPlane(`labels = { a = "1" }`)+moved, typeName, "spaces_control_plane.prod").expectMoved(platform.Host, before, manager)
		})
	}
}

func TestMoveFromClusterSecrets(t *testing.T) {
	t.Parallel()
	for typeName, manager := range map[string]string{"kubernetes_secret": "HashiCorp", "kubernetes_secret_v1": "HashiCorp", "argocd_cluster": "argocd-server"} {
		t.Run(typeName, func(t *testing.T) {
			w := newWorld(t)
			w.put(platform.Host, planeYAML)
			cluster, server := "GROUP/prod", platform.Spaces.Endpoint(w.group+"/prod")
			config := movedBootstrap
			if typeName == "kubernetes_secret" {
				// Nothing in the old state says what this configuration calls the cluster.
				cluster, server = "kubernetes", w.toPlane.URL
				config = strings.Replace(config, "labels", "credentials {\n source = \"service_account\"\n service_account_name = \"GROUP\"\n}\nlabels", 1)
			}
			before := w.writtenBy(platform.Hub, manager, fmt.Sprintf(clusterSecretYAML, server))
			w.foreignState(typeName, kube.Fields{
				"metadata": []any{kube.Fields{"name": "GROUP", "namespace": "argocd", "labels": before.GetLabels()}},
				"data":     kube.Fields{"name": "GROUP-old", "server": server, "config": sandbox.Marker},
				"name":     "GROUP-old", "server": server, "config": []any{kube.Fields{"bearer_token": sandbox.Marker}},
			})
			w.config(config+moved, cluster, typeName, "idp_argocd_bootstrap.this").expectMoved(platform.Hub, before, manager)
		})
	}
}

func TestMoveFromTheArgoCDProvider(t *testing.T) {
	t.Parallel()
	for typeName, config := range map[string]string{
		"argocd_application":     hubApplication(`wait_for = "none"`, `path = "."`),
		"argocd_application_set": applicationSet("", ""),
	} {
		t.Run(typeName, func(t *testing.T) {
			w := newWorld(t)
			state := kube.Fields{"metadata": []any{kube.Fields{"name": "GROUP", "namespace": "argocd"}}}
			w.foreignState(typeName, state)
			w.config(config+moved, typeName, "idp_"+typeName+".this").fails("plan", "Cannot find the moved")

			w.discardState()
			w.useREST("") // Which writes as argocd-server, as that provider does.
			provider := w.provider
			w.config(config).apply()
			others, _, _ := strings.Cut(provider, "argocd {")
			w.provider = others + `argocd {` + "\n" + `kubernetes { config_path = "hub.kubeconfig" }` + "\n}\n"
			ref := map[string]kube.Ref{"argocd_application": w.app("GROUP"), "argocd_application_set": w.set()}[typeName]
			w.expectManager(platform.Hub, ref, "argocd-server", true)
			w.foreignState(typeName, state)
			w.config(config+moved, typeName, "idp_"+typeName+".this").expectMoved(platform.Hub, w.get(platform.Hub, ref), "argocd-server")
		})
	}
}

func TestMoveFromManifestsOfOtherKinds(t *testing.T) {
	t.Parallel()
	needServers(t)
	const fleet = "{apiVersion: fleet.cattle.io/v1alpha1, metadata: {name: x, namespace: GROUP}, kind: "
	const inFleet = "namespace = \"GROUP\"\nname = \"x\"\n"
	for typeName, c := range map[string]struct {
		cluster             *sandbox.Cluster
		manifest, arguments string
	}{
		"idp_spaces_group":   {platform.Host, `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-old, labels: {spaces.upbound.io/group: "true"}}}`, `name = "GROUP-old"`},
		"idp_fleet_cluster":  {plane, fleet + `Cluster, spec: {kubeConfigSecret: k}}`, inFleet + `kubeconfig_secret = "k"`},
		"idp_fleet_git_repo": {plane, fleet + `GitRepo, spec: {repo: "https://git.example.com/x"}}`, inFleet + `repo_url = "https://git.example.com/x"`},
	} {
		t.Run(typeName, func(t *testing.T) {
			w := newWorld(t)
			before := w.writtenBy(c.cluster, "kubectl", c.manifest)
			w.foreignState("kubectl_manifest", kube.Fields{"yaml_body": c.manifest})
			w.config("resource %q \"this\" {\n%s\nwait_for = \"none\"\n}"+moved, typeName, c.arguments, "kubectl_manifest", typeName+".this").expectMoved(c.cluster, before, "kubectl")
		})
	}
}
