package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// TestAppOfApps runs both topologies in turn, because they share the hub's settings and the example's names.
func TestAppOfApps(t *testing.T) {
	w := newWorld(t)
	w.ok(w.CopyExample("app-of-apps"))
	w.ok(w.repo().CommitTree(t.Context(), "examples/app-of-apps/git"))
	files := map[string]string{}
	for _, name := range []string{"argocd/apps/bootstrap.yaml", "argocd/apps/control-planes.yaml"} {
		files[name] = strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(w.repo().Dir, name)))(t)), "https://git.example.com/platform.git", "REPO")
	}
	w.commit(files)
	w.Env = append(w.Env, platform.ExampleVariables(w.repo())...)
	root, planeRef := w.Dir, kinds.ControlPlane.Named("default", "team-a")
	for _, topology := range []struct {
		name   string
		host   *sandbox.Cluster
		spaces *sandbox.Spaces
	}{{"remote", platform.Host, platform.Spaces}, {"co-located", platform.Hub, spacesOnHub}} {
		w.Dir = filepath.Join(root, topology.name)
		w.run("init")
		w.apply("4 added")
		w.equal("the Applications", w.output("applications"), []any{"bootstrap-default-team-a"})
		w.expectWaveOrder(topology.spaces.API("default/team-a"), "bootstrap-default-team-a")
		w.planIsEmpty()
		if topology.host == platform.Hub {
			w.waveWaitsForAControlPlane()
		}

		w.run("destroy")
		w.expectExists(topology.host, planeRef, true)
		w.remove(platform.Hub, w.app("control-planes"))
		w.remove(platform.Hub, kinds.ApplicationSet.Named("argocd", "bootstrap"))
		w.remove(topology.host, planeRef)
	}
}

func (w *world) expectWaveOrder(inside *sandbox.Cluster, application string) {
	w.Helper()
	var order []string
	for _, obj := range must(inside.SyncedObjects(w.Context(), w.get(platform.Hub, w.app(application))))(w) {
		order = append(order, obj.GetKind())
	}
	w.equal("the order in which the plane got its objects", order, []string{"Namespace", "RoleBinding", "ConfigMap"})
}

// waveWaitsForAControlPlane needs our health checks in the hub's argocd-cm.
func (w *world) waveWaitsForAControlPlane() {
	spacesOnHub.Behave(w.group, sandbox.Behaviour{API: sandbox.NoAPI, Stuck: true})
	w.commit(map[string]string{
		"waves/plane.yaml": "apiVersion: spaces.upbound.io/v1beta1\nkind: ControlPlane\nmetadata: {name: slow}\nspec: {crossplane: {}}\n",
		"waves/after.yaml": strings.Replace(configMapYAML("after", "x"), "metadata:", "metadata:\n  annotations: {argocd.argoproj.io/sync-wave: '1'}", 1),
	})
	w.put(platform.Hub, childApplicationYAML("GROUP-waves", "waves"))
	w.eventually("the sync waits for the plane", func() bool {
		message := kube.String(w.get(platform.Hub, w.app("GROUP-waves")).Object, "status", "operationState", "message")
		return strings.Contains(message, "waiting for healthy state of spaces.upbound.io/ControlPlane/slow")
	})
	// A refresh makes Argo CD judge the plane once more, and start the next wave if it wrongly would.
	w.ok(platform.Refresh(w.Context(), w.app("GROUP-waves")))
	w.equal("the sync's phase", kube.String(w.get(platform.Hub, w.app("GROUP-waves")).Object, "status", "operationState", "phase"), "Running")
	w.expectExists(platform.Hub, w.configMap("after"), false)
	spacesOnHub.Behave(w.group, sandbox.Behaviour{API: sandbox.NoAPI})
	w.eventually("the next wave is synced", func() bool { return w.exists(platform.Hub, w.configMap("after")) })
}
