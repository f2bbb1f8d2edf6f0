package readiness

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// object parses the fields of an object of type "<apiVersion> <kind>", whose generation is 2.
func object(t *testing.T, kind, fields string) *kube.Object {
	t.Helper()
	obj := &kube.Object{}
	if err := yaml.Unmarshal([]byte("--- \n{"+fields+"}"), &obj.Object); err != nil {
		t.Fatalf("%s: %v", fields, err)
	}
	apiVersion, kind, _ := strings.Cut(kind, " ")
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetName("x")
	obj.SetGeneration(2)
	return obj
}

// conditions turns each "Type=Status/Reason/message@generation" into a condition. All after Status is optional.
func conditions(each ...string) string {
	var list []string
	for _, c := range each {
		c, stamp, _ := strings.Cut(c, "@")
		kind, rest, _ := strings.Cut(c, "=")
		parts := append(strings.SplitN(rest, "/", 3), "", "")
		list = append(list, fmt.Sprintf("{type: %s, status: %q, reason: %q, message: %q, observedGeneration: 0%s}", kind, parts[0], parts[1], parts[2], stamp))
	}
	return "conditions: [" + strings.Join(list, ", ") + "]"
}

func status(each ...string) string { return "status: {" + conditions(each...) + "}" }

func outcome(v Verdict) string {
	if v.Grace > 0 {
		return "suspect"
	}
	return v.State.String()
}

type ruleCase struct{ reason, fields, want string }

func testRule(t *testing.T, kind string, cases ...ruleCase) {
	t.Helper()
	for _, c := range cases {
		verdict := Judge(object(t, kind, c.fields))
		if got := outcome(verdict); got != c.want {
			t.Errorf("%s, %s: got %s (%s), want %s", kind, c.reason, got, verdict.Text(), c.want)
		}
		if verdict.State != Ready && verdict.Reason == "" {
			t.Errorf("%s, %s: the verdict gives no reason", kind, c.reason)
		}
	}
}

func TestConditionsRule(t *testing.T) {
	testRule(t, "example.com/v1 Widget",
		ruleCase{"silence is no evidence", ``, "pending"},
		ruleCase{"nor is a phase", `status: {phase: Running}`, "pending"},
		ruleCase{"Ready", status("Ready=True"), "ready"},
		ruleCase{"Ready for this generation", status("Ready=True@2"), "ready"},
		ruleCase{"Ready for an older generation", status("Ready=True@1"), "pending"},
		ruleCase{"a status for an older generation", `status: {observedGeneration: 1, ` + conditions("Ready=True") + `}`, "pending"},
		ruleCase{"a generation written as text", `status: {observedGeneration: "2", ` + conditions("Ready=True") + `}`, "ready"},
		ruleCase{"being deleted", `metadata: {deletionTimestamp: "2020-01-01T00:00:00Z"}, ` + status("Ready=True"), "pending"},
		ruleCase{"Ready outranks Available", status("Available=True", "Ready=False"), "pending"},
		ruleCase{"Available", status("Available=True", "Progressing=False"), "ready"},
		ruleCase{"Available in a rollout", status("Available=True", "Progressing=True/Upgrading"), "pending"},
		ruleCase{"still reconciling", status("Ready=True", "Reconciling=True"), "pending"},
		ruleCase{"Degraded", status("Ready=True", "Degraded=True"), "suspect"},
		ruleCase{"Stalled", status("Stalled=True"), "failed"},
		ruleCase{"Stalled on an older spec", status("Stalled=True@1"), "pending"},
	)
}

