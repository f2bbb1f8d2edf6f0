package clusters

import (
	"context"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Credentials is how the provider reaches a cluster at this moment. Every value is inline: none names a file or a plugin.
type Credentials struct {
	Endpoint
	Token                        string
	ClientCertificate, ClientKey []byte
	Kubeconfig                   string
}

// Credentials returns the current credentials for a cluster. It may run a credential plugin or exchange a token.
func (v View) Credentials(ctx context.Context, name string) (Credentials, error) {
	found, err := v.cluster(ctx, name)
	if err != nil {
		return Credentials{}, err
	}
	if found.config == nil {
		return Credentials{}, fmt.Errorf("cluster %q is reached through Argo CD's API, which has no Kubernetes credentials", name)
	}
	c := Credentials{Endpoint: found.endpoint, ClientCertificate: found.config.CertData, ClientKey: found.config.KeyData}
	if c.Token, err = kube.CurrentToken(ctx, found.config); err != nil {
		return Credentials{}, fmt.Errorf("getting a token for cluster %q: %w", name, err)
	}
	if c.Token == "" && c.ClientKey == nil {
		return Credentials{}, fmt.Errorf("the connection to cluster %q has neither a token nor a client certificate to pass on", name)
	}
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters: map[string]*api.Cluster{name: {
			Server: c.Server, CertificateAuthorityData: c.CACertificate, InsecureSkipTLSVerify: c.Insecure, TLSServerName: c.ServerName,
		}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: c.Token, ClientCertificateData: c.ClientCertificate, ClientKeyData: c.ClientKey}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	c.Kubeconfig = string(kubeconfig)
	return c, err
}
