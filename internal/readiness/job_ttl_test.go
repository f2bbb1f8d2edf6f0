package readiness

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAJobThatIsDeletedAsItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		status           string
		after            time.Duration
		lingers, noWatch bool
		failure          string
	}{
		"complete before the wait starts": {status: status("Complete=True")},
		"complete during the wait":        {status: status("Complete=True"), after: time.Minute},
		"held while its Pods go":          {status: status("Complete=True"), lingers: true},
		"failed":                          {status: status("Failed=True/BackoffLimitExceeded"), failure: "BackoffLimitExceeded"},
		"deleted while it runs":           {status: `status: {active: 1}`, failure: "was deleted"},
		"absence alone proves nothing":    {status: status("Complete=True"), noWatch: true, failure: "not seen to end"},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				store.NoWatch, store.WatchLag = c.noWatch, time.Second
				store.Serve(kubetest.Kind{Type: jobType})
				job := store.Put(`{apiVersion: batch/v1, kind: Job, metadata: {name: a, namespace: default}, spec: {ttlSecondsAfterFinished: 0}}`)
				end := func() {
					store.Edit(kube.RefOf(job), "{"+c.status+"}")
					if !c.lingers {
						store.Remove(kube.RefOf(job))
						return
					}
					store.Edit(kube.RefOf(job), `{metadata: {finalizers: [foregroundDeletion]}}`)
					if err := store.Delete(t.Context(), kube.RefOf(job), job.GetUID()); err != nil {
						t.Error(err)
					}
				}
				if c.after == 0 {
					end()
				} else {
					time.AfterFunc(c.after, end)
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				var warning string
				waiter := Waiter{Clusters: registry, Warn: func(summary, _ string) { warning = summary }}
				target := Target{Ref: clusters.RefOf(clusters.Kubernetes, job), UID: job.GetUID()}
				_, err := waiter.UntilJobEnds(ctx, target, job)
				switch {
				case c.failure == "" && (err != nil || warning != "A later apply will run Job default/a again"):
					t.Errorf("got %v, and the warning %q", err, warning)
				case c.failure != "" && (!strings.Contains(fmt.Sprint(err), c.failure) || !FoundDeleted(err, target.Ref)):
					t.Errorf("got %v, want %q about a deleted object", err, c.failure)
				}
			})
		})
	}
}
