package acceptance

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const carriedFolder = "GROUP/argocd"

// carriedOverSSH gives the provider a gitops block, and the hub's folder an Application GROUP-git with this sync policy.
// Argo CD reads the repository at another URL, so only the path tells this Application from those of other tests.
func (w *world) carriedOverSSH(syncPolicy string) {
	w.Helper()
	w.commit(map[string]string{w.expand(carriedFolder) + "/README.md": "Manifests of the hub.\n"})
	server := must(w.repo().ServeSSH(w.Context()))(w)
	w.provider += fmt.Sprintf("gitops {\n repo_url = %q\n path = \"GROUP\"\n ssh_private_key = base64decode(%q)\n known_hosts = base64decode(%q)\n}\n",
		server.URL, encoded(server.PrivateKey), encoded(server.KnownHosts))
	w.put(platform.Hub, strings.Replace(childApplicationYAML("GROUP-git", carriedFolder), "automated: {}", syncPolicy, 1))
}

// encoded keeps a key from holding, by chance, a word that the world replaces.
func encoded(key string) string { return base64.StdEncoding.EncodeToString([]byte(key)) }

func (w *world) carriedFiles() []string {
	w.Helper()
	return kube.MapSlice(slices.Sorted(maps.Keys(must(w.repo().Files(w.Context(), "main"))(w))), path.Base)
}

func TestABundleGoesToGitAndComesBack(t *testing.T) {
	w := newWorld(t)
	w.carriedOverSSH("automated: {prune: true, selfHeal: true, allowEmpty: true}, syncOptions: [ServerSideApply=true]")
	declare := func(managedBy string) *world {
		return w.config("resource \"idp_objects\" \"this\" {\n yaml = %q\n managed_by = %q\n %s}\n",
			configMapYAML("a", "1")+"---\n"+configMapYAML("b", "2"), managedBy, onTheHub)
	}
	declare("terraform").apply()
	uid := w.get(platform.Hub, w.configMap("a")).GetUID()

	declare("gitops").start("plan").exits(0, "The apply commits GROUP/argocd/configmap_GROUP_a.yaml and 1 more")
	w.ok(w.repo().Protect("main", "changes need a review"))
	w.fails("apply", "changes need a review")
	w.equal("the files so far", w.carriedFiles(), []string{"README.md"})
	w.ok(w.repo().Protect("main", ""))
	w.apply("1 changed")
	w.equal("the files", strings.Join(w.carriedFiles(), " "), "README.md configmap_GROUP_a.yaml configmap_GROUP_b.yaml")
	w.expectManager(platform.Hub, w.configMap("b"), kube.FieldManager, false)

	declare("terraform").apply("1 changed")
	w.syncWithPrune()
	w.planIsEmpty()
	w.equal("the files at the end", w.carriedFiles(), []string{"README.md"})
	w.equal("the number of commits", len(must(w.repo().Log(w.Context(), "main"))(w)), 3)
	w.equal("the UID", w.get(platform.Hub, w.configMap("a")).GetUID(), uid)
	w.equal("the annotations", w.userAnnotations(platform.Hub, w.configMap("a")), map[string]string{})
	w.expectManager(platform.Hub, w.configMap("a"), kinds.ArgoCDFieldManager, false)
}

func TestAHandOverSyncsNothingThatOthersHoldBack(t *testing.T) {
	w := newWorld(t)
	w.carriedOverSSH("syncOptions: []")
	w.commit(map[string]string{w.expand(carriedFolder) + "/held-back.yaml": configMapYAML("held-back", "1")})
	w.config(anyObject("this", configMapYAML("a", "1"), onTheHub)).apply()

	w.edit(platform.Hub, w.configMap("a"), `{data: {value: hotfix}}`)
	w.config(anyObject("this", configMapYAML("a", "1"), onTheHub+`managed_by = "gitops"`)).fails("plan", "Argo CD would change", "data.value")
	w.edit(platform.Hub, w.configMap("a"), `{data: {value: "1", theirs: x}}`)
	w.apply("1 changed")
	w.equal("the data", w.get(platform.Hub, w.configMap("a")).Object["data"], kube.Fields{"value": "1", "theirs": "x"})
	w.expectManager(platform.Hub, w.configMap("a"), kube.FieldManager, false)
	w.expectExists(platform.Hub, w.configMap("held-back"), false)
}

// Argo CD calls such an object Synced before it has tracked it, because it has the label that tracking once used.
func TestAHandOverAppliesAnObjectThatLooksSynced(t *testing.T) {
	w := newWorld(t)
	w.carriedOverSSH("syncOptions: [ApplyOutOfSyncOnly=true]")
	const labelled = `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: GROUP, labels: {app.kubernetes.io/instance: shop}}}`
	w.config(anyObject("this", labelled, onTheHub)).apply()
	w.config(anyObject("this", labelled, onTheHub+`managed_by = "gitops"`)).apply("1 changed")
	w.equal("the tracking", kube.Annotation(w.get(platform.Hub, w.configMap("a")), kinds.TrackingIDAnnotation), "GROUP-git:/ConfigMap:GROUP/a")
}

func TestAHandOverKeepsWhatAClientSideApplyWouldDrop(t *testing.T) {
	w := newWorld(t)
	w.carriedOverSSH("syncOptions: []")
	const web = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: GROUP}, spec: {strategy: {type: RollingUpdate},
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {volumes: [{name: tmp}], containers: [{name: web, image: web}]}}}}`
	const noWait = "wait_for = \"none\"\n"
	w.config(anyObject("this", web, onTheHub+noWait)).apply()
	w.config(anyObject("this", web, onTheHub+noWait+`managed_by = "gitops"`)).planHas("The apply commits")

	w.edit(platform.Hub, w.deployment(), `spec: {strategy: {rollingUpdate: {maxUnavailable: 0}}, template: {spec: {volumes: [{name: tmp, emptyDir: {medium: Memory}}]}}}`)
	erased := []string{"Argo CD would change", "spec.strategy.rollingUpdate.maxUnavailable", "spec.template.spec.volumes[0].emptyDir.medium"}
	w.fails("plan", erased...)

	w.edit(platform.Hub, w.app("GROUP-git"), `spec: {syncPolicy: {syncOptions: [ServerSideApply=true]}}`)
	w.planHas("The apply commits")

	const byKubectl = `{manager: kubectl-client-side-apply, operation: Update, apiVersion: apps/v1, fieldsType: FieldsV1, fieldsV1: {"f:spec": {"f:replicas": {}}}}`
	w.edit(platform.Hub, w.deployment(), `metadata: {managedFields: [`+byKubectl+`]}`)
	w.fails("plan", erased...)
}

func TestNoPruneDeletesAProtectedObject(t *testing.T) {
	w := newWorld(t)
	w.config(anyObject("this", configMapYAML("a", "1"), onTheHub+"deletion_protection = true")).apply()
	w.gitSyncs(configMapYAML("a", "1"), "")
	w.commit(map[string]string{"git/object.yaml": configMapYAML("other", "1")})
	w.syncWithPrune()
	w.expectExists(platform.Hub, w.configMap("a"), true)

	w.ok(platform.Refresh(w.Context(), w.app("GROUP-git")))
	w.apply("has left Git still has its tracking", "1 changed")
	w.config(anyObject("this", configMapYAML("a", "1"), onTheHub)).apply("1 changed")
	w.equal("the annotations", w.userAnnotations(platform.Hub, w.configMap("a")), map[string]string{})
}
