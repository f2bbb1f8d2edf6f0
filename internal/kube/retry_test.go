package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

func TestBackoffDoublesUpToItsCap(t *testing.T) {
	var backoff Backoff
	for i, milliseconds := range []int{200, 400, 800, 1600, 3000, 3000, 3000} {
		least := time.Duration(milliseconds) * time.Millisecond
		if got := backoff.Next(); got < least || got > least*5/4 {
			t.Errorf("delay %d is %v, want %v plus up to a quarter", i, got, least)
		}
	}
}

func TestBackoffKeepsItsJitterAtTheCap(t *testing.T) {
	var backoff Backoff
	distinct := map[time.Duration]bool{}
	for range 50 {
		distinct[backoff.Next()] = true
	}
	if len(distinct) < 25 {
		t.Errorf("50 delays have only %d distinct values", len(distinct))
	}
}

func cancelled(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

func TestRetry(t *testing.T) {
	unavailable := apierrors.NewServiceUnavailable("restarting")
	for name, c := range map[string]struct {
		err          error
		with         func(context.Context) context.Context
		attemptTakes time.Duration
		want         int
	}{
		"a success is not repeated":                              {want: 1},
		"a fatal error is not repeated":                          {err: apierrors.NewBadRequest("no"), want: 1},
		"a refused credential gets one more try":                 {err: apierrors.NewUnauthorized("expired"), want: 2},
		"an outage is retried until the window has passed":       {err: unavailable, want: 6},
		"a timeout longer than the window is retried once":       {err: unavailable, attemptTakes: requestTimeout, want: 2},
		"a long Retry-After is waited out, so one retry follows": {err: apierrors.NewTooManyRequests("slow down", 10), want: 2},
		"WithSingleRetry allows one retry":                       {err: unavailable, with: WithSingleRetry, want: 2},
		"cancellation stops the retries":                         {err: unavailable, with: cancelled, want: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx := t.Context()
				if c.with != nil {
					ctx = c.with(ctx)
				}
				attempts := 0
				last, err := retry(ctx, func(context.Context) (int, error) {
					attempts++
					time.Sleep(c.attemptTakes)
					return attempts, c.err
				})
				if last != c.want || !errors.Is(err, c.err) {
					t.Errorf("got %v after %d attempts, want %v after %d", err, last, c.err, c.want)
				}
			})
		})
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestHTTPClientRetries(t *testing.T) {
	refused := &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	for name, c := range map[string]struct {
		status int
		err    error
		with   func(context.Context) context.Context
		want   int
	}{
		"a server error is retried":                         {status: 502, want: 5},
		"a lost response is retried":                        {err: io.ErrUnexpectedEOF, want: 5},
		"a client error is final":                           {status: 400, want: 1},
		"a missing feature is final":                        {status: 501, want: 1},
		"a TLS failure is final":                            {err: errors.New("unknown authority"), want: 1},
		"a silent server is not waited for twice":           {err: context.DeadlineExceeded, want: 1},
		"WithSingleRetry allows one retry":                  {status: 502, with: WithSingleRetry, want: 2},
		"AtMostOnce: a server error may have taken effect":  {status: 502, with: AtMostOnce, want: 1},
		"AtMostOnce: a lost response may have taken effect": {err: io.ErrUnexpectedEOF, with: AtMostOnce, want: 1},
		"AtMostOnce: a throttled request had no effect":     {status: 429, with: AtMostOnce, want: 5},
		"AtMostOnce: a refused connection had no effect":    {err: refused, with: AtMostOnce, want: 5},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				attempts := 0
				client := NewHTTPClient(roundTripFunc(func(req *http.Request) (*http.Response, error) {
					attempts++
					if body, _ := io.ReadAll(req.Body); string(body) != "payload" {
						t.Errorf("attempt %d has the body %q", attempts, body)
					}
					if c.err != nil {
						return nil, c.err
					}
					return handlertest.Transport(func(w http.ResponseWriter, _ *http.Request) {
						w.Header().Set("Location", "/elsewhere")
						w.WriteHeader(c.status)
					}).RoundTrip(req)
				}), time.Minute)
				ctx := t.Context()
				if c.with != nil {
					ctx = c.with(ctx)
				}
				req, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/", strings.NewReader("payload"))
				status := 0
				resp, err := client.Do(req)
				if err == nil {
					defer resp.Body.Close()
					status = resp.StatusCode
				}
				if attempts != c.want || status != c.status || !errors.Is(err, c.err) {
					t.Errorf("got %d, %v after %d attempts, want %d, %v after %d", status, err, attempts, c.status, c.err, c.want)
				}
			})
		})
	}
}
