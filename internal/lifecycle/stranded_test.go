package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
)

// State still says "gitops" after such a run, so putting the configuration back plans nothing.
func TestARefreshWarnsOfATakeBackThatWasGivenUp(t *testing.T) {
	const shieldInGit = "metadata: {annotations: {" + kinds.SyncOptionsAnnotation + `: "Prune=false,Delete=false,Reason=deletion_protection"}}`
	for name, c := range map[string]struct {
		protected, begun bool
		entry, want      string
	}{
		"never begun":                 {entry: inGit},
		"never begun, protected":      {protected: true, entry: inGit},
		"its removal awaits a review": {begun: true, entry: inGit, want: "has not finished"},
		"its file is gone":            {begun: true, entry: leftGit, want: "neither Git nor Terraform"},
		"its file is gone, protected": {protected: true, begun: true, entry: leftGit, want: "neither Git nor Terraform"},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithoutApply(t, func(f fixture) {
				o := f.declare("a", "{k: v}")
				o.UID = f.PutAs(kinds.ArgoCDFieldManager, o.Declared.DeepCopy()).GetUID()
				f.EditAs(kinds.ArgoCDFieldManager, ref, trackedByID)
				if c.protected {
					f.EditAs(kinds.ArgoCDFieldManager, ref, shieldInGit)
				}
				f.carrierLists(inGit)
				if c.begun {
					f.equal("refused while Git has it", f.takeBack(o) != nil, true)
				}
				f.carrierLists(c.entry)

				var warnings []string
				m := f.withHub()
				m.OnWarning = func(summary, _ string) { warnings = append(warnings, summary) }
				o.InGit = true
				_, err := m.Refresh(f.Context(), o)
				f.must(err)
				if got := strings.Join(warnings, "; "); !strings.Contains(got, c.want) || (c.want == "") != (got == "") {
					t.Errorf("the warnings are %q, want %q", got, c.want)
				}
			})
		})
	}
}
