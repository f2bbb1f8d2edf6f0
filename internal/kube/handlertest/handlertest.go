// Package handlertest connects an HTTP client to a handler without a socket. That lets tests of
// retries and expiry run under testing/synctest, whose clock stands still during network I/O.
package handlertest

import (
	"net/http"
	"net/http/httptest"
)

// Transport is an http.RoundTripper that answers each request by calling itself as a handler.
type Transport http.HandlerFunc

// RoundTrip implements http.RoundTripper.
func (handle Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	recorder := httptest.NewRecorder()
	handle(recorder, req.Clone(req.Context()))
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}
