package readiness_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	fleetAPI    = `apiVersion: fleet.cattle.io/v1alpha1, `
	allDeployed = `summary: {ready: 1, desiredReady: 1}, conditions: [{type: Ready, status: "True"}]`
	oneBehind   = `status: {summary: {ready: 0}}`
	helmRefusal = `"not installed: ConfigMap a exists: invalid ownership metadata"`
	runningJob  = `status: {conditions: null}`
	staged      = `spec: {paused: true, stagedDeploymentID: next}`
	// newTag was written a minute after the creation, and half a minute after the last poll.
	newTag = `spec: {revision: v2}, metadata: {managedFields: [{time: "2026-01-01T00:01:00Z", fieldsV1: {"f:spec": {"f:revision": {}}}}]}`
)

// settledFleet is a manager on which all is deployed.
var settledFleet = map[string]string{
	"GitRepo": fleetAPI + `kind: GitRepo, metadata: {namespace: fleet, name: web, uid: r, generation: 3, creationTimestamp: "2026-01-01T00:00:00Z"},
		status: {observedGeneration: 3, commit: ` + newCommit + `, gitJobStatus: Current, lastPollingTriggered: "2026-01-01T00:00:30Z", ` + allDeployed + `}`,
	"HelmOp": fleetAPI + `kind: HelmOp, metadata: {namespace: fleet, name: web-a}, status: {` + allDeployed + `}`,
	"Job": `apiVersion: batch/v1, kind: Job, status: {conditions: [{type: Complete, status: "True"}]},
		metadata: {namespace: fleet, name: web-1, ownerReferences: [{uid: r}], annotations: {generation: "3", commit: ` + newCommit + `}}`,
	"Bundle": bundleNamed("web-a"),
	"other":  bundleNamed("web-b"),
	"BundleDeployment": fleetAPI + `kind: BundleDeployment, metadata: {namespace: cluster-edge, name: web-a,
		labels: {fleet.cattle.io/repo-name: web, fleet.cattle.io/bundle-name: web-a, fleet.cattle.io/bundle-namespace: fleet}},
		spec: {deploymentID: now, stagedDeploymentID: now}, status: {appliedDeploymentID: now, ready: true, nonModified: true}`,
	"elsewhere": fleetAPI + `kind: BundleDeployment, metadata: {namespace: cluster-core, name: web-b,
		labels: {fleet.cattle.io/repo-name: web, fleet.cattle.io/bundle-name: web-b, fleet.cattle.io/bundle-namespace: fleet}},
		spec: {deploymentID: now, stagedDeploymentID: now}, status: {appliedDeploymentID: now, ready: true, nonModified: true}`,
	"Cluster": fleetAPI + `kind: Cluster, metadata: {namespace: fleet, name: edge}, spec: {kubeConfigSecret: edge},
		status: {agent: {lastSeen: "2026-01-01T00:00:00Z", namespace: old}, ` + allDeployed + `}`,
}

func bundleNamed(name string) string {
	return fleetAPI + `kind: Bundle, status: {observedGeneration: 1, ` + allDeployed + `}, metadata: {namespace: fleet, name: ` + name +
		`, generation: 1, labels: {fleet.cattle.io/repo-name: web, fleet.cattle.io/commit: ` + newCommit + `}}`
}

// patches changes the objects of settledFleet, by key.
type patches map[string]string

func (p patches) show(t *testing.T, store *kubetest.Store) map[string]*kube.Object {
	t.Helper()
	objects := map[string]*kube.Object{}
	for key, fields := range settledFleet {
		obj := kubetest.Parse(t, "--- \n{"+fields+"}")
		obj.Object = kube.MergePatch(obj.Object, kubetest.Parse(t, "--- \n{kind: "+obj.GetKind()+", "+p[key]+"}").Object)
		store.Serve(kubetest.Kind{Type: kube.RefOf(obj).Type})
		store.Mirror(watch.Modified, obj)
		objects[key] = obj
	}
	return objects
}

