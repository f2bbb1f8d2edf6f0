package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
)

const preflight = `data "idp_preflight" "this" { groups = ["GROUP"] }
output "passed" { value = data.idp_preflight.this.passed }
output "findings" { value = join("; ", [for f in data.idp_preflight.this.findings : "${f.severity} ${f.check}"]) }
output "messages" { value = data.idp_preflight.this.findings[*].message }`

func TestPreflight(t *testing.T) {
	w := newWorld(t)
	w.ownHubNamespace()
	w.config(preflight).apply(`Argo CD is not in namespace \"GROUP\"`)
	w.equal("passed", w.output("passed"), false)

	const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP}, data: {%s}}`
	w.put(platform.Hub, fmt.Sprintf(settings, `resource.respectRBAC: normal, resource.exclusions: "[{apiGroups: [''], kinds: [Pod]}]"`)+`
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: GROUP}, spec: {}}
---
`+strings.NewReplacer("name: web, namespace", "labels: {app.kubernetes.io/component: application-controller}, name: web, namespace", "example.com/web", "example.com:5000/argocd:v3.2.6").Replace(deploymentYAML))
	w.config(preflight).apply()
	w.equal("the findings on a sound hub", w.output("findings"), "")
	w.equal("passed", w.output("passed"), true)

	planeURL := platform.Spaces.Endpoint("a/b")
	for name, cluster := range map[string][2]string{"s1": {"a/b-c", planeURL}, "s2": {"a-b/c", planeURL}, "s3": {"twice", "https://one.example.com"}, "s4": {"twice", "https://two.example.com"}} {
		w.put(platform.Hub, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: GROUP, labels: {argocd.argoproj.io/secret-type: cluster}}, stringData: {name: %s, server: %q}}`,
			name, cluster[0], cluster[1]))
	}
	w.stagedApp("planes", inCluster, "Missing", tracked("spaces.upbound.io", "v1beta1", "ControlPlane", "x"))
	w.stagedApp("addons", planeURL, "Missing", tracked("pkg.upbound.io", "v1beta1", "AddOn", "x"))
	w.ok(platform.Hub.Edit(t.Context(), kinds.Application.Named(w.group, "addons"), `{spec: {project: missing}, status: {operationState: {phase: Failed, startedAt: "2020-01-01T00:00:00Z", operation: {},
  syncResult: {revision: x, resources: [{group: "", version: v1, namespace: "", kind: ClusterRoleBinding, name: admins, status: SyncFailed, message: "attempting to grant RBAC permissions not currently held"}]}}}}`))
	w.put(platform.Hub, fmt.Sprintf(settings, `application.resourceTrackingMethod: label`)+`
---
{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: lonely, namespace: GROUP}, spec: {generators: [{clusters: {selector: {matchLabels: {a: b}}}}],
  template: {metadata: {}, spec: {project: default, destination: {}}}}}`)
	w.put(platform.Host, `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP},
  spec: {crossplane: {}, writeConnectionSecretToRef: {name: x, namespace: elsewhere}}}`)
	w.apply()
	w.equal("passed", w.output("passed"), false)
	w.equal("the findings", w.output("findings"), "error connection_secret; error duplicate_registration; error duplicate_registration; error hub_settings; "+
		"error missing_project; error name_collision; error pod_exclusion; error rbac_ceiling; error spaces_destination; "+
		"warning hub_settings; warning rbac_ceiling; warning unmatched_selector")

	w.put(platform.Host, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody, namespace: GROUP}}`)
	w.file("host.kubeconfig", platform.Kubeconfig(w.toHost.URL, must(platform.Host.ServiceAccountToken(t.Context(), w.group, "nobody"))(t), ""))
	w.useREST("")
	w.config(preflight).apply()
	w.contains(fmt.Sprint(w.output("messages")), "may not get, list, watch, create, patch, delete controlplanes")
	findings := fmt.Sprint(w.output("findings"))
	w.contains(findings, "unchecked connection_secret", "unchecked hub_settings")
	w.equal("whether Argo CD's administrator lacks a permission", strings.Contains(findings, "hub_permissions"), false)
}
