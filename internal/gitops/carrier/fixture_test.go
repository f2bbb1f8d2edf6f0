package carrier

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitrepo"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	repoURL    = "https://git.invalid/platform.git"
	objectFile = "clusters/argocd/configmap_default_a.yaml"
	objectYAML = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: a}, data: {k: v}}"
)

var (
	objectRef = kube.ConfigMap.Named("default", "a")
	appRef    = kinds.Application.Named(clusterstest.HubNamespace, "carrier")
)

// branch is a Repository in memory. The real one is tested against a Git server.
type branch map[string]string

func (b branch) Branch(context.Context) (gitrepo.Tree, error) { return b, nil }

func (b branch) Files(folder string) (files []gitrepo.File, _ error) {
	for _, name := range slices.Sorted(maps.Keys(b)) {
		if text := b[name]; path.Dir(name) == folder {
			files = append(files, gitrepo.File{Path: name, Hash: text, Read: func() ([]byte, error) { return []byte(text), nil }})
		}
	}
	return files, nil
}

func (b branch) Commit(_ context.Context, edit gitrepo.Edit) (gitrepo.Result, error) {
	changes, err := edit.Changes(b)
	for name, content := range changes {
		if b[name] = string(content); content == nil {
			delete(b, name)
		}
	}
	return gitrepo.Result{}, err
}

// fixture is a hub that has the object a, which Terraform has made, and an Application that reads the hub's folder.
type fixture struct {
	*testing.T
	*kubetest.Store
	other    *kubetest.Store
	git      branch
	manager  lifecycle.Manager
	owned    lifecycle.Managed
	warnings []string
}

func run(t *testing.T, test func(f *fixture)) {
	kubetest.Run(t, func(t *testing.T) {
		f := &fixture{T: t, Store: clusterstest.NewHub(t), other: kubetest.New(t), git: branch{}}
		registry := clusterstest.Registry(map[string]kube.Store{clusters.ArgoCD: f.Store, "other": f.other})
		f.manager = lifecycle.Manager{
			Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, GitOps: gitops.Tracker{HubNamespace: clusterstest.HubNamespace},
			Carrier:   &Carrier{Repository: f.git, URL: repoURL, Branch: "main", Root: "clusters"},
			OnWarning: func(summary, detail string) { f.warnings = append(f.warnings, summary+": "+detail) },
		}
		f.Put("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cm}}")
		f.application("carrier", "path: clusters/argocd")
		f.own(objectYAML)
		test(f)
	})
}

func (f *fixture) application(name, source string) {
	f.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: ` + name + `},
  spec: {destination: {name: in-cluster}, source: {repoURL: "` + repoURL + `", ` + source + `}}}`)
}

func (f *fixture) own(manifest string) {
	declared := kubetest.Parse(f.T, manifest)
	f.owned = lifecycle.Managed{Cluster: clusters.ArgoCD, Declared: declared, UID: f.PutAs(kube.FieldManager, declared.DeepCopy()).GetUID()}
}

func (f *fixture) handOver() lifecycle.Change {
	inGit := f.owned
	inGit.InGit = true
	return lifecycle.Change{Prior: &f.owned, Desired: inGit}
}

func (f *fixture) takeBack() lifecycle.Change {
	return lifecycle.Change{Prior: new(f.handOver().Desired), Desired: f.owned}
}

// synced leaves what Argo CD does once it has applied the object from file.
func (f *fixture) synced(file string) {
	f.git[objectFile] = file
	f.Edit(appRef, "status: {sync: {status: Synced}, resources: [{version: v1, kind: ConfigMap, namespace: default, name: a}]}")
	f.EditAs(kinds.ArgoCDFieldManager, objectRef, `metadata: {annotations: {argocd.argoproj.io/tracking-id: "carrier:/ConfigMap:default/a"}}`)
}

func (f *fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) failsWith(err error, want string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.Errorf("got %v, want an error with %q", err, want)
	}
}

func (f *fixture) warned(want string) {
	f.Helper()
	if all := strings.Join(f.warnings, "\n"); !strings.Contains(all, want) {
		f.Errorf("no warning has %q:\n%s", want, all)
	}
}

// refused checks that both the plan and the apply fail, and that Git stays as it is.
func (f *fixture) refused(change lifecycle.Change, want string) {
	f.Helper()
	before := maps.Clone(f.git)
	err := f.manager.PlanFlips(f.Context(), change)
	f.failsWith(err, want)
	f.equal("whether the plan's error is a refusal", errors.As(err, new(lifecycle.Refusal)), true)
	f.failsWith(f.manager.PrepareFlips(f.Context(), change), want)
	f.equal("Git", f.git, before)
}
