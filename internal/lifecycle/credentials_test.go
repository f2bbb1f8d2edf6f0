package lifecycle_test

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestCredentialThatArrivesByDriftIsHiddenAndThenOverwritten(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		const own = `own: "https://me:mine@example.com"`
		state := f.created(`{` + own + `, kept: "https://example.com", dropped: "https://example.com"}`)
		ref := state.Ref().Ref
		f.Edit(ref, `{data: {kept: "https://ann:pw@example.com", dropped: "https://ann:pw@example.com"}}`)
		found, err := f.run("us").Refresh(f.Context(), state)
		f.must(err)
		f.equal("the drift", kube.StringMap(found.Drift.Object, "data"), map[string]string{
			"own": "https://me:mine@example.com", "kept": "https://REDACTED@example.com", "dropped": "https://REDACTED@example.com",
		})

		state.Declared = found.Drift
		desired := f.declare("a", `{`+own+`, kept: "https://example.com"}`)
		_, err = f.apply(desired, &state)
		f.must(err)
		f.equal("the data", f.Object(ref).Object["data"], desired.Declared.Object["data"])
	})
}
