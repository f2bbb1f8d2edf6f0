package argocd

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// RequestRefresh makes the write of an Application or ApplicationSet also ask Argo CD to look again,
// so that the status from before the write is never taken for the answer.
func RequestRefresh(desired *kube.Object) {
	if desired.GetKind() == kinds.ApplicationSet.Kind {
		kube.Annotate(desired, kinds.SetRefreshAnnotation, "true")
	} else {
		kube.Annotate(desired, kinds.RefreshAnnotation, "normal")
	}
}

// Converge is check, with two nudges that Argo CD needs for the result to be about now:
//
//   - Each Application in the tree is refreshed once. Otherwise it can be green, or failed, for a
//     commit that Git left minutes ago.
//   - An automated sync that had failed before the wait is started once more. Argo CD never retries
//     a revision, so running apply again would otherwise not mend it.
//
// written are objects whose write has asked for the refresh already.
func (h Hub) Converge(check readiness.Check, written ...*kube.Object) readiness.Check {
	// failedAt holds each refreshed Application, and when its last sync had ended before this wait.
	failedAt := map[types.UID]string{}
	finishedAt := func(app *kube.Object) string {
		return kube.String(app.Object, "status", "operationState", "finishedAt")
	}
	for _, obj := range written {
		failedAt[obj.GetUID()] = finishedAt(obj)
	}
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		tree := check(ctx, view)
		for node := range tree.All() {
			app := node.Object
			if app == nil || node.Ref.Type != kinds.Application || app.GetDeletionTimestamp() != nil || app.GetUID() == h.GitOwned {
				continue
			}
			var err error
			switch before, refreshed := failedAt[app.GetUID()]; {
			case !refreshed:
				if err = h.refresh(ctx, node.Ref.Cluster, app); kube.Classify(err) != kube.Transient {
					failedAt[app.GetUID()] = finishedAt(app)
				}
			case before != "" && before == finishedAt(app) && needsRetry(app):
				if err = h.startSync(ctx, node.Ref, app.GetUID(), SyncRequest{}); kube.Classify(err) != kube.Transient {
					failedAt[app.GetUID()] = ""
				}
			default:
				continue
			}
			// An identity that may only read an Application judges it as it stands.
			if err == nil || kube.Classify(err) == kube.Transient {
				node.Supersede(readiness.Waiting("asking Argo CD to look again", ""))
			}
		}
		return tree
	}
}

func needsRetry(app *kube.Object) bool {
	return readiness.SyncFailed(app) && ReadApplication(app).Automated != nil &&
		kube.Annotation(app, kinds.RefreshAnnotation) == "" && app.Object["operation"] == nil
}

func (h Hub) refresh(ctx context.Context, cluster string, live *kube.Object) error {
	patch := kube.RefOf(live).New()
	RequestRefresh(patch)
	_, err := h.Patch(ctx, cluster, live, patch.Object)
	return err
}

// AwaitApplication waits for an Application that has just been written, and for its whole tree.
func (h Hub) AwaitApplication(ctx context.Context, app *kube.Object) error {
	target := readiness.Target{Ref: clusters.RefOf(clusters.ArgoCD, app), UID: app.GetUID()}
	_, err := h.Until(ctx, h.Converge(func(ctx context.Context, view clusters.View) *readiness.Node {
		node := target.Check(ctx, view)
		if node.Object != nil && node.Reason == "OutOfSync" && ReadApplication(node.Object).Automated == nil {
			node.Verdict = node.FailAfter(readiness.ShortGrace).WithHint(`Nothing will sync it: add an automated block or sync_triggers, or set wait_for = "none".`)
		}
		return node
	}, app))
	return err
}
