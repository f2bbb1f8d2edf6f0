package engine

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestHideCredentialsSparesOnlyThoseThatWereGiven(t *testing.T) {
	texts := func(values map[string]any) tftypes.Value {
		elements := map[string]tftypes.Value{}
		for name, value := range values {
			elements[name] = tftypes.NewValue(tftypes.String, value)
		}
		return tftypes.NewValue(tftypes.Map{ElementType: tftypes.String}, elements)
	}
	const own = "https://me:mine@example.com"
	plan := texts(map[string]any{"argument": own, "echo": tftypes.UnknownValue, "output": tftypes.UnknownValue, "unset": nil})
	state := texts(map[string]any{"argument": own, "echo": "at " + own, "output": "https://ann:pw@example.com", "unset": nil})
	want := texts(map[string]any{"argument": own, "echo": "at " + own, "output": "https://REDACTED@example.com", "unset": nil})
	var diags diag.Diagnostics
	if diff := cmp.Diff(want, HideCredentials(plan, state, &diags)); diff != "" || diags.WarningsCount() != 1 {
		t.Errorf("%d warnings, want 1, and the diff (-want +got):\n%s", diags.WarningsCount(), diff)
	}
}
