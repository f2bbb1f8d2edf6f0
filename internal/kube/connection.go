package kube

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// Connection is how to reach one cluster. Nothing outside it is consulted: not KUBECONFIG, not
// ~/.kube/config, and not the Pod's service account unless InCluster is set.
type Connection struct {
	Host          string
	CACertificate string
	Insecure      bool
	TLSServerName string
	ProxyURL      string

	Token             string
	TokenFile         string
	ClientCertificate string
	ClientKey         string
	Username          string
	Password          string
	Exec              *api.ExecConfig

	Kubeconfig      string
	ConfigPaths     []string
	Context         string
	ContextCluster  string
	ContextAuthInfo string
	InCluster       bool

	// QPS limits requests a second, with bursts of Burst. Zero is no limit.
	QPS, Burst int

	// Tokens, if set, is the credential.
	Tokens TokenSource
	// Gateway is that of Client.
	Gateway bool
	// Explain, if set, may replace the error of a request that has failed for good.
	Explain func(error) error
	// rerouted discards the kubeconfig's address and TLS settings, which belong to another server.
	rerouted bool
}

// HasAddress reports whether the connection says where a cluster is.
func (c Connection) HasAddress() bool {
	return c.Host != "" || c.Kubeconfig != "" || len(c.ConfigPaths) > 0 || c.InCluster
}

func (c Connection) hasCredential() bool {
	return c.Token != "" || c.TokenFile != "" || c.ClientCertificate != "" || c.Username != "" || c.Exec != nil
}

// RESTConfig reads the connection's files and checks its settings. It dials nothing.
func (c Connection) RESTConfig() (*rest.Config, error) {
	cluster, user, err := c.resolve()
	if err != nil {
		return nil, err
	}
	const name = "connection"
	config, err := clientcmd.NewNonInteractiveClientConfig(api.Config{
		Clusters:  map[string]*api.Cluster{name: cluster},
		AuthInfos: map[string]*api.AuthInfo{name: user},
		Contexts:  map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
	}, name, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("checking the connection's settings: %w", err)
	}
	if len(config.CAData) > 0 && !x509.NewCertPool().AppendCertsFromPEM(config.CAData) {
		source := "the kubeconfig's certificate-authority-data"
		if c.CACertificate != "" {
			source = "cluster_ca_certificate"
		}
		return nil, fmt.Errorf("%s holds no PEM certificate that can be read: copy the cluster's CA again, whole", source)
	}
	config.QPS, config.Burst = float32(c.QPS), cmp.Or(c.Burst, c.QPS)
	if path := config.BearerTokenFile; path != "" {
		c.Tokens = tokenFile(path)
		config.BearerToken, config.BearerTokenFile = "", ""
	}
	// As in kubectl, a token wins over an auth-provider.
	if config.AuthProvider != nil && c.Tokens == nil && config.BearerToken == "" {
		if c.Tokens, err = authProviderLogin(user); err != nil {
			return nil, err
		}
	}
	config.AuthProvider = nil
	if c.Tokens != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return bearerTransport{c.Tokens, next} })
	}
	return config, nil
}

// resolve lays the connection's arguments over its kubeconfig.
func (c Connection) resolve() (*api.Cluster, *api.AuthInfo, error) {
	cluster, user, err := c.base()
	if err != nil {
		return nil, nil, err
	}
	return cluster, user, errors.Join(c.overrideCluster(cluster), c.overrideUser(user))
}

func (c Connection) overrideCluster(cluster *api.Cluster) (err error) {
	if c.rerouted {
		*cluster = api.Cluster{ProxyURL: cluster.ProxyURL}
	}
	if cluster.Server, err = CleanServer(cmp.Or(c.Host, cluster.Server)); err != nil {
		return err
	}
	cluster.TLSServerName = cmp.Or(c.TLSServerName, cluster.TLSServerName)
	cluster.ProxyURL = cmp.Or(c.ProxyURL, cluster.ProxyURL)
	if cluster.ProxyURL != "" {
		if err := CheckProxyURL(cluster.ProxyURL); err != nil {
			return err
		}
	}
	switch {
	case c.Insecure && c.CACertificate != "":
		return errors.New("insecure turns off the check that cluster_ca_certificate is for: set only one")
	case c.Insecure:
		cluster.InsecureSkipTLSVerify = true
		cluster.CertificateAuthority, cluster.CertificateAuthorityData = "", nil
	case c.CACertificate != "":
		cluster.InsecureSkipTLSVerify = false
		cluster.CertificateAuthority = ""
		cluster.CertificateAuthorityData, err = CleanPEM("cluster_ca_certificate", c.CACertificate)
	}
	return err
}

func (c Connection) overrideUser(user *api.AuthInfo) error {
	if (c.ClientCertificate == "") != (c.ClientKey == "") {
		return errors.New("client_certificate and client_key go together: set both")
	}
	if c.hasCredential() {
		// Replace, not merge: a client certificate left over from the kubeconfig would win over a token.
		*user = api.AuthInfo{
			Token: CleanText(c.Token), TokenFile: ExpandHome(c.TokenFile),
			Username: c.Username, Password: c.Password, Exec: c.Exec.DeepCopy(),
		}
	}
	if user.Exec != nil {
		user.Exec.InteractiveMode = api.NeverExecInteractiveMode
	}
	if c.ClientCertificate == "" {
		return nil
	}
	var certErr, keyErr error
	user.ClientCertificateData, certErr = CleanPEM("client_certificate", c.ClientCertificate)
	user.ClientKeyData, keyErr = CleanPEM("client_key", c.ClientKey)
	return errors.Join(certErr, keyErr)
}

// Rerouted returns a connection to another server with the same credential.
func (c Connection) Rerouted(server, caCertificate string) Connection {
	c.Host = server
	c.CACertificate = caCertificate
	c.Insecure = false
	c.TLSServerName = ""
	c.rerouted = true
	return c
}

// CleanServer gives an API server's URL a scheme and drops a trailing slash. It keeps the path.
func CleanServer(server string) (string, error) {
	server = CleanText(server)
	if !strings.Contains(server, "://") {
		server = "https://" + server
	}
	parsed, err := url.Parse(server)
	switch {
	case err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http"):
		return "", errors.New("the server's address must be a URL such as https://cluster.example.com:6443")
	case parsed.User != nil:
		return "", errors.New("the server's address must not hold a user name or password, which errors would show: " +
			"use the credential arguments")
	}
	return strings.TrimRight(server, "/"), nil
}

// CheckProxyURL accepts what client-go does. Unlike client-go's, its error does not quote the proxy's password.
func CheckProxyURL(proxyURL string) error {
	proxy, err := url.Parse(proxyURL)
	if err != nil || proxy.Host == "" || (proxy.Scheme != "http" && proxy.Scheme != "https" && proxy.Scheme != "socks5") {
		return errors.New("proxy_url must be an http://, https:// or socks5:// URL")
	}
	return nil
}
