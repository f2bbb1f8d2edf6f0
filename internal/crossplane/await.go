package crossplane

import (
	"context"
	"fmt"
	"maps"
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
	// unseenPatience is how long a change that may never show gets to show, or to fail. A secret never does,
	// and a field that has left the spec stays in the cloud if the cloud computes it.
	unseenPatience = 30 * time.Second
)

const lastAsyncOperation = "LastAsyncOperation"

// Await waits after a write. Upjet reports Ready and Synced while an update is still running,
// so under update and full atProvider also has to show the changed values.
func Await(ctx context.Context, m lifecycle.Manager, r Resource, applied lifecycle.Applied) (readiness.Result, error) {
	target := applied.Target(readiness.Target{})
	if applied.InGit {
		return m.Waiter.Until(ctx, target.Check)
	}
	update := updateWait{Resource: r, applied: applied, unseenBy: time.Now().Add(min(unseenPatience, optionalPatience(ctx)))}
	update.secrets = r.changedSecrets(applied)
	result, err := m.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := target.Check(ctx, view)
		update.dropSpentFailure(node)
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
		if len(update.secrets) > 0 {
			m.Warn("Cannot confirm the new secret of "+r.String(), fmt.Sprintf(
				"Crossplane has reported no failure, but it shows no secret and does not say when an update ends. "+
					"Check that %s has changed before you rely on it.", strings.Join(update.secrets, ", ")))
		}
	}
	return result, err
}

// updateWait judges whether a write has reached the cloud.
type updateWait struct {
	Resource
	applied  lifecycle.Applied
	unseenBy time.Time
	// secrets are the sensitive arguments whose reference this write has changed.
	secrets []string
}

func (r Resource) changedSecrets(applied lifecycle.Applied) (paths []string) {
	if applied.Before == nil {
		return nil
	}
	_, was := r.Kind.Import(applied.Before)
	_, now := r.Kind.Import(applied.Object)
	for _, path := range slices.Sorted(maps.Keys(now.SecretRefs)) {
		if was.SecretRefs[path] != now.SecretRefs[path] {
			paths = append(paths, path)
		}
	}
	return paths
}

// dropSpentFailure judges a node without the failure of an update that has been undone. Upjet's CLI engine, the only one
// with the condition AsyncOperation, withdraws a failure only with its next update, and an undone change needs none.
func (u updateWait) dropSpentFailure(node *readiness.Node) {
	obj := node.Object
	if obj == nil || node.State != readiness.Pending || !conditionOf(obj, "AsyncOperation").isTrue() {
		return
	}
	failure := conditionOf(obj, lastAsyncOperation)
	if !failure.isFalse() || failure != conditionOf(u.applied.Object, lastAsyncOperation) {
		return
	}
	undone := u.specChanged() && len(u.secrets)+len(u.Kind.Compare(u.Mapping, u.Spec, AtProvider(obj))) == 0
	if undone || !u.Control.Exceeds(Observe) {
		obj = obj.DeepCopy()
		kube.SetList(obj.Object, slices.DeleteFunc(kube.Maps(obj.Object, "status", "conditions"), func(c kube.Fields) bool {
			return kube.String(c, "type") == lastAsyncOperation
		}), "status", "conditions")
		node.Verdict = readiness.Judge(obj)
	}
}

func (u updateWait) specChanged() bool {
	return u.applied.Before != nil && u.applied.Before.GetGeneration() != u.applied.Object.GetGeneration()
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
	if time.Now().Before(u.unseenBy) {
		node.PollAt(u.unseenBy)
		if len(u.secrets) > 0 {
			node.Verdict = readiness.Waiting("the update of a secret may still fail", strings.Join(u.secrets, ", "))
		}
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
		changed = u.changedPaths(forProviderOf(before))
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
	for _, kind := range []string{"Synced", lastAsyncOperation} {
		c := conditionOf(obj, kind)
		if c.isFalse() && readiness.RefusesReplacement(c.Message) && (!u.specChanged() || c != conditionOf(u.applied.Object, kind)) &&
			!u.isEcho(c.Message, obj) {
			return c.Message, true
		}
	}
	return "", false
}

// isEcho reports whether a refusal repeats one from before the write, and names no argument that still differs.
// Upjet answers each asynchronous update with the error of the last, even as it writes a corrected spec.
func (u updateWait) isEcho(refusal string, obj *kube.Object) bool {
	earlier := conditionOf(u.applied.Object, lastAsyncOperation)
	isNamed := func(d upjet.Difference) bool {
		argument, _, _ := strings.Cut(d.Path, ".")
		return strings.Contains(refusal, `"`+argument+`"`) || strings.Contains(refusal, `"`+argument+".")
	}
	return earlier.isFalse() && readiness.RefusesReplacement(earlier.Message) && strings.Contains(refusal, earlier.Message) &&
		!slices.ContainsFunc(u.Kind.Compare(u.Mapping, u.Spec, AtProvider(obj)), isNamed)
}
