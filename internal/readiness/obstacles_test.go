package readiness_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// await returns the error of a ten-minute wait as text. It belongs in kubetest.Run, whose clock starts at midnight UTC.
func (p platform) await(t *testing.T, target readiness.Target) string {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	if _, err := (readiness.Waiter{Clusters: p.registry}).Until(ctx, target.Check); err != nil {
		return err.Error()
	}
	return passes
}

const (
	passes   = "the wait passes"
	endsSoon = "argocd/root failed"
	timesOut = "argocd/root is not ready after 10m"
)

func expectPhrases(t *testing.T, got string, phrases []string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(got, phrase) {
			t.Errorf("%q is missing from:\n%s", phrase, got)
		}
	}
}

func TestSuspendedChildren(t *testing.T) {
	const (
		job     = `group: batch, version: v1, kind: Job, namespace: default, name: migrate`
		cronJob = `group: batch, version: v1, kind: CronJob, namespace: default, name: nightly`
		rollout = `group: argoproj.io, version: v1alpha1, kind: Rollout, namespace: default, name: web`
		flux    = `group: kustomize.toolkit.fluxcd.io, version: v1, kind: Kustomization, namespace: default, name: infra`
		shown   = `, health: {status: Suspended}`

		accepts   = `metadata: {annotations: {readiness.idp-bridge.io/accept-suspended: "true"}}`
		outOfView = `{spec: {destination: {server: "https://far.invalid"}}, status: {sync: {comparedTo: {destination: {server: "https://far.invalid"}}}}}`
		namesJob  = "Job default/migrate: suspended"
	)
	syncing := func(awaited string) string {
		return `status: {operationState: {phase: Running, message: "waiting for ` + awaited + `"}}`
	}
	inWave := syncing("healthy state of batch/Job/migrate and 1 more resources")
	for name, c := range map[string]struct {
		health    string
		resources []string
		edits     []string
		jobEdit   string
		want      []string
	}{
		"a Job":                     {health: "Suspended", resources: []string{job + shown}, want: []string{endsSoon, namesJob, "accept-suspended"}},
		"with no health of its own": {health: "Suspended", resources: []string{job, rollout}, want: []string{endsSoon, namesJob}},
		"behind Progressing":        {health: "Progressing", resources: []string{job}, want: []string{endsSoon, namesJob}},
		"a CronJob":                 {health: "Suspended", resources: []string{cronJob}, want: []string{endsSoon, "nightly: suspended"}},
		"in a cluster out of view": {
			health: "Suspended", resources: []string{job + shown}, edits: []string{outOfView}, want: []string{endsSoon, ": Job default/migrate"},
		},
		"out of view, with no health": {
			health: "Suspended", resources: []string{job}, edits: []string{outOfView}, want: []string{endsSoon, "perhaps Job default/migrate"},
		},
		"a canary may resume": {health: "Suspended", resources: []string{cronJob, rollout + shown}, want: []string{timesOut, "Rollout default/web"}},
		"a queued Job may too": {
			health: "Suspended", resources: []string{job + shown}, jobEdit: `metadata: {labels: {kueue.x-k8s.io/queue-name: a}}`, want: []string{timesOut},
		},
		"a Job that has finished": {
			health: "Progressing", resources: []string{job}, jobEdit: `status: {conditions: [{type: Complete, status: "True"}]}`, want: []string{timesOut},
		},
		"a Job that Argo CD ignores": {
			health: "Progressing", resources: []string{job}, want: []string{timesOut},
			jobEdit: `metadata: {annotations: {argocd.argoproj.io/ignore-healthcheck: "true"}}`,
		},
		"accepted": {health: "Suspended", resources: []string{job + shown, flux}, edits: []string{accepts}, want: []string{passes}},
		"accepted, while others progress": {
			health: "Progressing", resources: []string{job, flux}, edits: []string{accepts}, want: []string{timesOut},
		},
		"accepted, beside a broken child": {
			health: "Suspended", resources: []string{job, strings.Trim(trackedBucket, "{}")}, edits: []string{accepts},
			want: []string{timesOut, "Bucket default/data"},
		},
		"it holds up a wave": {
			health: "Suspended", resources: []string{job}, edits: []string{accepts, inWave}, want: []string{endsSoon, namesJob, "sync goes on only"},
		},
		"it is a hook": {
			health: "Healthy", resources: []string{job + ", hook: true"}, edits: []string{syncing("completion of hook batch/Job/migrate")},
			want: []string{endsSoon, namesJob},
		},
		"the sync waits for another": {
			health: "Suspended", resources: []string{job}, edits: []string{syncing("healthy state of batch/Job/migrate-2")}, want: []string{timesOut},
		},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				p := newPlatform(t)
				stored := p.hub.Put(`{apiVersion: batch/v1, kind: Job, metadata: {namespace: default, name: migrate}, spec: {suspend: true}}`)
				if c.jobEdit != "" {
					p.hub.Edit(kube.RefOf(stored), c.jobEdit)
				}
				p.hub.Put(`{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: default, name: nightly}, spec: {suspend: true}}`)
				p.hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {namespace: default, name: web}}`)
				p.hub.Put(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {namespace: default, name: infra},
					spec: {suspend: true}}`)
				p.putApp(app{"root", onMain, newCommit,
					fmt.Sprintf(`status: {health: {status: %s}, resources: [{%s}]}`, c.health, strings.Join(c.resources, "}, {"))})
				for _, edit := range c.edits {
					p.hub.Edit(root.Ref.Ref, edit)
				}
				expectPhrases(t, p.await(t, root), c.want)
			})
		})
	}
}

