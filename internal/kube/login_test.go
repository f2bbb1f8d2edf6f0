package kube

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// oidcServer is an issuer that accepts each refresh token once, and an API server that records who calls it.
type oidcServer struct {
	*httptest.Server
	refreshes atomic.Int32
	caller    atomic.Value
}

func idToken(subject string, lifetime time.Duration) string {
	return "e30." + base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"exp": %d}`, time.Now().Add(lifetime).Unix())) + "." + subject
}

// newOIDCServer issues tokens that last for lifetime.
func newOIDCServer(t *testing.T, lifetime time.Duration) *oidcServer {
	t.Helper()
	t.Setenv("HOME", "")
	s := &oidcServer{}
	s.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch given := req.PostFormValue("refresh_token"); {
		case req.URL.Path == "/.well-known/openid-configuration":
			_, _ = fmt.Fprintf(w, `{"token_endpoint": "%s/token"}`, s.URL)
		case req.URL.Path != "/token":
			s.caller.Store(filepath.Ext(req.Header.Get("Authorization")))
			_, _ = fmt.Fprint(w, `{}`)
		case given == "secret-redirected":
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
		case given == "secret-unlucky":
			w.WriteHeader(http.StatusBadGateway)
		case given != fmt.Sprint("secret-", s.refreshes.Load()):
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": "%s is spent"}`, given)
		default:
			_, _ = fmt.Fprintf(w, `{"access_token": "x", "id_token": %q, "refresh_token": "secret-%d"}`, idToken("renewed", lifetime), s.refreshes.Add(1))
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *oidcServer) ca() string {
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *oidcServer) withUser(user string) string {
	return strings.NewReplacer(`"https://a.example.com/with/path/"`, s.URL+", certificate-authority-data: "+s.ca(), "token: secret-a", user).
		Replace(kubeconfig)
}

func (s *oidcServer) kubeconfig(idToken, refreshToken string) string {
	return s.withUser(fmt.Sprintf(`auth-provider: {name: oidc, config: {client-id: c, idp-issuer-url: %q, idp-certificate-authority-data: %s,
      id-token: %q, refresh-token: %q}}`, s.URL, s.ca(), idToken, refreshToken))
}

