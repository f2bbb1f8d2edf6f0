package sandbox

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Interceptor handles a request in place of the server, which it can still reach through next.
type Interceptor func(w http.ResponseWriter, req *http.Request, next http.Handler)

// Proxy stands in front of a server, records each request and can inject faults.
type Proxy struct {
	URL string

	mu        sync.Mutex
	requests  []string
	intercept Interceptor
}

// NewProxy starts a proxy for the server at upstream.
func (s *Sandbox) NewProxy(upstream string) *Proxy {
	p, next := &Proxy{}, s.forwardTo(upstream)
	p.URL = s.serveAtADistance(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		p.mu.Lock()
		p.requests = append(p.requests, Verb(req)+" "+req.URL.Path)
		intercept := p.intercept
		p.mu.Unlock()
		if intercept == nil {
			next.ServeHTTP(w, req)
		} else {
			intercept(w, req, next)
		}
	}))
	return p
}

// Intercept replaces the interceptor. Nil passes every request on.
func (p *Proxy) Intercept(intercept Interceptor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = intercept
}

// Requests returns the requests so far, such as "GET /api/v1", that contain each of parts.
func (p *Proxy) Requests(parts ...string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var matching []string
	for _, request := range p.requests {
		matches := true
		for _, part := range parts {
			matches = matches && strings.Contains(request, part)
		}
		if matches {
			matching = append(matching, request)
		}
	}
	return matching
}

// Verb is the request's method, or WATCH, or DRYRUN.
func Verb(req *http.Request) string {
	if req.URL.Query().Has("dryRun") {
		return "DRYRUN"
	}
	if req.URL.Query().Get("watch") == "true" {
		return "WATCH"
	}
	return req.Method
}

// Refuse answers as a Kubernetes API server does with that code.
func Refuse(w http.ResponseWriter, code int) { refuseWith(w, code, http.StatusText(code)) }

func refuseWith(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = io.WriteString(w, toJSON(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Message: message,
	}))
}

func (s *Sandbox) forwardTo(upstream string) http.Handler {
	target := &url.URL{Scheme: "https", Host: strings.TrimPrefix(upstream, "https://")}
	return &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     s.pki.transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("the sandbox's own values always encode: %v", err))
	}
	return string(text)
}
