package readiness

import (
	"strings"
	"testing"
	"time"
)

func TestManagedResourceErrorsThatNeedAPerson(t *testing.T) {
	for message, want := range map[string]struct {
		grace time.Duration
		hint  string
	}{
		"`spec.managementPolicies` is set to a value([Observe Update]) which is not supported":      {ShortGrace, "Upgrade"},
		"`spec.managementPolicies` is set to a non-default value but the feature is not enabled":    {ShortGrace, "--enable-management-policies"},
		"refuse to update the external resource because the following update requires replacing it": {LongGrace, "never replaces"},
		"diff contains fields that require resource replacement: name":                              {LongGrace, "never replaces"},
		"Resource x has lifecycle.prevent_destroy set":                                              {LongGrace, "never replaces"},
	} {
		got := Judge(object(t, "example.com/v1 Disk", "spec: {forProvider: {}}, "+status("Ready=True", "Synced=False/ReconcileError/"+message)))
		if got.Grace != want.grace || !strings.Contains(got.Hint, want.hint) {
			t.Errorf("%s: got the grace %s and the hint %q", message, got.Grace, got.Hint)
		}
	}
}