func TestControlPlaneRule(t *testing.T) {
	const paused, restored = `spec: {crossplane: {state: Paused}}, `, `spec: {restore: {source: {}}}, `
	testRule(t, "spaces.upbound.io/v1beta1 ControlPlane",
		ruleCase{"new", ``, "pending"},
		ruleCase{"no generation is required", status("Ready=True"), "ready"},
		ruleCase{"unsupported and unhealthy are still Ready", status("Ready=True", "Supported=False", "Healthy=False"), "ready"},
		ruleCase{"Ready from before an update", `status: {observedGeneration: 1, ` + conditions("Ready=True") + `}`, "pending"},
		ruleCase{"provisioning shares its reason with provisioned", status("Ready=True", "ControlPlaneProvisioned=False/Provisioned"), "pending"},
		ruleCase{"Ready beside a provisioning error", status("Ready=True", "ControlPlaneProvisioned=False/ProvisioningError"), "suspect"},
		ruleCase{"not Synced", status("Ready=True", "Synced=False/ReconcileError"), "suspect"},
		ruleCase{"pausing", paused + status("Ready=True", "CrossplaneRunning=False/Pausing"), "pending"},
		ruleCase{"paused", paused + status("Ready=True", "CrossplaneRunning=False/Paused"), "ready"},
		ruleCase{"paused, and so not Ready", paused + status("Ready=False/Unavailable", "CrossplaneRunning=False/Paused"), "ready"},
		ruleCase{"paused before it was created", paused + status("Ready=False/Creating", "CrossplaneRunning=False/Paused"), "pending"},
		ruleCase{"the old class", `spec: {class: small}, status: {class: {current: default}, ` + conditions("Ready=True") + `}`, "pending"},
		ruleCase{"the new class", `spec: {class: small}, status: {class: {current: small}, ` + conditions("Ready=True") + `}`, "ready"},
		ruleCase{"a Space without classes", `spec: {class: small}, ` + status("Ready=True"), "ready"},
		ruleCase{"resuming", status("Ready=True", "CrossplaneRunning=False/Paused"), "pending"},
		ruleCase{"not restored yet", restored + status("Ready=True"), "pending"},
		ruleCase{"restored", restored + status("Ready=True", "Restored=True/Completed"), "ready"},
		ruleCase{"a failed restore", restored + status("Restored=False/Failed"), "failed"},
	)
}

func TestApplicationRule(t *testing.T) {
	const source = `source: {repoURL: r, targetRevision: v2}`
	app := func(compared, sync, health, more string) string {
		return fmt.Sprintf(`spec: {%s, destination: {name: c}, syncPolicy: {automated: {}}}, status: {reconciledAt: "2020-01-01T00:00:10Z",
			sync: {status: %s, revision: new, comparedTo: {%s, destination: {name: c, namespace: ""}}}, health: {status: %s}, %s}`, source, sync, compared, health, more)
	}
	const some = `resources: [{kind: ConfigMap, name: x}], `
	operation := func(phase, revision, second string) string {
		return some + fmt.Sprintf(`operationState: {phase: %s, finishedAt: "2020-01-01T00:00:%sZ", syncResult: {revision: %s, %s}}`, phase, second, revision, source)
	}
	testRule(t, "argoproj.io/v1alpha1 Application",
		ruleCase{"untouched", `spec: {` + source + `}`, "pending"},
		ruleCase{"Synced and Healthy", app(source, "Synced", "Healthy", some), "ready"},
		ruleCase{"empty and absent are alike", app(`source: {repoURL: r, targetRevision: v2, directory: {recurse: false}}`, "Synced", "Healthy", some), "ready"},
		ruleCase{"green for the previous revision", app(`source: {repoURL: r, targetRevision: v1}`, "Synced", "Healthy", some), "pending"},
		ruleCase{"a refresh is pending", `metadata: {annotations: {argocd.argoproj.io/refresh: normal}}, ` + app(source, "Synced", "Healthy", some), "pending"},
		ruleCase{"a sync is requested", `operation: {}, ` + app(source, "Synced", "Healthy", some), "pending"},
		ruleCase{"Healthy means little without Synced", app(source, "OutOfSync", "Healthy", some), "pending"},
		ruleCase{"no manifests", app(source, "Synced", "Healthy", ""), "suspect"},
		ruleCase{"Degraded can recover", app(source, "Synced", "Degraded", some), "suspect"},
		ruleCase{"only pruning is left", app(source, "OutOfSync", "Healthy", `resources: [{status: OutOfSync, requiresPruning: true}]`), "suspect"},
		ruleCase{"an invalid spec is never compared", `status: {conditions: [{type: InvalidSpecError, message: no project}]}`, "suspect"},
		ruleCase{"a warning is no error", app(source, "Synced", "Healthy", some+`conditions: [{type: SharedResourceWarning, message: x}]`), "ready"},
		ruleCase{"this revision failed", app(source, "OutOfSync", "Missing", operation("Failed", "new", "05")), "failed"},
		ruleCase{"its hook failed", app(source, "Synced", "Healthy", operation("Failed", "new", "05")), "failed"},
		ruleCase{"an older revision failed", app(source, "Synced", "Healthy", operation("Failed", "old", "05")), "ready"},
		ruleCase{"a retry is running", app(source, "Synced", "Healthy", operation("Running", "new", "05")), "pending"},
		ruleCase{"the pause after a failed attempt", app(source, "OutOfSync", "Missing", operation("Running, retryCount: 1", "new", "05")), "suspect"},
		ruleCase{"the next attempt", app(source, "OutOfSync", "Missing", some+`operationState: {phase: Running, retryCount: 1}`), "pending"},
		ruleCase{"automated sync has stopped", app(source, "OutOfSync", "Healthy", some+`conditions: [{type: SyncError, message: x}]`), "suspect"},
		ruleCase{"nobody will reconcile it", `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`, "suspect"},
		ruleCase{"not compared since the sync", app(source, "Synced", "Healthy", operation("Succeeded", "new", "15")), "pending"},
	)
	testRule(t, "argoproj.io/v1alpha1 ApplicationSet",
		ruleCase{"untouched", ``, "pending"},
		ruleCase{"up to date", status("ErrorOccurred=False", "ResourcesUpToDate=True"), "ready"},
		ruleCase{"an error", status("ErrorOccurred=True", "ResourcesUpToDate=False"), "suspect"},
		ruleCase{"the controller has lost a race, and tries again",
			status("ErrorOccurred=True/RefreshApplicationError/Operation cannot be fulfilled: the object has been modified"), "pending"},
	)
}

