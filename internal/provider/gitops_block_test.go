package provider

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

func TestGitOpsBlockIsValidated(t *testing.T) {
	const https, scp = "https://git.example.com/repo.git", "git@git.example.com:repo.git"
	type arguments = map[string]any
	unknown := tftypes.UnknownValue
	for name, test := range map[string]struct {
		arguments arguments
		want      string
	}{
		"a URL is enough":           {arguments{"repo_url": https}, ""},
		"the root":                  {arguments{"repo_url": https, "path": "."}, ""},
		"no review":                 {arguments{"repo_url": https, "review_branch": ""}, ""},
		"a token still to come":     {arguments{"repo_url": https, "username": "ci", "password": unknown}, ""},
		"keys still to come":        {arguments{"repo_url": scp, "ssh_private_key": unknown, "known_hosts": unknown}, ""},
		"a branch still to come":    {arguments{"repo_url": https, "branch": unknown, "review_branch": "main"}, ""},
		"no URL":                    {arguments{}, "needs repo_url"},
		"an empty branch":           {arguments{"repo_url": https, "branch": ""}, "ranch is empty"},
		"an empty path":             {arguments{"repo_url": https, "path": ""}, "ath is empty"},
		"a path that leaves":        {arguments{"repo_url": https, "path": "../clusters"}, "must lead down"},
		"review on the default":     {arguments{"repo_url": unknown, "review_branch": "main"}, "are both"},
		"no host keys, key to come": {arguments{"repo_url": scp, "ssh_private_key": unknown}, "needs known_hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			object := func(of tftypes.Type, given arguments) tftypes.Value {
				members := map[string]tftypes.Value{}
				objectType, _ := of.(tftypes.Object)
				for name, memberType := range objectType.AttributeTypes {
					members[name] = tftypes.NewValue(memberType, given[name])
				}
				return tftypes.NewValue(of, members)
			}
			var block map[string]tftypes.Value
			if err := object(gitOpsBlock().Type().TerraformType(t.Context()), test.arguments).As(&block); err != nil {
				t.Fatal(err)
			}
			configType := providerSchema().Type().TerraformType(t.Context())
			config, err := tfprotov6.NewDynamicValue(configType, object(configType, arguments{"gitops": block}))
			if err != nil {
				t.Fatal(err)
			}
			server := providerserver.NewProtocol6(New("test"))()
			resp, err := server.ValidateProviderConfig(t.Context(), &tfprotov6.ValidateProviderConfigRequest{Config: &config})
			if err != nil {
				t.Fatal(err)
			}
			var details []string
			for _, diagnostic := range resp.Diagnostics {
				details = append(details, diagnostic.Detail)
			}
			if got := strings.Join(details, "\n"); (got == "") != (test.want == "") || len(details) > 1 || !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", details, test.want)
			}
		})
	}
}
