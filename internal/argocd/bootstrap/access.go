package bootstrap

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The sources of the credential that Argo CD logs in with. None of them is the run's own.
const (
	FromConnectionSecret = "connection_secret"
	FromServiceAccount   = "service_account"
	FromExec             = "exec"
	FromUpboundToken     = "upbound_token"
	// fromHub is for the cluster that Argo CD runs in, which needs no credential.
	fromHub = "hub"
)

// Credentials says what Argo CD logs in with. An empty Source means the default for the cluster.
type Credentials struct {
	Source         string
	ServiceAccount ServiceAccount
	Exec           *Exec
}

// Exec is a credential plugin that runs in Argo CD's Pods.
type Exec struct {
	Command    string            `json:"command"`
	Args       []string          `json:"args,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	APIVersion string            `json:"apiVersion"`
}

// Access is a cluster Secret's server and config. It holds a credential.
type Access struct {
	Server string
	config accessConfig
}

type accessConfig struct {
	BearerToken string `json:"bearerToken,omitempty"`
	Exec        *Exec  `json:"execProviderConfig,omitempty"`
	TLS         struct {
		Insecure   bool   `json:"insecure"`
		ServerName string `json:"serverName,omitempty"`
		CA         []byte `json:"caData,omitempty"`
		Cert       []byte `json:"certData,omitempty"`
		Key        []byte `json:"keyData,omitempty"`
	} `json:"tlsClientConfig"`
}

// accessIn keeps what it can of a config that does not parse, which then differs from any we would write.
func accessIn(secret *kube.Object) Access {
	access := Access{Server: argocd.ServerOf(secret)}
	config := kube.SecretValue(secret, "config")
	if json.Unmarshal([]byte(config), &access.config) != nil {
		access.config.BearerToken = config
	}
	return access
}

func (a Access) configJSON(kept othersConfig) string {
	config := struct {
		accessConfig
		othersConfig
	}{a.config, kept}
	text, _ := json.Marshal(config) //nolint:errchkjson // Plain fields always encode.
	return string(text)
}

// writeAccess puts access in secret, which is to replace live. live is nil for a new Secret.
func (r Registrar) writeAccess(access Access, secret, live *kube.Object) {
	kube.SetSecretValue(secret, "server", access.Server)
	kube.SetSecretValue(secret, "config", access.configJSON(keptFor(access.Server, live)))
	salt := access.saltFor(live, r.hub.Transport().Can(argocd.StoredSecrets))
	salt.writeTo(secret)
	kube.Annotate(secret, digestAnnotation, access.digest(salt))
}

// source applies the default: the plane's own secret, nothing for the hub, and otherwise a service account.
func (r Registrar) source(ctx context.Context, view clusters.View, spec Spec) string {
	switch {
	case spec.Credentials.Source != "":
		return spec.Credentials.Source
	case clusters.IsPlane(spec.Cluster):
		return FromConnectionSecret
	case spec.Server == kinds.InClusterServer, spec.Server == "" && view.Same(ctx, spec.Cluster, clusters.ArgoCD):
		return fromHub
	}
	return FromServiceAccount
}

// route is where the hub reaches the cluster, and how it recognises it.
func (r Registrar) route(ctx context.Context, view clusters.View, spec Spec) (Access, error) {
	if r.source(ctx, view, spec) == fromHub {
		return Access{Server: kinds.InClusterServer}, nil
	}
	endpoint, err := view.Endpoint(ctx, spec.Cluster)
	if err != nil {
		return Access{}, err
	}
	var access Access
	if access.Server, err = kube.CleanServer(cmp.Or(spec.Server, endpoint.Server)); err != nil {
		return Access{}, err
	}
	tls := &access.config.TLS
	if spec.Server == "" {
		tls.ServerName = endpoint.ServerName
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
	}
	return access, err
}

// UpboundExec has Argo CD run the up program, which must be in its image, to exchange token.
// The exchanged token would expire, so it is the long-lived one that the hub keeps.
func UpboundExec(organization, token string) *Exec {
	return &Exec{
		Command: "up", Args: []string{"org", "token"}, APIVersion: "client.authentication.k8s.io/v1",
		Env: map[string]string{"ORGANIZATION": organization, "UP_TOKEN": kube.CleanText(token)},
	}
}
