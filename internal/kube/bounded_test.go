package kube

import (
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

func TestAnHTTPClientBoundsItsRequestsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var arrived atomic.Int32
		answer := make(chan struct{})
		client := NewHTTPClient(handlertest.Transport(func(http.ResponseWriter, *http.Request) {
			arrived.Add(1)
			<-answer
		}), time.Minute)
		for range 2 * maxInFlight {
			go func() {
				req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://argocd.example.com", nil)
				resp, err := client.Do(req)
				if err != nil {
					t.Error(err)
					return
				}
				_ = resp.Body.Close()
			}()
		}
		synctest.Wait()
		atOnce := arrived.Load()
		close(answer)
		synctest.Wait()
		if atOnce != maxInFlight || arrived.Load() != 2*maxInFlight {
			t.Errorf("%d requests arrived at once, and %d in all", atOnce, arrived.Load())
		}
	})
}
