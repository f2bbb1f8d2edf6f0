package acceptance

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestExampleHubFromNothing(t *testing.T) {
	w := newWorld(t)
	hub := must(platform.StartCluster(t.Context(), "empty"))(t)
	defer hub.Stop()
	install := string(must(os.ReadFile(filepath.Join(must(sandbox.ArgoCDProgram().Source(t.Context()))(t), "manifests", "install.yaml")))(t))
	var installed, workloads []kube.Ref
	for _, obj := range must(kube.ParseDocuments(install))(t) {
		if !slices.Contains([]string{"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding"}, obj.GetKind()) {
			obj.SetNamespace(sandbox.ArgoCDNamespace)
		}
		if installed = append(installed, kube.RefOf(obj)); obj.GetAPIVersion() == "apps/v1" {
			workloads = append(workloads, kube.RefOf(obj))
		}
	}
	w.ok(w.CopyExample("hub-from-nothing"))
	w.file("git/argocd/install.yaml", install)
	w.ok(sandbox.WriteFiles(w.repo().Dir, map[string]string{"argocd/install.yaml": install}))
	w.ok(w.repo().CommitTree(t.Context(), "examples/hub-from-nothing/git"))
	w.Env = append(append(w.Env, platform.ExampleVariables(w.repo())...), "TF_VAR_hub_kubeconfig="+hub.KubeconfigPath, "TF_VAR_group="+w.group)
	w.ok(w.LinkProvider(platform.Mirror()))

	run := w.start("apply", "-var=install=true")
	for _, ref := range slices.Concat(workloads, installed) {
		w.eventually(ref.String()+" exists", func() bool {
			run.stillWaiting()
			return w.exists(hub, ref)
		})
	}
	registrations := func() int {
		secrets, _, err := hub.List(t.Context(), kinds.ClusterSecrets(sandbox.ArgoCDNamespace))
		w.ok(err)
		return len(secrets)
	}
	w.equal("the registrations before Argo CD runs", registrations(), 0)
	var pods sync.WaitGroup
	defer pods.Wait()
	ctx, stopPods := context.WithCancel(t.Context())
	defer stopPods()
	pods.Go(func() {
		if err := platform.StandForPods(ctx, hub, workloads); ctx.Err() == nil {
			t.Errorf("Argo CD does not run: %v", err)
			_ = run.cmd.Cancel()
		}
	})
	run.exits(0, "5 added")
	w.equal("the registrations", registrations(), 1)
	handedOver := func() (uids string) {
		for _, ref := range installed {
			w.expectManager(hub, ref, kube.FieldManager, false)
			w.expectManager(hub, ref, "argocd-controller", true)
			uids += fmt.Sprintln(ref, w.get(hub, ref).GetUID())
		}
		return uids
	}
	before := handedOver()

	w.apply("0 added, 0 changed, 1 destroyed")
	w.equal("the objects, once the installer has left state", handedOver(), before)
}
