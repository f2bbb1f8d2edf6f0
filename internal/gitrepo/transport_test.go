package gitrepo

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

// asClient makes the test binary a client, which takes its Config from standard input.
const asClient = "as-client"

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != asClient {
		os.Exit(m.Run())
	}
	var config Config
	err := json.NewDecoder(os.Stdin).Decode(&config)
	if err == nil {
		_, err = New(config).Commit(context.Background(), creating("a.yaml", "a"))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func TestNeedsNoGitProgramHomeOrDisk(t *testing.T) {
	overBothProtocols(t, files{"README": "hello"}, func(f *fixture) {
		client := exec.CommandContext(f.Context(), must(os.Executable())(f), asClient)
		client.Dir, client.Stdin = f.TempDir(), bytes.NewReader(must(json.Marshal(f.config))(f))
		absent := filepath.Join(client.Dir, "absent")
		client.Env = []string{"PATH=" + absent, "TMPDIR=" + absent, "GOCOVERDIR=" + f.TempDir()}
		if out, err := client.CombinedOutput(); err != nil {
			f.Fatalf("%v: %s", err, out)
		}
		f.wantFiles("main", files{"README": "hello", "a.yaml": "a"})
		equal(f, len(must(os.ReadDir(client.Dir))(f)), 0)
	})
}

func (f *fixture) readError() error {
	_, err := f.client().Branch(f.Context())
	return err
}

func TestAnUnknownCAGetsNoRequest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.config.CACertificate = ""
	wantError(t, f.readError(), "certificate", "ca_certificate")
	equal(t, f.takeRequests(), nil)
}

func TestAWrongOrMissingPassword(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.config.Password = password + "-expired"
	wantError(t, f.readError(), "401", "check username and password")
	equal(t, len(f.takeRequests()), 1) // More tries could lock the account.
	f.config.Username, f.config.Password = "", ""
	wantError(t, f.readError(), "401", "give username and password")
}

func TestAReadOnlyCredential(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.git("config", "http.receivepack", "false")
	equal(t, f.read(f.client(), "."), files{"README": "hello"})
	_, err := f.client().Commit(t.Context(), writing(files{"a.yaml": "a"}))
	wantError(t, err, "403", "a credential that may push")
}

func TestNothingFollowsARedirectToAnotherServer(t *testing.T) {
	t.Parallel()
	// Every TLS server of httptest has the same certificate, so the client would trust this one.
	for scheme, start := range map[string]func(http.Handler) *httptest.Server{"https": httptest.NewTLSServer, "http": httptest.NewServer} {
		for step, isNow := range map[string]func(*http.Request) bool{"refs": anyRequest, "push": gitserver.IsPush} {
			t.Run(scheme+" "+step, func(t *testing.T) {
				t.Parallel()
				var reached atomic.Bool
				other := start(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
				defer other.Close()
				f := newFixture(t, files{"README": "hello"})
				f.interceptOnce(isNow, func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
					http.Redirect(w, req, other.URL+"/moved.git/info/refs?ticket="+password, http.StatusTemporaryRedirect)
				})
				_, err := f.client().Commit(t.Context(), writing(files{"a.yaml": "a"}))
				wantError(t, err, "redirects to "+other.URL+"/moved.git,", "put that in repo_url")
				equal(t, reached.Load(), false)
			})
		}
	}
}

func anyRequest(*http.Request) bool { return true }

func TestFollowsARepositoryThatMovedOnItsServer(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.config.URL = strings.TrimSuffix(f.config.URL, gitserver.Path) + "/old"
	f.setInterceptor(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if rest, isOld := strings.CutPrefix(req.URL.RequestURI(), "/old"); isOld {
			http.Redirect(w, req, gitserver.Path+rest, http.StatusMovedPermanently)
		} else {
			next.ServeHTTP(w, req)
		}
	})
	f.push(f.client(), files{"a.yaml": "a"})
	f.wantFiles("main", files{"README": "hello", "a.yaml": "a"})
}

func TestAnEchoedCredentialIsHidden(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.interceptOnce(anyRequest, func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		http.Error(w, "bad token "+password+" in "+req.Header.Get("Authorization"), http.StatusForbidden)
	})
	err := f.readError()
	wantError(t, err, "403", "bad token")
	if encoded := base64.StdEncoding.EncodeToString([]byte("ci:" + password)); strings.Contains(err.Error(), encoded[4:16]) {
		t.Errorf("the error holds the header: %v", err)
	}

	ok(t, f.server.Protect("main", "the token "+password+" may not push"))
	_, err = f.client().Commit(t.Context(), writing(files{"a.yaml": "a"}))
	wantError(t, err, "may not push")

	f.config.URL = strings.Replace(f.config.URL, "://", "://ci:"+password+"@", 1)
	wantError(t, f.readError(), "repo_url holds a credential")
}

