package readiness_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

var polled = clusters.Ref{Cluster: clusters.Kubernetes, Ref: kube.ConfigMap.Named("default", "a")}

// judgeData takes its verdict from the ConfigMap's data.state.
func judgeData(ctx context.Context, view clusters.View) *readiness.Node {
	obj, err := view.Get(ctx, polled)
	node := readiness.Read(polled, obj, err)
	if err == nil {
		node.Verdict = map[string]readiness.Verdict{
			"ready": readiness.ReadyVerdict(),
			"error": readiness.Waiting("error", "").FailAfter(30 * time.Second),
		}[kube.String(obj.Object, "data", "state")]
	}
	return node
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// The times are seconds on synctest's clock, so they are exact.
func TestWhenAWaitEnds(t *testing.T) {
	const timeout = 100
	for name, c := range map[string]struct {
		states                        map[int]string
		stableFor, lag, interrupt, at int
		ready                         bool
		cause                         error
	}{
		"an event ends it":           {states: map[int]string{7: "ready"}, at: 7, ready: true},
		"an error fails after grace": {states: map[int]string{5: "error"}, at: 35},
		"grace restarts":             {states: map[int]string{5: "error", 20: "busy", 25: "error"}, at: 55},
		"stable_for restarts":        {states: map[int]string{1: "ready", 5: "busy", 8: "ready"}, stableFor: 10, at: 18, ready: true},
		"an interrupt is no timeout": {interrupt: 3, at: 3, cause: context.Canceled},
		"the server overrules a lagging watch": {
			states: map[int]string{1: "ready", 2: "busy"}, lag: 10, at: timeout, cause: context.DeadlineExceeded,
		},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				store.WatchLag = seconds(c.lag)
				store.PutAs(kubetest.OtherManager, polled.New())
				for at, state := range c.states {
					time.AfterFunc(seconds(at), func() { store.Edit(polled.Ref, "data: {state: "+state+"}") })
				}
				ctx, cancel := context.WithTimeout(t.Context(), timeout*time.Second)
				defer cancel()
				if c.interrupt > 0 {
					time.AfterFunc(seconds(c.interrupt), cancel)
				}
				start := time.Now()
				_, err := readiness.Waiter{Clusters: registry, StableFor: seconds(c.stableFor)}.Until(ctx, judgeData)
				if ended := time.Since(start); ended != seconds(c.at) || (err == nil) != c.ready || !errors.Is(errors.Unwrap(err), c.cause) {
					t.Errorf("ended after %s with %v, want %+v", ended, err, c)
				}
			})
		})
	}
}

func TestWaitsShareOneWatchAndReportEachChangeOnce(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		registry, store := clusterstest.New(t)
		store.PutAs(kubetest.OtherManager, polled.New())
		var waits sync.WaitGroup
		for range 20 {
			waits.Go(func() {
				var lines []string
				waiter := readiness.Waiter{Clusters: registry, Progress: func(line string) { lines = append(lines, line) }}
				_, err := waiter.Until(t.Context(), judgeData)
				if err != nil || !slices.Equal(lines, []string{"ConfigMap default/a: pending", "ConfigMap default/a: ready"}) {
					t.Errorf("got the error %v and the lines %q", err, lines)
				}
			})
		}
		time.Sleep(time.Second)
		store.Edit(polled.Ref, "data: {state: ready}")
		waits.Wait()
		if watches := store.Log(kubetest.Verbs(kubetest.Watch)); len(watches) != 1 {
			t.Errorf("got %q, want one watch", watches)
		}
	})
}
