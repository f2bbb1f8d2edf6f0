package kube

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
)

// WithEnvironment fills in what the connection leaves out from hashicorp/kubernetes's KUBE_*
// variables. The address and the credential are each taken whole from one place, so that a stray
// variable cannot redirect a configured kubeconfig or mix two identities.
func (c Connection) WithEnvironment(getenv func(string) string) (Connection, error) {
	if !c.HasAddress() {
		c.Host = getenv("KUBE_HOST")
		if c.ConfigPaths = filepath.SplitList(getenv("KUBE_CONFIG_PATHS")); getenv("KUBE_CONFIG_PATH") != "" {
			c.ConfigPaths = []string{getenv("KUBE_CONFIG_PATH")}
		}
	}
	if !c.hasCredential() {
		c.Token, c.Username = getenv("KUBE_TOKEN"), getenv("KUBE_USER")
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
