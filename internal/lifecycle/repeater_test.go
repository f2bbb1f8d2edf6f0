package lifecycle_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestWhatARepeaterRepeats(t *testing.T) {
	app := kinds.Application.Named("argocd", "carrier")
	refresh := func(value string) string {
		return "metadata: {annotations: {" + kinds.RefreshAnnotation + ": " + value + "}}"
	}
	for name, c := range map[string]struct {
		state   string
		deleted bool
		// at5s and at15s are someone else's edits during the wait.
		at5s, at15s string
		refusal     error
		want        []string
	}{
		"nothing that was not asked for":      {state: "status: {sync: {status: OutOfSync}}"},
		"a refresh, once":                     {state: refresh("normal"), want: []string{"10s repeated"}},
		"nothing until it stands still":       {state: refresh("normal"), at5s: "status: {sync: {status: Synced}}", want: []string{"15s repeated"}},
		"not a refresh that was answered":     {state: refresh("normal"), at5s: refresh("null")},
		"the next refresh too":                {state: refresh("normal"), at15s: refresh("normal"), want: []string{"10s repeated", "25s repeated"}},
		"not a hard refresh, which would end": {state: refresh("hard")},
		"a sync that has not begun":           {state: "operation: {sync: {}}", want: []string{"10s normal", "20s repeated"}},
		"not a sync that is running":          {state: "{operation: {sync: {}}, status: {operationState: {phase: Running}}}"},
		"a slow deletion, once":               {state: "metadata: {finalizers: [example.com/a]}", deleted: true, at15s: refresh("null"), want: []string{"10s normal"}},
		"no more after a refusal":             {state: refresh("normal"), refusal: kubetest.ErrForbidden, want: []string{"10s repeated"}},
		"no more after a policy's denial":     {state: refresh("normal"), refusal: kubetest.ErrDenied, want: []string{"10s repeated"}},
		"a sync, where only a refresh cannot be repeated": {
			state: refresh("normal"), refusal: kube.StatusError(http.StatusMethodNotAllowed, "not through this API"),
			at15s: "{metadata: {annotations: null}, operation: {sync: {}}}", want: []string{"10s repeated", "25s normal"},
		},
		"again after an error that may go away": {state: refresh("normal"), refusal: kubetest.ErrUnavailable, want: []string{"10s repeated", "20s repeated"}},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				f := fixture{t, store, registry}
				f.PutAs(kubetest.OtherManager, app.New())
				f.Edit(app, c.state)
				if c.deleted {
					f.Remove(app)
				}
				for after, edit := range map[time.Duration]string{5 * time.Second: c.at5s, 15 * time.Second: c.at15s} {
					if edit != "" {
						time.AfterFunc(after, func() { f.Edit(app, edit) })
					}
				}
				var sent []string
				started := time.Now()
				f.Before(kubetest.Match{}, func(r kubetest.Request) error {
					if r.Body != nil {
						value := kube.String(r.Body, "metadata", "annotations", kinds.RefreshAnnotation)
						sent = append(sent, fmt.Sprint(time.Since(started).Round(time.Second), " ", value))
					}
					return nil
				})
				if c.refusal != nil {
					f.Fail(kubetest.Writes(), c.refusal).Once()
				}

				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				m := f.run("us")
				never := readiness.CheckObject(clusters.Ref{Cluster: clusters.Kubernetes, Ref: app}, func(*kube.Object) readiness.Verdict {
					return readiness.Waiting("goes on", "")
				})
				_, _ = m.Waiter.Until(ctx, never, m.NewRepeater().Nudge)
				f.equal("the repeats", sent, c.want)
			})
		})
	}
}
