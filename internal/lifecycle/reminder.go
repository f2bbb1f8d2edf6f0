package lifecycle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Reminder asks Argo CD to refresh what a wait finds to be behind. That spares the wait Argo CD's three minutes between looks.
type Reminder struct {
	// NotBefore is the earliest time for any request.
	NotBefore time.Time

	interval time.Duration
	refresh  func(ctx context.Context, obj *kube.Object) error
	repeater *Repeater
	behind   map[types.UID]*kube.Object
	asked    map[types.UID]time.Time
}

// NewReminder takes the least time between two requests for one object, and the function that makes one.
// Its error is dropped, because Argo CD still looks by itself.
func (m Manager) NewReminder(interval time.Duration, refresh func(ctx context.Context, obj *kube.Object) error) *Reminder {
	return &Reminder{
		interval: interval, refresh: refresh, repeater: m.NewRepeater(),
		behind: map[types.UID]*kube.Object{}, asked: map[types.UID]time.Time{},
	}
}

// Behind is how a check names an Application or an ApplicationSet for the Nudge that follows it.
func (r *Reminder) Behind(obj *kube.Object) { r.behind[obj.GetUID()] = obj }

// Nudge is the readiness.Nudge. It leaves a request that an Application has yet to answer to a Repeater.
func (r *Reminder) Nudge(ctx context.Context, tree *readiness.Node) {
	defer clear(r.behind)
	for uid, obj := range r.behind {
		now := time.Now()
		tree.PollAt(now.Add(r.interval))
		switch {
		case kube.Annotation(obj, kinds.RefreshAnnotation) != "":
			tree.PollAt(r.repeater.Look(ctx, readiness.Read(clusters.RefOf(clusters.ArgoCD, obj), obj, nil)))
		case !now.Before(r.NotBefore) && now.Sub(r.asked[uid]) >= r.interval:
			r.asked[uid] = now
			_ = r.refresh(ctx, obj)
		}
	}
}
