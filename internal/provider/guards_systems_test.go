package provider

import (
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	keepsWorkloads   = "keeps its workloads"
	deletesWorkloads = "deletes its workloads"
)

func TestThePlanSaysWhatBecomesOfASetsWorkloads(t *testing.T) {
	for name, c := range map[string]struct{ metadata, spec, want string }{
		"Argo CD's default is no request":         {"", "", keepsWorkloads},
		"an explicit false is one":                {"", "syncPolicy: {preserveResourcesOnDeletion: false}", deletesWorkloads},
		"so is the set's finalizer":               {cascading, "", deletesWorkloads},
		"which does nothing if the set preserves": {cascading, "syncPolicy: {preserveResourcesOnDeletion: true}", keepsWorkloads},
		"a template's finalizer overrides that": {"",
			"syncPolicy: {preserveResourcesOnDeletion: true}, template: {metadata: {" + cascading + "}}", deletesWorkloads},
		"another finalizer takes the default's place": {"",
			"syncPolicy: {preserveResourcesOnDeletion: false}, template: {metadata: {finalizers: [example.com/a]}}", keepsWorkloads},
	} {
		runGuarded(t, name, func(g *guarded) {
			set := g.declare(inTeam("argoproj.io/v1alpha1 ApplicationSet", "a", c.metadata, "spec: {"+c.spec+"}"))
			g.expect("the plan", g.plan(set, noConsent), c.want)
			set.AnyKind = false
			g.expect("the plan of the kind's own resource", g.plan(set, noConsent), "")
		})
	}
}

func TestAnApplicationOutsideTheHubKeepsItsWorkloads(t *testing.T) {
	runGuarded(t, "although others have added finalizers", func(g *guarded) {
		app := g.declare(inTeam("argoproj.io/v1alpha1 Application", "a", "", ""))
		g.Edit(app.Ref().Ref, "metadata: {finalizers: [resources-finalizer.argocd.argoproj.io, post-delete-finalizer.argocd.argoproj.io]}")
		g.expect("the plan", g.plan(app, noConsent), keepsWorkloads)
		// Nothing here removes a finalizer, so the object goes only if the provider has.
		g.expect("the error", g.destroy(app, noConsent), "")
	})
}

func TestTheUsersRulesJudgeOnlyTheAnswerToARefresh(t *testing.T) {
	const asked = "annotations: {" + kinds.RefreshAnnotation + ": normal}"
	condition := func(source string) *readiness.Expression {
		compiled, err := readiness.CompileCondition(source)
		if err != nil {
			t.Fatal(err)
		}
		return compiled
	}
	rules := readiness.Target{ReadyWhen: condition(`self.status.a == "good"`), FailedWhen: condition(`self.status.a == "bad"`)}
	for name, c := range map[string]struct{ before, after, want string }{
		"an old success does not pass": {"good", "bad", "Application team/a failed"},
		"an old failure does not fail": {"bad", "good", ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			app := g.declare(inTeam("argoproj.io/v1alpha1 Application", "a", asked, "status: {a: "+c.before+"}"))
			time.AfterFunc(10*time.Second, func() { g.Edit(app.Ref().Ref, "{metadata: {annotations: null}, status: {a: "+c.after+"}}") })
			g.expect("the error", g.await(app, rules), c.want)
		})
	}
	runGuarded(t, "an Application that no Argo CD serves has no old status", func(g *guarded) {
		app := g.declare(inTeam("argoproj.io/v1alpha1 Application", "a", asked, ""))
		g.expect("the error", g.await(app, readiness.Target{ReadyWhen: condition("true")}), "")
	})
}

func TestAControlPlaneWaitsForItsConnectionSecret(t *testing.T) {
	runGuarded(t, "in the cluster that holds it", func(g *guarded) {
		plane := g.declare(inTeam("spaces.upbound.io/v1beta1 ControlPlane", "a", "",
			"spec: {writeConnectionSecretToRef: {name: s}}\nstatus: {conditions: [{type: Ready, status: 'True'}]}"))
		g.expect("the error", g.await(plane, readiness.Target{}), "has no connection secret")
		g.Put(inTeam("v1 Secret", "s", "", "data: {kubeconfig: YQ==}"))
		g.expect("the error", g.await(plane, readiness.Target{}), "")
	})
}

func TestAnAutomaticUpgradeIsNotDrift(t *testing.T) {
	for channel, want := range map[string]string{"Stable": "2.0.0", "None": "2.1.0"} {
		runGuarded(t, channel, func(g *guarded) {
			plane := g.declare(inTeam("spaces.upbound.io/v1beta1 ControlPlane", "a", "labels: {a: b}",
				"spec: {crossplane: {version: 2.0.0, autoUpgrade: {channel: "+channel+"}}}"))
			g.Edit(plane.Ref().Ref, "{metadata: {labels: {a: drifted}}, spec: {crossplane: {version: 2.1.0}}}")
			found, err := g.manager.Refresh(g.Context(), plane)
			if err != nil || found.Drift == nil {
				g.Fatalf("got %+v and the error %v, want drift in the label", found, err)
			}
			g.expect("the version for state", kube.String(found.Drift.Object, "spec", "crossplane", "version"), want)
		})
	}
}

