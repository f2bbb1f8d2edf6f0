package provider

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestNotifyBlockIsValidated(t *testing.T) {
	const url = "https://events.example.com/s3cret"
	for name, test := range map[string]struct {
		block fields
		want  string
	}{
		"a URL is enough":      {fields{"url": url}, ""},
		"a token from a file":  {fields{"url": url, "token": "s3cret\n"}, ""},
		"a URL still to come":  {fields{"url": tftypes.UnknownValue, "token": "s3cret"}, ""},
		"no URL":               {fields{"token": "s3cret"}, "needs url"},
		"an empty URL":         {fields{"url": ""}, "needs url"},
		"no scheme":            {fields{"url": "events.example.com/s3cret"}, "must be an https://"},
		"a malformed URL":      {fields{"url": url + "%zz"}, "must be an https://"},
		"a password":           {fields{"url": "https://ann:s3cret@events.example.com"}, "give the credential as token"},
		"a token of two lines": {fields{"url": tftypes.UnknownValue, "token": "s3cret\nmore"}, "line break"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t)
			config := fields{"notify": test.block}
			resp, err := c.server.ValidateProviderConfig(t.Context(), &tfprotov6.ValidateProviderConfigRequest{Config: c.encode(c.schemas.Provider, config)})
			c.ok(err)
			got := told(resp.Diagnostics)
			if (got == "") != (test.want == "") || len(resp.Diagnostics) > 1 || !strings.Contains(got, test.want) || strings.Contains(got, "s3cret") {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if test.want == "" {
				c.configure(config)
			}
		})
	}
}