func TestASignInPageIsNotARepository(t *testing.T) {
	t.Parallel()
	f := newFixture(t, nil)
	f.setInterceptor(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, "<html>Sign in</html>")
	})
	wantError(t, f.readError(), "sign-in page", "check that repo_url")
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	rsaKey := must(ssh.NewSignerFromKey(must(rsa.GenerateKey(rand.Reader, 2048))(t)))(t)
	server := must(f.server.ServeSSH(t.Context(), rsaKey))(t)
	defer server.Close()
	other := must(f.server.ServeSSH(t.Context()))(t)
	other.Close()
	lines := strings.Split(server.KnownHosts, "\n")
	host, key, _ := strings.Cut(lines[0], " ")
	_, otherKey, _ := strings.Cut(strings.Split(other.KnownHosts, "\n")[0], " ")
	for name, test := range map[string]struct{ knownHosts, want string }{
		"only the Ed25519 key":       {knownHosts: lines[0]},
		"only the ECDSA key":         {knownHosts: lines[1]},
		"only the RSA key":           {knownHosts: lines[2]},
		"a hashed name":              {knownHosts: knownhosts.HashHostname(host) + " " + key},
		"a wildcard":                 {knownHosts: "[127.0.0.?]:* " + key},
		"comments and CRLF":          {knownHosts: "# SSH-2.0\r\n" + lines[0] + " from the wiki page\r\n"},
		"the old key beside the new": {knownHosts: host + " " + otherKey + "\n" + lines[0]},
		"none":                       {"", "needs known_hosts: run `ssh-keyscan -p "},
		"only another port's":        {other.KnownHosts, "known_hosts has no key for " + host},
		"a negated name":             {"*,!" + lines[0], "known_hosts has no key for " + host},
		"a changed key":              {host + " " + otherKey, "is not the one in known_hosts"},
		"a revoked key":              {lines[0] + "\n@revoked * " + key, "as revoked"},
		"a key that is only a CA's":  {"@cert-authority " + lines[0], "is not the one in known_hosts"},
		"a file's name":              {"~/.ssh/known_hosts", "line 1 of known_hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := New(Config{URL: server.URL, Branch: "main", SSHPrivateKey: server.PrivateKey, KnownHosts: test.knownHosts}).Branch(t.Context())
			if test.want == "" {
				ok(t, err)
			} else {
				wantError(t, err, test.want)
			}
		})
	}

	f.config = Config{URL: server.URL, Branch: "main", SSHPrivateKey: other.PrivateKey, KnownHosts: server.KnownHosts}
	wantError(t, f.readError(), "does not accept ssh_private_key (SHA256:")
}

func TestAHostCertificate(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	authority, hostKey := newSigner(t), newSigner(t)
	for principal, valid := range map[string]bool{"127.0.0.1": true, "another-host": false} {
		certificate := &ssh.Certificate{
			Key: hostKey.PublicKey(), CertType: ssh.HostCert, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity,
		}
		ok(t, certificate.SignCert(rand.Reader, authority))
		server := must(f.server.ServeSSH(t.Context(), must(ssh.NewCertSigner(certificate, hostKey))(t)))(t)
		t.Cleanup(server.Close)
		f.config = Config{URL: server.URL, Branch: "main", SSHPrivateKey: server.PrivateKey,
			KnownHosts: "@cert-authority * " + string(ssh.MarshalAuthorizedKey(authority.PublicKey()))}
		if valid {
			ok(t, f.readError())
		} else {
			wantError(t, f.readError(), "is not the one in known_hosts")
		}
	}
}

func TestCancellingASilentSSHServer(t *testing.T) {
	t.Parallel()
	listener := must((&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	defer func() { _ = listener.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r := New(Config{
		URL: "ssh://git@" + listener.Addr().String() + "/repo.git", Branch: "main", SSHPrivateKey: newPrivateKey(t, ""),
		KnownHosts: knownhosts.Line([]string{listener.Addr().String()}, newSigner(t).PublicKey()),
	})
	ended := make(chan error, 1)
	go func() {
		_, err := r.Branch(ctx)
		ended <- err
	}()
	conn := must(listener.Accept())(t)
	defer func() { _ = conn.Close() }()
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	_, _ = io.Copy(io.Discard, conn) // It ends when the client hangs up.
}
