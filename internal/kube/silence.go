package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// silenceTimeout is how long an API server may take to start its answer to a get, a watch or a discovery
// request. Lists and writes have all of requestTimeout, as they wait for storage and for webhooks.
const silenceTimeout = 15 * time.Second

// silenceError is a net.Error, so it classifies as any other timeout does.
type silenceError struct{}

func (silenceError) Error() string {
	return fmt.Sprintf("the server sent no answer within %s", silenceTimeout)
}
func (silenceError) Timeout() bool   { return true }
func (silenceError) Temporary() bool { return true }

// impatientTransport applies silenceTimeout. It is a transport, and not a deadline on the request, so that
// time spent in the rate limiter or in a credential plugin does not count.
type impatientTransport struct{ next http.RoundTripper }

func (t impatientTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || expectedShape(req.Context()) == manyObjects {
		return t.next.RoundTrip(req)
	}
	ctx, cancel := context.WithCancel(req.Context())
	timer := time.AfterFunc(silenceTimeout, cancel)
	resp, err := t.next.RoundTrip(req.WithContext(ctx))
	inTime := timer.Stop()
	if err == nil {
		resp.Body = cancelOnClose{resp.Body, cancel}
		if inTime {
			return resp, nil
		}
		_ = resp.Body.Close()
	}
	cancel()
	if !inTime {
		return nil, silenceError{}
	}
	return nil, err
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
