package argocd

import (
	"cmp"
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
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
		kube.Annotate(desired, kinds.RefreshAnnotation, kinds.NormalRefresh)
	}
	if kube.Map(desired.Object, "spec", "sourceHydrator") != nil {
		kube.Annotate(desired, kinds.HydrateAnnotation, "normal")
	}
}

// Refreshing is the verdict on an Application or a set from our request for a refresh until Argo CD answers it.
var Refreshing = readiness.Waiting("asking Argo CD to refresh it", "")

// Refresh asks Argo CD to compare an Application with Git again, or a set to generate again.
func (h Hub) Refresh(ctx context.Context, cluster string, live *kube.Object) error {
	patch := kube.RefOf(live).New()
	RequestRefresh(patch)
	if kube.Map(live.Object, "spec", "sourceHydrator") != nil {
		kube.Annotate(patch, kinds.HydrateAnnotation, "normal")
	}
	if kube.Annotation(live, kinds.SetRefreshAnnotation) != "" {
		// The annotation stays while generation fails, and only a change of its value wakes the controller.
		kube.Annotate(patch, kinds.SetRefreshAnnotation, time.Now().UTC().Format(time.RFC3339Nano))
	}
	if live.GetKind() == kinds.Application.Kind {
		if settled, err := h.refreshBriefly(ctx, cluster, live, patch.Object); settled {
			return err
		}
	}
	_, err := h.Lifecycle.Patch(ctx, cluster, live, patch.Object)
	return err
}

// replyPatience is how long a request for a refresh may go unanswered before we look whether it has arrived.
const replyPatience = 3 * time.Second

// refreshBriefly exists because Argo CD's API replies only once the controller has refreshed, which one that is
// stopped, or told to skip the Application, never does. settled is false if the request may not have arrived.
func (h Hub) refreshBriefly(ctx context.Context, cluster string, app *kube.Object, patch kube.Fields) (settled bool, err error) {
	brief, cancel := context.WithTimeout(ctx, replyPatience)
	defer cancel()
	if _, err := h.Lifecycle.Patch(brief, cluster, app, patch); err == nil || brief.Err() == nil {
		return true, err
	}
	now, err := h.Lifecycle.Read(ctx, clusters.RefOf(cluster, app), app.GetUID())
	return err == nil && now != nil && kube.Annotation(now, kinds.RefreshAnnotation) != "", nil
}

// refresher refreshes each Application in a tree once. Otherwise one can be green, or failed, for a
// commit that Git left minutes ago.
type refresher struct {
	hub Hub
	// asked holds the objects that need no first refresh.
	asked    map[types.UID]bool
	rechecks map[types.UID]*recheck
	// refused has a line for each Application that we may not refresh.
	refused  []string
	repeater *lifecycle.Repeater
}

// newRefresher leaves out what is in written. That has asked for its refresh in the write, or is in Git and not ours to write to.
func newRefresher(h Hub, written lifecycle.Written) *refresher {
	r := &refresher{hub: h, asked: map[types.UID]bool{}, rechecks: map[types.UID]*recheck{}, repeater: h.Lifecycle.NewRepeater()}
	for _, applied := range written {
		r.asked[applied.Object.GetUID()] = true
		r.rechecks[applied.Object.GetUID()] = &recheck{off: applied.InGit}
	}
	return r
}

func (r *refresher) nudge(ctx context.Context, tree *readiness.Node) {
	for node := range tree.All() {
		isApplication := node.Ref.Type == kinds.Application
		if node.Object == nil || node.Object.GetDeletionTimestamp() != nil || (!isApplication && node.Ref.Type != kinds.ApplicationSet) {
			continue
		}
		uid := node.Object.GetUID()
		if r.rechecks[uid] == nil {
			r.rechecks[uid] = &recheck{}
		}
		if isApplication && !r.asked[uid] {
			r.refreshFirst(ctx, node)
		} else {
			r.rechecks[uid].advance(ctx, r.hub, node)
		}
	}
	for node := range tree.All() {
		r.repeatLost(ctx, node)
	}
}

// repeatLost keeps to the Applications that this wait may refresh.
func (r *refresher) repeatLost(ctx context.Context, node *readiness.Node) {
	if node.Object == nil {
		return
	}
	if recheck := r.rechecks[node.Object.GetUID()]; recheck != nil && !recheck.off {
		node.PollAt(r.repeater.Look(ctx, node))
	}
}

func (r *refresher) refreshFirst(ctx context.Context, node *readiness.Node) {
	uid := node.Object.GetUID()
	switch err := r.hub.Refresh(ctx, node.Ref.Cluster, node.Object); {
	case err == nil:
		r.asked[uid] = true
		node.Supersede(Refreshing)
	case lifecycle.RefusesRefresh(err):
		r.asked[uid] = true
		r.rechecks[uid].off = true
		r.refused = append(r.refused, node.Name()+": "+readiness.Waiting("", err.Error()).Text())
	default:
		node.Supersede(readiness.Waiting("cannot be refreshed", err.Error()).FailAfter(readiness.LongGrace))
	}
}

func (r *refresher) warn() {
	if len(r.refused) > 0 {
		r.hub.Lifecycle.Warn("Some Applications could not be refreshed",
			"They are ready at the commit that Argo CD last saw, which may be minutes old:\n\n  "+strings.Join(r.refused, "\n  ")+
				"\n\nTo have them checked at the latest commit, grant the provider's identity patch on Applications.")
	}
}

const recheckInterval = 10 * time.Second

// recheck refreshes one object during the grace of an error, and once more as the grace ends. Argo CD
// looks again only every few minutes, so it goes on reporting a missing project or repository that has since arrived.
type recheck struct {
	off                     bool
	failingSince, lastAsked time.Time
}

func (r *recheck) advance(ctx context.Context, h Hub, node *readiness.Node) {
	if r.off || node.IsRechecking() {
		return
	}
	unanswered := kube.Annotation(node.Object, kinds.RefreshAnnotation) != ""
	if node.Grace != readiness.ShortGrace || unanswered {
		*r = recheck{}
		return
	}
	now := time.Now()
	if r.failingSince.IsZero() {
		*r = recheck{failingSince: now, lastAsked: now}
	}
	graceEnd := r.failingSince.Add(*cmp.Or(h.Waiter.Grace, &node.Grace))
	if !r.lastAsked.Before(graceEnd) {
		return
	}
	if next := r.lastAsked.Add(recheckInterval); now.Before(next) && now.Before(graceEnd) {
		node.PollAt(next)
		return
	}
	r.lastAsked = now
	node.PollAt(now.Add(recheckInterval))
	// If the request fails, the error that is on the object stands. A set gives no sign of a refresh that fails again.
	if h.Refresh(ctx, node.Ref.Cluster, node.Object) == nil && node.Ref.Type == kinds.Application {
		node.Supersede(Refreshing.Rechecking())
	}
}
