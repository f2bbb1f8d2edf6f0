package secretsync

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestValuesAgainstALiveSecret(t *testing.T) {
	live := kubetest.Parse(t, `{apiVersion: v1, kind: Secret, data: {ours: MQ==, empty: "", shared: MQ==, theirs: MQ==}, metadata: {name: a, managedFields: [
	  {manager: `+kube.FieldManager+`, operation: Apply, fieldsV1: {"f:data": {"f:ours": {}, "f:empty": {}, "f:shared": {}}}},
	  {manager: kubectl, operation: Update, fieldsV1: {"f:data": {"f:shared": {}, "f:theirs": {}}}}]}}`)
	for name, c := range map[string]struct {
		values   Values
		changes  string
		removals kube.Fields
	}{
		"the same":           {Values{"ours": "1", "empty": "", "shared": "1"}, "", kube.Fields{}},
		"another value":      {Values{"ours": "2", "empty": "", "shared": "1"}, `changes ["ours"]`, kube.Fields{}},
		"a new empty value":  {Values{"ours": "1", "empty": "", "shared": "1", "new": ""}, `adds ["new"]`, kube.Fields{}},
		"another's key":      {Values{"ours": "1", "empty": "", "shared": "1", "theirs": "1"}, `takes over ["theirs"]`, kube.Fields{}},
		"a dropped key":      {Values{"ours": "", "shared": "1"}, `changes ["ours"], removes ["empty"]`, kube.Fields{}},
		"every key, dropped": {nil, `removes ["empty" "ours" "shared"]`, kube.Fields{"data": kube.Fields{"shared": nil}}},
	} {
		if got := c.values.Changes(live); got != c.changes {
			t.Errorf("%s: got %s, want %s", name, got, c.changes)
		}
		if diff := cmp.Diff(c.removals, c.values.SharedRemovals(live)); diff != "" {
			t.Errorf("%s: the patch (-want +got):\n%s", name, diff)
		}
	}
}

func TestValuesThatNoSecretCanHold(t *testing.T) {
	for says, values := range map[string]Values{
		`needs the key "tls.key"`: {"tls.crt": "x"},
		"holds at most":           {"tls.crt": "x", "tls.key": strings.Repeat("x", maxSecretBytes)},
	} {
		if err := values.CheckNew("kubernetes.io/tls"); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
	if err := (Values{"tls.crt": "", "tls.key": ""}).CheckNew("kubernetes.io/tls"); err != nil {
		t.Errorf("placeholders for a controller to fill: %v", err)
	}
}
