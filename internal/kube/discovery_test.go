package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

var widget = Type{"example.com/v1", "Widget"}

var discoveryDocuments = map[string]string{
	"/api/v1": `{"groupVersion":"v1","resources":[{"name":"secrets","kind":"Secret","namespaced":true},
		{"name":"pods/eviction","kind":"Eviction"},{"name":"pods","kind":"Pod","shortNames":["po"]}]}`,
	"/apis/example.com/v1": `{"groupVersion":"example.com/v1","resources":[
		{"name":"widgets","kind":"Widget","namespaced":true},{"name":"zippers","kind":"Zipper"}]}`,
	"/apis/example.com":           `{"name":"example.com","preferredVersion":{"groupVersion":"example.com/v1","version":"v1"}}`,
	"/apis/portal.example.com/v1": `<html>Sign in</html>`,
}

func serveDiscovery(w http.ResponseWriter, r *http.Request) {
	document, ok := discoveryDocuments[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	_, _ = io.WriteString(w, document)
}

func clientFor(t *testing.T, handler handlertest.Transport) *Client {
	t.Helper()
	client, err := NewClient(&rest.Config{Host: "http://localhost", Transport: handler})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestMissingKind(t *testing.T) {
	for name, c := range map[string]struct {
		kind    Type
		class   Class
		message string
	}{
		"wrong case is corrected":            {Type{"v1", "pod"}, Fatal, `write "Pod"`},
		"a plural is corrected":              {Type{"example.com/v1", "widgets"}, Fatal, `write "Widget"`},
		"a short name is corrected":          {Type{"v1", "po"}, Fatal, `write "Pod"`},
		"a subresource is not a kind":        {Type{"v1", "Eviction"}, Fatal, "it has Pod"},
		"a CRD's group may gain the kind":    {Type{"example.com/v1", "Gadget"}, NotYet, "it has Widget"},
		"another version is suggested":       {Type{"example.com/v9", "Widget"}, NotYet, "serves example.com/v1, and not example.com/v9"},
		"a group may be installed later":     {Type{"other.example.com/v1", "Widget"}, NotYet, "CRDs are installed"},
		"a group without a dot cannot be":    {Type{"app/v1", "Deployment"}, Fatal, `no API group is called "app"`},
		"a web page is not a Kubernetes API": {Type{"portal.example.com/v1", "Widget"}, Transient, "not from a Kubernetes API"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := clientFor(t, serveDiscovery).Serves(t.Context(), c.kind)
				if Classify(err) != c.class || !strings.Contains(err.Error(), c.message) {
					t.Errorf("got %v (class %d), want %q (class %d)", err, Classify(err), c.message, c.class)
				}
			})
		})
	}
}

func TestDiscoveryIsSharedAndOutlivesItsFirstCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int32
		client := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			time.Sleep(2 * time.Second)
			serveDiscovery(w, r)
		})
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := client.Serves(short, widget); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the first caller got %v, want its own deadline", err)
		}
		// The first round joins the request in flight, and the second reads the cache.
		for range 2 {
			var callers sync.WaitGroup
			for range 20 {
				callers.Go(func() {
					if err := client.Serves(t.Context(), widget); err != nil {
						t.Error(err)
					}
				})
			}
			callers.Wait()
		}
		if requests.Load() != 1 {
			t.Errorf("got %d discovery requests, want 1", requests.Load())
		}
	})
}

func TestMissingKindIsNotCached(t *testing.T) {
	serve := http.NotFound
	client := clientFor(t, func(w http.ResponseWriter, r *http.Request) { serve(w, r) })
	if err := client.Serves(t.Context(), widget); Classify(err) != NotYet {
		t.Fatalf("before the CRD is installed: %v", err)
	}
	serve = serveDiscovery
	if err := client.Serves(t.Context(), widget); err != nil {
		t.Errorf("after the CRD is installed: %v", err)
	}
}
