package argocd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// ApplicationSetDeleter deletes an ApplicationSet and its Applications. Without deleteWorkloads, none of them
// takes a workload along or runs a delete hook. With it, they go as the set has them go.
func (h Hub) ApplicationSetDeleter(deleteWorkloads bool) lifecycle.Deleter {
	return func(ctx context.Context, cluster string, set *kube.Object) error {
		apps, err := applicationsOf(ctx, h.Clusters.Snapshot(), cluster, set)
		if err != nil {
			return err
		}
		var nudges []readiness.Nudge
		if deleteWorkloads {
			err = h.ResumeApplications(ctx, cluster, set)
		} else if !Preserves(set) || slices.ContainsFunc(apps, DeletesWorkloads) {
			nudges = append(nudges, h.detachAgain)
			err = h.DetachApplications(ctx, cluster, set, apps)
		}
		if err == nil {
			err = h.deleteSet(ctx, cluster, set, apps)
		}
		if err != nil {
			return errors.Join(err, h.resumeIfStaying(ctx, clusters.RefOf(cluster, set), set.GetUID()))
		}
		return h.awaitGone(ctx, cluster, apps, nudges...)
	}
}

// deleteSet also ends the syncs that block its Applications, because a set with a finalizer stays until those are gone.
func (h Hub) deleteSet(ctx context.Context, cluster string, set *kube.Object, apps []*kube.Object) error {
	var holding []*readiness.Node
	gone := func(ctx context.Context, view clusters.View) *readiness.Node {
		node := readiness.Gone(clusters.RefOf(cluster, set), set.GetUID())(ctx, view)
		holding = nil
		if node.State != readiness.Ready {
			for _, app := range apps {
				holding = append(holding, readiness.Gone(clusters.RefOf(cluster, app), app.GetUID())(ctx, view))
			}
		}
		return node
	}
	repeater := h.Lifecycle.NewRepeater()
	return h.Lifecycle.DeleteAwaiting(ctx, cluster, set, gone, func(ctx context.Context, tree *readiness.Node) {
		h.endBlockingSyncs(ctx, readiness.Group("", holding...))
		for _, app := range holding {
			tree.PollAt(repeater.Look(ctx, app))
		}
	})
}

// resumeIfStaying keeps a deletion that has failed from leaving the set's Applications paused.
func (h Hub) resumeIfStaying(ctx context.Context, ref clusters.Ref, uid types.UID) error {
	ctx, cancel := lifecycle.ForUndo(ctx)
	defer cancel()
	live, err := h.Lifecycle.Read(ctx, ref, uid)
	if err != nil || live == nil || live.GetDeletionTimestamp() != nil {
		return err
	}
	return h.ResumeApplications(ctx, ref.Cluster, live)
}

// Preserves reports whether a set makes Applications whose deletion does not cascade.
func Preserves(set *kube.Object) bool {
	return kube.Bool(set.Object, "spec", "syncPolicy", "preserveResourcesOnDeletion")
}

// applicationsOf lists the Applications of a set, which are always in the set's own namespace.
func applicationsOf(ctx context.Context, view clusters.View, cluster string, set *kube.Object) ([]*kube.Object, error) {
	return controlledBy(ctx, view, cluster, set, kube.Query{Type: kinds.Application, Namespace: set.GetNamespace()})
}

func controlledBy(ctx context.Context, view clusters.View, cluster string, set *kube.Object, among kube.Query) ([]*kube.Object, error) {
	apps, err := view.List(ctx, cluster, among)
	if err != nil {
		return nil, fmt.Errorf("listing the Applications of %s: %w", kube.RefOf(set), err)
	}
	return sortedByName(slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set) })), nil
}

// ApplicationsOf lists the Applications of one of the hub's sets.
func (h Hub) ApplicationsOf(ctx context.Context, view clusters.View, set *kube.Object) ([]*kube.Object, error) {
	return applicationsOf(ctx, view, h.Cluster, set)
}

// AwaitedOf is ApplicationsOf for a wait, and may ask for less. A guard must see every Application.
func (h Hub) AwaitedOf(ctx context.Context, view clusters.View, set *kube.Object) ([]*kube.Object, error) {
	return controlledBy(ctx, view, h.Cluster, set, readiness.QueryOfSet(ctx, view, h.Cluster, set))
}

