package kube

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"k8s.io/apimachinery/pkg/util/wait"
)

const maxHTTPRetries = 4

// HTTPClient calls an API other than Kubernetes' own. It retries transient failures with backoff,
// honours Retry-After, WithSingleRetry and AtMostOnce, follows no redirect, and limits
// the size of a response and the requests in flight.
type HTTPClient struct{ client *http.Client }

// NewHTTPClient returns a client whose timeout applies to each attempt.
func NewHTTPClient(transport http.RoundTripper, timeout time.Duration) *HTTPClient {
	bounded := boundedTransport{make(chan struct{}, maxInFlight), guardedTransport{transport}}
	return &HTTPClient{client: &http.Client{Transport: bounded, Timeout: timeout}}
}

// Do sends req. When the retries run out it returns the last response, whatever its status.
func (c *HTTPClient) Do(req *http.Request) (*http.Response, error) {
	replayable, err := retryablehttp.FromRequest(req)
	if err != nil {
		return nil, err
	}
	retries, limited := retryLimit(req.Context())
	if !limited {
		retries = maxHTTPRetries
	}
	// retryablehttp keeps the retry limit in its client, so each request gets its own.
	retrying := retryablehttp.Client{
		HTTPClient:   c.client,
		RetryMax:     retries,
		RetryWaitMin: firstDelay,
		RetryWaitMax: maxDelay,
		Backoff:      jitteredBackoff,
		CheckRetry:   shouldRetry,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	return retrying.Do(replayable)
}

type atMostOnceKey struct{}

// AtMostOnce marks an HTTPClient request that must not take effect twice. It is repeated only when
// the server cannot have acted on it: after a failure to connect, or a 429.
func AtMostOnce(ctx context.Context) context.Context {
	return context.WithValue(ctx, atMostOnceKey{}, true)
}

func shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	repeatable := ctx.Value(atMostOnceKey{}) == nil
	if err != nil {
		op, isOp := errors.AsType[*net.OpError](err)
		neverSent := isOp && op.Op == "dial"
		// A server that was silent for the whole timeout is not given that long again.
		return neverSent || (repeatable && Classify(err) == Transient && !IsUnreachable(err)), nil
	}
	serverFailed := resp.StatusCode >= http.StatusInternalServerError && resp.StatusCode != http.StatusNotImplemented
	return resp.StatusCode == http.StatusTooManyRequests || (repeatable && serverFailed), nil
}

func jitteredBackoff(first, longest time.Duration, attempt int, resp *http.Response) time.Duration {
	// The default obeys a Retry-After of any length.
	return wait.Jitter(min(retryablehttp.DefaultBackoff(first, longest, attempt, resp), requestTimeout), jitter)
}
