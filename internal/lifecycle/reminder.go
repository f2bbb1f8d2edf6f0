package lifecycle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Reminder asks Argo CD to refresh what a wait finds to be behind. That spares the wait Argo CD's three minutes between looks.
type Reminder struct {
	// Refresh asks for one refresh. Its error is dropped, because Argo CD still looks by itself.
	Refresh func(ctx context.Context, obj *kube.Object) error
	// Interval is the least time between two requests for one object, and NotBefore is the earliest time for any.
	Interval  time.Duration
	NotBefore time.Time

	behind map[types.UID]*kube.Object
	asked  map[types.UID]time.Time
}

// Behind is how a check names an Application or an ApplicationSet for the Nudge that follows it.
func (r *Reminder) Behind(obj *kube.Object) {
	if r.behind == nil {
		r.behind, r.asked = map[types.UID]*kube.Object{}, map[types.UID]time.Time{}
	}
	r.behind[obj.GetUID()] = obj
}

// Nudge is the readiness.Nudge. It does not repeat a request that an Application has yet to answer.
func (r *Reminder) Nudge(ctx context.Context, tree *readiness.Node) {
	defer clear(r.behind)
	for uid, obj := range r.behind {
		now := time.Now()
		tree.PollAt(now.Add(r.Interval))
		if now.Before(r.NotBefore) || now.Sub(r.asked[uid]) < r.Interval || kube.Annotation(obj, kinds.RefreshAnnotation) != "" {
			continue
		}
		r.asked[uid] = now
		_ = r.Refresh(ctx, obj)
	}
}
