package spaces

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
	"time"

	"k8s.io/client-go/rest"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

const robotToken = "robot-secret"

func exchangeWith(auth handlertest.Transport) *exchange {
	return &exchange{
		Upbound: Upbound{Organization: "acme", Token: robotToken},
		url:     "http://localhost" + exchangePath,
		client:  kube.NewHTTPClient(auth, exchangeTimeout),
	}
}

// issueTokens answers valid requests with access-1, access-2 and so on, each good for an hour.
func issueTokens() handlertest.Transport {
	var issued atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		if r.PostFormValue("subject_token") != robotToken || r.PostFormValue("scope") != "upbound:org:acme" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		runtime.Gosched() // Lets concurrent callers overlap.
		_, _ = fmt.Fprintf(w, `{"access_token":"access-%d","expires_in":3600}`, issued.Add(1))
	}
}

func wantBearer(t *testing.T, tokens *exchange, want string) {
	t.Helper()
	if got, err := tokens.Bearer(t.Context()); got != want || err != nil {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestExchangeRenewsBeforeExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens := exchangeWith(issueTokens())
		wantBearer(t, tokens, "access-1")
		time.Sleep(39 * time.Minute)
		wantBearer(t, tokens, "access-1")
		time.Sleep(2 * time.Minute)
		wantBearer(t, tokens, "access-2")
	})
}

func TestConcurrentRefusalsRenewOnce(t *testing.T) {
	tokens := exchangeWith(issueTokens())
	wantBearer(t, tokens, "access-1")
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			tokens.Refused("access-1")
			wantBearer(t, tokens, "access-2")
		})
	}
	callers.Wait()
}

func TestExchangeFailures(t *testing.T) {
	for name, c := range map[string]struct {
		status        int
		body, message string
		class         kube.Class
		requests      int
	}{
		"a refusal is final, and hides the token": {401, `{"detail":"bad ` + robotToken + `"}`, "bad <hidden>; check the token", kube.Fatal, 1},
		"a redirect is not followed":              {307, "", "follows no redirect", kube.Fatal, 1},
		"a web page is not a token":               {200, "<html>", "check auth_url", kube.Transient, 1},
		"an outage is retried":                    {503, "", "503", kube.Transient, 5},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				requests := 0
				_, err := exchangeWith(func(w http.ResponseWriter, _ *http.Request) {
					requests++
					w.Header().Set("Location", "/elsewhere")
					w.WriteHeader(c.status)
					_, _ = io.WriteString(w, c.body)
				}).Bearer(t.Context())
				if kube.Classify(err) != c.class || !strings.Contains(err.Error(), c.message) || requests != c.requests {
					t.Errorf("got %v (class %d) after %d requests, want %+v", err, kube.Classify(err), requests, c)
				}
			})
		})
	}
}

func TestExchangeDoesNotMultiplyAKubernetesRequestsRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		exchanges := 0
		config, err := kube.Connection{Host: "http://localhost", Tokens: exchangeWith(func(w http.ResponseWriter, _ *http.Request) {
			exchanges++
			w.WriteHeader(http.StatusBadGateway)
		})}.RESTConfig()
		if err != nil {
			t.Fatal(err)
		}
		client, err := kube.NewClient(&rest.Config{
			Host: config.Host, WrapTransport: config.WrapTransport, Transport: handlertest.Transport(http.NotFound),
		})
		if err != nil {
			t.Fatal(err)
		}
		err = client.Serves(kube.WithSingleRetry(t.Context()), kube.Secret)
		if kube.Classify(err) != kube.Transient || exchanges != 2 {
			t.Errorf("got %v after %d exchanges, want a transient error after 2", err, exchanges)
		}
	})
}
