package argocd

import (
	"context"
	"errors"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

var errNotCompared = errors.New("its current spec has not been compared")

// SyncRequest is one explicit sync.
type SyncRequest struct {
	// Prune says whether to delete objects that are no longer in Git. Nil does what automated sync would.
	Prune *bool
	// Only, if set, limits the sync to these objects, and applies them even if they look synced. Such a sync runs no hooks.
	Only []kube.Ref
	// Detach returns once the sync is requested.
	Detach bool
}

// Sync starts a sync as soon as no other is running, and waits until it has succeeded. If the wait ends
// before the sync does, it terminates the sync.
func (h Hub) Sync(ctx context.Context, ref clusters.Ref, request SyncRequest) error {
	run := &syncRun{hub: h, ref: ref, request: request}
	_, err := h.Waiter.Until(ctx, run.check, run.advance, h.Lifecycle.NewRepeater().Nudge)
	if err != nil && run.sync != nil {
		h.endSyncs(ctx, *run.sync)
	}
	return err
}

// syncRun is how far one explicit sync has come.
type syncRun struct {
	hub     Hub
	ref     clusters.Ref
	request SyncRequest
	// sync is set from the first attempt to start it, which may have worked even if it returned an error.
	sync               *ownSync
	refreshed, started bool
	recheck            recheck
}

func (r *syncRun) check(ctx context.Context, view clusters.View) *readiness.Node {
	app, err := view.Get(ctx, r.ref)
	node := readiness.Read(r.ref, app, err)
	switch {
	case err != nil:
	case r.sync != nil && app.GetUID() != r.sync.uid:
		node.Verdict = readiness.Waiting("was replaced by another Application of the same name", "").Terminal()
	case !r.started:
		node.Verdict = readiness.Judge(app) // advance replaces any verdict that could end the wait as ready.
	case r.request.Detach:
		node.Verdict = readiness.ReadyVerdict()
	default:
		node.Verdict = r.sync.judge(app)
	}
	return node
}

// advance is the Nudge that starts the sync. It refreshes first, so that a broken source fails with
// Argo CD's own error and not as a failed sync.
func (r *syncRun) advance(ctx context.Context, node *readiness.Node) {
	app := node.Object
	if app == nil || r.started || (r.sync != nil && app.GetUID() != r.sync.uid) {
		return
	}
	var err error
	switch {
	case r.sync != nil && (r.sync.isRequested(app) || r.sync.isRecorded(app)):
		r.started = true
	case blocksInVain(app):
		_ = r.hub.endVainSync(ctx, node, blocksInVain) // If we may not end it, it ends with its retries.
		err = errSyncRunning
	case app.Object["operation"] != nil:
		err = errSyncRunning
	case !r.refreshed:
		err = r.hub.Refresh(ctx, r.ref.Cluster, app)
		r.refreshed = err == nil
	case !readiness.Compared(app):
		r.recheck.advance(ctx, r.hub, node)
		return
	default:
		err = r.start(ctx, node)
		r.started = err == nil
	}
	switch {
	case err == nil, errors.Is(err, errNotCompared):
		node.Supersede(readiness.Waiting("requesting a sync", ""))
	case errors.Is(err, errSyncRunning):
		r.refreshed = false // That sync may deploy a later commit than the one that was compared.
		node.Supersede(readiness.Waiting("waiting for another sync to end", node.Message))
	case errors.Is(err, errPrunesAll):
		node.Supersede(readiness.Waiting("the sync is refused", err.Error()).Terminal().WithHint(
			"Check the path and the revision. If deleting everything is intended, set allow_empty in its automated block, " +
				`or destroy it with on_destroy = "delete_workloads".`))
	default:
		node.Supersede(readiness.FromError(err))
	}
}

func (r *syncRun) start(ctx context.Context, node *readiness.Node) error {
	if r.sync == nil {
		r.sync = new(newOwnSync(node))
	}
	return r.hub.startSync(ctx, *r.sync, func(app *kube.Object) (kube.Fields, error) {
		if !readiness.Compared(app) {
			return nil, errNotCompared // The watch had not yet shown our request for a refresh.
		}
		operation, err := newOperation(app, r.request.Prune)
		if err == nil && len(r.request.Only) > 0 {
			limitTo(operation, app, r.request.Only)
		}
		return operation, err
	})
}

func (s ownSync) judge(app *kube.Object) readiness.Verdict {
	state := kube.Map(app.Object, "status", "operationState")
	verdict := readiness.Waiting("sync "+kube.String(state, "phase"), kube.String(state, "message"))
	switch phase := kube.String(state, "phase"); {
	case s.isRequested(app) && !s.isRecorded(app):
		return readiness.Waiting("a sync is requested", "").WithHint("Check that argocd-application-controller is running on the hub.")
	case !s.isRecorded(app):
		// Ours has ended and an automated sync has replaced its record; the caller judges what followed.
		return readiness.ReadyVerdict()
	case phase == "Succeeded":
		return readiness.ReadyVerdict()
	case phase == "Failed" || phase == "Error":
		return verdict.Terminal()
	case readiness.RetriesInVain(app):
		verdict, _ = readiness.Rejection(app)
	case phase == "Running":
		return verdict.Rechecking()
	}
	return verdict
}
