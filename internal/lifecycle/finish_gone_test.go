package lifecycle_test

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestFinishAcceptsAnObjectThatGoesBeforeItsMarkDoes(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		run := f.run("us")
		applied, err := run.Apply(f.Context(), lifecycle.Change{Desired: f.declare("brief", "{k: v}")})
		f.must(err)
		f.Before(kubetest.Verbs(kubetest.Patch), func(kubetest.Request) error {
			f.Remove(applied.Ref().Ref)
			return nil
		}).Once()
		f.must(run.Finish(f.Context(), lifecycle.Written{applied}))
		f.equal("whether it is gone", f.Object(applied.Ref().Ref) == nil, true)
	})
}
