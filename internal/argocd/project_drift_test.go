package argocd_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestWhatLoosensAProjectIsUndoneAndTheRestStays(t *testing.T) {
	const account = `server: s, defaultServiceAccount: team`
	for reason, c := range map[string]struct{ declared, live, want string }{
		"an account to sync as": {
			`{description: d}`, `{description: d, addedLater: 1, destinationServiceAccounts: [{` + account + `}]}`, `{description: d, addedLater: 1}`},
		"more namespaces for a declared account": {
			`{destinationServiceAccounts: [{` + account + `}]}`, `{destinationServiceAccounts: [{` + account + `, namespace: "*"}]}`,
			`{destinationServiceAccounts: [{` + account + `}]}`},
		"a window that covers less": {
			`{syncWindows: [{kind: deny}]}`, `{syncWindows: [{kind: deny, andOperator: true}]}`, `{syncWindows: [{kind: deny}]}`},
		"a later field of an account": {
			`{destinationServiceAccounts: [{` + account + `}]}`, `{destinationServiceAccounts: [{` + account + `, addedLater: 1}]}`, ""},
		"what only tightens": {
			`{description: d}`, `{description: d, signatureKeys: [{keyID: a}], permitOnlyProjectScopedClusters: true, addedLater: 1}`, ""},
	} {
		for _, noApply := range []bool{false, true} {
			t.Run(fmt.Sprint(reason, ", NoApply=", noApply), func(t *testing.T) {
				manager, store := hubWith(t, "AppProject", c.live)
				store.NoApply = noApply
				desired, prior := declare(t, "AppProject", c.declared), declare(t, "AppProject", c.declared)
				found, err := manager.Refresh(t.Context(), desired)
				if err != nil || (found.Drift != nil) != (c.want != "") {
					t.Fatalf("got the drift %v, and %v", found.Drift, err)
				}
				if found.Drift == nil {
					return
				}
				prior.Declared = found.Drift
				applied, err := manager.Apply(t.Context(), lifecycle.Change{Desired: desired, Prior: &prior})
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(declare(t, "AppProject", c.want).Declared.Object["spec"], applied.Object.Object["spec"]); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		}
	}
}
