package readiness

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestBackupRules(t *testing.T) {
	for _, kind := range []string{"spaces.upbound.io/v1alpha1 Backup", "admin.spaces.upbound.io/v1alpha1 SpaceBackup", "admin.uxp.upbound.io/v1beta1 Restore"} {
		testRule(t, kind,
			ruleCase{"new", ``, "pending"},
			ruleCase{"running", `status: {phase: InProgress}`, "pending"},
			ruleCase{"an attempt has failed", `status: {phase: InProgress, ` + conditions("Failed=True/TargetControlPlaneNotFound") + `}`, "pending"},
			ruleCase{"a new ttl does not undo it", `status: {phase: Completed, observedGeneration: 1}`, "ready"},
			ruleCase{"failed", `status: {phase: Failed}`, "failed"},
			ruleCase{"its data is gone", `status: {phase: Deleted, ` + conditions("Completed=True") + `}`, "failed"},
		)
	}
	testRule(t, "spaces.upbound.io/v1beta1 SharedBackup",
		ruleCase{"with failures that its spec allows", `status: {phase: Completed, completed: [a], failed: [b]}`, "ready"},
		ruleCase{"of no plane", `status: {phase: Completed}`, "suspect"},
		ruleCase{"failed", `status: {phase: Failed, completed: [a], failed: [b]}`, "failed"},
	)
	testRule(t, "spaces.upbound.io/v1beta1 SharedBackupConfig", ruleCase{"it has no status", ``, "ready"})
	for _, kind := range []string{"BackupSchedule", "SharedBackupSchedule"} {
		testRule(t, "spaces.upbound.io/v1beta1 "+kind,
			ruleCase{"it has not run yet", ``, "ready"},
			ruleCase{"it is no composite", status("Synced=True/ReconcileSuccess"), "ready"},
			ruleCase{"an error", status("Synced=False/ReconcileError"), "suspect"},
		)
	}
}

func TestSharedKindRules(t *testing.T) {
	const reached = `provisioned: [{controlPlane: a}]`
	for _, kind := range []string{"SharedSecretStore", "SharedExternalSecret"} {
		testRule(t, "spaces.upbound.io/v1alpha1 "+kind,
			ruleCase{"no plane", `status: {observedGeneration: 2}`, "pending"},
			ruleCase{"provisioned", `status: {observedGeneration: 2, ` + reached + `}`, "ready"},
			ruleCase{"for the previous spec", `status: {observedGeneration: 1, ` + reached + `}`, "pending"},
			ruleCase{"one plane has failed", `status: {failed: [{controlPlane: b}], ` + reached + `}`, "suspect"},
		)
	}
	testRule(t, "observability.spaces.upbound.io/v1alpha1 SharedTelemetryConfig",
		ruleCase{"provisioned", `status: {provisioned: [a], ` + conditions("Validated=True") + `}`, "ready"},
		ruleCase{"invalid", `status: {provisioned: [a], ` + conditions("Validated=False") + `}`, "suspect"},
		ruleCase{"a conflict", `status: {provisioned: [a], ` + conditions("Failed=True/SelectorConflict") + `}`, "suspect"},
	)
}

func TestASharedSecretMustReachEachPlaneThatItSelects(t *testing.T) {
	for selector, want := range map[string]State{
		`{names: [a]}`:         Ready,
		`{names: [a, absent]}`: Ready,
		`{names: [a, b]}`:      Pending,
		`{}`:                   Pending,
		`{labelSelectors: [{matchLabels: {tier: a}}]}`:                            Ready,
		`{labelSelectors: [{matchLabels: {tier: a}}, {matchLabels: {tier: b}}]}`:  Pending,
		`{labelSelectors: [{matchExpressions: [{key: tier, operator: Exists}]}]}`: Pending,
		`{names: [a, b], labelSelectors: [{matchLabels: {tier: a}}]}`:             Ready,
	} {
		kubetest.Run(t, func(t *testing.T) {
			space := clusterstest.NewHub(t)
			for _, name := range []string{"a", "b"} {
				space.Put(strings.ReplaceAll(`{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane,
  metadata: {namespace: team, name: NAME, labels: {tier: NAME}}}`, "NAME", name))
			}
			store := object(t, "spaces.upbound.io/v1alpha1 SharedSecretStore",
				`metadata: {namespace: team}, spec: {controlPlaneSelector: `+selector+`}, status: {provisioned: [{controlPlane: a}]}`)
			node := Read(clusters.RefOf(clusters.Spaces, store), store, nil)
			view := clusterstest.Registry(map[string]kube.Store{clusters.Spaces: space}).Snapshot()
			(&walk{ctx: t.Context(), view: view}).judge(node)
			if node.Outcome() != want {
				t.Errorf("%s: got %s (%s), want %s", selector, node.Outcome(), node.Text(), want)
			}
		})
	}
}

