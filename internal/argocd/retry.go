package argocd

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

var (
	errNothingToRetry = errors.New("its last sync is no longer the failed one")
	errFrozen         = errors.New("a sync window of its project forbids automated syncs now")
)

// retrier starts once more each automated sync that had failed before the wait. Argo CD never retries a
// revision, so running apply again would otherwise not fix it.
type retrier struct {
	hub Hub
	// lastSyncEnd holds when each Application's last sync had ended before this wait. It is empty once
	// there is no sync left to retry.
	lastSyncEnd map[types.UID]string
	// syncs holds each retry from the first attempt to start it.
	syncs map[types.UID]ownSync
}

func newRetrier(h Hub, written lifecycle.Written) *retrier {
	r := &retrier{hub: h, lastSyncEnd: map[types.UID]string{}, syncs: map[types.UID]ownSync{}}
	for _, applied := range written {
		r.lastSyncEnd[applied.Object.GetUID()] = syncEnd(applied.Object)
	}
	return r
}

// nudge leaves alone what is under an Application. That comes from Git, and is not ours to sync.
func (r *retrier) nudge(ctx context.Context, node *readiness.Node) {
	if node.Ref.Type != kinds.Application {
		for _, child := range node.Children {
			r.nudge(ctx, child)
		}
		return
	}
	app := node.Object
	if app == nil || app.GetDeletionTimestamp() != nil {
		return
	}
	if _, seen := r.lastSyncEnd[app.GetUID()]; !seen {
		r.lastSyncEnd[app.GetUID()] = syncEnd(app)
	}
	if node.State != readiness.Failed || !r.isDue(app) {
		return
	}
	switch err := r.start(ctx, node); {
	case errors.Is(err, errNothingToRetry), errors.Is(err, errSyncRunning), kube.Classify(err) == kube.Transient:
		node.Supersede(readiness.Waiting("retrying its failed sync", err.Error()))
	case err == nil:
		r.lastSyncEnd[app.GetUID()] = ""
		node.Supersede(readiness.Waiting("retrying its failed sync", ""))
	default:
		// Each poll asks again, so that the last one, which the user sees, has this hint.
		node.Hint = fmt.Sprintf("The sync was not retried: %v. %s", err, node.Hint)
	}
}

func (r *retrier) isDue(app *kube.Object) bool {
	ended := r.lastSyncEnd[app.GetUID()]
	return ended != "" && ended == syncEnd(app) && readiness.Compared(app) && automatedSyncFailed(app)
}

func (r *retrier) start(ctx context.Context, node *readiness.Node) error {
	if err := r.checkWindows(ctx, node); err != nil {
		return err
	}
	uid := node.Object.GetUID()
	if _, tried := r.syncs[uid]; !tried {
		r.syncs[uid] = newOwnSync(node)
	}
	return r.hub.startSync(ctx, r.syncs[uid], func(app *kube.Object) (kube.Fields, error) {
		if !r.isDue(app) {
			return nil, errNothingToRetry
		}
		return retryOperation(app)
	})
}

func (r *retrier) checkWindows(ctx context.Context, node *readiness.Node) error {
	frozen, err := readiness.Frozen(ctx, r.hub.Clusters.Snapshot(), node.Ref.Cluster, node.Object)
	switch {
	case frozen:
		return errFrozen
	case kube.Classify(err) == kube.Forbidden && r.hub.Clusters.Transport(node.Ref.Cluster).Can(AutomatedSync):
		return nil // Argo CD itself holds back an operation that is marked as automated.
	case err != nil:
		return fmt.Errorf("the sync windows of its project cannot be read: %w", err)
	}
	return nil
}

func retryOperation(app *kube.Object) (kube.Fields, error) {
	operation, err := newOperation(app, nil)
	if err != nil {
		return nil, err
	}
	kube.Set(operation, true, "initiatedBy", "automated")
	pinRevision(operation, app)
	// Self-healing syncs only what has drifted, which runs no hook.
	kube.SetList(operation, kube.Maps(app.Object, "status", "operationState", "operation", "sync", "resources"), "sync", "resources")
	addInfo(operation, retryInfo, "true")
	return operation, nil
}

func syncEnd(app *kube.Object) string {
	return kube.String(app.Object, "status", "operationState", "finishedAt")
}

// automatedSyncFailed reports whether automated sync has given up on the current revision, with no person involved.
func automatedSyncFailed(app *kube.Object) bool {
	operation := kube.Map(app.Object, "status", "operationState", "operation")
	automated := kube.Bool(operation, "initiatedBy", "automated") || infoOf(operation, retryInfo) != ""
	stoppedByPerson := readiness.SyncTerminated(app) && infoOf(operation, endedInfo) == ""
	return automated && !stoppedByPerson && readiness.SyncFailed(app) && ReadApplication(app).Automated != nil
}
