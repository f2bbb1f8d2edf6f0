package provider

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func rawGitRepo(metadata, spec string) string {
	return inTeam("fleet.cattle.io/v1alpha1 GitRepo", "a", metadata, "spec: {repo: r, "+spec+"}")
}

func TestThePlanWarnsOfAGitRepoEditThatUninstalls(t *testing.T) {
	const keep = "keepResources: true"
	for name, c := range map[string]struct{ before, after, bundle, want string }{
		"a path changes":               {"paths: [a, b]", "paths: [a, bb]", "", `the paths ["b"]`},
		"the root gives way to a path": {"", "paths: [a]", "", `the paths ["."]`},
		"a bundle goes":                {"bundles: [{base: a}, {base: b}]", "bundles: [{base: a}]", "", `the paths ["b"]`},
		"a path is added or respelled": {"paths: [a]", "paths: [b, ./a/]", "", ""},
		"the workloads are kept":       {"paths: [a], " + keep, "paths: [b]", keep, ""},
		"only from this update on":     {"paths: [a]", "paths: [b], " + keep, "", "apply that alone first"},
		"or not by every Bundle yet":   {"paths: [a], " + keep, "paths: [b], " + keep, "", "Let it become ready first"},
		"a target changes":             {"targets: [{clusterName: a}]", "targets: [{clusterName: b}]", "", "no longer matches"},
		"the default target goes":      {"", "targets: [{clusterName: b}]", "", "no longer matches"},
		"a target gets a name":         {"targets: [{clusterName: a}]", "targets: [{name: x, clusterName: a}]", "", ""},
		"all clusters match":           {"targets: [{clusterName: a}]", "targets: [{clusterSelector: {}}]", "", ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			prior := g.declare(rawGitRepo("", c.before))
			g.Put(inTeam("fleet.cattle.io/v1alpha1 Bundle", "a-b", "labels: {fleet.cattle.io/repo-name: a}", "spec: {"+c.bundle+"}"))
			desired := prior
			desired.Declared = kubetest.Parse(g.T, rawGitRepo("", c.after))
			g.expect("the error", textOf(g.manager.PreviewUpdate(g.bounded(), lifecycle.Change{Desired: desired, Prior: &prior})), "")
			g.expect("the plan", strings.Join(g.warnings, "\n"), c.want)
		})
	}
}

// A pause, or an agent that is away, keeps the setting from the clusters although each Bundle has it.
func TestThePlanWarnsUntilKeepResourcesIsDeployed(t *testing.T) {
	const keep, doubt = "keepResources: true", "have not deployed that setting"
	for name, c := range map[string]struct{ options, applied, want string }{
		"deployed":                   {keep, "content:options", ""},
		"only the content is behind": {keep, "older:options", ""},
		"nothing is installed":       {"", "", ""},
		"staged while paused":        {"", "content:options", doubt},
		"the agent is away":          {keep, "content:older", doubt},
	} {
		runGuarded(t, name, func(g *guarded) {
			repo := g.declare(rawGitRepo("", "paths: [a], "+keep))
			const labels = "labels: {fleet.cattle.io/repo-name: a, fleet.cattle.io/bundle-namespace: team}"
			g.Put(inTeam("fleet.cattle.io/v1alpha1 Bundle", "a-b", labels, "spec: {"+keep+"}"))
			g.Put(inTeam("fleet.cattle.io/v1alpha1 BundleDeployment", "a-b", labels,
				"spec: {deploymentID: 'content:options', options: {"+c.options+"}, stagedOptions: {"+keep+"}}\n"+
					"status: {appliedDeploymentID: '"+c.applied+"'}"))
			desired := repo
			desired.Declared = kubetest.Parse(g.T, rawGitRepo("", "paths: [b], "+keep))
			g.expect("the error", textOf(g.manager.PreviewUpdate(g.bounded(), lifecycle.Change{Desired: desired, Prior: &repo})), "")
			g.expect("the plan of a new path", strings.Join(g.warnings, "\n"), c.want)
			g.warnings = nil
			g.expect("the plan of a destroy", g.plan(repo, noConsent), c.want)
		})
	}
}

func TestADeclaredSecretHashStaysFleets(t *testing.T) {
	runGuarded(t, "through a refresh and a write", func(g *guarded) {
		const key = "fleet.cattle.io/helm-secret-hash"
		repo := g.declare(rawGitRepo("annotations: {"+key+": old}", ""))
		g.Edit(repo.Ref().Ref, "metadata: {annotations: {"+key+": new}}")
		if found, err := g.manager.Refresh(g.bounded(), repo); err != nil || found.Drift != nil {
			g.Errorf("the drift is %v, and the error %v", found.Drift, err)
		}
		_, err := g.manager.ApplyAsKind(g.bounded(), lifecycle.Change{Desired: repo, Prior: &repo})
		g.expect("the error", textOf(err), "")
		g.expect("the hash", kube.Annotation(g.Object(repo.Ref().Ref), key), "new")
	})
}

func TestAFleetClustersDestroyWaitsForItsNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		terminating bool
		want        string
	}{
		"one that is terminating":      {true, "a new Cluster of the same name may never register"},
		"but not one that Fleet keeps": {false, ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			cluster := g.declare(inTeam("fleet.cattle.io/v1alpha1 Cluster", "a", "", "status: {namespace: own}"))
			own := g.Put("{apiVersion: v1, kind: Namespace, metadata: {name: own, finalizers: [example.com/held]}}")
			if c.terminating {
				g.expect("the error", textOf(g.Delete(g.bounded(), kube.RefOf(own), own.GetUID())), "")
			}
			g.expect("the error", textOf(g.manager.Remove(g.bounded(), cluster, g.manager.Guarded(cluster, noConsent, nil))), c.want)
		})
	}
}

