package argocd

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// hopefulAfter is how long a sync has to run before it no longer counts as one more of a series that fails.
const hopefulAfter = 10 * time.Second

// stepFailures remembers the failed syncs of a rollout. The set's controller answers each with a new sync at once,
// which erases the record, so a poll seldom finds the failure itself.
type stepFailures map[types.UID]*stepFailure

type stepFailure struct {
	verdict readiness.Verdict
	// target is what failed to sync.
	target string
	// attempt is the start of the latest sync by Argo CD's clock, and seen is when we first saw it.
	attempt string
	seen    time.Time
}

func (f stepFailures) nudge(_ context.Context, tree *readiness.Node) {
	for set := range tree.All() {
		if rollout, ok := rolloutOf(set); ok && rollout.Started() {
			for _, app := range set.Children {
				if app.Object != nil {
					f.carryOver(app)
				}
			}
		}
	}
}

func (f stepFailures) carryOver(node *readiness.Node) {
	app := node.Object
	sync := kube.Map(app.Object, "status", "sync")
	target := fmt.Sprint(sync["comparedTo"], sync["revision"], sync["revisions"])
	switch last := f[app.GetUID()]; {
	case !readiness.Compared(app):
	case node.Grace > 0 && readiness.SyncFailed(app):
		f[app.GetUID()] = &stepFailure{verdict: node.Verdict, target: target}
	case last == nil || last.target != target || !node.IsRechecking():
		delete(f, app.GetUID())
	default:
		if last.attempt != syncStart(app) {
			last.attempt, last.seen = syncStart(app), time.Now()
		}
		if hopeful := last.seen.Add(hopefulAfter); time.Now().Before(hopeful) {
			node.Verdict = last.verdict
			node.PollAt(hopeful)
		}
	}
}
