package tfargocd

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func validateBootstrap(a tfschema.Arguments) error {
	if a.Given("cluster_resources") && a.Absent("namespaces") {
		return errors.New("cluster_resources only matters with namespaces: remove it, as Argo CD manages the whole cluster by default")
	}
	if a.StringValue("wait_for") == engine.WaitRegistered && a.Given("application_sets") {
		return errors.New(`application_sets names what to wait for, and wait_for = "registered" waits for none of it: remove one`)
	}
	awaited, _ := a["application_sets"].(types.List)
	skipped, _ := a["skip_application_sets"].(types.List)
	for _, name := range awaited.Elements() {
		if !name.IsUnknown() && slices.ContainsFunc(skipped.Elements(), name.Equal) {
			return fmt.Errorf("both application_sets and skip_application_sets name %s: remove it from one", name)
		}
	}
	return validateAccess(a)
}

// validateAccess checks that the cluster's name, its address and the credential go together.
func validateAccess(a tfschema.Arguments) error {
	if err := a.AtMostOneOf("proxy_url", "proxy_url_wo"); err != nil {
		return err
	}
	block, _ := a["credentials"].(types.Object)
	source := tfschema.Arguments(block.Attributes()).StringValue("source")
	if source == "" && !block.IsNull() {
		return nil // The source is not known yet.
	}
	if name := a.StringValue("cluster"); name != "" && (a.Absent("server") || !bootstrap.IsSupplied(source)) {
		if err := clusters.ValidateName(name); err != nil {
			return err
		}
	}
	if source == bootstrap.FromExisting {
		return validateExisting(a)
	}
	ownSecret := a.Absent("registration") || a.StringValue("registration") == registrationProvider
	if ownSecret && argocd.IsEKSARN(a.StringValue("server")) && source != bootstrap.FromNowhere {
		return errors.New(`only Amazon's managed Argo CD takes an ARN as server, and it logs in by itself: add credentials { source = "none" }. ` +
			`For an Argo CD of your own, set server to the cluster's endpoint and use the source "aws"`)
	}
	return nil
}

func validateExisting(a tfschema.Arguments) error {
	if a.Absent("server") {
		return errors.New(`the credentials source "existing" needs server: set it to the address in the cluster Secret`)
	}
	for _, name := range []string{"ca_certificate", "tls_server_name", "proxy_url", "proxy_url_wo"} {
		if a.Given(name) {
			return fmt.Errorf(`the credentials source "existing" keeps the Secret's TLS and proxy settings too: `+
				`remove %s, or choose a source such as "token"`, name)
		}
	}
	return nil
}

func isRegisteredServer(value string) error {
	_, err := argocd.CleanServer(value)
	return err
}

func isProxy(value string) error { return kube.CheckProxyURL(kube.CleanText(value)) }

func isProxyWithoutLogin(value string) error {
	if proxy, err := url.Parse(kube.CleanText(value)); err == nil && proxy.User != nil {
		return errors.New("the URL holds a user name or password, which would be stored in state: give it as proxy_url_wo")
	}
	return isProxy(value)
}
