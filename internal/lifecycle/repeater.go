package lifecycle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Argo CD's controller puts the reply to each of its patches in its cache, even over a later version from its watch.
// It then misses a refresh, a sync or a deletion that was asked for in that moment, until the Application changes
// again or its periodic look comes, minutes later. So a wait makes such a change, by way of the refresh annotation.

// repeatAfter is how long an Application has to stand still. No reply that could undo the repeat is on its way by then.
const repeatAfter = 10 * time.Second

// Repeater repeats the requests that Argo CD's controller may have lost. It serves one wait.
type Repeater struct {
	m    Manager
	seen map[types.UID]*standstill
}

// standstill is what a Repeater knows of one Application.
type standstill struct {
	version string
	since   time.Time
	// repeated is for a deletion, of which Argo CD gives no sign that it has begun.
	repeated bool
	// refused is a value of the refresh annotation that we may not write.
	refused string
}

// NewRepeater returns a Repeater that writes through m.
func (m Manager) NewRepeater() *Repeater { return &Repeater{m: m, seen: map[types.UID]*standstill{}} }

// Nudge is the readiness.Nudge for every Application of a tree.
func (r *Repeater) Nudge(ctx context.Context, tree *readiness.Node) {
	for node := range tree.All() {
		node.PollAt(r.Look(ctx, node))
	}
}

// Look repeats a request if that is due, and returns when to look again, or the zero time. It takes any node.
func (r *Repeater) Look(ctx context.Context, node *readiness.Node) time.Time {
	obj := node.Object
	if obj == nil || node.Ref.Type != kinds.Application || node.State == readiness.Ready {
		return time.Time{}
	}
	still := r.seen[obj.GetUID()]
	if still == nil {
		still = &standstill{}
		r.seen[obj.GetUID()] = still
	}
	if still.since.IsZero() || still.version != obj.GetResourceVersion() {
		still.version, still.since = obj.GetResourceVersion(), time.Now()
	}
	request := still.repetition(obj)
	if request == "" || request == still.refused {
		return time.Time{}
	}
	if time.Since(still.since) >= repeatAfter {
		patch := refreshPatch(request)
		kube.SetNonZero(patch, still.version, "metadata", "resourceVersion") // An answer at the last moment needs no second refresh.
		// The error goes unreported, because Argo CD still looks by itself.
		err := r.m.requestRefresh(ctx, node.Ref.Cluster, obj, patch)
		still.since = time.Now()
		still.repeated = still.repeated || (err == nil && obj.GetDeletionTimestamp() != nil)
		if RefusesRefresh(err) {
			still.refused = request
		}
	}
	return still.since.Add(repeatAfter)
}

// repetition is the value of the refresh annotation that repeats what app asks for. It is "" if there is nothing to repeat.
func (s *standstill) repetition(app *kube.Object) string {
	phase := kube.String(app.Object, "status", "operationState", "phase")
	switch refresh := kube.Annotation(app, kinds.RefreshAnnotation); {
	case refresh == kinds.RepeatedRefresh, refresh == kinds.HardRefresh:
		return ""
	case refresh != "":
		return kinds.RepeatedRefresh
	case app.Object["operation"] != nil && phase != "Running" && phase != "Terminating", app.GetDeletionTimestamp() != nil && !s.repeated:
		return kinds.NormalRefresh
	}
	return ""
}

func refreshPatch(value string) kube.Fields {
	return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{kinds.RefreshAnnotation: value}}}
}

// requestRefresh has a limit because Argo CD's own API replies only once the refresh is done.
func (m Manager) requestRefresh(ctx context.Context, cluster string, app *kube.Object, patch kube.Fields) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	_, err := m.Patch(ctx, cluster, app, patch)
	return err
}

// RefusesRefresh reports whether asking again would get the same error.
func RefusesRefresh(err error) bool {
	class := kube.Classify(err)
	return class == kube.Forbidden || class == kube.Unsupported || kube.IsDenial(err) || kube.IsInvalid(err)
}
