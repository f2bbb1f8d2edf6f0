package argocd

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// requestInfo names the entry in an operation's info that tells our sync from the one before it.
const requestInfo = "terraform-request"

var errSyncRunning = errors.New("another sync is running")

// SyncRequest is one explicit sync.
type SyncRequest struct {
	// Prune deletes objects that are no longer in Git, even if the sync policy would not.
	Prune bool
	// Detach returns once the sync is requested.
	Detach bool
	id     string
}

// Sync starts a sync as soon as no other is running, and waits until it has succeeded.
func (h Hub) Sync(ctx context.Context, ref clusters.Ref, request SyncRequest) error {
	request.id = string(uuid.NewUUID())
	run := &syncRun{hub: h, ref: ref, request: request}
	_, err := h.Waiter.Until(ctx, run.check, run.advance)
	return err
}

// syncRun is how far one explicit sync has come.
type syncRun struct {
	hub                Hub
	ref                clusters.Ref
	request            SyncRequest
	refreshed, started bool
}

func (r *syncRun) check(ctx context.Context, view clusters.View) *readiness.Node {
	app, err := view.Get(ctx, r.ref)
	node := readiness.Read(r.ref, app, err)
	switch {
	case err != nil:
	case !r.started:
		node.Verdict = readiness.Judge(app) // advance replaces any verdict that could end the wait as ready.
	case r.request.Detach:
		node.Verdict = readiness.ReadyVerdict()
	default:
		node.Verdict = judgeRequest(app, r.request.id)
	}
	return node
}

// advance is the Nudge that starts the sync. It refreshes first, so that a broken source fails with
// Argo CD's own error and not as a failed sync.
func (r *syncRun) advance(ctx context.Context, node *readiness.Node) {
	var err error
	switch app := node.Object; {
	case app == nil || r.started:
		return
	case !r.refreshed:
		err = r.hub.Refresh(ctx, r.ref.Cluster, app)
		r.refreshed = err == nil
	case !readiness.Compared(app):
		return
	default:
		err = r.hub.startSync(ctx, r.ref, app.GetUID(), r.request)
		r.started = err == nil
	}
	switch {
	case errors.Is(err, errSyncRunning):
		node.Supersede(readiness.Waiting("waiting for another sync to end", node.Message))
	case err != nil:
		node.Supersede(readiness.FromError(err))
	default:
		node.Supersede(readiness.Waiting("requesting a sync", ""))
	}
}

func judgeRequest(app *kube.Object, id string) readiness.Verdict {
	state := kube.Map(app.Object, "status", "operationState")
	verdict := readiness.Waiting("sync "+kube.String(state, "phase"), kube.String(state, "message"))
	switch phase := kube.String(state, "phase"); {
	case hasRequest(kube.Map(app.Object, "operation"), id) && !hasRequest(kube.Map(state, "operation"), id):
		return readiness.Waiting("a sync is requested", "").WithHint("Check that argocd-application-controller is running on the hub.")
	case !hasRequest(kube.Map(state, "operation"), id):
		// Ours has ended and an automated sync has replaced its record; the caller judges what followed.
		return readiness.ReadyVerdict()
	case phase == "Succeeded":
		return readiness.ReadyVerdict()
	case phase == "Failed" || phase == "Error":
		return verdict.Terminal()
	}
	return verdict
}

func hasRequest(operation kube.Fields, id string) bool {
	for _, info := range kube.Maps(operation, "info") {
		if kube.String(info, "name") == requestInfo && kube.String(info, "value") == id {
			return true
		}
	}
	return false
}

// startSync copies the options from the sync policy, because Argo CD reads them from the operation alone.
func (h Hub) startSync(ctx context.Context, ref clusters.Ref, uid types.UID, request SyncRequest) error {
	busy := false
	err := h.Lifecycle.Edit(ctx, ref, uid, func(app *kube.Object) kube.Fields {
		requested := kube.Map(app.Object, "operation")
		// After a lost reply the request is there already.
		ours := request.id != "" && (hasRequest(requested, request.id) ||
			hasRequest(kube.Map(app.Object, "status", "operationState", "operation"), request.id))
		if busy = requested != nil && !ours; busy || ours {
			return nil
		}
		policy := kube.Map(app.Object, "spec", "syncPolicy")
		operation := kube.Fields{"initiatedBy": kube.Fields{"username": kube.FieldManager}, "sync": kube.Fields{}}
		kube.SetNonZero(operation, request.Prune || kube.Bool(policy, "automated", "prune"), "sync", "prune")
		kube.SetList(operation, kube.Strings(policy, "syncOptions"), "sync", "syncOptions")
		if retry := kube.Map(policy, "retry"); retry != nil {
			operation["retry"] = retry
		}
		if request.id != "" {
			kube.SetList(operation, []kube.Fields{{"name": requestInfo, "value": request.id}}, "info")
		}
		// The controller would take a finished operationState for the answer to this request.
		return kube.Fields{"operation": operation, "status": kube.Fields{"operationState": nil}}
	})
	if err == nil && busy {
		return errSyncRunning
	}
	return err
}
