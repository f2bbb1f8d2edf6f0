package lifecycle_test

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestARetryKeepsTheFinalizersOfOthers(t *testing.T) {
	for name, wanted := range map[string][]string{"ours is still declared": {"example.com/ours"}, "ours is not": nil} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				prior := f.created("{k: v}")
				failed, next := f.declare("a", "{k: v}"), f.declare("a", "{k: v}")
				failed.Declared.SetFinalizers([]string{"example.com/ours"})
				kube.SetList(next.Declared.Object, wanted, "metadata", "finalizers")
				_, err := f.apply(failed, &prior)
				f.must(err)
				f.Edit(ref, "metadata: {finalizers: [example.com/ours, example.com/hook]}")

				found, err := f.run("us").Refresh(f.Context(), prior)
				f.must(err)
				f.equal("what a plan shows", found.Drift.GetFinalizers(), []string{"example.com/ours"})
				f.finished(next, &prior)
				f.equal("finalizers", f.Object(ref).GetFinalizers(), append(wanted, "example.com/hook"))
			})
		})
	}
}
