package argocd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func declare(t *testing.T, kind, spec string) lifecycle.Managed {
	o := lifecycle.Managed{Cluster: clusters.ArgoCD, Conform: argocd.Conform, AlsoCompare: argocd.CompareOverrides}
	if kind == "AppProject" {
		o.Conform, o.AlsoCompare = argocd.ConformProject, argocd.CompareProjectRules
	}
	o.Declared = kubetest.Parse(t, "{apiVersion: argoproj.io/v1alpha1, kind: "+kind+", metadata: {namespace: argocd, name: a}, spec: "+spec+"}")
	return o
}

// hubWith holds one object, all of whose fields are another manager's, as after an import.
func hubWith(t *testing.T, kind, spec string) (lifecycle.Manager, *kubetest.Store) {
	registry, store := clusterstest.New(t)
	store.PutAs(kubetest.OtherManager, declare(t, kind, spec).Declared)
	return lifecycle.Manager{
		GitOps:   gitops.Tracker{},
		Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Reservations: &lifecycle.NameReservations{}, Guards: argocd.Guards(),
	}, store
}

func TestWhatArgoCDHasAddedGoesWithTheRemovedBlock(t *testing.T) {
	const (
		source  = `{repoURL: r, directory: {recurse: true}}`
		written = `{repoURL: r, directory: {recurse: true, jsonnet: {}}}`
	)
	for reason, c := range map[string]struct{ kind, prior, live, desired string }{
		"the last role has a token": {
			"AppProject", `{description: d, roles: [{name: ci}]}`, `{description: d, roles: [{name: ci, jwtTokens: [{iat: 1}]}]}`, `{description: d}`},
		"the last window has a description": {
			"AppProject", `{description: d, syncWindows: [{kind: deny}]}`, `{description: d, syncWindows: [{kind: deny, description: x}]}`,
			`{description: d}`},
		"the UI has switched automated sync off and on": {
			"Application", `{project: p, syncPolicy: {automated: {prune: true}, syncOptions: [a=b]}}`,
			`{project: p, syncPolicy: {automated: {prune: true, enabled: true}, syncOptions: [a=b]}}`, `{project: p, syncPolicy: {syncOptions: [a=b]}}`},
		"a source becomes two": {"Application", `{source: ` + source + `}`, `{source: ` + written + `}`, `{sources: [{repoURL: r}, {repoURL: s}]}`},
		"two sources become one": {
			"Application", `{sources: [` + source + `, {repoURL: s}]}`, `{sources: [` + written + `, {repoURL: s}]}`, `{source: {repoURL: s}}`},
		"a template's source becomes two": {
			"ApplicationSet", `{template: {spec: {source: ` + source + `}}}`, `{template: {spec: {source: ` + written + `}}}`,
			`{template: {spec: {sources: [{repoURL: r}, {repoURL: s}]}}}`},
	} {
		for _, noApply := range []bool{false, true} {
			t.Run(fmt.Sprint(reason, ", NoApply=", noApply), func(t *testing.T) {
				manager, store := hubWith(t, c.kind, c.live)
				store.NoApply = noApply
				desired := declare(t, c.kind, c.desired)
				applied, err := manager.Apply(t.Context(), lifecycle.Change{Desired: desired, Prior: new(declare(t, c.kind, c.prior))})
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(desired.Declared.Object["spec"], applied.Object.Object["spec"]); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}

func TestDriftOfArgoCDsKinds(t *testing.T) {
	for reason, c := range map[string]struct{ kind, declared, live, want string }{
		"state from before source_list takes the form of a list, and none of the fields that it never had": {
			"Application", `{source: {repoURL: r, helm: {releaseName: web}}}`,
			`{sources: [{repoURL: r, name: web, helm: {releaseName: web, valuesObject: {tier: prod}}}]}`,
			`{sources: [{repoURL: r, helm: {releaseName: web}}]}`},
		"a list that somebody has put beside our source shows whole": {
			"Application", `{source: {repoURL: r}}`, `{source: {repoURL: r}, sources: [{repoURL: s, chart: c}]}`,
			`{source: {repoURL: r}, sources: [{repoURL: s, chart: c}]}`},
		"automated sync is no longer switched off": {
			"Application", `{syncPolicy: {automated: {enabled: false, prune: true}}}`, `{syncPolicy: {automated: {prune: true}}}`,
			`{syncPolicy: {automated: {prune: true}}}`},
		"a project that allowed no kind now allows all": {
			"AppProject", `{description: d, namespaceResourceWhitelist: []}`, `{description: d}`, `{description: d}`},
	} {
		t.Run(reason, func(t *testing.T) {
			manager, _ := hubWith(t, c.kind, c.live)
			found, err := manager.Refresh(t.Context(), declare(t, c.kind, c.declared))
			if diff := cmp.Diff(declare(t, c.kind, c.want).Declared, found.Drift); err != nil || diff != "" {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestAnEmptyValueThatMeansSomethingMustBeStored(t *testing.T) {
	for _, c := range []struct{ kind, sent, stored, want string }{
		{"Application", `{syncPolicy: {automated: {enabled: false}}}`, `{syncPolicy: {automated: {}}}`, "remove automated"},
		{"ApplicationSet", `{template: {spec: {syncPolicy: {automated: {enabled: false}}}}}`, `{template: {spec: {syncPolicy: {automated: {}}}}}`,
			"without syncPolicy.automated.enabled"},
		{"AppProject", `{namespaceResourceWhitelist: []}`, `{}`, "namespaceResourceBlacklist"},
		{"AppProject", `{namespaceResourceWhitelist: [], sourceRepos: []}`, `{namespaceResourceWhitelist: []}`, ""},
	} {
		sent := declare(t, c.kind, c.sent).Declared
		err := argocd.Guards().Of(sent).CheckWritten(sent, declare(t, c.kind, c.stored).Declared)
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s stored as %s: got %v, want %q", c.sent, c.stored, err, c.want)
		}
	}
}

func TestThePlanSaysWhatBecomesOfTheDefaultProject(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		manager, _ := hubWith(t, "AppProject", "{}")
		var warnings string
		manager.OnWarning = func(summary, detail string) { warnings += summary + detail }
		project := declare(t, "AppProject", "{}")
		project.Declared.SetName(argocd.DefaultProject)
		manager.Guards.Of(project.Declared).Preview(t.Context(), manager, lifecycle.Deletion{Managed: project, Live: project.Declared})
		if !strings.Contains(warnings, "allows everything") {
			t.Errorf("the warnings are %q", warnings)
		}
	})
}

func TestRepositoriesAreReadAsArgoCDReadsThem(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		manager, store := hubWith(t, "AppProject", "{}")
		secret := argocd.Repository{Name: "old", URL: "git@git.example.com:team/web.git"}.Secret("argocd")
		kube.SetSecretValue(secret, "enableLfs", "True")
		store.PutAs(kubetest.OtherManager, secret)
		if !argocd.ReadRepository(secret).EnableLFS {
			t.Error(`"True" was read as false`)
		}
		for url, same := range map[string]bool{
			"ssh://git@git.example.com/team/web": true, "ssh://git@git.example.com:2222/team/web": false, "https://git.example.com/team/web": false,
		} {
			if err := argocd.NewHub(manager).RefuseDuplicateRepository(t.Context(), argocd.Repository{Name: "new", URL: url}); (err != nil) != same {
				t.Errorf("%s: got %v", url, err)
			}
		}
	})
}