func connected(t *testing.T, c Connection) *Client {
	t.Helper()
	config, err := c.RESTConfig()
	if err != nil {
		t.Fatal(err)
	}
	client, err := NewClient(config)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func askVersion(t *testing.T, client *Client) error {
	t.Helper()
	return client.rest.Get().AbsPath("/version").MaxRetries(0).Do(t.Context()).Error()
}

func (s *oidcServer) expectCaller(t *testing.T, client *Client, subject string, refreshes int32) {
	t.Helper()
	if err := askVersion(t, client); err != nil || s.caller.Load() != "."+subject || s.refreshes.Load() != refreshes {
		t.Errorf("got %v from %v after %d refreshes, want a call from %s after %d", err, s.caller.Load(), s.refreshes.Load(), subject, refreshes)
	}
}

func TestOIDCUsersOfOneServerKeepTheirOwnTokens(t *testing.T) {
	s := newOIDCServer(t, time.Hour)
	for _, user := range []string{"ann", "bob"} {
		s.expectCaller(t, connected(t, Connection{Kubeconfig: s.kubeconfig(idToken(user, time.Hour), "")}), user, 0)
	}
}

func TestOIDCConnectionsShareOneRefresh(t *testing.T) {
	s := newOIDCServer(t, time.Hour)
	connection := Connection{Kubeconfig: s.kubeconfig(idToken("old", -time.Hour), "secret-0")}
	var calls sync.WaitGroup
	for range 4 {
		client := connected(t, connection)
		calls.Go(func() { s.expectCaller(t, client, "renewed", 1) })
	}
	calls.Wait()
}

func TestOIDCRefreshIsSavedForTheNextProcess(t *testing.T) {
	s := newOIDCServer(t, 0)
	connection := Connection{ConfigPaths: []string{writeFile(t, t.TempDir(), "config", s.kubeconfig("", "secret-0"))}}
	first := connected(t, connection)
	s.expectCaller(t, first, "renewed", 1)
	oidcLogins.Clear()
	s.expectCaller(t, connected(t, connection), "renewed", 2)
	s.expectCaller(t, first, "renewed", 3)
}

func TestOIDCRefreshNeedsNoWritableKubeconfig(t *testing.T) {
	s := newOIDCServer(t, 0)
	dir, text := t.TempDir(), s.kubeconfig("", "secret-0")
	path := writeFile(t, dir, "config", text)
	writeFile(t, dir, "config.lock", "") // Unlike a file's mode, this stops root too.
	client := connected(t, Connection{ConfigPaths: []string{path}})
	s.expectCaller(t, client, "renewed", 1)
	s.expectCaller(t, client, "renewed", 2)
	if saved, err := os.ReadFile(path); err != nil || string(saved) != text {
		t.Errorf("the locked kubeconfig was written: %v", err)
	}
}

func TestFailedLoginsSayWhyAndQuoteNoSecret(t *testing.T) {
	s := newOIDCServer(t, time.Hour)
	const plugin = `exec: {apiVersion: client.authentication.k8s.io/v1, args: [secret], installHint: "Ask for the installer", command: %s}`
	for _, c := range []struct {
		kubeconfig, says string
		class            Class
	}{
		{s.kubeconfig(idToken("secret", -time.Hour), ""), "there is no refresh-token: log in again", Untrusted},
		{s.kubeconfig("", "secret-spent"), "400 (invalid_grant <hidden> is spent): log in again", Untrusted},
		{s.kubeconfig("", "secret-redirected"), "follows no redirect", Fatal},
		{s.kubeconfig("", "secret-unlucky"), "the issuer answered 502", Transient},
		{s.withUser(fmt.Sprintf(plugin, "no-such-plugin")), "Ask for the installer", Untrusted},
		{s.withUser(fmt.Sprintf(plugin, filepath.Join(os.TempDir(), "no-such-plugin"))), "Ask for the installer", Untrusted},
	} {
		client := connected(t, Connection{Kubeconfig: c.kubeconfig})
		var err error
		for range 12 { // As in a wait, whose last error is the one that is shown.
			err = askVersion(t, client)
		}
		if Classify(err) != c.class || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v of class %d, want class %d with %q and no secret", err, Classify(err), c.class, c.says)
		}
	}
}

func TestDamagedKubeconfigsSayWhyAndQuoteNoSecret(t *testing.T) {
	withCA := func(data string) string {
		return strings.Replace(kubeconfig, `path/"`, `path/", certificate-authority-data: `+data, 1)
	}
	withUser := func(user string) string { return strings.Replace(kubeconfig, "token: secret-a", user, 1) }
	for says, text := range map[string]string{
		`certificate-authority-data of cluster "a" is not valid base64`: withCA("LS0t...secret"),
		"certificate-authority-data holds no PEM certificate":           withCA(base64.StdEncoding.EncodeToString([]byte("secret"))),
		`client-key-data of user "a" is not valid base64`:               withUser("client-key-data: secret!"),
		"code fence":                       "```yaml\n" + kubeconfig + "```\n",
		"the kubeconfig is empty":          "\ufeff# nothing\r\n",
		"only oidc is supported":           withUser("auth-provider: {name: gcp, config: {access-token: secret}}"),
		"needs idp-issuer-url and client-": withUser("auth-provider: {name: oidc, config: {id-token: secret}}"),
	} {
		for _, connection := range []Connection{{Kubeconfig: text}, {ConfigPaths: []string{writeFile(t, t.TempDir(), "config", text)}}} {
			if _, err := connection.RESTConfig(); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, want an error with %q and no secret", err, says)
			}
		}
	}
}
