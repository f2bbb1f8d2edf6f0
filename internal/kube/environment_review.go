package kube

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd/api"
)

// overridingVariables can change a setting that the configuration, or its kubeconfig, already has.
var overridingVariables = []string{
	"KUBE_HOST", "KUBE_CTX", "KUBE_CTX_CLUSTER", "KUBE_CTX_AUTH_INFO", "KUBE_PROXY_URL",
	"KUBE_TOKEN", "KUBE_USER", "KUBE_CLIENT_CERT_DATA", "KUBE_CLUSTER_CA_CERT_DATA", "KUBE_INSECURE", "KUBE_TLS_SERVER_NAME",
}

// ReviewEnvironment tells what WithEnvironment would change about a connection that the configuration has
// chosen: its server, its route, how it checks the server, or its identity. Filling a gap is no change.
// It fails if a variable sends a configured context to another server.
func (c Connection) ReviewEnvironment(getenv func(string) string) (warnings []string, err error) {
	if !c.HasAddress() && c.Context == "" && c.ContextCluster == "" {
		return nil, nil
	}
	// Each variable is added in turn, and is blamed for the difference that it makes.
	pending := slices.DeleteFunc(slices.Clone(overridingVariables), func(name string) bool { return getenv(name) == "" })
	withoutPending := func(name string) string {
		if slices.Contains(pending, name) {
			return ""
		}
		return getenv(name)
	}
	for len(pending) > 0 {
		variable := pending[0]
		before, beforeErr := c.routeWith(withoutPending)
		pending = pending[1:]
		after, afterErr := c.routeWith(withoutPending)
		switch change := before.changeTo(after); {
		case afterErr != nil && beforeErr == nil:
			warnings = append(warnings, fmt.Sprintf("%s makes the connection unusable: %s", variable, afterErr))
		case afterErr != nil && c.HasAddress() && strings.HasPrefix(variable, "KUBE_CTX"):
			// The file may be written later in this run, when nothing can warn any more.
			warnings = append(warnings, variable+" may choose another cluster or user in the kubeconfig, which cannot be read yet")
		case afterErr != nil, beforeErr != nil, change == "":
		case before.cluster.Server != after.cluster.Server && c.Context != "" && variable == "KUBE_CTX_CLUSTER":
			return nil, fmt.Errorf("config_context %q leads to %s, but %s sends it to %s: unset the variable, or set config_context_cluster",
				c.Context, before.cluster.Server, variable, after.cluster.Server)
		default:
			warnings = append(warnings, variable+" "+change)
		}
	}
	return warnings, nil
}

// route is where a connection leads, and as whom.
type route struct {
	cluster api.Cluster
	user    api.AuthInfo
}

func (c Connection) routeWith(getenv func(string) string) (route, error) {
	merged, err := c.WithEnvironment(getenv)
	if err != nil {
		return route{}, err
	}
	cluster, user, err := merged.resolve()
	if err != nil {
		return route{}, err
	}
	return route{*cluster, *user}, nil
}

// changeTo describes the gravest difference, or is "". It quotes no credential and no proxy, whose URL may hold one.
func (r route) changeTo(other route) string {
	from, to := r.cluster, other.cluster
	trustOf := func(cluster api.Cluster) string {
		return cmp.Or(CleanText(string(cluster.CertificateAuthorityData)), cluster.CertificateAuthority)
	}
	switch {
	case from.Server != to.Server:
		return fmt.Sprintf("sends the connection to %s in place of %s", to.Server, from.Server)
	case from.ProxyURL != to.ProxyURL:
		return "sends the connection to " + to.Server + " through a proxy that the configuration does not name"
	case to.InsecureSkipTLSVerify && !from.InsecureSkipTLSVerify:
		return "turns off the check of the certificate of " + to.Server
	case trustOf(from) != "" && trustOf(from) != trustOf(to), from.TLSServerName != "" && from.TLSServerName != to.TLSServerName:
		return "replaces how the certificate of " + to.Server + " is checked"
	case !sameIdentity(r.user, api.AuthInfo{}) && !sameIdentity(r.user, other.user):
		return "replaces the connection's own credential for " + to.Server
	}
	return ""
}

func sameIdentity(a, b api.AuthInfo) bool {
	// These differ with where a user was read from, and not with who it is.
	a.LocationOfOrigin, a.Extensions, a.ImpersonateUserExtra = b.LocationOfOrigin, b.Extensions, b.ImpersonateUserExtra
	return reflect.DeepEqual(a, b)
}