func TestSimulationRule(t *testing.T) {
	const complete = `spec: {desiredState: Complete}, `
	testRule(t, "spaces.upbound.io/v1alpha1 Simulation",
		ruleCase{"starting", status("AcceptingChanges=False/SimulationStarting"), "pending"},
		ruleCase{"running", `spec: {desiredState: AcceptingChanges}, ` + status("AcceptingChanges=True/SimulationRunning"), "ready"},
		ruleCase{"asked to complete", complete + status("AcceptingChanges=True/SimulationRunning"), "pending"},
		ruleCase{"complete", complete + status("AcceptingChanges=False/SimulationComplete"), "ready"},
	)
}

func TestPackagesOfUpboundAndTheirDependencies(t *testing.T) {
	pkg := func(current, health string) string {
		return `spec: {package: v2}, status: {currentIdentifier: ` + current + `, ` + conditions("Installed=True", health) + `}`
	}
	const unresolved = "=False/UnhealthyPackageRevision/cannot resolve package dependencies: "
	for _, kind := range []string{"pkg.crossplane.io/v1 Configuration", "pkg.upbound.io/v1alpha1 Controller",
		"pkg.upbound.io/v1alpha1 RemoteConfiguration", "pkg.upbound.io/v1beta1 AddOn"} {
		testRule(t, kind,
			ruleCase{"healthy", pkg("v2", "Healthy=True"), "ready"},
			ruleCase{"Healthy for the old package", pkg("v1", "Healthy=True"), "pending"},
			ruleCase{"dependencies take long", pkg("v2", "Healthy"+unresolved+"missing dependencies: [a]"), "pending"},
			ruleCase{"a conflict among them", pkg("v2", "Healthy"+unresolved+"incompatible dependencies: a"), "suspect"},
		)
		testRule(t, kind+"Revision",
			ruleCase{"dependencies take long", status("RevisionHealthy" + unresolved + "missing dependencies: [a]"), "pending"},
			ruleCase{"healthy", status("RevisionHealthy=True", "RuntimeHealthy=True"), "ready"},
		)
	}
}

func TestKindsThatStartOperations(t *testing.T) {
	const synced = "Synced=True/ReconcileSuccess@2"
	testRule(t, "ops.crossplane.io/v1alpha1 CronOperation",
		ruleCase{"scheduling", status("Scheduling=True@2", synced), "ready"},
		ruleCase{"the previous schedule", status("Scheduling=True@1", "Synced=True@1"), "pending"},
		ruleCase{"a bad schedule", status("Scheduling=False/ScheduleInvalid@2", "Synced=False/ReconcileError@2"), "failed"},
		ruleCase{"it cannot create an Operation", status("Scheduling=True@2", "Synced=False/ReconcileError@2"), "suspect"},
		ruleCase{"paused", `metadata: {annotations: {crossplane.io/paused: "true"}}, ` + status("Scheduling=True@2", synced), "failed"},
	)
	testRule(t, "ops.crossplane.io/v1alpha1 WatchOperation",
		ruleCase{"watching", status("Watching=True@2", synced), "ready"},
		ruleCase{"the kind may yet come", status("Watching=False/WatchFailed@2", "Synced=False/ReconcileError@2"), "suspect"},
	)
}

func TestSyncedAloneDoesNotMakeAComposite(t *testing.T) {
	for fields, want := range map[string]bool{
		status("Synced=True/ReconcileSuccess"):                false,
		status("Synced=True/ReconcileSuccess", "Ready=False"): true,
		status("Synced=False/ReconcileError"):                 true,
	} {
		if got := ruleFor(object(t, "example.com/v1 Widget", fields)).alwaysCounts; got != want {
			t.Errorf("%s: whether it holds up its parent is %t", fields, got)
		}
	}
}

func TestASharedBackupNamesThePlanesThatItLacks(t *testing.T) {
	backup := object(t, "spaces.upbound.io/v1beta1 SharedBackup", `status: {phase: Completed, completed: [a], failed: [prod]}`)
	node := Read(clusters.RefOf(clusters.Spaces, backup), backup, nil)
	(&walk{}).judge(node)
	if said := strings.Join(node.Caveats(), ""); node.State != Ready || !strings.Contains(said, "prod") {
		t.Errorf("got %s and %q", node.State, said)
	}
}
