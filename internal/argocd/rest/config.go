package rest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/transport"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Config is how to reach argocd-server.
type Config struct {
	Address, RootPath             string
	Token, Username, Password     string
	Insecure, PlainText           bool
	CACertificate, CAFile         string
	ClientCertFile, ClientKeyFile string
	// Headers are each "Name: value".
	Headers []string
}

// WithEnvironment fills in what is left out from argoproj-labs/argocd's variables. The token and
// username variables apply only if neither is configured.
func (c Config) WithEnvironment(getenv func(string) string) Config {
	c.Address = cmp.Or(c.Address, getenv("ARGOCD_SERVER"))
	if c.Token == "" && c.Username == "" {
		c.Token = getenv("ARGOCD_AUTH_TOKEN")
		c.Username = getenv("ARGOCD_AUTH_USERNAME")
	}
	c.Password = cmp.Or(c.Password, getenv("ARGOCD_AUTH_PASSWORD"))
	if insecure, _ := strconv.ParseBool(getenv("ARGOCD_INSECURE")); insecure && c.CACertificate == "" && c.CAFile == "" {
		c.Insecure = true
	}
	return c
}

func splitHeader(header string) (name, value string) {
	name, value, _ = strings.Cut(header, ":")
	return strings.TrimSpace(name), strings.TrimSpace(value)
}

// CheckHeaders refuses a header that cannot be sent. It names one by its position, as any part of it may be a secret.
func (c Config) CheckHeaders() error {
	for i, header := range c.Headers {
		switch name, value := splitHeader(header); {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return fmt.Errorf(`headers[%d] is not an HTTP header: write it as "Name: value", on one line`, i)
		case strings.EqualFold(name, "Authorization") && (c.Token == "" || value != "Bearer "+kube.CleanText(c.Token)):
			return fmt.Errorf("headers[%d] sets Authorization, which has to carry Argo CD's own token: remove it, "+
				"and give Argo CD's token as auth_token, or a proxy's in another header such as Proxy-Authorization", i)
		}
	}
	return nil
}

// endpoint checks the settings, and returns the API's base URL and a transport for it.
func (c Config) endpoint() (base string, roundTripper http.RoundTripper, err error) {
	switch {
	case c.Address == "":
		return "", nil, errors.New("it does not say where Argo CD is: set server_addr or ARGOCD_SERVER")
	case c.Token == "" && (c.Username == "" || c.Password == ""):
		return "", nil, errors.New("it has no credential: set auth_token or ARGOCD_AUTH_TOKEN, or username and password")
	case c.PlainText && !strings.Contains(c.Address, "://"):
		c.Address = "http://" + c.Address
	}
	if err := c.CheckHeaders(); err != nil {
		return "", nil, err
	}
	if base, err = kube.CleanServer(c.Address); err != nil {
		return "", nil, err
	}
	if root := strings.Trim(c.RootPath, "/"); root != "" {
		base += "/" + root
	}
	tls := transport.TLSConfig{
		Insecure: c.Insecure, CAFile: kube.ExpandHome(c.CAFile),
		CertFile: kube.ExpandHome(c.ClientCertFile), KeyFile: kube.ExpandHome(c.ClientKeyFile),
		// argocd-server treats a connection that offers HTTP/2 as gRPC.
		NextProtos: []string{"http/1.1"},
	}
	if c.CACertificate != "" {
		if tls.CAData, err = kube.CleanPEM("ca_certificate", c.CACertificate); err != nil {
			return "", nil, err
		}
	}
	if roundTripper, err = transport.New(&transport.Config{TLS: tls}); err != nil {
		return "", nil, fmt.Errorf("setting up TLS: %w", err)
	}
	return base, roundTripper, nil
}
