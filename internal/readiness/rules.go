package readiness

import (
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// rule is what we know about one kind.
type rule struct {
	judge func(*kube.Object) Verdict
	// children reads the objects that this one depends on, and adds them or corrects the verdict. It may be nil.
	children func(*walk, *Node)
	// alwaysCounts marks kinds whose verdict counts even where their parent calls itself ready, because
	// the parent (Argo CD without a health check, or a Composition) may not check them.
	alwaysCounts bool
	// yieldsToConditions lets the conditions that the user names replace the rule, for an object with none of the usual ones.
	yieldsToConditions bool
	// answered, if set, is the only sign that the controller has acted on a change of spec. baseline is from just after that change.
	answered func(baseline, obj *kube.Object) bool
}

// ruleFor asks each family in turn.
func ruleFor(obj *kube.Object) rule {
	group, kind := obj.GroupVersionKind().Group, obj.GetKind()
	for _, family := range []func(group, kind string, obj *kube.Object) rule{
		spacesRule, upboundRule, argoCDRule, fleetRule, olmRule, fluxRule, kubernetesRule, crossplaneRule, gatewayRule, promoterRule,
	} {
		if found := family(group, kind, obj); found.judge != nil {
			return found
		}
	}
	return customRule(obj)
}

// Judge applies the built-in rule for the object's kind, without reading its children.
func Judge(obj *kube.Object) Verdict {
	if obj.GetDeletionTimestamp() != nil {
		return beingDeleted(obj)
	}
	return ruleFor(obj).judge(obj)
}

func beingDeleted(obj *kube.Object) Verdict {
	verdict := Verdict{Reason: "being deleted", Since: obj.GetDeletionTimestamp().Time}
	if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
		verdict.Message = "held by finalizer " + strings.Join(finalizers, ", ")
	}
	return verdict
}

// exists is the rule for kinds that have no status by design.
func exists(*kube.Object) Verdict { return Verdict{State: Ready, needsNoController: true} }
