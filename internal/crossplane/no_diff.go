package crossplane

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// testAnnotation makes Upjet set the condition Test when its own diff is empty. That is a hook for Upjet's tests:
// it is never set to False, it stays when the spec changes, and under Observe alone it is set without a diff.
const testAnnotation = "upjet.upbound.io/test"

// verdictDelay is how long Test may come after Ready. The engines that set it at all write both at once.
const verdictDelay = 2 * time.Second

// optionalPatience limits a look that the run can do without, and leaves time for the rest of the run.
func optionalPatience(ctx context.Context) time.Duration {
	if deadline, ok := ctx.Deadline(); ok {
		return max(time.Millisecond, min(time.Minute, time.Until(deadline)/3))
	}
	return time.Minute
}

// proveNoDiff asks the provider for its own diff, which it computes under LateInitialize and cannot act on.
// Many providers cannot answer, so only a difference that shows is an error.
func (r Resource) proveNoDiff(ctx context.Context, m lifecycle.Manager, id string) (Outcome, error) {
	probe := r.probe(r.Spec.ExternalName)
	kube.Annotate(probe, testAnnotation, "true")
	kube.SetList(probe.Object, []string{mayObserve, mayLateInitialize}, "spec", "managementPolicies")
	seen, err := r.look(ctx, m, probe, optionalPatience(ctx), awaitVerdict())
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("proving %s: %w", r.Ref, ctx.Err())
	case err != nil || observedID(seen) != id:
		return Unconfirmed, nil //nolint:nilerr // The first probe has shown all that a take-over requires.
	}
	// What late initialisation adds is in the cloud and not in the spec, so an update would erase it.
	if lost, _ := r.Kind.Compare(r.Mapping, r.Spec, forProviderOf(seen)).Split(); len(lost) > 0 {
		return "", r.differs(lost)
	}
	// An added false or 0 is no difference, but the verdict is then about another spec than ours.
	sameSpec := len(r.Kind.Changes(r.Mapping, forProviderOf(seen), r.Spec.ForProvider)) == 0
	if sameSpec && conditionOf(seen, "Test").isTrue() && sameSet(policiesOf(seen), policiesOf(probe)) {
		return Held, nil
	}
	return Unconfirmed, nil
}

// awaitVerdict gives a probe that is ready a moment more to get the condition Test, unless it never can.
func awaitVerdict() func(*readiness.Node) {
	var until time.Time
	return func(node *readiness.Node) {
		giveUpOnError(node)
		if node.State != readiness.Ready || conditionOf(node.Object, "Test").isTrue() || len(unwrittenTags(node.Object)) > 0 {
			return
		}
		if until.IsZero() {
			until = time.Now().Add(verdictDelay)
		}
		if time.Now().Before(until) {
			node.Verdict = readiness.Waiting("the provider has not said that its diff is empty", "")
			node.PollAt(until)
		}
	}
}

func forProviderOf(obj *kube.Object) kube.Fields { return kube.Map(obj.Object, "spec", "forProvider") }

// unwrittenTags returns those of Crossplane's tags that the provider has put in the spec, and the cloud resource lacks.
func unwrittenTags(obj *kube.Object) []string {
	return slices.DeleteFunc(slices.Clone(upjet.TagKeys), func(key string) bool {
		wanted := kube.String(forProviderOf(obj), "tags", key)
		return wanted == "" || wanted == kube.String(AtProvider(obj), "tags", key)
	})
}
