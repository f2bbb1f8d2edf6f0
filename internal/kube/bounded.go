package kube

import "net/http"

// maxInFlight keeps a high -parallelism from crowding a shared API server.
const maxInFlight = 32

// boundedTransport limits concurrent requests. A request counts only until its response headers
// arrive, so open watches do not use up the limit.
type boundedTransport struct {
	slots chan struct{}
	next  http.RoundTripper
}

func (t boundedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	select {
	case t.slots <- struct{}{}:
		defer func() { <-t.slots }()
		return t.next.RoundTrip(req)
	case <-req.Context().Done():
		return nil, req.Context().Err()
	}
}
