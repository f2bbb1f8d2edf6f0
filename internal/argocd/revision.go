package argocd

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// AwaitTargets is the wait of a gate. It writes only to the trees of targets that have a revision, which Argo CD
// might otherwise not notice for minutes.
func (h Hub) AwaitTargets(ctx context.Context, targets ...readiness.Target) (readiness.Result, error) {
	s := &revisionSeeker{
		refresher: newRefresher(h, nil), lastAsked: map[types.UID]time.Time{}, refusals: map[types.UID]error{},
	}
	result, err := h.Waiter.Until(ctx, readiness.Targets(targets...), seekInStepOrder, s.nudge)
	if err == nil {
		s.warn()
	}
	return result, err
}

// revisionSeeker refreshes what may not have seen a target's revision.
type revisionSeeker struct {
	*refresher
	lastAsked map[types.UID]time.Time
	refusals  map[types.UID]error
}

func (s *revisionSeeker) nudge(ctx context.Context, tree *readiness.Node) {
	for node := range tree.All() {
		if (node.Ref.Type != kinds.Application && node.Ref.Type != kinds.ApplicationSet) || node.Lag == readiness.NoLag ||
			node.Object.GetDeletionTimestamp() != nil {
			continue
		}
		uid := node.Object.GetUID()
		if s.rechecks[uid] == nil {
			s.rechecks[uid] = &recheck{}
		}
		switch {
		case node.Lag == readiness.Behind:
			s.refreshAgain(ctx, node)
		case node.Lag == readiness.MayBeBehind && !s.asked[uid]:
			s.refreshFirst(ctx, node)
		default:
			s.rechecks[uid].advance(ctx, s.hub, node)
			s.hub.makeWayForFix(ctx, node)
		}
	}
	for node := range tree.All() {
		// One without lag may be in a step that is held back, so it gets no refresh that has not been asked for already.
		if node.Object != nil && (node.Lag != readiness.NoLag || kube.Annotation(node.Object, kinds.RefreshAnnotation) != "") {
			s.repeatLost(ctx, node)
		}
	}
}

// refreshAgain keeps asking, because the commit may be pushed during the wait.
func (s *revisionSeeker) refreshAgain(ctx context.Context, node *readiness.Node) {
	uid := node.Object.GetUID()
	if err := s.refusals[uid]; err != nil {
		node.Hint += fmt.Sprintf(" Argo CD looks at Git only every few minutes, and could not be asked to look sooner: %v", err)
		return
	}
	if next := s.lastAsked[uid].Add(recheckInterval); time.Now().Before(next) {
		node.PollAt(next)
		return
	}
	s.lastAsked[uid] = time.Now()
	node.PollAt(time.Now().Add(recheckInterval))
	if kube.Annotation(node.Object, kinds.RefreshAnnotation) != "" {
		return
	}
	switch err := s.hub.Refresh(ctx, node.Ref.Cluster, node.Object); {
	case lifecycle.RefusesRefresh(err):
		s.refusals[uid] = err
	case err == nil && node.Grace > 0 && node.Ref.Type == kinds.Application:
		node.Supersede(Refreshing.Rechecking()) // The answer may clear the error.
	}
}
