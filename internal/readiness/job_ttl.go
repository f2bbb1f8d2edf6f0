package readiness

import (
	"context"
	"fmt"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// JobKind is the kind that UntilJobEnds is for.
var JobKind = jobType.GroupKind()

// replayTime is how long a watch gets to deliver a deletion that a read has already shown.
const replayTime = 10 * time.Second

// UntilJobEnds is Until for a Job that has just been written. With ttlSecondsAfterFinished, Kubernetes may delete it
// before any poll has seen it end. That happens to a failed Job too, so the verdict comes from its last state.
func (w Waiter) UntilJobEnds(ctx context.Context, target Target, written *kube.Object) (Result, error) {
	if kube.Value(written.Object, "spec", "ttlSecondsAfterFinished") == nil {
		return w.Until(ctx, target.Check)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	lastState := followToTheEnd(ctx, w.Clusters.Snapshot(), target.Cluster, written)
	result, err := w.Until(ctx, func(ctx context.Context, view clusters.View) *Node {
		node := target.Check(ctx, view)
		switch {
		case node.deleted:
			node.Hint = "It was not seen to end, so it may have run. Seeing that needs the right to watch Jobs. Run apply again to run it again."
			target.judgeEnded(ctx, view, node, lastState())
		case node.Object != nil && node.Object.GetUID() == target.UID && node.Object.GetDeletionTimestamp() != nil:
			target.judgeEnded(ctx, view, node, node.Object)
		}
		return node
	})
	if err == nil && w.Warn != nil {
		w.Warn(fmt.Sprintf("A later apply will run %s again", target.Ref),
			"It has ttlSecondsAfterFinished, so Kubernetes deletes it, and the next plan after that creates it anew. "+
				"To run it only once, remove that field.")
	}
	return result, err
}

// followToTheEnd starts to watch job. The function that it returns is for when job is gone, and gives nil if the watch missed that.
func followToTheEnd(ctx context.Context, view clusters.View, cluster string, job *kube.Object) func() *kube.Object {
	var last *kube.Object
	done := make(chan struct{})
	go func() {
		defer close(done)
		if store, err := view.Store(ctx, cluster); err == nil {
			last = kube.LastState(ctx, store, job)
		}
	}()
	return func() *kube.Object {
		select {
		case <-done:
			return last
		case <-time.After(replayTime):
			return nil
		}
	}
}

// judgeEnded judges a Job as if it were not being deleted, provided that it had ended. job may be nil.
func (t Target) judgeEnded(ctx context.Context, view clusters.View, node *Node, job *kube.Object) {
	if job == nil || judgeJob(job).State == Pending {
		return
	}
	node.Object = job.DeepCopy()
	node.Object.SetDeletionTimestamp(nil)
	t.judge(ctx, view, node)
	if node.State == Pending {
		node.Verdict = node.Terminal().WithHint("The Job has ended and was deleted, so this cannot change.")
	}
}
