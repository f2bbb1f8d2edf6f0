package readiness_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	oldCommit   = "0000000aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	newCommit   = "1111111bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
	otherCommit = "2222222ccccccccccccccccccccccccccccccccc"

	onMain    = `{repoURL: "https://git.example.com/org/platform.git", targetRevision: main}`
	onMainSSH = `{repoURL: "git@git.example.com:Org/platform", targetRevision: refs/heads/main}`
	onRelease = `{repoURL: "https://git.example.com/org/platform.git", targetRevision: release}`
	elsewhere = `{repoURL: "https://git.example.com/org/other.git", targetRevision: main}`
	chart     = `{repoURL: "https://charts.example.com", chart: web, targetRevision: "1.*"}`
)

// app is a healthy Application at a revision, and a patch of it.
type app struct{ name, source, at, patch string }

func (p platform) putApp(a app) {
	ref := kube.RefOf(p.hub.Put(healthyApp(a.name, onHub, `{version: v1, kind: ConfigMap, namespace: default, name: a}`)))
	p.hub.Edit(ref, fmt.Sprintf(`{metadata: {labels: {team: a}}, spec: {source: %s, syncPolicy: {automated: {}}},
		status: {sync: {revision: %q, comparedTo: {source: %[1]s}}}}`, a.source, a.at))
	if a.patch != "" {
		p.hub.Edit(ref, a.patch)
	}
}

// explain is the outcome of one check and the reason, with "suspect" for an error that has a grace.
func (p platform) explain(t *testing.T, target readiness.Target) string {
	tree := target.Check(t.Context(), p.registry.Snapshot())
	outcome := tree.Outcome().String()
	for node := range tree.All() {
		if node.Grace > 0 && outcome == "pending" {
			outcome = "suspect"
		}
	}
	return outcome + ": " + tree.Why()
}