func TestHydratedApplicationRule(t *testing.T) {
	const hydrator = `sourceHydrator: {drySource: {path: dry}, syncSource: {targetBranch: live, path: out}}`
	app := func(operation string) string {
		return `spec: {` + hydrator + `}, status: {sourceHydrator: {currentOperation: {` + operation + `}}, health: {status: Healthy},
			resources: [{name: x}], sync: {status: Synced, revision: one, comparedTo: {source: {path: out, targetRevision: live}}}}`
	}
	hydrated := app(hydrator + `, phase: Hydrated, hydratedSHA: one`)
	testRule(t, "argoproj.io/v1alpha1 Application",
		ruleCase{"synced at the hydrated commit", hydrated, "ready"},
		ruleCase{"never hydrated", app(``), "pending"},
		ruleCase{"hydrated for another spec", strings.Replace(hydrated, "path: dry", "path: new", 1), "pending"},
		ruleCase{"hydration is requested", `metadata: {annotations: {argocd.argoproj.io/hydrate: normal}}, ` + hydrated, "pending"},
		ruleCase{"hydration runs", app(hydrator + `, phase: Hydrating`), "pending"},
		ruleCase{"hydration has failed", app(hydrator + `, phase: Failed`), "suspect"},
		ruleCase{"synced at the commit before", app(hydrator + `, phase: Hydrated, hydratedSHA: two`), "pending"},
		ruleCase{"its sync has failed", strings.Replace(hydrated, "health:",
			`operationState: {phase: Failed, syncResult: {revision: one, source: {path: out, targetRevision: live}}}, health:`, 1), "failed"},
	)
}

