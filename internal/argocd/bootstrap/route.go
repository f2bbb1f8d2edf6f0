package bootstrap

import (
	"cmp"
	"context"
	"encoding/json"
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

// othersConfig is the part of a config that no argument stands for.
type othersConfig struct {
	ProxyURL           string `json:"proxyUrl,omitempty"`
	DisableCompression bool   `json:"disableCompression,omitempty"`
	// AWSAuth is never written, because Argo CD would prefer it to the credential that we write.
	AWSAuth *struct{} `json:"awsAuthConfig,omitempty"`
}

func othersConfigIn(secret *kube.Object) (others othersConfig) {
	config := cmp.Or(kube.SecretValue(secret, "config"), kube.SecretValue(secret, argocd.VisibleConfigKey))
	if json.Unmarshal([]byte(config), &others) != nil {
		return othersConfig{}
	}
	return others
}

// keptFor returns what a write that registers server keeps of live's config. live may be nil.
func keptFor(server string, live *kube.Object) othersConfig {
	if live == nil {
		return othersConfig{}
	}
	kept := othersConfigIn(live)
	kept.AWSAuth = nil
	if argocd.ServerOf(live) != server {
		kept.ProxyURL = ""
	}
	return kept
}

// CheckRoute refuses an address that the hub cannot use, and warns of settings that it may not be able to
// use or that a write would drop. live is the Secret to be written over, or nil.
func (r Registrar) CheckRoute(ctx context.Context, view clusters.View, spec Spec, live *kube.Object) error {
	route, err := r.route(ctx, view, spec)
	if err != nil {
		return err
	}
	if live != nil {
		r.warnOfDroppedConfig(route.Server, live)
	}
	if route.Server == kinds.InClusterServer {
		return nil
	}
	if route.config.TLS.Insecure {
		r.lifecycle.Warn("Argo CD will not check the certificate of cluster "+spec.Cluster, fmt.Sprintf(
			"The provider's connection skips TLS verification, and the registration copies that. The hub then sends its credential "+
				"to whoever answers at %s. Set ca_certificate to the cluster's CA bundle.", route.Server))
	}
	if spec.Server != "" {
		return nil // The user has said how the hub reaches the cluster.
	}
	endpoint, err := view.Endpoint(ctx, spec.Cluster)
	if err != nil {
		return err
	}
	if endpoint.Proxied && keptFor(route.Server, live).ProxyURL == "" {
		r.lifecycle.Warn(mayBeUnreachable+spec.Cluster, fmt.Sprintf(
			"The provider reaches %s through a proxy, and the registration has none. Set server to the address at which "+
				"the hub reaches the cluster. If that is the same address, setting it ends this warning.", route.Server))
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

// warnOfDroppedConfig names no value, as a proxy's URL may hold a password.
func (r Registrar) warnOfDroppedConfig(server string, live *kube.Object) {
	const summary = "This update removes a setting from the cluster Secret"
	others := othersConfigIn(live)
	if others.AWSAuth != nil {
		r.lifecycle.Warn(summary, fmt.Sprintf("%s has an awsAuthConfig, which the credential of this resource replaces. "+
			`To go on logging in through AWS, use the credentials source "exec" with the command argocd-k8s-auth, `+
			`or leave the Secret to another tool with registration = "external".`, kube.RefOf(live)))
	}
	if others.ProxyURL != keptFor(server, live).ProxyURL {
		r.lifecycle.Warn(summary, fmt.Sprintf("%s has a proxyUrl for %s, which is not kept for the new address %s. "+
			"If the hub still needs the proxy, add it to the Secret again. Later updates keep it.",
			kube.RefOf(live), argocd.ServerOf(live), server))
	}
}
