package argocd

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// RequestRefresh makes the write of an Application or ApplicationSet also ask Argo CD for a refresh,
// so that the status from before the write is never taken for the answer.
func RequestRefresh(desired *kube.Object) {
	if desired.GetKind() == kinds.ApplicationSet.Kind {
		kube.Annotate(desired, kinds.SetRefreshAnnotation, "true")
	} else {
		kube.Annotate(desired, kinds.RefreshAnnotation, "normal")
	}
}

// Refreshing is the verdict on an Application or a set from our request for a refresh until Argo CD answers it.
var Refreshing = readiness.Waiting("asking Argo CD to refresh it", "")

// RefreshAndRetry is the Nudge that makes a wait on Applications be about the present:
//
//   - Each Application in the tree is refreshed once. Otherwise it can be green, or failed, for a
//     commit that Git left minutes ago.
//   - An automated sync that had failed before the wait is started once more. Argo CD never retries
//     a revision, so running apply again would otherwise not fix it.
//
// An Application in written has asked for its refresh in that write, or is in Git and not ours to write to.
func (h Hub) RefreshAndRetry(written ...lifecycle.Applied) readiness.Nudge {
	// lastSyncEnd holds each refreshed Application, and when its last sync had ended before this wait.
	// It is empty once there is no sync left to retry.
	lastSyncEnd := map[types.UID]string{}
	for _, applied := range written {
		lastSyncEnd[applied.Object.GetUID()] = ""
		if !applied.InGit {
			lastSyncEnd[applied.Object.GetUID()] = syncEnd(applied.Object)
		}
	}
	return func(ctx context.Context, tree *readiness.Node) {
		for node := range tree.All() {
			app := node.Object
			if app == nil || node.Ref.Type != kinds.Application || app.GetDeletionTimestamp() != nil {
				continue
			}
			var err error
			var next string
			switch before, refreshed := lastSyncEnd[app.GetUID()]; {
			case !refreshed:
				err = h.Refresh(ctx, node.Ref.Cluster, app)
				next = syncEnd(app)
			case before != "" && before == syncEnd(app) && needsRetry(app):
				err = h.startSync(ctx, node.Ref, app.GetUID(), SyncRequest{})
			default:
				continue
			}
			tryAgain := kube.Classify(err) == kube.Transient
			if !tryAgain {
				lastSyncEnd[app.GetUID()] = next
			}
			// After any other error, as for an identity that may only read, the Application is judged as it stands.
			if err == nil || tryAgain {
				node.Supersede(Refreshing)
			}
		}
	}
}

func syncEnd(app *kube.Object) string {
	return kube.String(app.Object, "status", "operationState", "finishedAt")
}

func needsRetry(app *kube.Object) bool {
	return readiness.SyncFailed(app) && ReadApplication(app).Automated != nil &&
		kube.Annotation(app, kinds.RefreshAnnotation) == "" && app.Object["operation"] == nil
}

// Refresh asks Argo CD to compare an Application with Git again, or a set to generate again.
func (h Hub) Refresh(ctx context.Context, cluster string, live *kube.Object) error {
	patch := kube.RefOf(live).New()
	RequestRefresh(patch)
	_, err := h.Lifecycle.Patch(ctx, cluster, live, patch.Object)
	return err
}
