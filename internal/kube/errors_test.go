package kube

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestClassify(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	over := func(err error) error { return &url.Error{Op: "Get", URL: "https://example.com", Err: err} }
	for reason, c := range map[string]struct {
		err  error
		want Class
	}{
		"the API server's own 404 is proof":   {fmt.Errorf("reading: %w", apierrors.NewNotFound(pods, "x")), Gone},
		"a router's 404 is not":               {apierrors.NewGenericServerResponse(http.StatusNotFound, "GET", pods, "x", "no route", 0, true), Transient},
		"an expired watch is resumed":         {apierrors.NewResourceExpired("too old"), Transient},
		"so is overload":                      {apierrors.NewTooManyRequests("slow down", 1), Transient},
		"a refused connection is a restart":   {over(&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}), Transient},
		"so is a closed one":                  {over(io.EOF), Transient},
		"a stalled request is tried again":    {over(context.DeadlineExceeded), Transient},
		"a wrong CA is not an outage":         {over(x509.UnknownAuthorityError{}), Untrusted},
		"nor is a refused client certificate": {over(&net.OpError{Op: "remote error", Err: errors.New("bad certificate")}), Untrusted},
		"an invalid object stays invalid":     {apierrors.NewBadRequest("no"), Fatal},
		"a missing kind may come":             {NotYetf("no such kind"), NotYet},
	} {
		if got := Classify(c.err); got != c.want {
			t.Errorf("%s: got class %d, want %d", reason, got, c.want)
		}
	}
}
