package argocd_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// syncFixture is a hub whose controller answers each refresh of the Application web, and runs no sync.
type syncFixture struct {
	*kubetest.Store
	hub      argocd.Hub
	warnings []string
	// onRefresh is what the controller writes with its answer.
	onRefresh func()
	// loses is a value of the refresh annotation that the controller never sees.
	loses string
}

func healthyApplication(name string) string {
	const spec = `source: {path: a}, destination: {server: "` + kinds.InClusterServer + `"}`
	return `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: ` + name + `},
		spec: {` + spec + `, syncPolicy: {automated: {}}},
		status: {sync: {status: Synced, revision: abc, comparedTo: {` + spec + `}}, health: {status: Healthy},
			resources: [{version: v1, kind: ConfigMap, name: a}]}}`
}

// newSyncFixture returns a context that ends after timeout.
func newSyncFixture(t *testing.T, timeout time.Duration, configure func(*clusters.Config)) (context.Context, *syncFixture) {
	f := &syncFixture{Store: clusterstest.NewHub(t), onRefresh: func() {}}
	config := clusterstest.Config(map[string]kube.Store{clusters.Kubernetes: f.Store})
	if configure != nil {
		configure(&config)
	}
	registry := clusters.NewRegistry(config)
	f.hub = argocd.NewHub(lifecycle.Manager{
		Clusters: registry, Waiter: readiness.Waiter{Clusters: registry},
		OnWarning: func(summary, _ string) { f.warnings = append(f.warnings, summary) },
	})
	f.Put(healthyApplication("web"))
	f.Put(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {namespace: argocd, name: default}}`)
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(700 * time.Millisecond) {
			if request := kube.Annotation(f.Object(web.Ref), kinds.RefreshAnnotation); request != "" && request != f.loses {
				f.onRefresh()
				f.Edit(web.Ref, refreshDone)
			}
		}
	}()
	return ctx, f
}

func (f *syncFixture) requestedOperations() []kube.Fields {
	var operations []kube.Fields
	for _, request := range f.Requests(kubetest.Writes()) {
		if operation := kube.Map(request.Body, "operation"); operation != nil {
			operations = append(operations, operation)
		}
	}
	return operations
}

func (f *syncFixture) await(ctx context.Context, applied lifecycle.Applied) error {
	applied.Cluster = web.Cluster
	applied.Object = cmp.Or(applied.Object, f.Object(web.Ref))
	_, err := f.hub.AwaitApplication(ctx, applied)
	return err
}

func TestWhatASyncPrunes(t *testing.T) {
	const some, all = `[{name: a}, {name: b, requiresPruning: true}]`, `[{name: a, hook: true}, {name: b, requiresPruning: true}]`
	pinned := []kube.Fields{{"prune": true, "revision": "abc"}}
	for name, c := range map[string]struct {
		prune                *bool
		automated, resources string
		want                 []kube.Fields
	}{
		"unset follows the policy":       {nil, `{prune: true}`, some, pinned},
		"unless the policy is off":       {nil, `{prune: true, enabled: false}`, some, []kube.Fields{{}}},
		"false overrules the policy":     {new(false), `{prune: true}`, all, []kube.Fields{{}}},
		"true needs no policy":           {new(true), `null`, some, pinned},
		"the policy never prunes it all": {nil, `{prune: true}`, all, nil},
		"nor does true":                  {new(true), `null`, all, nil},
		"except with allowEmpty":         {nil, `{prune: true, allowEmpty: true}`, all, pinned},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				ctx, f := newSyncFixture(t, time.Minute, nil)
				f.Edit(web.Ref, fmt.Sprintf(`{spec: {syncPolicy: {automated: %s}}, status: {resources: %s}}`, c.automated, c.resources))
				err := f.hub.Sync(ctx, web, argocd.SyncRequest{Prune: c.prune, Detach: true})
				var got []kube.Fields
				for _, operation := range f.requestedOperations() {
					got = append(got, kube.Map(operation, "sync"))
				}
				refused := err != nil && strings.Contains(err.Error(), "would delete every object")
				if diff := gocmp.Diff(c.want, got); diff != "" || refused != (c.want == nil) {
					t.Errorf("got the error %v\n%s", err, diff)
				}
			})
		})
	}
}

func TestSyncWaitsForAnotherAndComparesAgain(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, `{operation: {sync: {}}, status: {operationState: {phase: Running}}}`)
		time.AfterFunc(20*time.Second, func() {
			if started := f.requestedOperations(); started != nil {
				t.Errorf("the running sync was replaced by %v", started)
			}
			f.Edit(web.Ref, `{operation: null, status: {operationState: {phase: Succeeded}}}`)
		})
		f.onRefresh = func() { f.Edit(web.Ref, `status: {sync: {revision: later}}`) }
		err := f.hub.Sync(ctx, web, argocd.SyncRequest{Prune: new(true), Detach: true})
		if got := kube.String(f.Object(web.Ref).Object, "operation", "sync", "revision"); err != nil || got != "later" {
			t.Errorf("got the revision %q and the error %v", got, err)
		}
	})
}

func TestSyncStartsOnceAfterALostReply(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.After(kubetest.Writes(), func(request kubetest.Request) error {
			if request.Body["operation"] == nil {
				return nil
			}
			id := kube.String(kube.Maps(request.Body, "operation", "info")[0], "value")
			f.Edit(web.Ref, `{operation: null, status: {operationState:
				{phase: Succeeded, operation: {info: [{name: terraform-request, value: `+id+`}]}}}}`)
			return kubetest.ErrUnavailable
		})
		if err := f.hub.Sync(ctx, web, argocd.SyncRequest{}); err != nil || len(f.requestedOperations()) != 1 {
			t.Errorf("got the error %v and the syncs %v", err, f.requestedOperations())
		}
	})
}

func TestAWaitThatEndsTerminatesOnlyItsOwnSync(t *testing.T) {
	for running, want := range map[string]string{`operation: null`: "Terminating", `operation: {sync: {}}`: ""} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Minute, nil)
			f.Edit(web.Ref, running)
			err := f.hub.Sync(ctx, web, argocd.SyncRequest{})
			if got := kube.String(f.Object(web.Ref).Object, "status", "operationState", "phase"); err == nil || got != want {
				t.Errorf("with %s: got the phase %q and the error %v", running, got, err)
			}
		})
	}
}

const failedSync = `status: {sync: {status: OutOfSync}, operationState: {phase: Failed, finishedAt: "1999-01-01T00:00:00Z", retryCount: 5,
	operation: {initiatedBy: {automated: true}, retry: {limit: 5}}, syncResult: {revision: abc, source: {path: a}}}}`

func TestWhichFailedSyncsAreRetried(t *testing.T) {
	overREST := func(config *clusters.Config) {
		config.Transports = map[string]clusters.Transport{clusters.ArgoCD: {Lacks: []clusters.Capability{argocd.AutomatedSync}}}
	}
	state := func(fields string) string { return "status: {operationState: {" + fields + "}}" }
	for name, c := range map[string]struct {
		edit                         string
		configure                    func(*clusters.Config)
		inGit, frozen, hiddenProject bool
		want                         bool
	}{
		"an automated failure":         {want: true},
		"our retry, as the API saw it": {edit: state(`operation: {initiatedBy: null, info: [{name: terraform-retry, value: "true"}]}`), want: true},
		"a person's sync":              {edit: state(`operation: {initiatedBy: {automated: false}}`)},
		"a terminated one":             {edit: state(`message: Operation terminated`)},
		"one with retries left":        {edit: state(`retryCount: 2`)},
		"one that we terminated": {
			edit: state(`message: Operation terminated, operation: {info: [{name: terraform-ended, value: "true"}]}`), want: true,
		},
		"automated sync is off":  {edit: `spec: {syncPolicy: {automated: {enabled: false}}}`},
		"it would prune it all":  {edit: `{spec: {syncPolicy: {automated: {prune: true}}}, status: {resources: [{requiresPruning: true}]}}`},
		"it is handed over":      {inGit: true},
		"the user has opted out": {configure: func(config *clusters.Config) { config.NoSyncRetries = true }},
		"a freeze":               {frozen: true},
		"unknown windows, which Argo CD applies to an automated sync": {hiddenProject: true, want: true},
		"unknown windows, which a person's sync might pass":           {hiddenProject: true, configure: overREST},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				ctx, f := newSyncFixture(t, time.Minute, c.configure)
				f.Edit(web.Ref, failedSync)
				f.Edit(web.Ref, cmp.Or(c.edit, failedSync))
				if c.frozen {
					f.Edit(kinds.AppProject.Named("argocd", "default"),
						`spec: {syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"], manualSync: true}]}`)
				}
				if c.hiddenProject {
					f.Fail(kubetest.Match{Kind: "AppProject"}, kubetest.ErrForbidden)
				}
				err := f.await(ctx, lifecycle.Applied{InGit: c.inGit})
				if got := len(f.requestedOperations()) > 0; got != c.want || strings.Contains(err.Error(), "A sync window") != c.frozen {
					t.Errorf("retried: %t, want %t: %v", got, c.want, err)
				}
			})
		})
	}
}