// A destroy that was killed or timed out leaves the namespace terminating, and no Cluster whose status names it.
func TestANewFleetClusterWaitsForItsPredecessorsNamespace(t *testing.T) {
	const goneAfter, recorded = time.Minute, "cluster-fleet-default-edge-d485e5cea082"
	cutAfter := func(letters int) string { return "cluster-fleet-default-" + strings.Repeat("a", letters) }
	for name, c := range map[string]struct {
		cluster, leftover string
		want              time.Duration
	}{
		"a name that real Fleet gave":  {"edge", recorded, goneAfter},
		"another Cluster's namespace":  {"core", recorded, 0},
		"a name that is cut":           {strings.Repeat("a", 40), cutAfter(35) + "-a981f", goneAfter},
		"one that is cut at a hyphen":  {strings.Repeat("a", 34), cutAfter(34) + "-1ed97e", goneAfter},
		"a digest of part of the name": {strings.Repeat("a", 100), cutAfter(35) + "-710d1", goneAfter},
	} {
		runGuarded(t, name, func(g *guarded) {
			g.Put("{apiVersion: v1, kind: Namespace, metadata: {name: fleet-default}}")
			leftover := g.Put("{apiVersion: v1, kind: Namespace, metadata: {name: " + c.leftover + ", finalizers: [example.com/held]}}")
			g.expect("the error", textOf(g.Delete(g.bounded(), kube.RefOf(leftover), leftover.GetUID())), "")
			defer time.AfterFunc(goneAfter, func() { g.Edit(kube.RefOf(leftover), "metadata: {finalizers: null}") }).Stop()

			start, cluster := time.Now(), kinds.FleetCluster.Named("fleet-default", c.cluster).New()
			_, err := g.manager.Apply(g.bounded(), lifecycle.Change{Desired: lifecycle.Managed{Cluster: otherCluster, Declared: cluster}})
			if err != nil || time.Since(start) != c.want {
				g.Errorf("it was written after %s with %v, want %s", time.Since(start), err, c.want)
			}
		})
	}
}

func TestPrerequisitesOutliveAKilledRun(t *testing.T) {
	for name, c := range map[string]struct{ metadata, want string }{
		"one that awaits this GitRepo is taken up": {"annotations: {idp-bridge.io/awaits-owner: GitRepo/a}", ""},
		"one that awaits another is not":           {"annotations: {idp-bridge.io/awaits-owner: GitRepo/b}", "already exists"},
		"nor is someone else's":                    {"", "already exists"},
	} {
		runGuarded(t, name, func(g *guarded) {
			g.Put("{apiVersion: v1, kind: Namespace, metadata: {name: team}}")
			g.PutAs(kube.FieldManager, kubetest.Parse(g.T, inTeam("v1 Secret", "a-auth", c.metadata, "")))
			secret, repo := kube.Secret.Named("team", "a-auth"), kubetest.Parse(g.T, rawGitRepo("", ""))
			_, err := g.manager.Apply(g.bounded(), lifecycle.Change{
				Desired:       lifecycle.Managed{Cluster: otherCluster, Declared: repo},
				Prerequisites: lifecycle.Prerequisites{Objects: []*kube.Object{secret.New()}, UsedBy: func(_, _ *kube.Object) bool { return true }},
			})
			g.expect("the error", textOf(err), c.want)
			owned, created := len(g.Object(secret).GetOwnerReferences()) == 1, g.Object(kube.RefOf(repo)) != nil
			if want := c.want == ""; owned != want || created != want {
				g.Errorf("whether the Secret is owned is %t, and whether the GitRepo exists is %t, want %t", owned, created, want)
			}
		})
	}
}

func TestNoHostOfAGitRepoCanBeSentAnothersPassword(t *testing.T) {
	for name, c := range map[string]struct{ url, password, want string }{
		"a new host and password": {"https://new.invalid/a", "new", "old.invalid/a: , new.invalid/a: , new.invalid/a: new"},
		"a new path and password": {"https://old.invalid/b", "new", "old.invalid/a: new, old.invalid/b: new"},
		"a new host alone":        {"https://new.invalid/a", "old", "old.invalid/a: old, new.invalid/a: old"},
	} {
		runGuarded(t, name, func(g *guarded) {
			g.Put("{apiVersion: v1, kind: Namespace, metadata: {name: team}}")
			change := func(url, password string) lifecycle.Change {
				secret := fleet.GitCredentials{Username: "me", Password: password}.Secret("team", "a")
				repo := fleet.GitRepo{Namespace: "team", Name: "a", URL: url, ClientSecret: secret.GetName()}.Object()
				return lifecycle.Change{Desired: lifecycle.Managed{Cluster: otherCluster, Declared: repo}, Prerequisites: fleet.AsPrerequisites(repo, secret)}
			}
			first, second := change("https://old.invalid/a", "old"), change(c.url, c.password)
			_, err := g.manager.Apply(g.bounded(), first)
			g.expect("the create's error", textOf(err), "")

			var pairs []string
			g.After(kubetest.Writes(), func(kubetest.Request) error {
				pair := strings.TrimPrefix(kube.String(g.Object(first.Desired.Ref().Ref).Object, "spec", "repo"), "https://") + ": "
				if secret := g.Object(kube.RefOf(first.Prerequisites.Objects[0])); secret != nil {
					pair += kube.SecretValue(secret, "password")
				}
				pairs = append(pairs, pair)
				return nil
			})
			second.Prior = &first.Desired
			_, err = g.manager.Apply(g.bounded(), second)
			g.expect("the update's error", textOf(err), "")
			if got := strings.Join(slices.Compact(pairs), ", "); got != c.want {
				g.Errorf("Fleet could read %q, want %q", got, c.want)
			}
		})
	}
}