func TestValidateRevision(t *testing.T) {
	for text, want := range map[string]string{
		newCommit: "", "ABCDEF1": "", "1.2.3": "", "v1.2.3-rc.1+build": "", "sha256:" + strings.Repeat("a", 64): "",
		"": "is empty", newCommit + "\n": "trimspace", "abc12": "at least 7", "main": "branch", "HEAD": "branch", "1.*": "exact version",
	} {
		if err := readiness.ValidateRevision(text); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhichTargetsHaveARevision(t *testing.T) {
	for _, c := range []struct {
		kind          kube.Type
		readyWhen, ok bool
	}{
		{kinds.Application, true, true}, {kinds.GitRepo, true, true}, {kinds.ApplicationSet, false, true},
		{kinds.ApplicationSet, true, false}, {kube.ConfigMap, false, false},
		{kube.Type{APIVersion: "app.k8s.io/v1beta1", Kind: "Application"}, false, false},
	} {
		if err := readiness.ValidateRevisionTarget(c.kind, c.readyWhen); (err == nil) != c.ok {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAnApplicationAtARevision(t *testing.T) {
	const (
		parent   = `status: {resources: [` + trackedChild + `]}`
		sources  = `sources: [` + chart + `, ` + onMain + `]`
		several  = `{spec: {` + sources + `}, status: {sync: {revisions: [1.2.3, ` + newCommit + `], comparedTo: {` + sources + `}}}}`
		failed   = `status: {operationState: {phase: Failed, syncResult: {revision: ` + oldCommit + `, source: ` + onMain + `}}}`
		broken   = `status: {conditions: [{type: ComparisonError, message: bad YAML}]}`
		hydrator = `{drySource: ` + onMain + `, syncSource: {targetBranch: live}}`
		hydrated = `{spec: {source: null, sourceHydrator: ` + hydrator + `}, status: {sync: {comparedTo: {source: {targetRevision: live}}},
			sourceHydrator: {currentOperation: {phase: Hydrated, drySHA: ` + newCommit + `, hydratedSHA: ` + otherCommit + `,
				sourceHydrator: ` + hydrator + `}}}}`
		notReached = "has not reached commit 1111111bbbbb (at commit 0000000aaaaa)"
	)
	promoted := strings.ReplaceAll(hydrated, "syncSource:", "hydrateTo: {targetBranch: next}, syncSource:")
	one := func(source, at, patch string) []app { return []app{{"root", source, at, patch}} }
	two := func(at string, child app) []app { return []app{{"root", onMain, at, parent}, child} }
	for name, c := range map[string]struct {
		apps           []app
		revision, want string
	}{
		"there":                      {one(onMain, newCommit, ""), newCommit, "ready"},
		"abbreviated, in upper case": {one(onMain, newCommit, ""), "1111111BB", "ready"},
		"reported abbreviated":       {one(onMain, newCommit[:7], ""), newCommit, "ready"},
		"green at the commit before": {one(onMain, oldCommit, ""), newCommit, "pending: " + notReached},
		"failed at the one before":   {one(onMain, oldCommit, failed), newCommit, "pending: " + notReached},
		"failed at this one":         {one(onMain, oldCommit, failed), oldCommit, "failed: sync Failed (at commit 0000000aaaaa)"},
		"it cannot be rendered": {
			one(onMain, "main", broken), newCommit, "suspect: ComparisonError: bad YAML (at main, for which Argo CD reports no commit)",
		},
		"it has moved on": {
			one(onMain, newCommit, `status: {history: [{revision: `+oldCommit+`}]}`), oldCommit, "suspect: has moved on from commit 0000000",
		},
		"a tag":                       {one(onMain, newCommit, ""), "v1.2.3", "suspect: cannot be at revision v1.2.3"},
		"a commit of a chart":         {one(chart, "1.2.3", ""), newCommit, "suspect: cannot be at commit"},
		"a chart's version":           {one(chart, "1.2.3", ""), "v1.2.3", "ready"},
		"a version is no prefix":      {one(chart, "1.2.30", ""), "1.2.3", "pending: has not reached revision 1.2.3"},
		"one of several sources":      {one(onMain, "", several), newCommit, "ready"},
		"none of them":                {one(onMain, "", several), oldCommit, "pending: has not reached commit 0000000aaaaa (at revision 1.2.3 and"},
		"the dry commit":              {one(onMain, otherCommit, hydrated), newCommit, "ready"},
		"the hydrated commit":         {one(onMain, otherCommit, hydrated), otherCommit, "ready"},
		"hydrated, and not compared":  {one(onMain, oldCommit, hydrated), newCommit, "pending: is compared with commit"},
		"hydrated, and not promoted":  {one(onMain, oldCommit, promoted), newCommit, "pending: " + notReached},
		"a child that lags":           {two(newCommit, app{"child", onMainSSH, oldCommit, ""}), newCommit, "pending: Application argocd/child: has not"},
		"a parent that lags":          {two(oldCommit, app{"child", onMain, newCommit, ""}), newCommit, "pending: " + notReached},
		"the target's own branch":     {two(oldCommit, app{"child", onRelease, newCommit, ""}), newCommit, "pending: " + notReached},
		"a child of another branch":   {two(newCommit, app{"child", onRelease, oldCommit, ""}), newCommit, "ready"},
		"of another repository":       {two(newCommit, app{"child", elsewhere, otherCommit, ""}), newCommit, "ready"},
		"only the child's repository": {two(oldCommit, app{"child", elsewhere, newCommit, ""}), newCommit, "ready"},
		"nobody's commit":             {two(oldCommit, app{"child", elsewhere, otherCommit, ""}), newCommit, "pending"},
		"a child's old failure":       {two(oldCommit, app{"child", onMain, oldCommit, failed}), newCommit, "pending"},
	} {
		p := newPlatform(t)
		for _, a := range c.apps {
			p.putApp(a)
		}
		target := root
		target.Revision = readiness.Revision(c.revision)
		if got := p.explain(t, target); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSeveralApplicationsAtARevision(t *testing.T) {
	set := readiness.Target{Ref: clusters.Ref{Cluster: clusters.ArgoCD, Ref: kinds.ApplicationSet.Named("argocd", "set")}}
	selector := readiness.Target{Ref: clusters.Ref{Cluster: clusters.ArgoCD, Ref: kinds.Application.Named("argocd", "")}, Selector: "team=a"}
	quorum := selector
	quorum.MinReady = 2
	for name, c := range map[string]struct {
		first, second app
		want          [3]string
	}{
		"both there":       {app{source: onMain, at: newCommit}, app{source: onMain, at: newCommit}, [3]string{"ready", "ready", "ready"}},
		"one lags":         {app{source: onMain, at: newCommit}, app{source: onMain, at: oldCommit}, [3]string{"pending", "pending", "pending"}},
		"one is unrelated": {app{source: onMain, at: newCommit}, app{source: elsewhere, at: oldCommit}, [3]string{"ready", "ready", "pending"}},
		"neither is there": {app{source: onMain, at: oldCommit}, app{source: chart, at: "1.2.3"}, [3]string{"pending", "pending", "suspect"}},
		"neither could be": {app{source: chart, at: "1.2.3"}, app{source: chart, at: "1.2.3"}, [3]string{"suspect", "suspect", "suspect"}},
	} {
		p := newPlatform(t)
		owner := p.hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: set},
			status: {conditions: [{type: ResourcesUpToDate, status: "True"}]}}`)
		for i, a := range []app{c.first, c.second} {
			a.name = fmt.Sprint("app", i)
			a.patch = fmt.Sprintf(`metadata: {ownerReferences: [
				{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, uid: %q, controller: true}]}`, owner.GetUID())
			p.putApp(a)
		}
		for i, target := range []readiness.Target{set, selector, quorum} {
			target.Revision = newCommit
			if got := p.explain(t, target); !strings.HasPrefix(got, c.want[i]) {
				t.Errorf("%s, target %d: got %q, want %s", name, i, got, c.want[i])
			}
		}
	}
}

func TestReadyWhenBesideARevision(t *testing.T) {
	healthy, err := readiness.CompileCondition(`self.status.health.status == "Healthy"`)
	if err != nil {
		t.Fatal(err)
	}
	target := root
	target.Revision, target.ReadyWhen = newCommit, healthy
	const unsynced = `sync: {status: OutOfSync}`
	for a, want := range map[app]string{
		{"root", onMain, newCommit, ""}:                           "ready",
		{"root", onMain, oldCommit, ""}:                           "pending: has not reached",
		{"root", onMain, newCommit, `status: {` + unsynced + `}`}: "pending: OutOfSync",
		{"root", onMain, newCommit, `status: {` + unsynced + `, operationState: {phase: Succeeded, syncResult: {revision: ` + newCommit + `}}}`}: "ready",
	} {
		p := newPlatform(t)
		p.putApp(a)
		if got := p.explain(t, target); !strings.HasPrefix(got, want) {
			t.Errorf("%v: got %q, want %q", a, got, want)
		}
	}
}

func TestAGitRepoAtARevision(t *testing.T) {
	const ready = `observedGeneration: 1, summary: {ready: 1, desiredReady: 1}, conditions: [{type: Ready, status: "True"}]`
	for _, c := range []struct{ repo, bundle, want string }{
		{newCommit, newCommit, "ready"},
		{newCommit, oldCommit, "pending: Bundle fleet/web: is at commit 0000000"},
		{oldCommit, oldCommit, "pending: has not reached commit 1111111bbbbb (at commit 0000000aaaaa)"},
	} {
		p := newPlatform(t)
		p.hub.Put(`{apiVersion: v1, kind: Namespace, metadata: {name: fleet}}`)
		repo := p.hub.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: GitRepo, metadata: {namespace: fleet, name: web},
			status: {commit: ` + c.repo + `, gitJobStatus: Current, ` + ready + `}}`)
		p.hub.Put(`{apiVersion: fleet.cattle.io/v1alpha1, kind: Bundle, status: {` + ready + `},
			metadata: {namespace: fleet, name: web, labels: {fleet.cattle.io/repo-name: web, fleet.cattle.io/commit: ` + c.bundle + `}}}`)
		target := readiness.Target{Ref: clusters.RefOf(clusters.Kubernetes, repo), Revision: newCommit}
		if got := p.explain(t, target); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestWhichFailedAttemptsEndAWait(t *testing.T) {
	const builtIn, custom = `version: v1, kind: ConfigMap`, `group: example.com, version: v1, kind: Bucket`
	const badName = `ConfigMap "Bad_Name" is invalid: metadata.name: Invalid value: "Bad_Name"`
	for _, c := range []struct{ kind, message, synced, want string }{
		{builtIn, badName, newCommit, "failed: sync Failed"},
		{builtIn, `ConfigMap in version "v1" cannot be handled as a ConfigMap: json: cannot unmarshal number`, newCommit, "failed"},
		{builtIn, `Job.batch "a" is invalid: spec.template: Invalid value: {}: field is immutable`, newCommit, "failed"},
		{custom, `Bucket.example.com "A" is invalid: metadata.name: Invalid value: "A"`, newCommit, "failed"},
		{custom, `Bucket.example.com "a" is invalid: spec.tier: Unsupported value: "gold"`, newCommit, "suspect: sync Failed"},
		{builtIn, badName, oldCommit, "suspect: sync Running (at commit 1111111bbbbb; still syncing commit 0000000aaaaa)"},
		{builtIn, `namespaces "web" not found`, newCommit, "suspect: sync Running"},
		{custom, `The Kubernetes API could not find example.com/Bucket for requested resource`, newCommit, "suspect: sync Running"},
		{builtIn, `Internal error occurred: failed calling webhook "a": connection refused`, newCommit, "suspect: sync Running"},
		{builtIn, `admission webhook "a" denied the request: Ingress "b" is invalid: no such class`, newCommit, "suspect: sync Running"},
		{builtIn, `Service "a" is invalid: spec.ports[0].nodePort: provided port is already allocated`, newCommit, "suspect: sync Running"},
	} {
		p := newPlatform(t)
		p.putApp(app{"root", onMain, newCommit, fmt.Sprintf(`status: {resources: null, operationState: {phase: Running, retryCount: 1,
			finishedAt: "2020-01-01T00:00:00Z", syncResult: {revision: %s, source: %s, resources: [{%s, status: SyncFailed, message: %q}]}}}`,
			c.synced, onMain, c.kind, c.message)})
		if got := p.explain(t, root); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.message, got, c.want)
		}
	}
}