func TestARetryIsAutomatedPinnedAndMadeOnce(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, failedSync)
		time.AfterFunc(10*time.Second, func() { f.Edit(web.Ref, "{operation: null, "+failedSync+"}") })
		err := f.await(ctx, lifecycle.Applied{})
		started := f.requestedOperations()
		if len(started) != 1 || !kube.Bool(started[0], "initiatedBy", "automated") || kube.String(started[0], "sync", "revision") != "abc" {
			t.Errorf("got the syncs %v and the error %v", started, err)
		}
	})
}

// parentOfWeb adds a healthy Application that deploys web.
func (f *syncFixture) parentOfWeb() lifecycle.Applied {
	parent := kube.RefOf(f.Put(healthyApplication("parent")))
	return lifecycle.Applied{Object: f.Edit(parent,
		`status: {resources: [{group: argoproj.io, version: v1alpha1, kind: Application, namespace: argocd, name: web}]}`)}
}

func TestAParentsWaitSyncsNoChild(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, failedSync)
		err := f.await(ctx, f.parentOfWeb())
		if f.requestedOperations() != nil || !strings.Contains(fmt.Sprint(err), "sync Failed") {
			t.Errorf("got the syncs %v and the error %v", f.requestedOperations(), err)
		}
	})
}

func TestAChildThatWeMayNotRefreshGetsAWarning(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Fail(kubetest.Writes(), kubetest.ErrForbidden)
		err := f.await(ctx, f.parentOfWeb())
		if diff := gocmp.Diff([]string{"Some Applications could not be refreshed"}, f.warnings); err != nil || diff != "" {
			t.Errorf("got the error %v\n%s", err, diff)
		}
	})
}