// DetachApplications makes sure that set can drop apps without deleting a workload or running a delete hook.
// A set that stays needs ResumeApplications afterwards.
func (h Hub) DetachApplications(ctx context.Context, cluster string, set *kube.Object, apps []*kube.Object) error {
	if mayAddFinalizers(set) && slices.ContainsFunc(apps, Cascades) {
		return fmt.Errorf("%s gives its Applications a finalizer that deletes their workloads, and would put it back: "+
			"remove the finalizers from its templatePatch and from the templates of its generators first", kube.RefOf(set))
	}
	// The set goes first, because it restores the finalizers and annotations of its Applications from its template.
	pauses := slices.ContainsFunc(apps, RunsDeleteHooks)
	ref := clusters.RefOf(cluster, set)
	err := h.Lifecycle.Edit(ctx, ref, set.GetUID(), func(live *kube.Object) kube.Fields { return preservingPatch(live, pauses) })
	if err != nil {
		return fmt.Errorf("the set has to preserve resources first, or its Applications would take their workloads along: %w", err)
	}
	h.awaitRegenerated(ctx, ref)
	for _, app := range slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool { return !DeletesWorkloads(app) }) {
		if err := h.detach(ctx, clusters.RefOf(cluster, app), app); err != nil {
			return err
		}
	}
	waiter := h.Waiter
	waiter.StableFor = detachedFor
	_, err = waiter.Until(ctx, detached(cluster, apps), h.detachAgain)
	return err
}

const (
	// regenerationTimeout ends the wait for a controller that is down, or fails on the set. Neither writes Applications.
	regenerationTimeout = 15 * time.Second
	// detachedFor outlasts a write that a controller had begun before the finalizers were removed.
	detachedFor = 2 * time.Second
)

// awaitRegenerated waits until the controller has answered the refresh of preservingPatch. Until then it may
// be writing Applications from its cache, with no precondition, and so undo an edit of ours.
func (h Hub) awaitRegenerated(ctx context.Context, ref clusters.Ref) {
	ctx, cancel := context.WithTimeout(ctx, regenerationTimeout)
	defer cancel()
	waiter := h.Waiter
	waiter.StableFor = 0
	waiter.Observe = nil // Its timeout is no failure, and must not be reported as one.
	_, _ = waiter.Until(ctx, readiness.CheckObject(ref, func(set *kube.Object) readiness.Verdict {
		if isRefreshing(set) {
			return Refreshing
		}
		return readiness.ReadyVerdict()
	}))
}

// preservingPatch makes a set generate Applications that do not cascade and, with pauses, leave our pause on them.
func preservingPatch(set *kube.Object, pauses bool) kube.Fields {
	patch := kube.Fields{}
	if !Preserves(set) {
		kube.Set(patch, true, "spec", "syncPolicy", "preserveResourcesOnDeletion")
	}
	if finalizers := kube.Strings(set.Object, "spec", "template", "metadata", "finalizers"); slices.ContainsFunc(finalizers, isDestructive) {
		kube.Set(patch, slices.DeleteFunc(finalizers, isDestructive), "spec", "template", "metadata", "finalizers")
	}
	if preserved := preservedAnnotations(set); pauses && !slices.Contains(preserved, pausedMark) {
		kube.Set(patch, append(preserved, pauseAnnotations...), "spec", "preservedFields", "annotations")
	}
	if len(patch) > 0 {
		kube.Set(patch, "true", "metadata", "annotations", kinds.SetRefreshAnnotation)
		// If the run ends here, the next plan is not empty.
		kube.Set(patch, "true", "metadata", "annotations", lifecycle.UnfinishedUpdate)
	}
	return patch
}

var pauseAnnotations = []string{kinds.SkipReconcileAnnotation, pausedMark}

func preservedAnnotations(set *kube.Object) []string {
	return kube.Strings(set.Object, "spec", "preservedFields", "annotations")
}

// mayAddFinalizers finds finalizers in the parts of a set that preservingPatch does not rewrite.
func mayAddFinalizers(set *kube.Object) bool {
	spec := kube.Map(set.Object, "spec")
	return strings.Contains(fmt.Sprint(spec["generators"], spec["templatePatch"]), cascadeFinalizer)
}

func detached(cluster string, apps []*kube.Object) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		return readiness.Group("The set of generated Applications", kube.MapSlice(apps, func(app *kube.Object) *readiness.Node {
			ref := clusters.RefOf(cluster, app)
			live, err := view.Get(ctx, ref)
			node := readiness.Read(ref, live, err)
			switch {
			case clusters.IsGone(err), err == nil && !DeletesWorkloads(live):
				node.Verdict = readiness.ReadyVerdict()
			case err == nil:
				node.Verdict = readiness.Waiting("keeps getting a finalizer that would delete its workloads", "").FailAfter(readiness.ShortGrace).
					WithHint("Something else writes this Application or its set. Stop that, and run again.")
			}
			return node
		})...)
	}
}

