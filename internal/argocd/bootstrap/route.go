package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// This file tells where a cluster Secret's config would not serve the hub. Argo CD dials a cluster only
// once an Application targets it, so no wait can show that.

// ErrLoopback refuses to give the hub an address that only this machine can use.
var ErrLoopback = errors.New("Argo CD would take a loopback address for its own Pod") //nolint:staticcheck // It starts with a name.

const mayBeUnreachable = "Argo CD may be unable to reach cluster "

// CheckRoute refuses an address that the hub cannot use, and warns of settings that it may not be able to
// use or that a write would drop. live is the Secret to be written over, or nil.
func (r Registrar) CheckRoute(ctx context.Context, view clusters.View, spec Spec, live *kube.Object) error {
	if spec.Credentials.Source == FromExisting {
		return CheckExisting(spec, live)
	}
	route, err := r.route(ctx, view, spec)
	if err != nil {
		return err
	}
	if live != nil {
		r.warnOfDroppedConfig(spec, route, live)
	}
	if route.Server == kinds.InClusterServer {
		if source := spec.Credentials.Source; source == FromClientCertificate || source == FromAWS || source == FromExec {
			r.lifecycle.Warn("Argo CD ignores the credential of cluster "+spec.Cluster, fmt.Sprintf(
				"At %s it takes a token and nothing else, so it will deploy with all the rights of its own service account. "+
					"To have it use the source %q, set server to another address of the cluster.", route.Server, source))
		}
		return nil
	}
	if route.config.TLS.Insecure {
		r.lifecycle.Warn("Argo CD will not check the certificate of cluster "+spec.Cluster, fmt.Sprintf(
			"The provider's connection skips TLS verification, and the registration copies that. The hub then sends its credential "+
				"to whoever answers at %s. Set ca_certificate to the cluster's CA bundle.", route.Server))
	}
	if spec.Server != "" || spec.ProxyURL != "" {
		return nil // The user has said how the hub reaches the cluster.
	}
	endpoint, err := view.Endpoint(ctx, spec.Cluster)
	if err != nil {
		return err
	}
	if endpoint.Proxied && route.proxyOver(live) == "" {
		r.lifecycle.Warn(mayBeUnreachable+spec.Cluster, fmt.Sprintf(
			"The provider reaches %s through a proxy, and the registration has none. Set server to the address at which "+
				"the hub reaches the cluster, or proxy_url if the hub needs a proxy too. Either ends this warning.", route.Server))
	}
	return r.checkLoopback(ctx, view, spec, route.Server, live)
}

// checkLoopback accepts a hub that is on loopback too, as Argo CD may then be running on this machine.
func (r Registrar) checkLoopback(ctx context.Context, view clusters.View, spec Spec, server string, live *kube.Object) error {
	hub, err := view.Endpoint(ctx, clusters.ArgoCD)
	if err != nil || !isLoopback(server) {
		return err
	}
	isNew := live == nil || argocd.ServerOf(live) != server
	if isLoopback(hub.Server) {
		// The wait for an Application tries the address, and so does Argo CD's API when it registers a cluster.
		untried := spec.Application == nil && len(spec.ApplicationSets) == 0 && r.hub.Transport().Can(argocd.StoredSecrets)
		if isNew && untried {
			r.lifecycle.Warn(mayBeUnreachable+spec.Cluster, fmt.Sprintf(
				"%s is a loopback address, which works only if Argo CD runs on this machine and not in a Pod. This resource names no "+
					"Application that would show it. Set server to the address at which the hub reaches the cluster.", server))
		}
		return nil
	}
	problem := fmt.Errorf("the provider reaches cluster %q at %s. %w, so set server to the address at which the hub at %s reaches the cluster",
		spec.Cluster, server, ErrLoopback, hub.Server)
	if isNew {
		return problem
	}
	// A refusal would block every other change to a registration that exists already.
	r.lifecycle.Warn(mayBeUnreachable+spec.Cluster, fmt.Sprintf("The registration stays as it is, but %v.", problem))
	return nil
}

func isLoopback(server string) bool {
	parsed, err := url.Parse(server)
	if err != nil {
		return false
	}
	host := strings.ToLower(parsed.Hostname())
	ip := net.ParseIP(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// droppedConfig describes the settings that a write removes from live. The plan may not show them, as state lacks
// what is write-only or was imported as "existing". It never quotes a proxy's URL, which may hold a password.
func droppedConfig(spec Spec, route Access, live *kube.Object) (dropped []string) {
	before, after := configIn(live), route.config.TLS
	if before.AWS != nil && spec.Credentials.Source != FromAWS {
		dropped = append(dropped, `It has an awsAuthConfig, which the credential of this resource replaces. `+
			`To go on logging in through AWS, use the credentials source "aws".`)
	}
	if before.ProxyURL != "" && route.proxyOver(live) == "" {
		dropped = append(dropped, "It has a proxyUrl, and Argo CD will now reach "+route.Server+" directly. "+
			"If the hub still needs the proxy, set proxy_url or proxy_url_wo.")
	}
	if route.Server == kinds.InClusterServer {
		return dropped // Argo CD ignores the TLS settings of its own cluster.
	}
	if before.TLS.ServerName != "" && after.ServerName == "" {
		dropped = append(dropped, fmt.Sprintf("It has the TLS server name %q. To keep it, set tls_server_name.", before.TLS.ServerName))
	}
	if (before.TLS.Insecure || len(before.TLS.CA) > 0) && !after.Insecure && len(after.CA) == 0 {
		dropped = append(dropped, "It has a CA bundle or skips the check of the cluster's certificate, and Argo CD will now trust only "+
			"the public CAs of its image. Set ca_certificate to the cluster's CA bundle.")
	}
	return dropped
}

// warnOfDroppedConfig gives one warning, because Terraform shows only the first of several with the same summary.
func (r Registrar) warnOfDroppedConfig(spec Spec, route Access, live *kube.Object) {
	if dropped := droppedConfig(spec, route, live); len(dropped) > 0 {
		r.lifecycle.Warn("This update removes a setting from "+kube.RefOf(live).String(), strings.Join(dropped, "\n\n"))
	}
}
