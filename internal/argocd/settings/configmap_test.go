package settings

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestTheConfigMapIsMadeOnlyWhereArgoCDIs(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		f := fixture{t, kubetest.New(t, kinds.AppProject)}
		f.store.AddNamespace("argocd")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		f.refused(Write(ctx, f.hub(), "a", Settings{RespectRBAC: "normal"}, nil), "make an AppProject in it first")

		f.store.PutAs(kubetest.OtherManager, kinds.AppProject.Named("argocd", "default").New())
		f.must(f.create("a", Settings{RespectRBAC: "normal"}))
		if diff := cmp.Diff(data{RespectRBACKey: "normal"}, f.data()); diff != "" {
			t.Errorf("the entries (-want +got):\n%s", diff)
		}
		f.must(f.remove("a"))
		if diff := cmp.Diff(data{"app.kubernetes.io/part-of": "argocd"}, f.store.Object(configMap).GetLabels()); diff != "" {
			t.Errorf("the labels after a destroy (-want +got):\n%s", diff)
		}
	})
}
