package argocd_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	atOldCommit = `status: {sync: {revision: aaaaaaa}}`
	atNewCommit = `status: {sync: {revision: bbbbbbb}}`
)

var webAtNewCommit = readiness.Target{Ref: web, Revision: "bbbbbbb"}

func TestAGateRefreshesUntilTheCommitIsPushed(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, 2*time.Minute, nil)
		f.Edit(web.Ref, atOldCommit)
		pushed := time.Now().Add(time.Minute)
		f.onRefresh = func() {
			if time.Now().After(pushed) {
				f.Edit(web.Ref, atNewCommit)
			}
		}
		_, err := f.hub.AwaitTargets(ctx, webAtNewCommit)
		if refreshes := len(f.Requests(kubetest.Writes())); err != nil || refreshes > 8 {
			t.Errorf("got %d refreshes and the error %v", refreshes, err)
		}
	})
}

func TestAGateRepeatsARefreshThatWasLost(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, atOldCommit)
		f.loses = kinds.NormalRefresh
		f.onRefresh = func() { f.Edit(web.Ref, atNewCommit) }
		if _, err := f.hub.AwaitTargets(ctx, webAtNewCommit); err != nil {
			t.Error(err)
		}
	})
}

func TestAGateBlamesTheControllerThatLeavesARefreshUnanswered(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, 5*time.Second, nil)
		f.Edit(web.Ref, atOldCommit)
		f.loses = kinds.NormalRefresh
		_, err := f.hub.AwaitTargets(ctx, webAtNewCommit)
		if text := fmt.Sprint(err); !strings.Contains(text, "argocd-application-controller is running") || !strings.Contains(text, "is pushed") {
			t.Error(text)
		}
	})
}

func TestAGateThatLacksNothingWritesNothing(t *testing.T) {
	for _, target := range []readiness.Target{{Ref: web}, webAtNewCommit} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Minute, nil)
			f.Edit(web.Ref, atNewCommit)
			if _, err := f.hub.AwaitTargets(ctx, target); err != nil || len(f.Requests(kubetest.Writes())) > 0 {
				t.Errorf("got the writes %v and the error %v", f.Log(kubetest.Writes()), err)
			}
		})
	}
}

func TestAGateThatMayNotRefreshSaysSo(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, atOldCommit)
		f.Fail(kubetest.Writes(), kubetest.ErrForbidden)
		_, err := f.hub.AwaitTargets(ctx, webAtNewCommit)
		if !strings.Contains(fmt.Sprint(err), "could not be asked to look sooner") || len(f.Requests(kubetest.Writes())) != 1 {
			t.Errorf("got the writes %v and the error %v", f.Log(kubetest.Writes()), err)
		}
	})
}

func TestAGateEndsOnASourceThatStaysBroken(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Hour, nil)
		f.Edit(web.Ref, `status: {sync: {revision: main}, conditions: [{type: ComparisonError, message: bad YAML}]}`)
		if _, err := f.hub.AwaitTargets(ctx, webAtNewCommit); !strings.Contains(fmt.Sprint(err), "web failed") {
			t.Errorf("got %v", err)
		}
	})
}

// The parent follows main and the child follows HEAD, which only a refresh shows to be the same.
func TestAGateRefreshesWhatMayFollowTheSameBranch(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		parent := f.Edit(kube.RefOf(f.parentOfWeb().Object), `{spec: {source: {targetRevision: main}},
			status: {sync: {revision: bbbbbbb, comparedTo: {source: {targetRevision: main}}}}}`)
		f.Edit(web.Ref, atOldCommit)
		f.onRefresh = func() { f.Edit(web.Ref, atNewCommit) }
		_, err := f.hub.AwaitTargets(ctx, readiness.Target{Ref: clusters.RefOf(web.Cluster, parent), Revision: "bbbbbbb"})
		if got := kube.String(f.Object(web.Ref).Object, "status", "sync", "revision"); err != nil || got != "bbbbbbb" {
			t.Errorf("got the child's revision %q and the error %v", got, err)
		}
	})
}

const retryingInVain = `{operation: {sync: {}}, status: {sync: {status: OutOfSync}, operationState: {phase: Running, retryCount: 1,
	startedAt: "1998-01-01T00:00:00Z", finishedAt: "1999-01-01T00:00:00Z", operation: {initiatedBy: {automated: true}},
	syncResult: {revision: abc, source: {path: a}, resources: [{status: SyncFailed, message: 'ConfigMap "A" is invalid: metadata.name'}]}}}}`

// endTerminatedSyncs plays the controller's part in a termination, which Argo CD's API does not record as ours.
func (f *syncFixture) endTerminatedSyncs() {
	f.After(kubetest.Writes(), func(request kubetest.Request) error {
		if kube.String(request.Body, "status", "operationState", "phase") == "Terminating" {
			f.Edit(web.Ref, `{operation: null, status: {reconciledAt: "2000-01-01T00:00:00Z", operationState:
				{phase: Failed, message: Operation terminated, finishedAt: "2000-01-01T00:00:00Z", operation: {info: null}}}}`)
		}
		return nil
	})
}