// The times are on synctest's clock.
func TestAnErrorIsRefreshedDuringItsGraceAndAtItsEnd(t *testing.T) {
	for fixedAfter, want := range map[time.Duration]string{
		5 * time.Second: "<nil>", 29 * time.Second: "<nil>", 40 * time.Second: "Application argocd/web failed",
	} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Hour, nil)
			f.Edit(web.Ref, `status: {conditions: [{type: InvalidSpecError, message: no such project}]}`)
			start := time.Now()
			f.onRefresh = func() {
				if time.Since(start) > fixedAfter {
					f.Edit(web.Ref, `status: {conditions: null}`)
				}
			}
			if got, _, _ := strings.Cut(fmt.Sprint(f.await(ctx, lifecycle.Applied{})), "\n"); got != want {
				t.Errorf("fixed after %s: got %s, want %s", fixedAfter, got, want)
			}
		})
	}
}

func TestAPruningSyncKeepsItsRevisionWhenItRetries(t *testing.T) {
	for _, prune := range []bool{true, false} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Minute, nil)
			f.Edit(web.Ref, `spec: {syncPolicy: {retry: {limit: 3, refresh: true}}}`)
			err := f.hub.Sync(ctx, web, argocd.SyncRequest{Prune: &prune, Detach: true})
			retry := kube.Map(f.Object(web.Ref).Object, "operation", "retry")
			if err != nil || kube.Int(retry, "limit") != 3 || kube.Bool(retry, "refresh") == prune {
				t.Errorf("with prune = %t: got the retry %v and the error %v", prune, retry, err)
			}
		})
	}
}

func TestATerminationIsConfirmed(t *testing.T) {
	for reason, c := range map[string]struct {
		overwrites             int
		with, phase, inWarning string
	}{
		"it holds":               {0, "", "Terminating", "was terminated"},
		"it is overwritten once": {1, "Running", "Terminating", "was terminated"},
		"or each time":           {100, "Running", "Running", "may still run"},
		"the sync ends first":    {1, "Succeeded", "Succeeded", "succeeded"},
	} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Minute, nil)
			f.After(kubetest.Writes(), func(request kubetest.Request) error {
				if kube.String(request.Body, "status", "operationState", "phase") == "Terminating" && c.overwrites > 0 {
					c.overwrites--
					time.AfterFunc(200*time.Millisecond, func() { f.Edit(web.Ref, "status: {operationState: {phase: "+c.with+"}}") })
				}
				return nil
			})
			err := f.hub.Sync(ctx, web, argocd.SyncRequest{})
			time.Sleep(time.Second)
			phase := kube.String(f.Object(web.Ref).Object, "status", "operationState", "phase")
			if err == nil || phase != c.phase || len(f.warnings) != 1 || !strings.Contains(f.warnings[0], c.inWarning) {
				t.Errorf("%s: got the phase %q, the warnings %q and the error %v", reason, phase, f.warnings, err)
			}
		})
	}
}