func TestSyncWindows(t *testing.T) {
	const now, night = `schedule: "0 11 * * *", duration: 2h`, `schedule: "0 22 * * *", duration: 2h`
	for windows, want := range map[string]bool{
		`{kind: deny, applications: ["*"], manualSync: true, ` + now + `}`:                                      true,
		`{kind: deny, applications: ["*"], ` + night + `}`:                                                      false,
		`{kind: deny, applications: ["*"], timeZone: Australia/Brisbane, schedule: "0 21 * * *", duration: 2h}`: true,
		`{kind: deny, applications: [other], ` + now + `}`:                                                      false,
		`{kind: deny, applications: [other], clusters: ["https://*"], ` + now + `}`:                             true,
		`{kind: deny, applications: [other], namespaces: [web], andOperator: true, ` + now + `}`:                false,
		`{kind: allow, namespaces: [web], ` + night + `}`:                                                       true,
		`{kind: allow, namespaces: [web], ` + night + `}, {kind: allow, namespaces: [web], ` + now + `}`:        false,
		`{kind: deny, applications: ["*"], schedule: never}`:                                                    true,
	} {
		app := object(t, "argoproj.io/v1alpha1 Application", `spec: {destination: {server: "https://a/b", namespace: web}}, windows: [`+windows+`]`)
		if got := windowsForbid(kube.Maps(app.Object, "windows"), app, noon); got != want {
			t.Errorf("%s: got %t", windows, got)
		}
	}
}

func TestCrossplaneRules(t *testing.T) {
	const managed, composite = `spec: {forProvider: {}}, `, `spec: {crossplane: {resourceRefs: []}}, `
	testRule(t, "s3.aws.upbound.io/v1beta1 Bucket",
		ruleCase{"ready", managed + status("Ready=True", "Synced=True@2"), "ready"},
		ruleCase{"Ready survives a failed update", managed + status("Ready=True", "Synced=False/ReconcileError"), "suspect"},
		ruleCase{"Synced for an older spec", managed + status("Ready=True", "Synced=True@1"), "pending"},
		ruleCase{"an old stamp lingers on Ready", managed + status("Ready=True@1", "Synced=True@2"), "ready"},
		ruleCase{"a failed asynchronous update", managed + status("Ready=True", "Synced=True", "LastAsyncOperation=False/AsyncUpdateFailure"), "suspect"},
		ruleCase{"references are routine", managed + status("Synced=False/ReconcileError/cannot resolve references: x"), "pending"},
		ruleCase{"a lost create", managed + status("Synced=False/ReconcileError/cannot determine creation result"), "failed"},
		ruleCase{"paused", `metadata: {annotations: {crossplane.io/paused: "true"}}, ` + managed + status("Ready=True", "Synced=True"), "failed"},
	)
	testRule(t, "example.com/v1 XDatabase",
		ruleCase{"ready", composite + status("Ready=True@2", "Synced=True@2"), "ready"},
		ruleCase{"Ready alone", composite + status("Ready=True"), "pending"},
		ruleCase{"a claim that waits", `spec: {compositeDeletePolicy: Background}, ` + status("Ready=False/Waiting", "Synced=True"), "pending"},
	)
	pkg := func(current string, each ...string) string {
		return `spec: {package: v2}, status: {currentIdentifier: ` + current + `, ` + conditions(each...) + `}`
	}
	testRule(t, "pkg.crossplane.io/v1 Provider",
		ruleCase{"scaled to zero", pkg("v2", "Installed=True", "Healthy=True/AwaitingActivation"), "ready"},
		ruleCase{"Healthy for the old package", pkg("v1", "Installed=True", "Healthy=True"), "pending"},
		ruleCase{"a pull error", pkg("v1", "Installed=False/UnpackingPackage/cannot pull", "Healthy=True"), "suspect"},
	)
	testRule(t, "pkg.crossplane.io/v1 ProviderRevision",
		ruleCase{"Crossplane 1", status("Healthy=True"), "ready"},
		ruleCase{"Crossplane 2 has a runtime too", status("RevisionHealthy=True"), "pending"},
	)
	testRule(t, "apiextensions.crossplane.io/v1 CompositeResourceDefinition",
		ruleCase{"established", status("Established=True"), "ready"},
		ruleCase{"its claim is not offered", `spec: {claimNames: {}}, ` + status("Established=True"), "pending"},
	)
	testRule(t, "ops.crossplane.io/v1alpha1 Operation", ruleCase{"failed", status("Succeeded=False"), "failed"})
	testRule(t, "aws.upbound.io/v1beta1 ProviderConfig", ruleCase{"has no readiness", ``, "ready"})
}

