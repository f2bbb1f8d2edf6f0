package acceptance

import (
	"context"
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestMoveOfAnApplicationKeepsItsNamespace(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.put(platform.Hub, `{apiVersion: v1, kind: Namespace, metadata: {name: team-GROUP}}`)
		before := w.foreignObjects(foreignApplication("team-GROUP", "GROUP", "REPO", ""), foreignApplication("argocd", "GROUP", "REPO", ""))
		w.foreignState("argocd_application", kube.Fields{"metadata": []any{kube.Fields{"name": "GROUP", "namespace": "team-GROUP"}}})
		declare := func(more string) *world {
			return w.config(hubApplication("wait_for = \"none\"\n"+more, `path = "edited"`)+moved,
				"argocd_application", "idp_argocd_application.this")
		}
		declare("").fails("plan", `set namespace = "team-GROUP"`)
		declare(`namespace = "team-GROUP"`).apply("moved from", "0 added, 1 changed, 0 destroyed")
		w.planIsEmpty()
		w.equal("the paths of the moved Application and of its namesake", kube.MapSlice(before, func(app *kube.Object) string {
			return kube.String(w.get(platform.Hub, kube.RefOf(app)).Object, "spec", "source", "path")
		}), []string{"edited", "apps"})
	})
}

func TestMoveOfAProject(t *testing.T) {
	overBothTransports(t, func(w *world) {
		before := w.foreignObjects(`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: GROUP, namespace: argocd},
		  spec: {sourceRepos: ["*"], orphanedResources: {warn: true}, roles: [{name: ci, jwtTokens: [{iat: 1, id: pipeline}]}]}}`)[0]
		w.foreignState("argocd_project", kube.Fields{"metadata": []any{before.Object["metadata"]}})
		w.config(`resource "idp_argocd_project" "this" {
		  name         = "GROUP"
		  source_repos = ["*"]
		  extra        = yamlencode({ orphanedResources = { warn = true } })
		  role { name = "ci" }
		}`+moved, "argocd_project", "idp_argocd_project.this").apply("moved from", "0 added, 1 changed, 0 destroyed")
		w.planIsEmpty()
		w.equal("the spec", w.get(platform.Hub, kube.RefOf(before)).Object["spec"], before.Object["spec"])
	})
}

// foreignObjects makes objects on the hub as kubectl would, and removes them after the test.
func (w *world) foreignObjects(manifests ...string) []*kube.Object {
	w.Helper()
	return kube.MapSlice(manifests, func(manifest string) *kube.Object {
		obj := w.writtenBy(platform.Hub, "kubectl", manifest)
		w.Cleanup(func() {
			if err := platform.Hub.Remove(context.WithoutCancel(w.Context()), kube.RefOf(obj)); err != nil && kube.Classify(err) != kube.Gone {
				w.Error(err)
			}
		})
		return obj
	})
}

func foreignApplication(namespace, name, repoURL, more string) string {
	return fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: %s, labels: {hub: GROUP}},
  spec: {project: default, source: {repoURL: %q, path: apps}, destination: {server: %q, namespace: GROUP}, %s}}`,
		name, namespace, repoURL, inCluster, more)
}
