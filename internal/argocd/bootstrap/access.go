package bootstrap

import (
	"cmp"
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Access is a cluster Secret's server and config. It holds a credential.
type Access struct {
	Server string
	config accessConfig
	// chosen means that a person may have chosen a secret in config.
	chosen bool
}

// route is where the hub reaches the cluster, and how it recognises it.
func (r Registrar) route(ctx context.Context, view clusters.View, spec Spec) (access Access, err error) {
	var endpoint clusters.Endpoint
	switch {
	case r.source(ctx, view, spec) == fromHub:
		return Access{Server: kinds.InClusterServer}, nil
	case !r.Standalone(spec):
		if endpoint, err = view.Endpoint(ctx, spec.Cluster); err != nil {
			return Access{}, err
		}
	}
	if access.Server, err = argocd.CleanServer(cmp.Or(spec.Server, endpoint.Server)); err != nil {
		return Access{}, err
	}
	access.config.ProxyURL = kube.CleanText(spec.ProxyURL)
	tls := &access.config.TLS
	tls.ServerName = spec.TLSServerName
	if spec.Server == "" {
		tls.ServerName = cmp.Or(spec.TLSServerName, endpoint.ServerName)
	}
	if spec.CACertificate != "" {
		tls.CA, err = kube.CleanPEM("ca_certificate", spec.CACertificate)
		return access, err
	}
	tls.CA = endpoint.CACertificate
	tls.Insecure = endpoint.Insecure
	return access, nil
}

// Access reads what the cluster Secret should hold now. It writes nothing.
func (r Registrar) Access(ctx context.Context, view clusters.View, spec Spec) (Access, error) {
	access, err := r.route(ctx, view, spec)
	if err != nil {
		return Access{}, err
	}
	switch r.source(ctx, view, spec) {
	case FromConnectionSecret:
		var kubeconfig string
		var connection kube.Connection
		if kubeconfig, err = view.OwnKubeconfig(ctx, spec.Cluster); err == nil {
			connection, err = kube.ConnectionFromKubeconfig(kubeconfig)
		}
		access.config.BearerToken = connection.Token
		access.config.TLS.Cert, access.config.TLS.Key = []byte(connection.ClientCertificate), []byte(connection.ClientKey)
	case FromServiceAccount:
		access.config.BearerToken, err = spec.Credentials.ServiceAccount.token(ctx, view, spec.Cluster)
	case FromExec, FromUpboundToken:
		access.config.Exec = spec.Credentials.Exec
	case FromToken:
		access.config.BearerToken, err = CleanToken(spec.Credentials.Token)
	case FromClientCertificate:
		access.config.TLS.Cert, access.config.TLS.Key, err = CleanKeyPair(spec.Credentials.ClientCertificate, spec.Credentials.ClientKey)
	case FromAWS:
		access.config.AWS = spec.Credentials.AWS
	}
	access.chosen = spec.Credentials.Source == FromToken || access.config.ProxyURL != ""
	return access, err
}
