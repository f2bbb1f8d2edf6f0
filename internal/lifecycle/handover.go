package lifecycle

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// GitOps knows the tools that apply objects from Git.
type GitOps interface {
	// TrackedBy names the tool if JudgeTracking is ready. Otherwise it is "" or UnconfirmedTracker.
	TrackedBy(ctx context.Context, view clusters.View, live *kube.Object) string
	// JudgeTracking is ready on proof that a tool tracks the object.
	JudgeTracking(ctx context.Context, view clusters.View, live *kube.Object) readiness.Verdict
	// AppliedFields returns the fields that the tool last applied. Their values may be placeholders.
	AppliedFields(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (kube.Fields, error)
	// TrackingOf says whether the tool still has the object in its source. With an error, Standing means nothing.
	TrackingOf(ctx context.Context, view clusters.View, cluster string, live *kube.Object) (Tracking, error)
	// Untrack returns the patch that removes the tool's marks. application is that of Tracking.
	Untrack(live, declared, application *kube.Object) kube.Fields
}

// Standing is how an object stands with the GitOps tool whose marks it has.
type Standing int

// The standings of an object.
const (
	// Untracked means that it has no such marks.
	Untracked Standing = iota
	// Declared means that the tool has it in its source.
	Declared
	// LeftGit means that the tool's source no longer has it, so a prune would delete it.
	LeftGit
	// TrackerMissing means that the Application or the release which the marks name is gone, or does not know the object.
	TrackerMissing
)

// Tracking is a GitOps tool's hold on an object.
type Tracking struct {
	Standing Standing
	// Tool names the Application or the release.
	Tool    string
	ByFleet bool
	// Application is nil unless the hub has shown it.
	Application *kube.Object
}

// UnconfirmedTracker stands for Argo CD where it has applied an object, and the hub could not be asked
// whether it still tracks it.
const UnconfirmedTracker = "Argo CD (unconfirmed)"

// TrackedBy names the GitOps tool that tracks an object, or is "".
func (m Manager) TrackedBy(ctx context.Context, live *kube.Object) string {
	return m.GitOps.TrackedBy(ctx, m.Clusters.Snapshot(), live)
}

// handOver waits for proof that a GitOps tool has the object, and then gives up our field ownership and our marks.
func (m Manager) handOver(ctx context.Context, change Change) (Applied, error) {
	result, err := m.Waiter.Until(ctx, m.TakenOverByGit(change))
	if err != nil {
		return Applied{}, err
	}
	applied := Applied{Cluster: change.Desired.Cluster, Object: result.Tree.Object, InGit: true}
	return applied, m.Edit(ctx, applied.Ref(), applied.Object.GetUID(), func(live *kube.Object) kube.Fields {
		patch := WithoutManagers(live, append([]string{kube.FieldManager}, change.MovedFrom...)...)
		for _, field := range []string{"labels", "annotations"} {
			for key := range kube.Map(live.Object, "metadata", field) {
				if strings.HasPrefix(key, MarkPrefix) {
					kube.Set(patch, nil, "metadata", field, key)
				}
			}
		}
		return patch
	})
}

// TakenOverByGit is the Check that a GitOps tool tracks the object. If the object was ours, Git must
// also have every field that we declared.
func (m Manager) TakenOverByGit(change Change) readiness.Check {
	ref := change.Desired.Ref()
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		live, err := view.Get(ctx, ref)
		node := readiness.Read(ref, live, err)
		if err != nil {
			node.Hint = `With managed_by = "gitops" the provider waits for Git to make the object, and commits only one that Terraform has made. ` +
				node.Hint
			return node
		}
		// An unfinished create has no state, but is ours all the same.
		wasOurs := change.Prior != nil || !Settled(live)
		node.Verdict = m.GitOps.JudgeTracking(ctx, view, live)
		if node.State == readiness.Ready && wasOurs {
			// A workspace that hands over by hand needs no access to the hub, so only an Application's own doubt counts.
			switch tracking, err := m.GitOps.TrackingOf(ctx, view, ref.Cluster, live); {
			case err != nil && tracking.Application != nil:
				node.Verdict = readiness.Waiting("whether Git has it is not known", err.Error())
			case err == nil && tracking.Standing == LeftGit:
				node.Verdict = readiness.Waiting("is not in Git", "its tracking by "+tracking.Tool+" is left over").
					WithHint("Commit its manifest again, and let that sync.")
			}
		}
		if node.State == readiness.Ready && wasOurs {
			node.Verdict = m.judgeCoverage(ctx, view, change, live)
		}
		if node.State != readiness.Ready {
			node.Title = "The hand-over of " + ref.String()
			// Argo CD polls Git every three minutes, so a commit just made needs that long.
			node.Verdict = node.FailAfter(readiness.LongGrace)
		}
		return node
	}
}

func (m Manager) judgeCoverage(ctx context.Context, view clusters.View, change Change, live *kube.Object) readiness.Verdict {
	applied, err := m.GitOps.AppliedFields(ctx, view, change.Desired.Cluster, live)
	if err != nil {
		return readiness.Waiting("what Git declares for it is not known", err.Error())
	}
	if missing := absentFields(neededInGit(change, live), applied); len(missing) > 0 {
		return readiness.Waiting("these fields are absent from Git", strings.Join(missing, ", ")).
			WithHint("Add them in Git, or remove them from the configuration in an apply of their own. " +
				"After the hand-over nothing would keep or remove them. If Git has them already, sync its Application once by hand: " +
				"Argo CD does not apply a commit that the object already matches.")
	}
	return readiness.ReadyVerdict()
}

// WithoutManagers returns the patch that ends the field ownership of managers. It edits managedFields itself. An empty apply would also delete each field that
// only that manager owns, such as a label that an ApplicationSet selects.
func WithoutManagers(live *kube.Object, managers ...string) kube.Fields {
	entries := kube.Maps(live.Object, "metadata", "managedFields")
	kept := slices.DeleteFunc(slices.Clone(entries), func(entry kube.Fields) bool { return slices.Contains(managers, kube.String(entry, "manager")) })
	patch := kube.Fields{}
	if len(kept) == len(entries) {
		return patch
	}
	if len(kept) == 0 {
		kept = []kube.Fields{{}} // The server would ignore an empty list.
	}
	kube.SetList(patch, kept, "metadata", "managedFields")
	return patch
}

// neededInGit returns the fields that nothing would keep or remove after a hand-over unless Git has
// them: those declared now, those declared before that are still there, and the secret values that we wrote.
func neededInGit(change Change, live *kube.Object) *kube.Object {
	needed := change.Desired.declaredFor(live)
	if change.Prior != nil {
		stillThere, _ := Observe(change.Prior.declaredFor(live), live)
		needed.Object = overlay(stillThere.Object, needed.Object)
	}
	needed = change.Desired.withoutIgnored(needed.DeepCopy(), live)
	if kube.RefOf(live).Type != kube.Secret {
		return needed
	}
	owned := kube.FieldsOwnedBy(live, kube.FieldManager)
	for key, value := range kube.Map(live.Object, "data") {
		if owned.Has(fieldpath.MakePathOrDie("data", key)) && !slices.Contains(change.Desired.OptionalKeys, key) {
			kube.Set(needed.Object, value, "data", key)
		}
	}
	return needed
}
