package readiness_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestManyWaits runs against a real API server, and is what the race detector is here for.
func TestManyWaits(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Minute) // A cold cache builds or fetches the servers.
	defer cancel()
	s, err := sandbox.New(ctx)
	ok(t, err)
	defer s.Close()
	cluster, err := s.StartCluster(ctx, "waits")
	ok(t, err)
	ok(t, cluster.Put(ctx, sandbox.OpenCRD("example.com", "v1", "Widget")))
	widget := func(i int) kube.Ref {
		return kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named("default", fmt.Sprint("w", i))
	}
	// A new CRD refuses watches for a moment, and the retries would be counted.
	for {
		if stream, err := cluster.Watch(ctx, kube.Query{Type: widget(0).Type}, ""); err == nil {
			stream.Stop()
			break
		}
		ok(t, ctx.Err())
	}

	// Every other API group hangs, as a broken aggregated API does.
	proxy := s.NewProxy(cluster.URL)
	proxy.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if !strings.HasPrefix(req.URL.Path, "/apis/example.com/") {
			t.Errorf("a wait on one kind asked for %s", req.URL.Path)
			<-req.Context().Done()
		}
		next.ServeHTTP(rw, req)
	})
	registry := clusters.NewRegistry(clusters.Config{Sources: map[string]clusters.Source{
		clusters.Kubernetes: {Connection: kube.Connection{Host: proxy.URL, CACertificate: s.CA(), Token: cluster.Token}},
	}})

	const count = 50
	// Put writes the status second. A watch that was open by then could show a Widget without one,
	// and its wait would read the CRD.
	for i := range count {
		ok(t, cluster.Put(ctx, fmt.Sprintf(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w%d, namespace: default}, status: {phase: New}}`, i)))
	}
	var waits errgroup.Group
	var idle sync.WaitGroup
	for i := range count {
		idle.Add(1)
		looks, target := 0, readiness.Target{Ref: clusters.Ref{Cluster: clusters.Kubernetes, Ref: widget(i)}}
		waits.Go(func() error {
			_, err := readiness.Waiter{Clusters: registry}.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
				node := target.Check(ctx, view)
				// The first look asks the server, and the second the watch.
				if looks++; looks == 2 {
					idle.Done()
				}
				return node
			})
			return err
		})
	}
	idle.Wait()
	for len(proxy.Requests("WATCH")) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	before := len(proxy.Requests())
	time.Sleep(time.Second)
	if sent := proxy.Requests()[before:]; len(sent) > 0 {
		t.Errorf("requests while nothing changed: %q", sent)
	}

	for i := range count {
		ok(t, cluster.Edit(ctx, widget(i), `{status: {conditions: [{type: Ready, status: "True"}]}}`, "status"))
	}
	ok(t, waits.Wait())
	if watches := proxy.Requests("WATCH"); len(watches) != 1 {
		t.Errorf("%d waits on one kind opened %d watches", count, len(watches))
	}
}
