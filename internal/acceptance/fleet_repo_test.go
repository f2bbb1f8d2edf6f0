package acceptance

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// newFleetWorld has a Fleet Cluster for the manager itself, and a repository whose folders a and b each hold a
// ConfigMap of that name. The commit has the tag v1.
func newFleetWorld(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	w.runFleet()
	w.put(plane, `{apiVersion: fleet.cattle.io/v1alpha1, kind: Cluster, metadata: {name: local, namespace: GROUP}, spec: {}}`)
	w.commit(map[string]string{"a/a.yaml": configMapYAML("a", "1"), "b/b.yaml": configMapYAML("b", "1")})
	w.gitDoes("tag", "v1")
	return w
}

func (w *world) gitDoes(args ...string) {
	w.Helper()
	must(w.repo().Git(w.Context(), args...))(w)
}

// fleetRepo follows main unless arguments name a revision.
func fleetRepo(arguments ...string) string {
	text := strings.Join(arguments, "\n")
	if !strings.Contains(text, "revision") {
		text += "\nbranch = \"main\""
	}
	return `resource "idp_fleet_git_repo" "this" {
	  namespace        = "GROUP"
	  name             = "apps"
	  repo_url         = "REPO"
	  target_namespace = "GROUP"
	  target { cluster_name = "local" }
	  timeouts {
	    create = "1m"
	    update = "1m"
	  }
	  ` + text + `
	}
	output "commit" { value = idp_fleet_git_repo.this.commit }
	`
}

func (w *world) gitRepo() kube.Ref { return kinds.GitRepo.Named(w.group, "apps") }

func (w *world) gitRepoCondition(kind string) string {
	w.Helper()
	for _, condition := range kube.Maps(w.get(plane, w.gitRepo()).Object, "status", "conditions") {
		if condition["type"] == kind {
			return kube.String(condition, "status")
		}
	}
	return ""
}

// expectAfterUninstall waits until the agent has dropped a folder's release, and checks whether its workload is left.
func (w *world) expectAfterUninstall(folder string, left bool) {
	w.Helper()
	w.eventually("the release is gone", func() bool {
		return !w.exists(plane, kube.Secret.Named(w.group, "sh.helm.release.v1.apps-"+folder+".v1"))
	})
	w.expectExists(plane, w.configMap(folder), left)
}

const (
	pathA          = `paths = ["a"]`
	uninstalls     = "keep_resources = false"
	shortGrace     = `failure_grace = "2s"`
	gitCredentials = "credentials {\n username = \"git\"\n password_wo = file(\"password\")\n}"
)

func TestFleetUpdateWaitsUntilDeployed(t *testing.T) {
	w := newFleetWorld(t)
	w.config(fleetRepo(pathA, `revision = "v1"`)).apply("1 added")
	w.config(fleetRepo(`paths = ["a", "b"]`, `revision = "v1"`)).apply("1 changed")
	w.expectExists(plane, w.configMap("b"), true)

	commit := w.commit(map[string]string{"a/a.yaml": configMapYAML("a", "2")})
	w.gitDoes("tag", "v2")
	w.config(fleetRepo(`paths = ["a", "b"]`, `revision = "v2"`)).apply("1 changed")
	w.equal("the workload", w.valueIn(plane, "a"), "2")
	w.equal("the commit", w.output("commit"), commit)

	w.config(fleetRepo(`paths = ["a", "b"]`, `revision = "v2-typo"`, shortGrace)).fails("apply", "commit not found for revision: v2-typo")
}

func TestFleetMistypedPathAndBranch(t *testing.T) {
	w := newFleetWorld(t)
	w.config(fleetRepo(pathA, uninstalls)).apply("1 added")
	w.config(fleetRepo(`paths = ["aa"]`, uninstalls, shortGrace)).
		fails("apply", "Updating GitRepo GROUP/apps may delete workloads", "no resource found at the following paths to deploy: [aa]")
	w.expectAfterUninstall("a", false)
	w.config(fleetRepo(pathA, uninstalls)).apply("1 changed")
	w.expectExists(plane, w.configMap("a"), true)

	w.config(strings.Replace(fleetRepo(pathA, uninstalls, shortGrace), `"main"`, `"mian"`, 1)).fails("apply", "commit not found for branch: mian")
}

func TestFleetKeepResourcesThenDestroy(t *testing.T) {
	w := newFleetWorld(t)
	w.config(fleetRepo(pathA, uninstalls)).apply("1 added")
	w.config(fleetRepo(pathA)).apply("1 changed")
	// A run of Terraform could take long enough for the agent to catch up.
	w.remove(plane, w.gitRepo())
	w.expectAfterUninstall("a", true)
}

func TestFleetPause(t *testing.T) {
	w := newFleetWorld(t)
	w.config(fleetRepo(pathA, "paused = true")).apply("1 added")
	w.expectExists(plane, w.configMap("a"), false)
	w.config(fleetRepo(pathA, "paused = true", `labels = { team = "x" }`)).apply("1 changed")
	w.config(fleetRepo(pathA)).apply("1 changed")
	w.expectExists(plane, w.configMap("a"), true)
}