// ResumeApplications undoes the pause of DetachApplications. That cannot be left to the set's controller, whose
// policy may forbid updates, and which leaves alone an Application that it no longer generates.
func (h Hub) ResumeApplications(ctx context.Context, cluster string, set *kube.Object) error {
	paused, err := h.pausedApplications(ctx, cluster, set)
	if err != nil {
		return err
	}
	return h.resumeAll(ctx, cluster, set, paused)
}

func (h Hub) resumeAll(ctx context.Context, cluster string, set *kube.Object, paused []*kube.Object) error {
	var errs []error
	for _, app := range paused {
		errs = append(errs, h.resume(ctx, clusters.RefOf(cluster, app), app))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return h.stopPreservingPause(ctx, cluster, set)
}

// pausedApplications lists those of a set that have our pause.
func (h Hub) pausedApplications(ctx context.Context, cluster string, set *kube.Object) ([]*kube.Object, error) {
	apps, err := applicationsOf(ctx, h.Clusters.Snapshot(), cluster, set)
	if kube.Classify(err) == kube.Forbidden && !slices.Contains(preservedAnnotations(set), pausedMark) {
		return nil, nil // An identity that may not list them has paused none.
	}
	return slices.DeleteFunc(apps, func(app *kube.Object) bool { return kube.Annotation(app, pausedMark) == "" }), err
}

func (h Hub) stopPreservingPause(ctx context.Context, cluster string, set *kube.Object) error {
	return h.Lifecycle.Edit(ctx, clusters.RefOf(cluster, set), set.GetUID(), func(live *kube.Object) kube.Fields {
		preserved := preservedAnnotations(live)
		// Only the pair that preservingPatch has appended goes, as the set may name the skip-reconcile annotation itself too.
		at := slices.Index(preserved, pausedMark)
		if at < 1 {
			return nil
		}
		patch := kube.Fields{}
		kube.Set(patch, nil, "spec", "preservedFields", "annotations")
		kube.SetList(patch, slices.Delete(preserved, at-1, at+1), "spec", "preservedFields", "annotations")
		return patch
	})
}

// applicationsLeaving returns the Applications of a set that has gone. The garbage collector deletes them all.
func applicationsLeaving(ctx context.Context, m lifecycle.Manager, gone lifecycle.Managed) ([]*kube.Object, error) {
	set := gone.Ref().New()
	set.SetUID(gone.UID)
	return applicationsOf(ctx, m.Clusters.Snapshot(), gone.Cluster, set)
}

// AwaitGone waits until each of the hub's generated Applications has been deleted.
func (h Hub) AwaitGone(ctx context.Context, apps []*kube.Object) error {
	return h.awaitGone(ctx, h.Cluster, apps)
}

func (h Hub) awaitGone(ctx context.Context, cluster string, apps []*kube.Object, nudges ...readiness.Nudge) error {
	var orphans []*readiness.Node
	err := h.Waiter.UntilGone(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		orphans = nil
		return readiness.Group("The set of generated Applications", kube.MapSlice(apps, func(app *kube.Object) *readiness.Node {
			node := readiness.Gone(clusters.RefOf(cluster, app), app.GetUID())(ctx, view)
			// A set whose policy forbids deletion gives its Applications up as it goes.
			if live := node.Object; live != nil && live.GetUID() == app.GetUID() && live.GetDeletionTimestamp() == nil &&
				metav1.GetControllerOf(live) == nil {
				node.Verdict = readiness.ReadyVerdict()
				orphans = append(orphans, node)
			}
			return node
		})...)
	}, append(nudges, h.helpDeletions())...)
	if err != nil || len(orphans) == 0 {
		return err
	}
	for _, orphan := range orphans {
		if err := h.resume(ctx, orphan.Ref, orphan.Object); err != nil {
			return err
		}
	}
	h.Lifecycle.Warn("Some generated Applications stay", "The policy of their ApplicationSet does not let it delete them: "+
		strings.Join(kube.MapSlice(orphans, (*readiness.Node).Name), ", ")+". Delete them in Argo CD if they should go.")
	return nil
}
