package kube

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/cert"
)

const kubeconfig = `# written by hand
apiVersion: v1
kind: Config
current-context: a
clusters:
- {name: a, cluster: {server: "https://a.example.com/with/path/"}}
- {name: b, cluster: {server: "https://b.example.com"}}
users:
- {name: a, user: {token: secret-a}}
- {name: b, user: {token: secret-b}}
contexts:
- {name: a, context: {cluster: a, user: a}}
- {name: b, context: {cluster: b, user: b}}
`

func writeFile(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRESTConfig(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	path := writeFile(t, home, "config", kubeconfig)
	const hostA = "https://a.example.com/with/path"
	for reason, c := range map[string]struct {
		connection  Connection
		host, token string
	}{
		"the URL keeps its path":                 {Connection{Kubeconfig: kubeconfig}, hostA, "secret-a"},
		"a file saved on Windows":                {Connection{Kubeconfig: "\ufeff---\r\n" + strings.ReplaceAll(kubeconfig, "\n", "\r\n")}, hostA, "secret-a"},
		"a path under the home folder":           {Connection{ConfigPaths: []string{"~/config"}}, hostA, "secret-a"},
		"another context":                        {Connection{ConfigPaths: []string{path}, Context: "b"}, "https://b.example.com", "secret-b"},
		"another user":                           {Connection{Kubeconfig: kubeconfig, ContextAuthInfo: "b"}, hostA, "secret-b"},
		"the first of several files wins":        {Connection{ConfigPaths: []string{writeFile(t, home, "first", "current-context: b"), path}}, "https://b.example.com", "secret-b"},
		"a token replaces the kubeconfig's user": {Connection{Kubeconfig: kubeconfig, Token: "mine\r\n"}, hostA, "mine"},
		"a host needs no scheme":                 {Connection{Host: "c.example.com:6443/", Token: "mine"}, "https://c.example.com:6443", "mine"},
	} {
		t.Run(reason, func(t *testing.T) {
			config, err := c.connection.RESTConfig()
			if err != nil {
				t.Fatal(err)
			}
			if config.Host != c.host || config.BearerToken != c.token {
				t.Errorf("got %s with %q, want %s with %q", config.Host, config.BearerToken, c.host, c.token)
			}
		})
	}
}

func TestCleanPEM(t *testing.T) {
	pem, _, err := cert.GenerateSelfSignedCertKey("example.com", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{string(pem), "\ufeff" + strings.ReplaceAll(string(pem), "\n", "\r\n"), base64.StdEncoding.EncodeToString(pem) + "\n"} {
		if got, err := CleanPEM("ca", saved); err != nil || string(got) != string(pem) {
			t.Errorf("CleanPEM(%.30q) = %.30q, %v", saved, got, err)
		}
	}
}

func TestBadConnectionsSayWhyAndQuoteNoSecret(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for says, connection := range map[string]Connection{
		"does not say where":          {Token: "secret"},
		"not valid YAML at line":      {Kubeconfig: "users:\n- token: secret\n  x: [\n"},
		"is not a valid kubeconfig":   {Kubeconfig: strings.Replace(kubeconfig, "{name: b, user", "{name: a, user", 1)},
		"decode base64 first":         {Kubeconfig: base64.StdEncoding.EncodeToString([]byte(kubeconfig))},
		"has no current-context":      {Kubeconfig: strings.Replace(kubeconfig, "current-context: a", "", 1)},
		`has no user "c"`:             {Kubeconfig: kubeconfig, ContextAuthInfo: "c"},
		"must not hold a user name":   {Host: "https://me:secret@example.com"},
		"proxy_url must be":           {Host: "example.com", ProxyURL: "ftp://me:secret@example.com"},
		"client_key is not PEM":       {Host: "example.com", ClientCertificate: "x", ClientKey: "secret"},
		"go together":                 {Host: "example.com", ClientKey: "secret"},
		"set only one":                {Host: "example.com", Insecure: true, CACertificate: "x"},
		"is not running in a Pod":     {InCluster: true},
		"must be a URL such as https": {Host: "ssh://example.com"},
	} {
		_, err := connection.RESTConfig()
		if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want an error with %q and no secret", err, says)
		}
	}
}

func TestKubeconfigFromASecretCannotRunOrReadAnything(t *testing.T) {
	for _, user := range []string{"exec: {command: sh, apiVersion: v1}", "tokenFile: token", "client-key: key"} {
		if _, err := ConnectionFromKubeconfig(strings.Replace(kubeconfig, "token: secret-a", user, 1)); err == nil {
			t.Errorf("a user with %q was accepted", user)
		}
	}
}

func TestWithEnvironment(t *testing.T) {
	env := map[string]string{
		"KUBE_HOST": "host", "KUBE_CONFIG_PATHS": "a" + string(os.PathListSeparator) + "b", "KUBE_TOKEN": "token", "KUBE_USER": "user", "KUBE_PASSWORD": "password",
		"KUBE_CLIENT_CERT_DATA": "cert", "KUBE_CLIENT_KEY_DATA": "key", "KUBE_CLUSTER_CA_CERT_DATA": "ca", "KUBE_INSECURE": "true",
		"KUBE_TLS_SERVER_NAME": "name", "KUBE_PROXY_URL": "proxy", "KUBE_CTX": "ctx", "KUBE_CTX_CLUSTER": "cluster", "KUBE_CTX_AUTH_INFO": "auth",
	}
	getenv := func(name string) string { return env[name] }
	for reason, c := range map[string]struct{ given, want Connection }{
		"every variable is read": {Connection{}, Connection{
			Host: "host", ConfigPaths: []string{"a", "b"}, Token: "token", Username: "user", Password: "password", ClientCertificate: "cert", ClientKey: "key",
			CACertificate: "ca", Insecure: true, TLSServerName: "name", ProxyURL: "proxy", Context: "ctx", ContextCluster: "cluster", ContextAuthInfo: "auth",
		}},
		"an argument wins over its variable, and no credential is joined": {Connection{Kubeconfig: "mine", TokenFile: "mine", CACertificate: "mine", Context: "mine"}, Connection{
			Kubeconfig: "mine", TokenFile: "mine", CACertificate: "mine", Context: "mine", TLSServerName: "name", ProxyURL: "proxy", ContextCluster: "cluster", ContextAuthInfo: "auth",
		}},
	} {
		got, err := c.given.WithEnvironment(getenv)
		if diff := cmp.Diff(c.want, got, cmp.AllowUnexported(Connection{})); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", reason, err, diff)
		}
	}
	env["KUBE_INSECURE"] = "yes please"
	if _, err := (Connection{}).WithEnvironment(getenv); err == nil {
		t.Error("a KUBE_INSECURE that is no boolean was accepted")
	}
}