func TestFleetDoNotDeployAndAStaleStalled(t *testing.T) {
	w := newFleetWorld(t)
	w.commit(map[string]string{"b/fleet.yaml": "targetCustomizations: [{name: off-everywhere, clusterSelector: {}, doNotDeploy: true}]"})
	config := fleetRepo(`paths = ["a", "b"]`)
	w.config(config).apply("1 added")
	w.expectExists(plane, w.configMap("a"), true)
	w.expectExists(plane, w.configMap("b"), false)

	w.gitDoes("branch", "--move", "main", "away")
	w.eventually("a poll has failed", func() bool { return w.gitRepoCondition("GitPolling") == "False" })
	w.gitDoes("branch", "--move", "away", "main")
	w.eventually("a poll has succeeded", func() bool { return w.gitRepoCondition("GitPolling") == "True" })
	w.config(config + `resource "idp_readiness_gate" "this" {
	  failure_grace = "0s"
	  target { ref = idp_fleet_git_repo.this.ref }
	}`).apply("1 added")
	w.equal("Stalled", w.gitRepoCondition("Stalled"), "True")
}

func TestFleetSecretsComeFirst(t *testing.T) {
	w := newFleetWorld(t)
	w.file("password", sandbox.Marker)
	w.config(fleetRepo(pathA, gitCredentials, `polling_interval = "1h"`, `helm_repo_url_regex = "^https://charts\\.example\\.com/"`,
		"helm_credentials {\n username = \"helm\"\n password_wo = file(\"password\")\n}"))
	git, helm := kube.Secret.Named(w.group, "apps-basic-auth"), kube.Secret.Named(w.group, "apps-helm-auth")
	writes := func(req *http.Request, plural string) bool {
		verb := sandbox.Verb(req)
		return (verb == "PATCH" || verb == "POST") && strings.Contains(req.URL.Path, plural)
	}

	w.toPlane.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if writes(req, "/gitrepos") {
			sandbox.Refuse(rw, http.StatusForbidden)
		} else {
			next.ServeHTTP(rw, req)
		}
	})
	w.fails("apply", "Writing GitRepo GROUP/apps")
	w.awaitRequest(w.toPlane, "DELETE", git.Name)
	w.expectExists(plane, git, false)
	w.expectExists(plane, helm, false)

	// Fleet's first poll would beat a Secret that came this long after the GitRepo.
	w.toPlane.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if writes(req, "/secrets") {
			time.Sleep(500 * time.Millisecond)
		}
		next.ServeHTTP(rw, req)
	})
	w.apply("1 added")
	w.toPlane.Intercept(nil)
	w.equal("GitPolling", w.gitRepoCondition("GitPolling"), "True")
	for _, ref := range []kube.Ref{git, helm} {
		secret := w.get(plane, ref)
		w.equal("the password", kube.SecretValue(secret, "password"), sandbox.Marker)
		w.equal("the number of its owners", len(secret.GetOwnerReferences()), 1)
		w.equal("its annotations", secret.GetAnnotations(), map[string]string{})
	}

	// A create that is refused must not have touched the credentials of the GitRepo that exists.
	w.discardState()
	w.file("password", sandbox.Marker+"2")
	w.fails("apply", "already exists")
	w.equal("the password", kube.SecretValue(w.get(plane, git), "password"), sandbox.Marker)
}

func TestFleetImportLosesNothing(t *testing.T) {
	w := newFleetWorld(t)
	w.putSecret(plane, "git", "password: one")
	w.put(plane, `{apiVersion: fleet.cattle.io/v1alpha1, kind: GitRepo, metadata: {name: apps, namespace: GROUP}, spec: {
	  repo: "REPO", branch: main, paths: [a], targetNamespace: GROUP, targets: [{clusterName: local}], clientSecretName: git,
	  helmSecretName: git, helmRepoURLRegex: charts, deleteNamespace: true, correctDrift: {enabled: true, keepFailHistory: true}}}`)
	const annotation = "fleet.cattle.io/client-secret-hash"
	hash := func() string { return kube.Annotation(w.get(plane, w.gitRepo()), annotation) }
	w.eventually("Fleet has noted the Secret", func() bool { return hash() != "" })
	w.importsWithGeneratedConfig("idp_fleet_git_repo GROUP/apps")
	w.contains(w.stateText(), `"extra": "correctDrift:\n keepFailHistory: true\ndeleteNamespace: true\n"`, `"helm_secret_name": "git"`)
	w.equal("whether state has Fleet's hashes", strings.Contains(w.stateText(), "secret-hash"), false)

	// An earlier release put the hash in the configuration that it generated.
	old := hash()
	w.config(fleetRepo(pathA, `client_secret_name = "git"`, `annotations = { "`+annotation+`" = "`+old+`" }`)).apply("1 changed")
	w.putSecret(plane, "git", "password: two")
	w.eventually("Fleet has noted the rotation", func() bool { return hash() != old })
	w.planIsEmpty()
}

func TestFleetHandOverNeedsTakeOwnership(t *testing.T) {
	w := newFleetWorld(t)
	declare := func(arguments string) *world {
		return w.config(`resource "idp_object" "a" {
		  yaml = %q
		  %s
		}`, configMapYAML("a", "1"), arguments)
	}
	declare("").apply("1 added")
	w.put(plane, `{apiVersion: fleet.cattle.io/v1alpha1, kind: GitRepo, metadata: {name: apps, namespace: GROUP},
	  spec: {repo: "REPO", branch: main, paths: [a], targetNamespace: GROUP, targets: [{clusterName: local}]}}`)
	w.eventually("Helm has refused", func() bool { return kube.Int(w.get(plane, w.gitRepo()).Object, "status", "summary", "notReady") == 1 })
	const inGit = "managed_by = \"gitops\"\n"
	declare(inGit+shortGrace).fails("apply", "is not tracked by Argo CD or Fleet", "helm.takeOwnership")
	w.commit(map[string]string{"a/fleet.yaml": "helm: {takeOwnership: true}"})
	declare(inGit).apply("1 changed")
	w.contains(w.stateText(), "Fleet release apps-a")
}