func TestThePlanWarnsOfAStepThatSpacesMayRefuse(t *testing.T) {
	for name, c := range map[string]struct{ version, want string }{
		"an older version":                {"1.20.0", "from 2.2.0 to 1.20.0"},
		"one that an upgrade has passed":  {"2.1.0", "from 2.2.0 to 2.1.0"},
		"no edit, so the upgrade is kept": {"2.0.0", ""},
		"a newer version":                 {"2.3.0", ""},
		"a skipped minor version":         {"2.4.0", "Upgrade to 2.3 first"},
	} {
		runGuarded(t, name, func(g *guarded) {
			yaml := func(version string) string {
				return inTeam("spaces.upbound.io/v1beta1 ControlPlane", "a", "", "spec: {crossplane: {version: "+version+", autoUpgrade: {channel: Stable}}}")
			}
			prior := g.declare(yaml("2.0.0"))
			g.Edit(prior.Ref().Ref, "spec: {crossplane: {version: 2.2.0}}")
			desired := prior
			desired.Declared = kubetest.Parse(g.T, yaml(c.version))
			g.expect("the error", textOf(g.manager.PreviewUpdate(g.bounded(), lifecycle.Change{Desired: desired, Prior: &prior})), "")
			g.expect("the plan", strings.Join(g.warnings, "\n"), c.want)
		})
	}
}

func TestAFleetClusterWaitsForItsNewAgent(t *testing.T) {
	runGuarded(t, "beside the old Ready", func(g *guarded) {
		cluster := g.declare(inTeam("fleet.cattle.io/v1alpha1 Cluster", "a", "", "spec: {kubeConfigSecret: k, redeployAgentGeneration: 2}\n"+
			"status: {agentDeployedGeneration: 1, summary: {desiredReady: 1}, agent: {lastSeen: now}, conditions: [{type: Ready, status: 'True'}]}"))
		g.expect("the error", g.await(cluster, readiness.Target{}), "has not been deployed again")
		g.Edit(cluster.Ref().Ref, "status: {agentDeployedGeneration: 2}")
		g.expect("the error", g.await(cluster, readiness.Target{}), "")
	})
}

func TestAGitRepoDeletesNoMoreThanThePlanShows(t *testing.T) {
	for name, c := range map[string]struct{ declared, edit, bundle, plan, refusal string }{
		"Fleet's default is no request":     {plan: deletesWorkloads},
		"an explicit false needs no word":   {declared: "keepResources: false"},
		"even once Fleet has dropped it":    {declared: "keepResources: false", edit: "keepResources: null"},
		"nor does keeping them":             {declared: "keepResources: true", bundle: "keepResources: true"},
		"a Bundle that is behind":           {declared: "keepResources: true", plan: "may delete its workloads"},
		"someone else's deleteNamespace":    {declared: "keepResources: false", edit: "deleteNamespace: true", plan: "deletes the namespaces"},
		"a change that no refresh has seen": {"keepResources: true", "keepResources: false", "", deletesWorkloads, "the plan was to keep"},
	} {
		runGuarded(t, name, func(g *guarded) {
			repo := g.declare(inTeam("fleet.cattle.io/v1alpha1 GitRepo", "a", "", "spec: {repo: r, "+c.declared+"}"))
			g.Edit(repo.Ref().Ref, "spec: {"+c.edit+"}")
			g.Put(inTeam("fleet.cattle.io/v1alpha1 Bundle", "a-b", "labels: {fleet.cattle.io/repo-name: a}", "spec: {"+c.bundle+"}"))
			g.expect("the plan", g.plan(repo, noConsent), c.plan)
			g.expect("the error", g.destroy(repo, noConsent), c.refusal)
		})
	}
	runGuarded(t, "drift that a refresh has put in state is no request either", func(g *guarded) {
		const yaml = "{apiVersion: fleet.cattle.io/v1alpha1, kind: GitRepo, metadata: {namespace: team, name: a}, spec: {keepResources: "
		repo := g.declare(yaml + "true}}")
		g.Edit(repo.Ref().Ref, "spec: {keepResources: false}")
		repo.Declared = kubetest.Parse(g.T, yaml+"false}}")
		g.expect("the plan", g.plan(repo, noConsent), deletesWorkloads)
	})
}

func TestThePlanSaysWhatAnUpdateOfARawSetDrops(t *testing.T) {
	for name, c := range map[string]struct{ spec, want string }{
		"an element is removed":    {"generators: [{list: {elements: [{env: dev}]}}]", "may delete workloads"},
		"an element is added":      {"generators: [{list: {elements: [{env: qa}, {env: dev}, {env: prod}]}}]", ""},
		"the generator is another": {"generators: [{git: {repoURL: r}}]", "Application a-prod"},
		"the set now preserves":    {"generators: [{list: {elements: []}}], syncPolicy: {preserveResourcesOnDeletion: true}", ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			yaml := func(spec string) string {
				return inTeam("argoproj.io/v1alpha1 ApplicationSet", "a", "", "spec: {template: {metadata: {name: 'a-{{env}}'}}, "+spec+"}")
			}
			prior := g.declare(yaml("generators: [{list: {elements: [{env: dev}, {env: prod}]}}]"))
			g.Put(inTeam("argoproj.io/v1alpha1 Application", "a-prod", cascading+
				", ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: a, controller: true, uid: "+string(prior.UID)+"}]", ""))
			// Argo CD's controller writes an empty template into each generator.
			g.Edit(prior.Ref().Ref, "spec: {generators: [{list: {elements: [{env: dev}, {env: prod}], template: {metadata: {}, spec: {project: ''}}}}]}")
			desired := prior
			desired.Declared = kubetest.Parse(g.T, yaml(c.spec))
			if err := g.manager.PreviewUpdate(g.bounded(), lifecycle.Change{Desired: desired, Prior: &prior}); err != nil {
				t.Fatal(err)
			}
			g.expect("the plan", strings.Join(g.warnings, "\n"), c.want)
		})
	}
}
