package kube

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// retryWindow is how long one request is retried. The wait loop deals with longer outages.
const retryWindow = 5 * time.Second

type retryLimitKey struct{}

// WithSingleRetry limits each request to one retry. It is for a caller that has a retry loop of its
// own, or that must report an error quickly.
func WithSingleRetry(ctx context.Context) context.Context { return withRetryLimit(ctx, 1) }

func withRetryLimit(ctx context.Context, retries int) context.Context {
	return context.WithValue(ctx, retryLimitKey{}, retries)
}

func retryLimit(ctx context.Context) (retries int, limited bool) {
	retries, limited = ctx.Value(retryLimitKey{}).(int)
	return retries, limited
}

// retry repeats a request to a Kubernetes API after a transient error. That is safe for Client's
// writes, because each is idempotent or has a precondition.
func retry[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	var backoff Backoff
	deadline := time.Now().Add(retryWindow)
	limit, limited := retryLimit(ctx)
	for retries := 0; ; retries++ {
		// A token exchange runs inside the request. If it retried too, the two counts would multiply.
		attemptCtx, cancel := context.WithTimeout(withRetryLimit(ctx, 0), requestTimeout)
		result, err := call(attemptCtx)
		cancel()

		var again bool
		switch Classify(err) {
		case Transient:
			// The first retry is made even if the first attempt used up the window by timing out.
			again = retries == 0 || time.Now().Before(deadline)
		case Untrusted:
			// A 401 makes an exec plugin or a TokenSource fetch a new credential, which is worth one try.
			again = retries == 0
		default:
		}
		if !again || (limited && retries >= limit) || !backoff.Sleep(ctx) || !sleepAsAsked(ctx, err) {
			return result, err
		}
	}
}

// sleepAsAsked honours a Retry-After that err carries, and reports whether ctx is still alive.
func sleepAsAsked(ctx context.Context, err error) bool {
	seconds, _ := apierrors.SuggestsClientDelay(err)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(time.Duration(seconds)*time.Second, requestTimeout)):
		return true
	}
}
