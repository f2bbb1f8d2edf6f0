package sandbox

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ExampleVariables point the configurations under examples at this sandbox.
func (s *Sandbox) ExampleVariables(repository *Repository) []string {
	return []string{
		"TF_VAR_hub_kubeconfig=" + s.Hub.KubeconfigPath,
		"TF_VAR_spaces_kubeconfig=" + s.Host.KubeconfigPath,
		"TF_VAR_repo_url=" + repository.URL,
	}
}

// serveToExample serves the repository over HTTPS, and returns the variables under which an example may push to it.
func (r *Repository) serveToExample(ctx context.Context, urlVariable string) ([]string, error) {
	const username = "platform"
	token := newToken()
	url, err := r.ServeHTTPS(ctx, func(user, password string) bool { return user == username && password == token })
	return []string{
		"TF_VAR_" + urlVariable + "=" + url, "TF_VAR_git_username=" + username, "TF_VAR_git_password=" + token, "TF_VAR_git_ca_certificate=" + r.sandbox.CA(),
	}, err
}

// SyncedObjects reads the objects that an Application has synced into c, in the order of their last write.
func (c *Cluster) SyncedObjects(ctx context.Context, app *kube.Object) ([]*kube.Object, error) {
	var objects []*kube.Object
	for _, r := range kube.Maps(app.Object, "status", "resources") {
		gv := schema.GroupVersion{Group: kube.String(r, "group"), Version: kube.String(r, "version")}
		obj, err := c.Get(ctx, kube.Type{APIVersion: gv.String(), Kind: kube.String(r, "kind")}.Named(kube.String(r, "namespace"), kube.String(r, "name")))
		if err != nil {
			return nil, err
		}
		objects = append(objects, obj)
	}
	// With one etcd behind them, resource versions are one sequence.
	revision := func(obj *kube.Object) int {
		number, _ := strconv.Atoi(obj.GetResourceVersion())
		return number
	}
	slices.SortFunc(objects, func(a, b *kube.Object) int { return cmp.Compare(revision(a), revision(b)) })
	return objects, nil
}

// Wave is an object's sync wave.
func Wave(obj *kube.Object) string {
	return cmp.Or(kube.Annotation(obj, "argocd.argoproj.io/sync-wave"), "0")
}