func TestHowAWaitForFleetEnds(t *testing.T) {
	const passes, fails, failsLate, timesOut = 0, readiness.ShortGrace, readiness.LongGrace, 20 * time.Minute
	const noTargets = `status: {summary: {ready: 0, desiredReady: 0}}`
	withConditions := func(list string) string { return `status: {conditions: [{type: Ready, status: "True"}, ` + list + `]}` }
	failedImport := func(message string) patches {
		return patches{"Cluster": withConditions(`{type: Imported, status: "False", message: '` + message + `'}`)}
	}
	const failedPoll = `conditions: [{type: Ready, status: "True"}, {type: GitPolling, status: "False", message: "401"}]`
	const awaitsOther, noSuchOther = `"dependent bundle(s) are not ready: [web-b]"`, `"list bundledeployments: no bundles matching labels"`
	refused := func(here, elsewhere string) patches {
		summary := `status: {summary: {ready: 0, errApplied: 2,
			nonReadyResources: [{bundleState: ErrApplied, message: ` + here + `}, {bundleState: ErrApplied, message: ` + elsewhere + `}]}}`
		return patches{
			"GitRepo": summary, "Bundle": summary,
			"BundleDeployment": `status: {appliedDeploymentID: null, conditions: [{type: Deployed, status: "False", message: ` + here + `}]}`,
		}
	}
	const missingBundle = `bundles.fleet.cattle.io "fleet-agent-edge" not found`
	for name, c := range map[string]struct {
		target string
		// later replaces first after one second, and first comes back after another.
		first, later patches
		forbidden    []string
		revision     readiness.Revision
		after        time.Duration
		says         string
	}{
		"all is deployed":       {target: "GitRepo"},
		"the Git job runs":      {target: "GitRepo", first: patches{"Job": runningJob}, after: timesOut, says: "Git job has not finished"},
		"another GitRepo's job": {target: "GitRepo", first: patches{"Job": runningJob + `, metadata: {ownerReferences: [{uid: s}]}`}},
		"an earlier spec's job": {target: "GitRepo", first: patches{"Job": runningJob + `, metadata: {annotations: {generation: "2"}}`}},
		"an earlier commit's failure": {
			target: "GitRepo", first: patches{"Job": `status: {conditions: [{type: Failed, status: "True"}]}, metadata: {annotations: {commit: f00}}`},
		},
		"a failure that names no generation": {
			target: "GitRepo", after: fails, says: "Stalled=True",
			first: patches{"GitRepo": `status: {observedGeneration: null, gitJobStatus: Failed, conditions: [{type: Stalled, status: "True"}]}`},
		},
		"an earlier spec's failure": {
			target: "GitRepo", after: timesOut, says: "generation 2",
			first: patches{"GitRepo": `status: {observedGeneration: 2, gitJobStatus: Failed, conditions: [{type: Stalled, status: "True"}]}`},
		},
		"a commit without a job": {target: "GitRepo", first: patches{"GitRepo": `status: {pollingCommit: f00}`}, after: timesOut, says: "found commit f00"},
		"a tag before the poll":  {target: "GitRepo", first: patches{"GitRepo": newTag}, after: timesOut, says: "not looked up revision v2"},
		"a tag after the poll":   {target: "GitRepo", first: patches{"GitRepo": newTag + `, status: {lastPollingTriggered: "2026-01-01T00:01:01Z"}`}},
		"a tag and a rare poll": {
			target: "GitRepo", first: patches{"GitRepo": strings.Replace(newTag, "v2", "v2, pollingInterval: 1h", 1)}, says: "has not polled",
		},
		"the summaries are the previous ones": {
			target: "GitRepo", first: patches{"BundleDeployment": `status: {appliedDeploymentID: before}`}, after: timesOut, says: "WaitApplied",
		},
		"and so for a Bundle": {
			target: "Bundle", first: patches{"BundleDeployment": `status: {appliedDeploymentID: before}`}, after: timesOut, says: "WaitApplied",
		},
		"and so for a HelmOp": {
			target: "HelmOp", first: patches{"BundleDeployment": `status: {appliedDeploymentID: before}`}, after: timesOut, says: "WaitApplied",
		},
		"a HelmOp is deployed":      {target: "HelmOp"},
		"a HelmOp with no target":   {target: "HelmOp", first: patches{"HelmOp": noTargets}, after: timesOut, says: "0 of 0"},
		"one folder with no target": {target: "GitRepo", first: patches{"other": noTargets}},
		"no folder with a target": {
			target: "GitRepo", first: patches{"Bundle": noTargets, "other": noTargets}, after: timesOut, says: "Nothing is deployed",
		},
		"a poll fails": {
			target: "GitRepo", after: fails, says: "503",
			first: patches{"GitRepo": withConditions(`{type: Stalled, status: "True", message: "503"}, {type: GitPolling, status: "False"}`)},
		},
		"Stalled is left over": {
			target: "GitRepo", first: patches{"GitRepo": withConditions(`{type: Stalled, status: "True"}, {type: GitPolling, status: "True"}`)},
		},
		"GitPolling is left over": {
			target: "GitRepo", first: patches{"GitRepo": `status: {pollingCommit: ` + newCommit + `, ` + failedPoll + `}`}, says: "last poll failed",
		},
		"and from a poll that beat the Secret": {
			target: "GitRepo", first: patches{"GitRepo": `metadata: {annotations: {fleet.cattle.io/client-secret-hash: a}}, status: {` + failedPoll + `}`},
		},
		"a poll fails in Fleet 0.13": {target: "GitRepo", first: patches{"GitRepo": `status: {` + failedPoll + `}`}, after: fails, says: "401"},
		"a dependency is slow":       {target: "GitRepo", first: refused(awaitsOther, awaitsOther), after: timesOut, says: "dependent bundle(s)"},
		"a dependency is missing":    {target: "GitRepo", first: refused(noSuchOther, noSuchOther), after: failsLate, says: "no bundles matching"},
		"a dependency hides no error": {
			target: "GitRepo", forbidden: []string{"BundleDeployment"}, first: refused(awaitsOther, noSuchOther), after: failsLate, says: "0 of 1",
		},
		"a paused GitRepo": {
			target: "GitRepo", says: "GitRepo fleet/web: It is paused",
			first: patches{"GitRepo": `spec: {paused: true}, ` + oneBehind, "Bundle": staged + `, ` + oneBehind, "other": staged, "BundleDeployment": staged},
		},
		"a paused target": {
			target: "GitRepo", first: patches{"GitRepo": oneBehind, "Bundle": oneBehind, "BundleDeployment": staged}, says: "cluster-edge/web-a: It is paused",
		},
		"a pause excuses nothing else": {
			target: "GitRepo", first: patches{"GitRepo": oneBehind, "other": oneBehind, "BundleDeployment": staged}, after: timesOut, says: "web-b",
		},
		"a pause does not excuse a later partition": {
			target: "Bundle", after: timesOut, says: "0 of 2",
			first: patches{
				"Bundle": `status: {summary: {ready: 0, desiredReady: 2}}`, "BundleDeployment": staged,
				"elsewhere": `metadata: {labels: {fleet.cattle.io/bundle-name: web-a}}`,
			},
		},
		"a pause holds the revision back": {
			target: "GitRepo", first: patches{"BundleDeployment": staged}, revision: newCommit, after: fails, says: "a pause keeps it",
		},
		"Helm refuses an existing object": {
			target: "GitRepo", after: fails, says: "helm.takeOwnership",
			first: patches{"BundleDeployment": `status: {ready: false, conditions: [{type: Installed, status: "False", message: ` + helmRefusal + `}]}`},
		},
		"few rights": {target: "GitRepo", forbidden: []string{"Job", "BundleDeployment"}, says: "The Job objects of GitRepo fleet/web"},
		"few rights, and a setting on its way": {
			target: "GitRepo", forbidden: []string{"Job"}, first: patches{"GitRepo": `spec: {keepResources: true}`}, after: timesOut, says: "keepResources",
		},
		"few rights, and Helm refuses": {
			target: "GitRepo", forbidden: []string{"BundleDeployment"}, after: fails, says: "helm.takeOwnership",
			first: patches{"Bundle": `status: {summary: {ready: 0}, conditions: [{type: Ready, status: "False", message: ` + helmRefusal + `}]}`},
		},
		"a Cluster is ready":       {target: "Cluster"},
		"the old agent's check-in": {target: "Cluster", first: patches{"Cluster": `spec: {agentNamespace: new}`}, after: timesOut, says: "not moved"},
		"a redeployment is due": {
			target: "Cluster", first: patches{"Cluster": `spec: {redeployAgentGeneration: 1}`}, after: timesOut, says: "deployed again",
		},
		"a Cluster with no Bundle": {target: "Cluster", first: patches{"Cluster": noTargets}},
		"a paused Cluster":         {target: "Cluster", first: patches{"Cluster": `spec: {paused: true}, status: {conditions: null}`}, says: "paused"},
		"a paused Cluster needs its agent": {
			target: "Cluster", first: patches{"Cluster": `spec: {paused: true}, status: {agent: null}`}, after: timesOut, says: "not checked in",
		},
		"an import shows its cause only once": {
			target: "Cluster", first: failedImport(missingBundle), later: failedImport("is forbidden"), after: failsLate, says: "is forbidden",
		},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				target := readiness.Target{Ref: clusters.RefOf(clusters.Fleet, c.first.show(t, store)[c.target]), Revision: c.revision}
				for _, kind := range c.forbidden {
					store.Fail(kubetest.Verbs(kubetest.List, kubetest.Watch).Of(kind), kubetest.ErrForbidden)
				}
				if c.later != nil {
					time.AfterFunc(seconds(1), func() { c.later.show(t, store) })
					time.AfterFunc(seconds(2), func() { c.first.show(t, store) })
				}
				ctx, cancel := context.WithTimeout(t.Context(), timesOut)
				defer cancel()
				var said string
				start := time.Now()
				_, err := readiness.Waiter{Clusters: registry, Warn: func(_, detail string) { said += detail }}.Until(ctx, target.Check)
				if err != nil {
					said = err.Error()
				}
				took := time.Since(start)
				if took != c.after || (err == nil) != (c.after == passes) || !strings.Contains(said, c.says) || (c.says == "" && said != "") {
					t.Errorf("want %q after %s, got after %s:\n%s", c.says, c.after, took, said)
				}
			})
		})
	}
}
