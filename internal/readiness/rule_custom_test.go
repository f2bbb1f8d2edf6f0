package readiness

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/healthcheck"
)

func TestHealthChecksAndConditions(t *testing.T) {
	const some = `status: {phase: x}`
	says := func(health string) string { return `return {status = "` + health + `"}` }
	for reason, c := range map[string]struct{ script, fields, want string }{
		"healthy":                          {says("Healthy"), some, "ready"},
		"no status":                        {says("Healthy"), ``, "pending"},
		"an empty status":                  {says("Healthy"), `status: {conditions: []}`, "pending"},
		"an old status":                    {says("Healthy"), `status: {observedGeneration: "1"}`, "pending"},
		"old conditions":                   {says("Healthy"), status("Bound=True@1"), "pending"},
		"one condition lingers":            {says("Healthy"), status("Created=True@1", "Bound=True@2"), "ready"},
		"a digest is no generation":        {says("Healthy"), `status: {observedGeneration: c455}`, "ready"},
		"the object says otherwise":        {says("Healthy"), status("Ready=False"), "pending"},
		"degraded, whatever Ready says":    {says("Degraded"), status("Ready=True"), "suspect"},
		"an old failure":                   {says("Degraded"), `status: {observedGeneration: 1}`, "pending"},
		"stalled":                          {says("Degraded"), status("Stalled=True"), "failed"},
		"progress outranks Available":      {says("Progressing"), status("Available=True"), "pending"},
		"and Ready":                        {says("Progressing"), status("Ready=True"), "pending"},
		"whatever else is False":           {says("Progressing"), status("Ready=True", "Stopped=False"), "pending"},
		"suspended":                        {says("Suspended"), status("Available=True"), "pending"},
		"suspended on purpose":             {says("Suspended"), some + `, metadata: {annotations: {` + acceptSuspendedAnnotation + `: "true"}}`, "ready"},
		"no opinion leaves it to the rule": {`return {}`, status("Available=True"), "ready"},
		"which needs evidence":             {says("Unknown"), some, "pending"},
	} {
		verdict := withHealthCheck(healthcheck.New([]byte(c.script)))(object(t, "example.com/v1 Widget", c.fields))
		if got := outcome(verdict); got != c.want {
			t.Errorf("%s: got %s (%s), want %s", reason, got, verdict.Text(), c.want)
		}
	}
}

func TestAFailedHealthCheckIsReported(t *testing.T) {
	verdict := withHealthCheck(healthcheck.New([]byte(`error("no luck")`)))(object(t, "example.com/v1 Widget", status("Ready=True")))
	if outcome(verdict) != "pending" || !strings.Contains(verdict.Text(), "no luck") {
		t.Errorf("got %s (%s)", outcome(verdict), verdict.Text())
	}
}

func TestNamedConditionsReplaceARuleThatTheyPredate(t *testing.T) {
	for _, kind := range []string{"gateway.networking.k8s.io/v1 Gateway", "rabbitmq.com/v1beta1 RabbitmqCluster"} {
		alone := judged(t, Target{}, kind, status("Accepted=True"))
		named := judged(t, Target{Conditions: map[string]string{"Accepted": "True"}}, kind, status("Accepted=True"))
		if alone.State != Pending || named.State != Ready {
			t.Errorf("%s is %s alone, and %s with its conditions named", kind, alone.State, named.State)
		}
	}
}

func TestUnreportedKinds(t *testing.T) {
	testRule(t, "monitoring.coreos.com/v1 ServiceMonitor",
		ruleCase{"silence", ``, "ready"},
		ruleCase{"accepted", `status: {bindings: [{` + conditions("Accepted=True@2") + `}]}`, "ready"},
		ruleCase{"refused", `status: {bindings: [{` + conditions("Accepted=False@2") + `}]}`, "suspect"},
	)
	testRule(t, "monitoring.coreos.com/v1 Alertmanager", ruleCase{"is reported on", ``, "pending"})
	testRule(t, "networking.istio.io/v1 Gateway", ruleCase{"silence", ``, "ready"})
	testRule(t, "cilium.io/v2 CiliumNetworkPolicy", ruleCase{"invalid", status("Valid=False"), "suspect"})
}

func TestGatewayRules(t *testing.T) {
	const api = "gateway.networking.k8s.io/v1 "
	testRule(t, api+"GatewayClass",
		ruleCase{"as the CRD defaults it", status("Accepted=Unknown/Pending"), "pending"},
		ruleCase{"accepted", status("Accepted=True@2"), "ready"},
	)
	listener := func(each ...string) string {
		return `status: {` + conditions("Accepted=True@2", "Programmed=True@2") + `, listeners: [{name: a, ` + conditions(each...) + `}]}`
	}
	testRule(t, api+"Gateway",
		ruleCase{"programmed", listener("Programmed=True@2", "Conflicted=False@2"), "ready"},
		ruleCase{"only accepted", status("Accepted=True@2"), "pending"},
		ruleCase{"no address yet", status("Accepted=True@2", "Programmed=False/AddressNotAssigned@2"), "pending"},
		ruleCase{"the previous spec", status("Accepted=True@1", "Programmed=True@1"), "pending"},
		ruleCase{"a listener lacks its certificate", listener("ResolvedRefs=False@2"), "suspect"},
		ruleCase{"listeners conflict", listener("Conflicted=True@2"), "suspect"},
		ruleCase{"an early implementation", status("Scheduled=True", "Ready=True"), "ready"},
	)
	report := func(parent string, each ...string) string {
		return `{parentRef: {` + parent + `}, ` + conditions(each...) + `}`
	}
	route := func(parents string, reports ...string) string {
		return `metadata: {namespace: web}, spec: {parentRefs: [` + parents + `]}, status: {parents: [` + strings.Join(reports, ", ") + `]}`
	}
	accepted := report("name: a, namespace: web, kind: Gateway", "Accepted=True@2", "ResolvedRefs=True@2")
	testRule(t, api+"HTTPRoute",
		ruleCase{"accepted", route(`{name: a}`, accepted), "ready"},
		ruleCase{"no parent", route(``), "pending"},
		ruleCase{"one parent is silent", route(`{name: a}, {name: b}`, accepted), "pending"},
		ruleCase{"a namesake has answered", route(`{name: a, namespace: edge}`, accepted), "pending"},
		ruleCase{"another section has answered", route(`{name: a, sectionName: tls}`, report("name: a, sectionName: http", "Accepted=True")), "pending"},
		ruleCase{"a dropped parent refuses", route(`{name: a}`, accepted, report("name: b", "Accepted=False@2")), "ready"},
		ruleCase{"a report was left behind", route(`{name: a}`, report("name: a", "Accepted=False@1"), accepted), "ready"},
		ruleCase{"the previous spec", route(`{name: a}`, report("name: a", "Accepted=True@1")), "pending"},
		ruleCase{"no backend", route(`{name: a}`, report("name: a", "Accepted=True@2", "ResolvedRefs=False/BackendNotFound@2")), "suspect"},
	)
	testRule(t, api+"BackendTLSPolicy",
		ruleCase{"unused", ``, "pending"},
		ruleCase{"accepted", `status: {ancestors: [{` + conditions("Accepted=True@2") + `}]}`, "ready"},
	)
	testRule(t, api+"ReferenceGrant", ruleCase{"has no status", ``, "ready"})
}
