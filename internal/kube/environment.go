package kube

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
)

// WithEnvironment fills in what the connection leaves out from hashicorp/kubernetes's KUBE_* variables.
//
// KUBE_HOST and KUBE_CONFIG_PATH(S) apply only if the connection has no address, and the credential
// variables only if it has no credential argument. A kubeconfig's contents do not count as arguments:
// KUBE_CTX and KUBE_CTX_CLUSTER can select another of its clusters, and KUBE_TOKEN replaces its user.
// ReviewEnvironment reports when that happens.
func (c Connection) WithEnvironment(getenv func(string) string) (Connection, error) {
	if !c.HasAddress() {
		c.Host = getenv("KUBE_HOST")
		c.ConfigPaths = filepath.SplitList(getenv("KUBE_CONFIG_PATHS"))
		if path := getenv("KUBE_CONFIG_PATH"); path != "" {
			c.ConfigPaths = []string{path}
		}
	}
	if !c.hasCredential() {
		c.Token = getenv("KUBE_TOKEN")
		c.Username = getenv("KUBE_USER")
		c.ClientCertificate = getenv("KUBE_CLIENT_CERT_DATA")
	}
	if c.Username != "" {
		c.Password = cmp.Or(c.Password, getenv("KUBE_PASSWORD"))
	}
	if c.ClientCertificate != "" {
		c.ClientKey = cmp.Or(c.ClientKey, getenv("KUBE_CLIENT_KEY_DATA"))
	}
	if c.CACertificate == "" && !c.Insecure {
		c.CACertificate = getenv("KUBE_CLUSTER_CA_CERT_DATA")
		var err error
		if c.Insecure, err = strconv.ParseBool(cmp.Or(getenv("KUBE_INSECURE"), "false")); err != nil {
			return c, fmt.Errorf("KUBE_INSECURE is %q: set it to true or false", getenv("KUBE_INSECURE"))
		}
	}
	c.TLSServerName = cmp.Or(c.TLSServerName, getenv("KUBE_TLS_SERVER_NAME"))
	c.ProxyURL = cmp.Or(c.ProxyURL, getenv("KUBE_PROXY_URL"))
	c.Context = cmp.Or(c.Context, getenv("KUBE_CTX"))
	c.ContextCluster = cmp.Or(c.ContextCluster, getenv("KUBE_CTX_CLUSTER"))
	c.ContextAuthInfo = cmp.Or(c.ContextAuthInfo, getenv("KUBE_CTX_AUTH_INFO"))
	return c, nil
}
