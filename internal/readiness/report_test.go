package readiness_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestReportsOfAWait(t *testing.T) {
	const started = "0s started waiting: ConfigMap default/a is not ready yet"
	for name, c := range map[string]struct {
		states               map[int]string
		stableFor, interrupt int
		gone                 bool
		want                 []string
	}{
		"ready at once": {states: map[int]string{0: "ready"}, want: []string{"0s ended succeeded: ConfigMap default/a is ready after 0s"}},
		"an edit that leaves the verdict is no change": {states: map[int]string{2: "busy", 7: "ready"}, want: []string{
			started, "7s ended succeeded: ConfigMap default/a is ready after 7s",
		}},
		"a failure": {states: map[int]string{5: "error"}, want: []string{
			started, "5s changed waiting: ConfigMap default/a is not ready yet (error)", "35s ended failed: ConfigMap default/a failed (error)",
		}},
		"stable_for": {states: map[int]string{1: "ready"}, stableFor: 10, want: []string{
			started, "1s changed waiting: ConfigMap default/a is ready, and has to stay so", "11s ended succeeded: ConfigMap default/a is ready after 11s",
		}},
		"a timeout":    {want: []string{started, "1m0s ended timed_out: ConfigMap default/a is not ready after 1m"}},
		"an interrupt": {interrupt: 3, want: []string{started, "3s ended interrupted: Interrupted while ConfigMap default/a is not ready"}},
		"a deletion": {gone: true, want: []string{
			"0s started waiting: ConfigMap default/a is not gone yet (still exists)",
			"1m0s ended timed_out: ConfigMap default/a is not gone after 1m (still exists)",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				live := store.PutAs(kubetest.OtherManager, polled.New())
				for at, state := range c.states {
					edit := func() { store.Edit(polled.Ref, "data: {state: "+state+"}") }
					if at == 0 {
						edit()
					} else {
						time.AfterFunc(seconds(at), edit)
					}
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				if c.interrupt > 0 {
					time.AfterFunc(seconds(c.interrupt), cancel)
				}
				var reports []readiness.Report
				waiter := readiness.Waiter{Clusters: registry, StableFor: seconds(c.stableFor), Observe: func(r readiness.Report) { reports = append(reports, r) }}
				var err error
				if c.gone {
					err = waiter.UntilGone(ctx, readiness.Gone(polled, live.GetUID()))
				} else {
					_, err = waiter.Until(ctx, judgeData)
				}

				checkReports(t, reports, c.want, err)
			})
		})
	}
}

// checkReports takes the error of the wait.
func checkReports(t *testing.T, reports []readiness.Report, want []string, err error) {
	t.Helper()
	var got []string
	for _, r := range reports {
		line := fmt.Sprintf("%s %s %s: %s", r.Waited, r.Phase, r.Status, r.Summary)
		if r.Reason != "" {
			line += " (" + r.Reason + ")"
		}
		got = append(got, line)
		if r.WaitID == "" || r.WaitID != reports[0].WaitID || r.AtOnce != (len(reports) == 1) || !slices.Equal(r.Objects, []clusters.Ref{polled}) {
			t.Errorf("got the report %+v", r)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	last := reports[len(reports)-1]
	if failure, failed := errors.AsType[*readiness.NotReadyError](err); failed && last.Summary+"\n"+last.Explanation != failure.Error() {
		t.Errorf("the last report is %+v, and the error is %v", last, err)
	}
}
