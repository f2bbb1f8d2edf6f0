package readiness

import (
	"cmp"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func gatewayRule(group, kind string, _ *kube.Object) rule {
	if group != "gateway.networking.k8s.io" && group != "gateway.networking.x-k8s.io" {
		return rule{}
	}
	var judge func(*kube.Object) Verdict
	switch kind {
	case "GatewayClass":
		judge = byCondition("Accepted")
	case "Gateway", "ListenerSet", "XListenerSet":
		judge = judgeGateway
	case "HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute":
		judge = judgeRoute
	case "BackendTLSPolicy", "XBackendTrafficPolicy":
		judge = judgeGatewayPolicy
	}
	return rule{judge: judge, yieldsToConditions: true}
}

func judgeGateway(gateway *kube.Object) Verdict {
	if conditionOf(gateway, "Ready").present() && !conditionOf(gateway, "Programmed").present() {
		return judgeConditions(gateway) // Early versions of the API had Ready in place of Programmed.
	}
	status := kube.Map(gateway.Object, "status")
	if verdict := judgeGatewayReport(gateway, status, "Accepted", "Programmed"); verdict.State != Ready {
		return verdict
	}
	// A Gateway is Programmed as soon as one of its listeners works.
	for _, listener := range kube.Maps(status, "listeners") {
		if verdict := judgeGatewayReport(gateway, listener); verdict.State != Ready {
			return about("listener "+kube.String(listener, "name"), verdict)
		}
	}
	return ReadyVerdict()
}

// judgeRoute goes by the parents in the spec. The status may lack a new one, and keep one that was dropped.
func judgeRoute(route *kube.Object) Verdict {
	parents, reports := kube.Maps(route.Object, "spec", "parentRefs"), kube.Maps(route.Object, "status", "parents")
	if len(parents) == 0 {
		return judgeGatewayReports(route, reports, "parentRef", waitingf("is attached to no Gateway").WithHint("Name one in spec.parentRefs."))
	}
	for _, parent := range parents {
		own := slices.DeleteFunc(slices.Clone(reports), func(report kube.Fields) bool {
			return !sameParent(parent, kube.Map(report, "parentRef"), route.GetNamespace())
		})
		silent := waitingf("parent %s has not reported on it", kube.String(parent, "name")).
			WithHint("Check that the parent exists, and that the controller of its GatewayClass is running.")
		if verdict := judgeGatewayReports(route, own, "parentRef", silent); verdict.State != Ready {
			return verdict
		}
	}
	return ReadyVerdict()
}

// sameParent lets a report that names no section or port stand for the whole parent.
func sameParent(wanted, reported kube.Fields, namespace string) bool {
	for field, unset := range map[string]string{"kind": "Gateway", "namespace": namespace, "name": ""} {
		if cmp.Or(kube.String(wanted, field), unset) != cmp.Or(kube.String(reported, field), unset) {
			return false
		}
	}
	section, port := kube.String(reported, "sectionName"), kube.Int(reported, "port")
	return (section == "" || section == cmp.Or(kube.String(wanted, "sectionName"), section)) &&
		(port == 0 || port == cmp.Or(kube.Int(wanted, "port"), port))
}

func judgeGatewayPolicy(policy *kube.Object) Verdict {
	return judgeGatewayReports(policy, kube.Maps(policy.Object, "status", "ancestors"), "ancestorRef",
		waitingf("no Gateway has reported on it").WithHint("A policy gets a status only once a route leads to its target."))
}

// judgeGatewayReports needs each current report to accept obj. An outdated one counts only while there is no other,
// since a controller that has lost interest in obj may leave its report behind.
func judgeGatewayReports(obj *kube.Object, reports []kube.Fields, refField string, none Verdict) Verdict {
	current := slices.DeleteFunc(slices.Clone(reports), func(report kube.Fields) bool {
		return conditionIn(report, obj.GetGeneration(), "Accepted").stale
	})
	if len(current) > 0 {
		reports = current
	}
	if len(reports) == 0 {
		return none
	}
	for _, report := range reports {
		if verdict := judgeGatewayReport(obj, report, "Accepted"); verdict.State != Ready {
			return about("parent "+kube.String(report, refField, "name"), verdict)
		}
	}
	return ReadyVerdict()
}

// judgeGatewayReport judges one list of conditions. Implementations differ in which they write, beyond the needed ones.
func judgeGatewayReport(obj *kube.Object, report kube.Fields, needed ...string) Verdict {
	// A route is still Accepted when some of its rules were dropped as invalid.
	for _, kind := range []string{"Conflicted", "PartiallyInvalid"} {
		if trouble := conditionIn(report, obj.GetGeneration(), kind); trouble.is(isTrue) {
			return trouble.verdict().FailAfter(LongGrace)
		}
	}
	for _, kind := range []string{"Accepted", "ResolvedRefs", "Programmed"} {
		c := conditionIn(report, obj.GetGeneration(), kind)
		switch {
		case c.is(isTrue), !c.present() && !slices.Contains(needed, kind):
		case c.is(isFalse) && c.reason != "Pending" && (kind != "Programmed" || c.reason == "Invalid"):
			return c.verdict().FailAfter(LongGrace)
		default:
			return c.verdict() // A load balancer may take many minutes to get its address.
		}
	}
	return ReadyVerdict()
}

func about(part string, verdict Verdict) Verdict {
	verdict.Reason = part + ": " + verdict.Reason
	return verdict
}
