package lifecycle_test

import (
	"context"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestAnObjectIsNotForgottenWhileItsRemnantsCannotBeListed(t *testing.T) {
	for cause, wantError := range map[error]bool{
		kubetest.ErrUnavailable: true, kubetest.ErrUnauthorized: true, context.Canceled: true,
		kubetest.ErrForbidden: false, kube.NotYetf("no such kind"): false,
	} {
		withAndWithoutApply(t, func(f fixture) {
			o := f.created("{k: v}")
			f.Remove(ref)
			m := f.run("us")
			m.Guards = lifecycle.Guards{ref.GroupKind(): {
				Remnants: func(context.Context, lifecycle.Manager, lifecycle.Managed) ([]*kube.Object, error) { return nil, cause },
			}}
			_, err := m.Refresh(f.Context(), o)
			f.equal("whether a refresh fails at "+cause.Error(), err != nil, wantError)
			f.equal("whether a destroy fails at "+cause.Error(), m.Remove(f.Context(), o, m.Delete) != nil, wantError)
		})
	}
}
