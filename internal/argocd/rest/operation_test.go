package rest

import (
	"testing"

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
