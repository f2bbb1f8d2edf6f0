package readiness

import "testing"

// These run Argo CD's own scripts on states that its samples leave out.
func TestWhereAHealthCheckAndTheConditionsDisagree(t *testing.T) {
	with := func(fields string, each ...string) string {
		return `spec: {}, status: {` + fields + `, ` + conditions(each...) + `}`
	}
	testRule(t, "cluster.x-k8s.io/v1beta1 Cluster",
		ruleCase{"provisioning outlasts any grace", with("phase: Provisioning", "Ready=False/WaitingForControlPlane"), "pending"},
		ruleCase{"failed", `spec: {}, status: {phase: Failed}`, "suspect"},
	)
	testRule(t, "cluster.x-k8s.io/v1beta2 Cluster",
		ruleCase{"provisioned, and not available", with("phase: Provisioned", "Available=False@2"), "pending"},
		ruleCase{"nobody knows if it is available", with("phase: Provisioned", "Available=Unknown@2"), "pending"},
		ruleCase{"available", with("phase: Provisioned", "Available=True@2", "Paused=False@2"), "ready"},
	)
	testRule(t, "cluster.x-k8s.io/v1beta1 MachineDeployment",
		ruleCase{"scaling up", with("phase: ScalingUp", "Ready=True", "MachineSetReady=False"), "pending"},
	)
	testRule(t, "apps.openshift.io/v1 DeploymentConfig",
		ruleCase{"scaled to zero", `spec: {replicas: 0}, status: {replicas: 0, ` + conditions("Available=False") + `}`, "ready"},
		ruleCase{"no Pod yet", `spec: {replicas: 3}, status: {replicas: 0, ` + conditions("Available=False") + `}`, "pending"},
	)
	testRule(t, "serving.kserve.io/v1beta1 InferenceService",
		ruleCase{"not stopped", with("modelStatus: {transitionStatus: UpToDate}", "Ready=True", "Stopped=False"), "ready"},
		ruleCase{"loading the next model", with("modelStatus: {transitionStatus: InProgress}", "Ready=True", "Stopped=False"), "pending"},
	)
	testRule(t, "grafana.integreatly.org/v1beta1 GrafanaDatasource",
		ruleCase{"applied", with("uid: a", "DatasourceSynchronized=True@2"), "ready"},
		ruleCase{"refused by Grafana", with("uid: a", "DatasourceSynchronized=False/ApplyFailed@2"), "suspect"},
	)
}

func TestARouteWithADroppedRuleIsNotReady(t *testing.T) {
	route := func(each ...string) string {
		return `spec: {parentRefs: [{name: a}]}, status: {parents: [{parentRef: {name: a}, ` + conditions(each...) + `}]}`
	}
	testRule(t, "gateway.networking.k8s.io/v1 HTTPRoute",
		ruleCase{"a rule is dropped", route("Accepted=True@2", "PartiallyInvalid=True/UnsupportedValue@2"), "suspect"},
		ruleCase{"the rule was fixed", route("Accepted=True@2", "PartiallyInvalid=True/UnsupportedValue@1"), "ready"},
	)
}