func TestFleetRules(t *testing.T) {
	repo := func(ready, desired int, each ...string) string {
		return fmt.Sprintf(`status: {observedGeneration: 2, commit: abc, gitJobStatus: Current, summary: {ready: %d, desiredReady: %d}, %s}`, ready, desired, conditions(each...))
	}
	for _, kind := range []string{"GitRepo", "Bundle"} {
		testRule(t, "fleet.cattle.io/v1alpha1 "+kind,
			ruleCase{"ready", repo(2, 2, "Ready=True"), "ready"},
			ruleCase{"green at 0/0", repo(0, 0, "Ready=True"), "pending"},
			ruleCase{"one is behind", repo(1, 2, "Ready=True"), "pending"},
		)
	}
	testRule(t, "fleet.cattle.io/v1alpha1 GitRepo", ruleCase{"an error hides behind an old generation", `status: {observedGeneration: 1, ` + conditions("Stalled=True") + `}`, "suspect"})
	const deployment = `spec: {deploymentID: b, stagedDeploymentID: b}, status: {ready: true, `
	testRule(t, "fleet.cattle.io/v1alpha1 BundleDeployment",
		ruleCase{"ready", deployment + `appliedDeploymentID: b, nonModified: true}`, "ready"},
		ruleCase{"modified", deployment + `appliedDeploymentID: b}`, "pending"},
		ruleCase{"not applied", deployment + `appliedDeploymentID: a, ` + conditions("Deployed=False") + `}`, "suspect"},
	)
	testRule(t, "fleet.cattle.io/v1alpha1 Cluster",
		ruleCase{"no agent", status("Ready=True", "Imported=True"), "pending"},
		ruleCase{"ready", `status: {agent: {lastSeen: now}, ` + conditions("Ready=True") + `}`, "ready"},
	)
	testRule(t, "fleet.cattle.io/v1alpha1 ClusterGroup",
		ruleCase{"empty", status("Ready=True"), "pending"},
		ruleCase{"ready", `status: {clusterCount: 1, ` + conditions("Ready=True") + `}`, "ready"},
	)
}

func TestOLMRules(t *testing.T) {
	testRule(t, "operators.coreos.com/v1alpha1 Subscription",
		ruleCase{"installed", `status: {installedCSV: a, currentCSV: a}`, "ready"},
		ruleCase{"upgrading", `status: {installedCSV: a, currentCSV: b}`, "pending"},
		ruleCase{"an upgrade awaits approval", `status: {installedCSV: a, currentCSV: b, ` + conditions("InstallPlanPending=True/RequiresApproval") + `}`, "ready"},
		ruleCase{"the install awaits approval", status("InstallPlanPending=True/RequiresApproval"), "pending"},
		ruleCase{"the catalog may be starting", status("ResolutionFailed=True"), "suspect"},
		ruleCase{"the plan failed", status("InstallPlanFailed=True"), "failed"},
	)
	testRule(t, "operators.coreos.com/v1alpha1 ClusterServiceVersion",
		ruleCase{"succeeded", `status: {phase: Succeeded}`, "ready"},
		ruleCase{"Failed is not final", `status: {phase: Failed, reason: NoOperatorGroup}`, "suspect"},
		ruleCase{"unless OLM says so", `status: {phase: Failed, reason: InstallComponentFailedNoRetry}`, "failed"},
	)
	testRule(t, "olm.operatorframework.io/v1 ClusterExtension",
		ruleCase{"at rest", status("Installed=True@2", "Progressing=True/Succeeded@2"), "ready"},
		ruleCase{"the previous version is installed", status("Installed=True@2", "Progressing=True/Retrying@2"), "suspect"},
		ruleCase{"blocked", status("Progressing=False/Blocked@2"), "failed"},
	)
}

