package lifecycle_test

import (
	"context"
	"slices"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// sharedSubjects applies as a server does to a keyed list whose items another manager owns too: it removes none.
type sharedSubjects struct{ *kubetest.Store }

func (s sharedSubjects) Apply(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	obj = obj.DeepCopy()
	subjects := kube.Maps(obj.Object, "spec", "subjects")
	for _, live := range kube.Maps(s.Object(kube.RefOf(obj)).Object, "spec", "subjects") {
		if !slices.ContainsFunc(subjects, func(sent kube.Fields) bool { return sent["name"] == live["name"] }) {
			subjects = append(subjects, live)
		}
	}
	kube.SetList(obj.Object, subjects, "spec", "subjects")
	return s.Store.Apply(ctx, obj)
}

func TestADroppedItemOfAKeyedListGoesAfterAnImport(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		store := kubetest.New(t, kinds.ObjectRoleBinding)
		f := fixture{t, store, clusterstest.Registry(map[string]kube.Store{clusters.Spaces: sharedSubjects{store}})}
		binding := func(subjects string) lifecycle.Managed {
			return lifecycle.Managed{Cluster: clusters.Spaces, Declared: kubetest.Parse(t, `{apiVersion: authorization.spaces.upbound.io/v1alpha1,
				kind: ObjectRoleBinding, metadata: {namespace: default, name: teams}, spec: {subjects: [`+subjects+`]}}`)}
		}
		const kept, dropped, theirs = "{name: kept, role: viewer},", "{name: dropped, role: admin},", "{name: theirs, role: editor},"
		live := store.PutAs(kubetest.OtherManager, binding(kept+dropped+theirs).Declared)
		prior := binding(kept + dropped)
		_, err := f.apply(binding(kept), &prior)
		f.must(err)
		f.equal("the spec", store.Object(kube.RefOf(live)).Object["spec"], binding(kept + theirs).Declared.Object["spec"])
	})
}
