package rest

import (
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

var (
	withToken    = Config{Address: "localhost", Token: "api-token"}
	withPassword = Config{Address: "localhost", Username: "admin", Password: "hunter2"}
)

func clientFor(t *testing.T, config Config, handler handlertest.Transport) *Client {
	t.Helper()
	client, err := New(config, "argocd")
	if err != nil {
		t.Fatal(err)
	}
	client.http = kube.NewHTTPClient(handlertest.Transport(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Header.Get("Content-Type") != "application/json" {
			http.Error(w, "Invalid content type", http.StatusUnsupportedMediaType)
			return
		}
		handler(w, r)
	}), requestTimeout)
	return client
}

type response struct {
	status int
	body   string
}

func (r response) write(w http.ResponseWriter, _ *http.Request) {
	w.WriteHeader(r.status)
	_, _ = io.WriteString(w, r.body)
}

func ok(body string) response { return response{http.StatusOK, body} }

func grpcError(status, code int, message string) response {
	return response{status, fmt.Sprintf(`{"error":%q,"code":%d,"message":%[1]q}`, message, code)}
}

var (
	denied          = grpcError(403, 7, "permission denied")
	unauthenticated = grpcError(401, 16, "invalid session")
)

func TestInterpret(t *testing.T) {
	const notArgoCD = "check server_addr"
	for name, c := range map[string]struct {
		method   string
		response response
		class    kube.Class
		message  string
	}{
		"JSON with a 200 is a result":         {"GET", ok(`{}`), kube.OK, ""},
		"the web UI means a wrong root path":  {"GET", ok("<html>"), kube.Transient, notArgoCD},
		"a redirect means a wrong scheme":     {"GET", response{307, ""}, kube.Fatal, "follows no redirect"},
		"a proxy's 404 proves nothing":        {"GET", response{404, "no route"}, kube.Transient, notArgoCD},
		"nor does JSON without a message":     {"GET", response{404, "{}"}, kube.Transient, "404"},
		"a 403 is forbidden":                  {"GET", denied, kube.Forbidden, "permission denied"},
		"a 401 is a refused credential":       {"GET", unauthenticated, kube.Untrusted, "invalid session"},
		"an existing object is a conflict":    {"POST", grpcError(400, 3, "existing application spec is different"), kube.Conflict, "existing"},
		"another 400 is final":                {"POST", grpcError(400, 3, "invalid spec"), kube.Fatal, "invalid spec"},
		"an unreachable target fails a write": {"POST", grpcError(500, 2, "no such host"), kube.Fatal, "no such host"},
		"the same error on a read may pass":   {"GET", grpcError(500, 2, "no such host"), kube.Transient, "no such host"},
		"a gateway's error may pass":          {"POST", response{502, "<html>"}, kube.Transient, "502"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, err := clientFor(t, withToken, c.response.write).call(t.Context(), c.method, "/api/v1/applications", nil)
				if kube.Classify(err) != c.class || (err != nil && !strings.Contains(err.Error(), c.message)) {
					t.Errorf("got %v (class %d), want %q (class %d)", err, kube.Classify(err), c.message, c.class)
				}
			})
		})
	}
}

func TestConcurrentRequestsShareEachLogin(t *testing.T) {
	var logins, oldestValid atomic.Int32
	client := clientFor(t, withPassword, func(w http.ResponseWriter, r *http.Request) {
		runtime.Gosched() // Lets concurrent callers overlap.
		var session int32
		_, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer session-%d", &session)
		switch {
		case r.URL.Path == sessionPath:
			ok(fmt.Sprintf(`{"token":"session-%d"}`, logins.Add(1))).write(w, r)
		case session < oldestValid.Load():
			unauthenticated.write(w, r)
		default:
			ok(`{}`).write(w, r)
		}
	})
	for range 2 {
		want := oldestValid.Add(1)
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				if _, err := client.call(t.Context(), http.MethodGet, clustersPath, nil); err != nil {
					t.Error(err)
				}
			})
		}
		callers.Wait()
		if logins.Load() != want {
			t.Errorf("got %d logins, want %d", logins.Load(), want)
		}
	}
}

func TestRequestsMadeByTwoFailingCalls(t *testing.T) {
	outage := response{503, ""}
	for name, c := range map[string]struct {
		config      Config
		response    response
		singleRetry bool
		class       kube.Class
		want        int
	}{
		"a wrong password is tried once in all":     {withPassword, unauthenticated, false, kube.Fatal, 1},
		"a login in an outage is tried once a call": {withPassword, outage, false, kube.Transient, 2},
		"a refused token cannot be renewed":         {withToken, unauthenticated, false, kube.Untrusted, 2},
		"a read is retried four times":              {withToken, outage, false, kube.Transient, 10},
		"or once under WithSingleRetry":             {withToken, outage, true, kube.Transient, 4},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requests := 0
				client := clientFor(t, c.config, func(w http.ResponseWriter, r *http.Request) {
					requests++
					c.response.write(w, r)
				})
				ctx := t.Context()
				if c.singleRetry {
					ctx = kube.WithSingleRetry(ctx)
				}
				for range 2 {
					if _, err := client.call(ctx, http.MethodGet, clustersPath, nil); kube.Classify(err) != c.class {
						t.Errorf("got %v (class %d), want class %d", err, kube.Classify(err), c.class)
					}
				}
				if requests != c.want {
					t.Errorf("got %d requests, want %d", requests, c.want)
				}
			})
		})
	}
}
