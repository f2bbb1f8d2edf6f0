package crossplane

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	// refusalGrace lets the result of an update that was under way during the write go by.
	refusalGrace = 5 * time.Second
	// removalPatience is how long a field that has left the spec gets to leave the cloud. One that the cloud computes never does.
	removalPatience = 30 * time.Second
)

// Await waits after a write. Upjet reports Ready and Synced while an update is still running,
// so under update and full atProvider also has to show the changed values.
func Await(ctx context.Context, m lifecycle.Manager, r Resource, applied lifecycle.Applied) (readiness.Result, error) {
	target := applied.Target(readiness.Target{})
	if applied.InGit {
		return m.Waiter.Until(ctx, target.Check)
	}
	update := updateWait{Resource: r, applied: applied, removalsBy: time.Now().Add(min(removalPatience, optionalPatience(ctx)))}
	result, err := m.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := target.Check(ctx, view)
		requireObservation(node)
		if r.Control.Exceeds(Observe) && node.Object != nil && node.State != readiness.Failed {
			update.judge(node)
		}
		return node
	}, secondLook(m))
	if err == nil && r.Control.Exceeds(Observe) {
		if kept := update.unwritten(result.Tree.Object); len(kept) > 0 {
			m.Warn(fmt.Sprintf("The cloud resource of %s does not show every change", r.Ref), fmt.Sprintf(
				"It does not show that %s was removed or turned off. The update may still be running, or the cloud has its own value where none is given.",
				strings.Join(kept.Paths(), ", ")))
		}
	}
	return result, err
}

// updateWait judges whether a write has reached the cloud.
type updateWait struct {
	Resource
	applied    lifecycle.Applied
	removalsBy time.Time
}

func (u updateWait) judge(node *readiness.Node) {
	obj := node.Object
	unwritten := u.unwritten(obj)
	if refusal, refused := u.refusal(obj); refused {
		subject := "the change"
		if len(unwritten) > 0 {
			subject += " of " + strings.Join(unwritten.Paths(), ", ")
		}
		node.Verdict = readiness.Waiting(subject+" is refused", refusal).FailAfter(refusalGrace).WithHint(
			"It needs a new cloud resource, and Crossplane never replaces one. Undo it in for_provider: until then no other change is written either.")
		return
	}
	if node.State != readiness.Ready {
		return
	}
	if time.Now().Before(u.removalsBy) {
		node.PollAt(u.removalsBy)
	} else {
		unwritten = slices.DeleteFunc(unwritten, isRemoval)
	}
	paths := append(unwritten.Paths(), kube.MapSlice(unwrittenTags(obj), func(key string) string { return "tags." + key })...)
	if len(paths) > 0 {
		node.Verdict = readiness.Waiting("the cloud resource does not show the change yet", strings.Join(paths, ", ")).WithHint(
			"If the cloud spells a value in its own way, write it so in for_provider. " +
				`If it puts the change off, as to a maintenance window, set wait_for = "none".`)
	}
}

// isRemoval includes a false or a 0 that the cloud does not report, which a provider may take for no change.
func isRemoval(d upjet.Difference) bool {
	return d.Want == nil || (d.Observed == nil && kube.IsHollow(d.Want))
}

// unwritten returns what this write is to change in the cloud, and obj does not show.
func (u updateWait) unwritten(obj *kube.Object) upjet.Differences {
	differences := u.Kind.Compare(u.Mapping, u.Spec, AtProvider(obj))
	before := u.applied.Before
	var changed []string
	if before != nil {
		was, now := forProviderOf(before), u.Spec.ForProvider
		changed = append(u.Kind.Changes(u.Mapping, was, now).Paths(), u.Kind.Changes(u.Mapping, now, was).Paths()...)
	}
	// What an earlier write has left unwritten is not known, so each declared value counts.
	if before == nil || !allows(before, mayUpdate) || !lifecycle.Settled(before) {
		for _, d := range differences {
			if d.Want != nil || d.Intended {
				changed = append(changed, d.Path)
			}
		}
	}
	return differences.Within(changed)
}

// refusal returns the provider's word that the present spec needs a replacement. Upjet gives that no generation,
// so one that was there before the spec changed does not count.
func (u updateWait) refusal(obj *kube.Object) (message string, refused bool) {
	before := u.applied.Before
	specChanged := before != nil && before.GetGeneration() != u.applied.Object.GetGeneration()
	for _, kind := range []string{"Synced", "LastAsyncOperation"} {
		c := conditionOf(obj, kind)
		if c.isFalse() && readiness.RefusesReplacement(c.Message) && (!specChanged || c != conditionOf(u.applied.Object, kind)) {
			return c.Message, true
		}
	}
	return "", false
}
