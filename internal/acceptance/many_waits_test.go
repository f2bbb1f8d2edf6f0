package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestManyWaits(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	// Every other API group hangs, as a broken aggregated API does.
	proxy := w.toPlane
	proxy.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if !strings.HasPrefix(req.URL.Path, "/apis/example.com/") {
			t.Errorf("a wait on one kind asked for %s", req.URL.Path)
			<-req.Context().Done()
		}
		next.ServeHTTP(rw, req)
	})
	registry := clusters.NewRegistry(clusters.Config{Sources: map[string]clusters.Source{
		clusters.Kubernetes: {Connection: kube.Connection{Host: proxy.URL, CACertificate: platform.CA(), Token: plane.Token}},
	}})

	const count = 50
	widgets := make([]kube.Ref, count)
	// Put writes the status second. A watch that was open by then could show a Widget without one,
	// and its wait would read the CRD.
	for i := range count {
		widgets[i] = w.widget(fmt.Sprint("w", i), `{phase: New}`)
	}
	// A new CRD refuses watches for a moment, and the retries would be counted.
	w.eventually("Widgets can be watched", func() bool {
		stream, err := plane.Watch(ctx, kube.Query{Type: widgets[0].Type}, "")
		if err == nil {
			stream.Stop()
		}
		return err == nil
	})
	var waits errgroup.Group
	var watching atomic.Int32
	for _, widget := range widgets {
		target := readiness.Target{Ref: clusters.Ref{Cluster: clusters.Kubernetes, Ref: widget}}
		polls := 0
		waits.Go(func() error {
			_, err := readiness.Waiter{Clusters: registry}.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
				node := target.Check(ctx, view)
				polls++
				// The first poll asks the server, and the second the watch.
				if polls == 2 {
					watching.Add(1)
				}
				return node
			})
			return err
		})
	}
	w.eventually("every wait reads from the watch", func() bool { return watching.Load() == count })
	w.awaitRequest(proxy, "WATCH")
	before := len(proxy.Requests())
	time.Sleep(time.Second) // Silence has no event to wait for. A slow machine cannot make this check fail.
	if sent := proxy.Requests()[before:]; len(sent) > 0 {
		t.Errorf("requests while nothing changed: %q", sent)
	}

	for _, widget := range widgets {
		w.edit(plane, widget, `{status: `+isReady+`}`, "status")
	}
	w.ok(waits.Wait())
	w.equal("the watches that all waits on one kind opened", len(proxy.Requests("WATCH")), 1)
}