func TestAWaitNamesTheSyncWindow(t *testing.T) {
	const always = `kind: deny, schedule: "* * * * *", duration: 1h`
	for name, c := range map[string]struct {
		window, edit string
		want         []string
	}{
		"a standing freeze": {
			window: always, want: []string{endsSoon, `in project "default", the deny window "* * * * *" (UTC, for 1h) is open (at commit 1111111bbbbb)`},
		},
		"a person may sync":         {window: always + ", manualSync: true", want: []string{timesOut, "the deny window"}},
		"it ends within the wait":   {window: `kind: deny, schedule: "0 23 * * *", duration: 65m`, want: []string{timesOut, "root: OutOfSync"}},
		"it opens after the wait":   {window: `kind: allow, schedule: "0 3 * * *", duration: 1h`, want: []string{endsSoon, "allow window", "is closed"}},
		"it opens within the wait":  {window: `kind: allow, schedule: "5 0 * * *", duration: 2m`, want: []string{timesOut}},
		"its schedule is not valid": {window: `kind: deny, schedule: never, duration: 1h`, want: []string{endsSoon, "cannot be parsed"}},
		"nothing is left to sync":   {window: always, edit: `status: {sync: {status: Synced}}`, want: []string{passes}},
		"it holds back a fix": {
			window: always, edit: `status: {health: {status: Degraded}}`, want: []string{"Degraded", "A sync window forbids", "the deny window"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				p := newPlatform(t)
				p.hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {namespace: argocd, name: default},
					spec: {syncWindows: [{applications: [root], ` + c.window + `}]}}`)
				p.putApp(app{"root", onMain, newCommit, `status: {sync: {status: OutOfSync}}`})
				if c.edit != "" {
					p.hub.Edit(root.Ref.Ref, c.edit)
				}
				expectPhrases(t, p.await(t, root), c.want)
			})
		})
	}
}

func TestAWaitNamesSkipReconcile(t *testing.T) {
	const (
		skips = `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`
		asked = `metadata: {annotations: {argocd.argoproj.io/refresh: normal}}`
		stuck = `status: {health: {status: Progressing}}`
	)
	secret := kube.Secret.Named("argocd", "spoke")
	for name, c := range map[string]struct {
		skipped kube.Ref
		edit    string
		want    []string
	}{
		"an unanswered refresh": {root.Ref.Ref, asked, []string{endsSoon, "Remove its annotation argocd.argoproj.io/skip-reconcile"}},
		"a status that stays":   {root.Ref.Ref, stuck, []string{timesOut, "argocd/root has the annotation argocd.argoproj.io/skip-reconcile"}},
		"its cluster":           {secret, asked, []string{timesOut, "The cluster Secret spoke has the annotation"}},
		"its cluster, unasked":  {secret, stuck, []string{timesOut, "The cluster Secret spoke has the annotation"}},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				p := newPlatform(t)
				p.hub.Put(healthyApp("root", "name: spoke", ""))
				p.hub.Edit(root.Ref.Ref, c.edit)
				p.hub.Edit(c.skipped, skips)
				expectPhrases(t, p.await(t, root), c.want)
			})
		})
	}
}

func TestAWaitNamesANamespaceThatArgoCDMayNotServe(t *testing.T) {
	for _, installed := range []bool{false, true} {
		kubetest.Run(t, func(t *testing.T) {
			p := newPlatform(t)
			p.hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: default, name: web}}`)
			if installed {
				p.hub.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: argocd-cm}}`)
			}
			target := root
			target.Ref.Ref = kinds.Application.Named("default", "web")
			if got := p.await(t, target); strings.Contains(got, "application.namespaces") == installed {
				t.Errorf("with Argo CD installed there: %t, got %s", installed, got)
			}
		})
	}
}

func TestASourceErrorNamesTheAwaitedCommit(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		p := newPlatform(t)
		p.putApp(app{"root", onMain, "main", `status: {conditions: [{type: ComparisonError, message: bad YAML}]}`})
		target := root
		target.Revision = newCommit
		expectPhrases(t, p.await(t, target), []string{endsSoon, "bad YAML", "from reaching commit 1111111bbbbb"})
	})
}