func TestWhichSyncsMakeWayForAFix(t *testing.T) {
	for name, c := range map[string]struct {
		edit      string
		configure func(*clusters.Config)
		inGit     bool
		want      bool
	}{
		"an invalid object":          {want: true},
		"an error that may heal":     {edit: `status: {operationState: {syncResult: {resources: [{status: SyncFailed, message: not found}]}}}`},
		"an attempt that is running": {edit: `status: {operationState: {finishedAt: null}}`},
		"a person's sync":            {edit: `status: {operationState: {operation: {initiatedBy: {automated: false}}}}`},
		"no sync would follow":       {edit: `spec: {syncPolicy: null}`},
		"it is handed over":          {inGit: true},
		"the user has opted out":     {configure: func(config *clusters.Config) { config.NoSyncRetries = true }},
	} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Minute, c.configure)
			f.Edit(web.Ref, retryingInVain)
			f.Edit(web.Ref, atNewCommit)
			f.Edit(web.Ref, cmp.Or(c.edit, atNewCommit))
			err := f.await(ctx, lifecycle.Applied{InGit: c.inGit})
			terminated := kube.String(f.Object(web.Ref).Object, "status", "operationState", "phase") == "Terminating"
			if terminated != c.want || (len(f.warnings) == 1) != c.want || f.requestedOperations() != nil {
				t.Errorf("%s: got the writes %v, the warnings %q and the error %v", name, f.Log(kubetest.Writes()), f.warnings, err)
			}
		})
	}
}

func TestASecondApplyDoesNotFailOnAnEarlierAttempt(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, retryingInVain)
		f.Edit(web.Ref, `spec: {syncPolicy: {syncOptions: [Replace=true]}}`)
		f.endTerminatedSyncs()
		time.AfterFunc(10*time.Second, func() {
			f.Edit(web.Ref, `{operation: null, status: {sync: {status: Synced}, operationState: {phase: Succeeded}}}`)
		})
		err := f.await(ctx, lifecycle.Applied{})
		if started := f.requestedOperations(); err != nil || len(started) != 1 || len(kube.Strings(started[0], "sync", "syncOptions")) != 1 {
			t.Errorf("got the syncs %v and the error %v", started, err)
		}
	})
}

const (
	generatesFromPaths = `metadata: {annotations: {argocd.argoproj.io/manifest-generate-paths: .}}`
	notAttempted       = `status: {conditions: [{type: SyncError, message: "Failed sync attempt to bbbbbbb: Operation terminated"}]}`
)

func TestAFixIsSyncedWhereArgoCDTakesItForTheFailedCommit(t *testing.T) {
	const failed = `{operation: null, status: {reconciledAt: "2000-01-01T00:00:00Z", operationState: {phase: Failed, message: %s}}}`
	for name, c := range map[string]struct {
		edit  string
		syncs int
	}{
		"it is still retrying":    {atNewCommit, 1},
		"it has given up":         {fmt.Sprintf(failed, "invalid"), 1},
		"a person has stopped it": {fmt.Sprintf(failed, "Operation terminated"), 0},
	} {
		kubetest.Run(t, func(t *testing.T) {
			ctx, f := newSyncFixture(t, time.Minute, nil)
			for _, edit := range []string{retryingInVain, generatesFromPaths, atNewCommit, notAttempted, c.edit} {
				f.Edit(web.Ref, edit)
			}
			f.endTerminatedSyncs()
			err := f.await(ctx, lifecycle.Applied{})
			started := f.requestedOperations()
			if len(started) != c.syncs || (c.syncs > 0 && kube.String(started[0], "sync", "revision") != "bbbbbbb") {
				t.Errorf("%s: got the syncs %v and the error %v", name, started, err)
			}
		})
	}
}

func TestAGateTerminatesNoSyncThatNoneWouldFollow(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		for _, edit := range []string{retryingInVain, generatesFromPaths, atNewCommit} {
			f.Edit(web.Ref, edit)
		}
		if _, err := f.hub.AwaitTargets(ctx, webAtNewCommit); len(f.Requests(kubetest.Writes())) > 0 {
			t.Errorf("got the writes %v and the error %v", f.Log(kubetest.Writes()), err)
		}
	})
}

func TestAnExplicitSyncReplacesAVainOneAndFailsAtOnce(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		ctx, f := newSyncFixture(t, time.Minute, nil)
		f.Edit(web.Ref, retryingInVain)
		f.endTerminatedSyncs()
		f.After(kubetest.Writes(), func(request kubetest.Request) error {
			if info := kube.Maps(request.Body, "operation", "info"); len(info) > 0 {
				f.Edit(web.Ref, strings.Replace(retryingInVain, "initiatedBy: {automated: true}",
					"info: [{name: terraform-request, value: "+kube.String(info[0], "value")+"}]", 1))
			}
			return nil
		})
		err := fmt.Sprint(f.hub.Sync(ctx, web, argocd.SyncRequest{}))
		if len(f.requestedOperations()) != 1 || !strings.Contains(err, "web failed") || !strings.Contains(err, "is invalid") {
			t.Errorf("got the syncs %v and the error %v", f.requestedOperations(), err)
		}
	})
}
