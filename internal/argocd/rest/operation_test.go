package rest

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestPatchesThatHaveARequestOfTheirOwn(t *testing.T) {
	for request, patch := range map[string]kube.Fields{
		"DELETE /applications/web/operation?appNamespace=argocd": {"status": kube.Fields{"operationState": kube.Fields{"phase": "Terminating"}}},
		getApp + "&refresh=normal": {
			"metadata": kube.Fields{"annotations": kube.Fields{kinds.RefreshAnnotation: "normal", kinds.HydrateAnnotation: "normal"}},
		},
	} {
		client, counts := script{getApp: ok(appJSON), request: ok(appJSON)}.client(t)
		if _, err := client.Patch(t.Context(), appRef, patch); err != nil || counts[request] != 1 {
			t.Errorf("%s: got the requests %v and the error %v", request, counts, err)
		}
	}
}

func TestASyncSendsItsResourcesAndItsRetryPolicy(t *testing.T) {
	var sent kube.Fields
	client := clientFor(t, withToken, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
				t.Error(err)
			}
		}
		ok(appJSON).write(w, r)
	})
	resources := []any{kube.Fields{"kind": "ConfigMap", "name": "drifted"}}
	retry := kube.Fields{"backoff": kube.Fields{"duration": "5s"}}
	_, err := client.Patch(t.Context(), appRef, kube.Fields{"operation": kube.Fields{"retry": retry, "sync": kube.Fields{"resources": resources}}})
	if diff := cmp.Diff([]any{resources, retry}, []any{sent["resources"], sent["retryStrategy"]}); err != nil || diff != "" {
		t.Errorf("the error %v, and the request (-want +got):\n%s", err, diff)
	}
}

// The API would write the value that the annotation has already, and then wait for an answer that is not coming.
func TestARepeatedRefreshIsNotSent(t *testing.T) {
	client, _ := script{getApp: ok(appJSON)}.client(t)
	patch := kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{kinds.RefreshAnnotation: kinds.RepeatedRefresh}}}
	if _, err := client.Patch(t.Context(), appRef, patch); kube.Classify(err) != kube.Unsupported {
		t.Errorf("got %v, want it to be unsupported", err)
	}
}
