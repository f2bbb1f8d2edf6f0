package argocd

import (
	"cmp"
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
	// vainSince holds the start of each sync that was already retrying an invalid object before this wait.
	vainSince map[types.UID]string
	// endedVain marks those of them that we have asked to end.
	endedVain map[types.UID]bool
	// syncs holds each retry from the first attempt to start it.
	syncs map[types.UID]ownSync
}

func newRetrier(h Hub, written lifecycle.Written) *retrier {
	r := &retrier{
		hub: h, lastSyncEnd: map[types.UID]string{}, vainSince: map[types.UID]string{}, endedVain: map[types.UID]bool{},
		syncs: map[types.UID]ownSync{},
	}
	for _, applied := range written {
		r.remember(applied.Object)
	}
	return r
}

func (r *retrier) remember(app *kube.Object) {
	r.lastSyncEnd[app.GetUID()] = syncEnd(app)
	if blocksInVain(app) {
		r.vainSince[app.GetUID()] = syncStart(app)
	}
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
		r.remember(app)
	}
	var err error
	switch {
	case r.isVain(app):
		err = cmp.Or(r.endVain(ctx, node), errSyncRunning)
	case (node.State == readiness.Failed || node.Reason == "SyncError") && r.isDue(app):
		err = r.start(ctx, node)
	default:
		return
	}
	switch {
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
	if ended == "" || !readiness.Compared(app) {
		return false
	}
	// Argo CD's API cannot record that the termination was ours, so the sync is known by its start.
	if r.endedVain[app.GetUID()] && r.vainSince[app.GetUID()] == syncStart(app) {
		return gaveUp(app) && ReadApplication(app).Automated != nil
	}
	return ended == syncEnd(app) && automatedSyncFailed(app)
}

// isVain reports a sync from before this wait that would fail it at once. Its error may be out of date: the user may
// have deleted an immutable object, or changed the sync options, which a running sync does not take up.
// One that only has to end for Argo CD to sync a fix is left to makeWayForFix.
func (r *retrier) isVain(app *kube.Object) bool {
	since, wasVain := r.vainSince[app.GetUID()]
	return wasVain && since == syncStart(app) && blocksInVain(app) && readiness.Compared(app) && !blocksAFix(app)
}

// endVain terminates a sync only if the retry that is to follow is allowed.
func (r *retrier) endVain(ctx context.Context, node *readiness.Node) error {
	if err := r.checkWindows(ctx, node); err != nil {
		return err
	}
	r.endedVain[node.Object.GetUID()] = true
	return r.hub.endVainSync(ctx, node, r.isVain)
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
	if readiness.SyncIsCurrent(app) {
		// Self-healing syncs only what has drifted, which runs no hook.
		kube.SetList(operation, kube.Maps(app.Object, "status", "operationState", "operation", "sync", "resources"), "sync", "resources")
	}
	addInfo(operation, retryInfo, "true")
	return operation, nil
}

func syncStart(app *kube.Object) string {
	return kube.String(app.Object, "status", "operationState", "startedAt")
}

func startedAutomatically(app *kube.Object) bool {
	operation := kube.Map(app.Object, "status", "operationState", "operation")
	return kube.Bool(operation, "initiatedBy", "automated") || infoOf(operation, retryInfo) != ""
}

func syncEnd(app *kube.Object) string {
	return kube.String(app.Object, "status", "operationState", "finishedAt")
}

// automatedSyncFailed reports whether automated sync has given up on the current revision, with no person involved.
func automatedSyncFailed(app *kube.Object) bool {
	operation := kube.Map(app.Object, "status", "operationState", "operation")
	stoppedByPerson := readiness.SyncTerminated(app) && infoOf(operation, endedInfo) == ""
	return startedAutomatically(app) && !stoppedByPerson && gaveUp(app) && ReadApplication(app).Automated != nil
}
