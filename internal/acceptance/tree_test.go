package acceptance

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// The Applications here are in a namespace that Argo CD does not serve, so the test writes their
// status and can hold them in states that real ones only pass through.

const inCluster = "https://kubernetes.default.svc"

func (w *world) stagedApp(name, server, health string, resources ...string) {
	w.Helper()
	spec := fmt.Sprintf(`source: {repoURL: "https://git.example.com/x.git"}, destination: {server: %q}`, server)
	list := ""
	for _, resource := range resources {
		list += resource + ","
	}
	w.put(platform.Hub, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: GROUP}, spec: {project: default, %[2]s},
  status: {sync: {status: Synced, comparedTo: {%[2]s}}, health: {status: %s}, resources: [%s]}}`, name, spec, health, list))
}

func tracked(group, version, kind, name string) string {
	return fmt.Sprintf(`{group: %q, version: %s, kind: %s, namespace: GROUP, name: %s}`, group, version, kind, name)
}

func childApp(name string) string { return tracked("argoproj.io", "v1alpha1", "Application", name) }

var (
	rootTarget   = target("argoproj.io/v1alpha1", "Application", `cluster = "argocd"`+"\n"+`name = "root"`)
	anyConfigMap = tracked("", "v1", "ConfigMap", "any")
)

func TestGateFollowsApplicationsIntoTheirCluster(t *testing.T) {
	w := newWorld(t)
	w.put(plane, deploymentYAML+`
---
{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: GROUP, labels: {app: web}}, spec: {containers: [{name: web, image: example.com/web}]},
 status: {containerStatuses: [{name: web, image: "", imageID: "", ready: false, restartCount: 0, state: {waiting: {reason: ImagePullBackOff, message: cannot pull example.com/web}}}]}}`)
	w.stagedApp("root", inCluster, "Healthy", childApp("root"), childApp("team"))
	w.stagedApp("team", inCluster, "Healthy", childApp("web"), childApp("root"))
	w.stagedApp("web", w.toPlane.URL, "Degraded", tracked("apps", "v1", "Deployment", "web"))
	config := gate(rootTarget+`failure_grace = "0s"`, "30m")
	w.config(config).fails("apply", "Application GROUP/root failed",
		"└ Application GROUP/team └ Application GROUP/web: Degraded", "└ Deployment GROUP/web in kubernetes",
		"└ Pod GROUP/web-1: ImagePullBackOff in container web: cannot pull example.com/web", "kubectl -n GROUP describe pod web-1")

	// Argo CD has no health check for this kind, and so calls the Application Healthy.
	const database = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: db, namespace: GROUP}, spec: {forProvider: {}},
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: %q, reason: %s, message: bad cloud credentials}]}}`
	w.put(plane, fmt.Sprintf(database, "False", "ReconcileError"))
	w.stagedApp("web", w.toPlane.URL, "Healthy", tracked("example.com", "v1", "Widget", "db"))
	w.fails("apply", "Widget GROUP/db in kubernetes: Synced=False (ReconcileError): bad cloud credentials")

	w.put(plane, fmt.Sprintf(database, "True", "ReconcileSuccess"))
	w.apply("1 added")
}

func TestGateReportsAChildThatItMayNotRead(t *testing.T) {
	w := newWorld(t)
	w.stagedApp("root", inCluster, "Healthy", childApp("secret"))
	w.stagedApp("secret", inCluster, "Degraded", anyConfigMap)
	w.toHub.Intercept(refuse(http.StatusForbidden, "applications/secret"))
	w.config(gate(rootTarget, "1m")).apply("Some objects could not be checked", "Application GROUP/secret")
}

func TestGateRefusesEndlessDepth(t *testing.T) {
	w := newWorld(t)
	w.stagedApp("root", inCluster, "Healthy", childApp("a0"))
	for i := range 17 {
		w.stagedApp(fmt.Sprint("a", i), inCluster, "Healthy", childApp(fmt.Sprint("a", i+1)))
	}
	w.config(gate(rootTarget, "30m")).fails("apply", "is nested more than 16 levels deep")
}

func TestGateFollowsOtherFamilies(t *testing.T) {
	w := newWorld(t)
	w.put(plane, sandbox.OpenCRD("operators.coreos.com", "v1alpha1", "Subscription")+sandbox.OpenCRD("operators.coreos.com", "v1alpha1", "ClusterServiceVersion")+`
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: claim, namespace: GROUP},
 spec: {compositeDeletePolicy: Background, resourceRef: {apiVersion: example.com/v1, kind: Widget, name: composite}},
 status: {conditions: [{type: Synced, status: "True"}, {type: Ready, status: "False", reason: Waiting}]}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: composite, namespace: GROUP},
 spec: {crossplane: {resourceRefs: [{apiVersion: example.com/v1, kind: Widget, name: bucket}, {apiVersion: example.com/v1, kind: Widget}]}},
 status: {conditions: [{type: Synced, status: "True"}, {type: Ready, status: "False", reason: Creating}]}}
---
{apiVersion: example.com/v1, kind: Widget, metadata: {name: bucket, namespace: GROUP}, spec: {forProvider: {}},
 status: {conditions: [{type: Synced, status: "False", reason: ReconcileError, message: access denied}]}}
---
{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: etcd, namespace: GROUP},
 status: {state: AtLatestKnown, installedCSV: etcd.v1, currentCSV: etcd.v1}}
---
{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: etcd.v1, namespace: GROUP}, status: {phase: Installing}}
---
{apiVersion: fleet.cattle.io/v1alpha1, kind: GitRepo, metadata: {name: apps, namespace: GROUP}, spec: {repo: x},
 status: {observedGeneration: 1, commit: new, gitJobStatus: Current, summary: {ready: 1, desiredReady: 1}, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: fleet.cattle.io/v1alpha1, kind: Bundle, metadata: {name: apps-web, namespace: GROUP, labels: {fleet.cattle.io/repo-name: apps, fleet.cattle.io/commit: old}},
 status: {observedGeneration: 1, summary: {ready: 1, desiredReady: 1}, conditions: [{type: Ready, status: "True"}]}}`)
	w.config(`data "idp_readiness" "this" {
	` + widgetTarget(`name = "claim"`) + target("operators.coreos.com/v1alpha1", "Subscription", `name = "etcd"`) + target("fleet.cattle.io/v1alpha1", "GitRepo", `name = "apps"`) + `}
	output "why" { value = join("; ", data.idp_readiness.this.objects[*].message) }`).apply()
	w.equal("the reasons", w.output("why"), "Widget GROUP/bucket: Synced=False (ReconcileError): access denied; "+
		"ClusterServiceVersion GROUP/etcd.v1: phase Installing; Bundle GROUP/apps-web: is at commit old, not new (at revision new)")
}

func TestAFailingDestinationHidesNoChild(t *testing.T) {
	w := newWorld(t)
	w.stagedApp("root", w.toPlane.URL, "Healthy", tracked("example.com", "v1", "Widget", "db"))
	w.toPlane.Intercept(refuseAll(http.StatusServiceUnavailable))
	w.gateTimesOut(rootTarget, "Widget GROUP/db in kubernetes: cannot be read")
}
