package readiness_test

import (
	"cmp"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// The times are seconds on synctest's clock, so they are exact.
func TestAWaitAfterAChangeOfSpec(t *testing.T) {
	const (
		ready   = `status: {conditions: [{type: Ready, status: "True"}]}`
		stalled = `status: {conditions: [{type: Stalled, status: "True"}]}`
		resized = `spec: {size: 2}`
	)
	type ending struct {
		at             int
		failed, warned bool
	}
	for name, c := range map[string]struct {
		kind, status, write string
		// atThree is what the controller writes after three seconds.
		atThree                string
		unfinished, earlierRun bool
		timeout, stableFor     int
		want                   ending
	}{
		"no sign":                   {write: resized, want: ending{at: 10, warned: true}},
		"a stamp on the status":     {write: `{spec: {size: 2}, status: {observedGeneration: 2}}`},
		"a stamp on a condition":    {write: `{spec: {size: 2}, status: {conditions: [{type: Ready, status: "True", observedGeneration: 2}]}}`},
		"a status that changes":     {write: resized, atThree: `status: {size: 2}`, want: ending{at: 3}},
		"a failure that comes late": {write: resized, atThree: stalled, want: ending{at: 3, failed: true}},
		"an old failure":            {status: stalled, write: resized, atThree: ready, want: ending{at: 3}},
		"an old failure that stays": {status: stalled, write: resized, want: ending{at: 10, failed: true}},
		"metadata alone":            {write: `metadata: {labels: {a: b}}`},
		"a kind without status":     {kind: "apiVersion: v1, kind: ConfigMap", status: `data: {a: b}`, write: `data: {a: c}`},
		"a status that says nothing of readiness": {
			kind: "apiVersion: aws.upbound.io/v1, kind: ProviderConfig", status: `status: {users: 1}`, write: resized,
		},
		"a short timeout is not used up":    {write: resized, timeout: 4, want: ending{at: 2, warned: true}},
		"stable_for runs meanwhile":         {write: resized, stableFor: 8, want: ending{at: 10, warned: true}},
		"a second run after a killed one":   {write: resized, unfinished: true, want: ending{at: 10, warned: true}},
		"a gate in a later run":             {write: resized, earlierRun: true, want: ending{at: 10, warned: true}},
		"a gate in a later run, and a sign": {write: resized, earlierRun: true, atThree: `status: {size: 2}`, want: ending{at: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				before := store.Put("{" + cmp.Or(c.kind, "apiVersion: example.com/v1, kind: Widget") +
					", metadata: {namespace: default, name: a}, " + cmp.Or(c.status, ready) + "}")
				written := store.Edit(kube.RefOf(before), c.write)
				changes := &readiness.SpecChanges{}
				switch {
				case c.earlierRun:
					changes.Assume(written.GetUID())
				case c.unfinished:
					changes.Record(written, written, true)
				default:
					changes.Record(before, written, false)
				}
				if c.atThree != "" {
					time.AfterFunc(seconds(3), func() { store.Edit(kube.RefOf(before), c.atThree) })
				}
				ctx, cancel := context.WithTimeout(t.Context(), seconds(cmp.Or(c.timeout, 100)))
				defer cancel()
				var got ending
				waiter := readiness.Waiter{
					Clusters: registry, Changes: changes, StableFor: seconds(c.stableFor), Warn: func(string, string) { got.warned = true },
				}
				start := time.Now()
				_, err := waiter.Until(ctx, readiness.Target{Ref: clusters.RefOf(clusters.Kubernetes, written)}.Check)
				got.at = int(time.Since(start).Seconds())
				got.failed = err != nil
				if got != c.want {
					t.Errorf("got %+v (%v), want %+v", got, err, c.want)
				}
			})
		})
	}
}

func TestAWaitThatTimesOutInAPausedPlaneSaysSo(t *testing.T) {
	for state, want := range map[string]bool{"Paused": true, "Running": false} {
		kubetest.Run(t, func(t *testing.T) {
			registry, store := clusterstest.New(t)
			store.Put(`{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {namespace: default, name: prod},
				spec: {crossplane: {state: ` + state + `}}}`)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			_, err := readiness.Waiter{Clusters: registry}.Until(ctx, func(context.Context, clusters.View) *readiness.Node {
				return &readiness.Node{Ref: clusters.Ref{Cluster: "default/prod", Ref: polled.Ref}, Verdict: readiness.Waiting("no status yet", "")}
			})
			if strings.Contains(err.Error(), "Control plane default/prod is paused") != want {
				t.Errorf("%s: got %v", state, err)
			}
		})
	}
}

func TestPollingServesAnAPIWithoutWatches(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		registry, store := clusterstest.New(t)
		store.NoWatch = true
		store.PutAs(kubetest.OtherManager, polled.New())
		time.AfterFunc(time.Minute, func() { store.Edit(polled.Ref, "data: {state: ready}") })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute+seconds(5))
		defer cancel()
		if _, err := (readiness.Waiter{Clusters: registry}).Until(ctx, judgeData); err != nil {
			t.Error(err)
		}
		watches := len(store.Requests(kubetest.Verbs(kubetest.Watch)))
		lists := len(store.Requests(kubetest.Verbs(kubetest.List)))
		if watches != 1 || lists > 30 {
			t.Errorf("got %d watches and %d lists, want one refused watch and then a list about every three seconds", watches, lists)
		}
	})
}