func TestFluxRule(t *testing.T) {
	testRule(t, "kustomize.toolkit.fluxcd.io/v1 Kustomization",
		ruleCase{"new", `status: {observedGeneration: -1}`, "pending"},
		ruleCase{"ready", `status: {observedGeneration: 2, ` + conditions("Ready=True@2") + `}`, "ready"},
		ruleCase{"an error hides behind an old generation", `status: {observedGeneration: 1, ` + conditions("Ready=False/BuildFailed@2") + `}`, "suspect"},
		ruleCase{"a dependency is routine", status("Ready=False/DependencyNotReady"), "pending"},
		ruleCase{"stalled", status("Stalled=True/RetriesExceeded"), "failed"},
		ruleCase{"suspended", `spec: {suspend: true}, ` + status("Ready=True"), "failed"},
	)
}

func TestKubernetesRules(t *testing.T) {
	const rolledOut = `replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, `
	testRule(t, "apps/v1 Deployment",
		ruleCase{"untouched, with nothing to run", `spec: {replicas: 0}`, "pending"},
		ruleCase{"rolled out", `status: {observedGeneration: 2, ` + rolledOut + conditions("Available=True") + `}`, "ready"},
		ruleCase{"the previous rollout", `status: {observedGeneration: 1, ` + rolledOut + conditions("Available=True") + `}`, "pending"},
		ruleCase{"past its deadline", `status: {observedGeneration: 2, ` + conditions("Progressing=False/ProgressDeadlineExceeded") + `}`, "failed"},
	)
	testRule(t, "batch/v1 Job",
		ruleCase{"merely started", `status: {active: 1, startTime: now}`, "pending"},
		ruleCase{"complete", status("Complete=True"), "ready"},
		ruleCase{"failed", status("Failed=True"), "failed"},
	)
	testRule(t, "v1 Pod",
		ruleCase{"ready", status("Ready=True"), "ready"},
		ruleCase{"failed", `status: {phase: Failed}`, "failed"},
		ruleCase{"crashing", `status: {containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}`, "suspect"},
	)
	testRule(t, "v1 Service",
		ruleCase{"internal", `spec: {type: ClusterIP}`, "ready"},
		ruleCase{"no address", `spec: {type: LoadBalancer, clusterIP: 10.0.0.1}`, "pending"},
		ruleCase{"an address", `spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{hostname: x}]}}`, "ready"},
	)
	testRule(t, "networking.k8s.io/v1 Ingress", ruleCase{"no address", ``, "pending"})
	testRule(t, "v1 PersistentVolumeClaim", ruleCase{"bound", `status: {phase: Bound}`, "ready"})
	testRule(t, "v1 ConfigMap", ruleCase{"has no status by design", ``, "ready"})
	testRule(t, "v1 Secret", ruleCase{"a token that is not filled in", `type: kubernetes.io/service-account-token`, "pending"})
	testRule(t, "apiregistration.k8s.io/v1 APIService", ruleCase{"unavailable", status("Available=False"), "pending"})
	testRule(t, "apiextensions.k8s.io/v1 CustomResourceDefinition",
		ruleCase{"new", ``, "pending"},
		ruleCase{"established", status("Established=True"), "ready"},
	)
}

func TestManagedFieldsShowAStatusThatIsNewerThanTheSpec(t *testing.T) {
	for second, want := range map[string]bool{"04": false, "05": false, "06": true} {
		obj := object(t, "example.com/v1 Widget", status("Ready=True")+`, metadata: {managedFields: [
			{time: "2030-01-01T00:00:05Z", fieldsV1: {"f:spec": {"f:size": {}}}},
			{time: "2030-01-01T00:00:`+second+`Z", subresource: status}]}`)
		if got := showsCurrentSpec(obj); got != want {
			t.Errorf("a status written at second %s: got %t", second, got)
		}
	}
}

func TestAManifestWithNoNamespaceNamesTheArgumentThatGivesOne(t *testing.T) {
	for message, want := range map[string]bool{"Namespace for web apps/v1, Kind=Deployment is missing.": true, "no project": false} {
		app := object(t, "argoproj.io/v1alpha1 Application", `status: {conditions: [{type: InvalidSpecError, message: "`+message+`"}]}`)
		if hint := Judge(app).Hint; strings.Contains(hint, "application.namespace") != want {
			t.Errorf("%s: the hint is %q", message, hint)
		}
	}
}
