package argocd

import (
	"context"
	"fmt"
	"regexp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Argo CD starts no sync while it is retrying another, and it retries an invalid object like any other error: for
// minutes, or for ever. The fix for such an object is deployed promptly only if that sync is terminated.

// blocksInVain reports whether an automated sync is between attempts that cannot succeed. It leaves out the syncs
// that a set starts for its rollout, because the set would not start another.
func blocksInVain(app *kube.Object) bool {
	return readiness.RetriesInVain(app) && startedAutomatically(app) && ReadApplication(app).Automated != nil &&
		app.GetDeletionTimestamp() == nil
}

func blocksAFix(app *kube.Object) bool {
	return blocksInVain(app) && readiness.Compared(app) && !readiness.SyncIsCurrent(app) && !filtersCommits(app)
}

// filtersCommits reports whether Argo CD syncs a commit only if it changes certain paths. It notices such a change
// just once, so a fix that arrives during a sync is afterwards taken for the commit that has failed.
func filtersCommits(app *kube.Object) bool {
	return kube.Annotation(app, "argocd.argoproj.io/manifest-generate-paths") != ""
}

// gaveUp reports whether automated sync has failed, and will not try the current revision.
func gaveUp(app *kube.Object) bool {
	if readiness.SyncFailed(app) {
		return true
	}
	verdict := readiness.Judge(app)
	return filtersCommits(app) && verdict.Reason == "SyncError" && refusedAfterFailure.MatchString(verdict.Message)
}

var refusedAfterFailure = regexp.MustCompile(`^Failed (last )?sync attempt to `)

// endVainSync terminates the running sync if blocks holds for the Application as the server has it now.
func (h Hub) endVainSync(ctx context.Context, node *readiness.Node, blocks func(*kube.Object) bool) error {
	var ended bool
	err := h.Lifecycle.Edit(ctx, node.Ref, node.Object.GetUID(), func(app *kube.Object) kube.Fields {
		if ended = blocks(app); !ended {
			return nil
		}
		return terminating(kube.Map(app.DeepCopy().Object, "status", "operationState", "operation"))
	})
	if err == nil && ended {
		h.Lifecycle.Warn(fmt.Sprintf("A failing sync of %s was terminated", node.Ref),
			"Argo CD was retrying an invalid object, and would have started no other sync until it gave up.")
	}
	return err
}

// makeWayForFix terminates a sync that is retrying an invalid object of an earlier revision. Argo CD then syncs
// the current one by itself.
func (h Hub) makeWayForFix(ctx context.Context, node *readiness.Node) {
	if node.Ref.Type != kinds.Application || node.Object == nil || !h.Clusters.RetriesFailedSyncs() || !blocksAFix(node.Object) {
		return
	}
	if err := h.endVainSync(ctx, node, blocksAFix); err != nil {
		node.Hint = fmt.Sprintf("Terminate this sync of an earlier revision in Argo CD. The provider could not: %v", err)
	}
}
