package gitrepo

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/ssh"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

const password = "s3cr3t-t0ken-value"

type files = map[string]string

type interceptor func(w http.ResponseWriter, req *http.Request, next http.Handler)

// fixture is a real Git server on loopback, and the configuration that reaches it.
type fixture struct {
	testing.TB
	server *gitserver.Repository
	config Config

	mu        sync.Mutex
	requests  []string
	intercept interceptor
}

// newFixture serves over HTTPS. With no files the repository is empty.
func newFixture(t testing.TB, initial files) *fixture {
	f := &fixture{TB: t, server: must(gitserver.Init(t.Context(), t.TempDir()))(t)}
	backend := must(f.server.Handler(func(user, given string) bool { return user == "ci" && given == password }))(t)
	https := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		f.mu.Lock()
		f.requests = append(f.requests, req.Method+" "+req.URL.RequestURI())
		intercept := f.intercept
		f.mu.Unlock()
		if intercept == nil {
			backend.ServeHTTP(w, req)
		} else {
			intercept(w, req, backend)
		}
	}))
	https.Config.ErrorLog = log.New(io.Discard, "", 0)
	https.StartTLS()
	t.Cleanup(https.Close)
	f.config = Config{
		URL: https.URL + gitserver.Path, Branch: "main", Username: "ci", Password: password,
		CACertificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw})),
	}
	if initial != nil {
		f.commit(initial)
	}
	return f
}

func (f *fixture) useSSH() {
	server := must(f.server.ServeSSH(f.Context()))(f)
	f.Cleanup(func() {
		// A commit waits for the pushes that are still writing to the folder.
		_, _ = f.server.Commit(f.Context(), nil)
		server.Close()
	})
	f.config = Config{URL: server.URL, Branch: "main", SSHPrivateKey: server.PrivateKey, KnownHosts: server.KnownHosts}
}

func overBothProtocols(t *testing.T, initial files, test func(*fixture)) {
	t.Parallel()
	for _, protocol := range []string{"https", "ssh"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, initial)
			if protocol == "ssh" {
				f.useSSH()
			}
			test(f)
		})
	}
}

// client is one workspace's. It does not wait for more edits.
func (f *fixture) client() *Repository {
	r := New(f.config)
	r.edits.window = 0
	return r
}

func (f *fixture) setInterceptor(intercept interceptor) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = intercept
}

// interceptOnce intercepts the first request that matches. The test fails if none does.
func (f *fixture) interceptOnce(matches func(*http.Request) bool, intercept interceptor) {
	var used atomic.Bool
	f.setInterceptor(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if matches(req) && !used.Swap(true) {
			intercept(w, req, next)
		} else {
			next.ServeHTTP(w, req)
		}
	})
	f.Cleanup(func() {
		if !used.Load() {
			f.Error("no request was intercepted")
		}
	})
}

// allowForcedPushes lets a forced push show as lost commits, where the server would have hidden it by refusing.
func (f *fixture) allowForcedPushes() { f.git("config", "receive.denyNonFastForwards", "false") }

// awaitWaiting returns once that many edits wait for their batch.
func awaitWaiting(r *Repository, count int) {
	for waiting := 0; waiting < count; time.Sleep(time.Millisecond) {
		r.edits.mu.Lock()
		waiting = len(r.edits.waiting)
		r.edits.mu.Unlock()
	}
}

// takeRequests returns the requests since it was last called.
func (f *fixture) takeRequests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	requests := f.requests
	f.requests = nil
	return requests
}

func (f *fixture) commit(changes files) { f.Helper(); must(f.server.Commit(f.Context(), changes))(f) }

func (f *fixture) git(args ...string) string {
	f.Helper()
	return must(f.server.Git(f.Context(), args...))(f)
}

func (f *fixture) log(branch string) []string { return must(f.server.Log(f.Context(), branch))(f) }

func (f *fixture) push(r *Repository, changes files) Result {
	f.Helper()
	return must(r.Commit(f.Context(), writing(changes)))(f)
}

func (f *fixture) wantFiles(branch string, want files) {
	f.Helper()
	equal(f, must(f.server.Files(f.Context(), branch))(f), want)
}

func (f *fixture) read(r *Repository, folder string) files {
	f.Helper()
	return must(contents(must(r.Branch(f.Context()))(f), folder))(f)
}

func contents(tree Tree, folder string) (files, error) {
	listed, err := tree.Files(folder)
	found := files{}
	for _, file := range listed {
		content, err := file.Read()
		if err != nil {
			return nil, err
		}
		found[file.Path] = string(content)
	}
	return found, err
}

// writing is an edit that writes files, and removes the empty ones.
func writing(changes files) Edit {
	return Edit{Subject: "Hand over", Changes: func(Tree) (map[string][]byte, error) {
		edit := map[string][]byte{}
		for name, content := range changes {
			if edit[name] = nil; content != "" {
				edit[name] = []byte(content)
			}
		}
		return edit, nil
	}}
}

func newPrivateKey(t testing.TB, passphrase string) string {
	_, key, err := ed25519.GenerateKey(nil)
	ok(t, err)
	if passphrase != "" {
		return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase)))(t)))
	}
	return string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(key, ""))(t)))
}

func newSigner(t testing.TB) ssh.Signer {
	return must(ssh.ParsePrivateKey([]byte(newPrivateKey(t, ""))))(t)
}

func authorizedKey(t testing.TB) string {
	return string(ssh.MarshalAuthorizedKey(newSigner(t).PublicKey()))
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// wantError also checks that the error holds no credential.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
	if strings.Contains(err.Error(), password) || strings.Contains(err.Error(), "PRIVATE KEY") {
		t.Errorf("the error holds a credential: %v", err)
	}
}
