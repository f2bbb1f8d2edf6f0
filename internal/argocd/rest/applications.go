package rest

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func (c *Client) patchApplication(ctx context.Context, live *kube.Object, patch kube.Fields) (*kube.Object, error) {
	ref := kube.RefOf(live)
	if operation := kube.Map(patch, "operation"); operation != nil {
		// The API takes the sync options and the retry policy from the spec by itself.
		return c.object(once(ctx), ref.Type, http.MethodPost, pathOf(ref, "/sync", nil), kube.Fields{
			"appNamespace": ref.Namespace, "prune": kube.Bool(operation, "sync", "prune"), "infos": operation["info"],
		})
	}
	if patch["spec"] == nil && kube.String(patch, "metadata", "annotations", kinds.RefreshAnnotation) != "" {
		// This needs only the right to read, and cannot overwrite the spec of an Application that is not ours.
		return c.object(ctx, ref.Type, http.MethodGet, pathOf(ref, "", url.Values{"refresh": {"normal"}}), nil)
	}
	merged := kube.MergePatch(live.Object, patch)
	delete(merged, "status")
	return c.object(ctx, ref.Type, http.MethodPut, pathOf(ref, "", url.Values{"validate": {"false"}}), merged)
}

// DeleteApplication lets Argo CD set the finalizer, which an update could not once the destination is gone.
func (c *Client) DeleteApplication(ctx context.Context, app *kube.Object, cascade bool) error {
	ref := kube.RefOf(app)
	if cascade && app.Object["operation"] != nil {
		// A deletion waits for a running sync. If that has just ended, the error says only so.
		_, _ = c.call(ctx, http.MethodDelete, pathOf(ref, "/operation", nil), nil)
	}
	return c.remove(ctx, ref, pathOf(ref, "", url.Values{"cascade": {strconv.FormatBool(cascade)}}))
}

// patchApplicationSet works within the API's only update, which adds labels and annotations and
// never removes one.
func (c *Client) patchApplicationSet(ctx context.Context, live *kube.Object, patch kube.Fields) (*kube.Object, error) {
	if patch["spec"] == nil && kube.String(patch, "metadata", "annotations", kinds.SetRefreshAnnotation) != "" {
		return nil, notServed("Refreshing an ApplicationSet") // It would mean rewriting a spec that is not ours.
	}
	merged := &kube.Object{Object: kube.MergePatch(live.Object, patch)}
	delete(merged.Object, "status")
	for key := range live.GetAnnotations() {
		if _, kept := merged.GetAnnotations()[key]; !kept && strings.HasPrefix(key, lifecycle.MarkPrefix) {
			kube.Annotate(merged, key, lifecycle.Erased)
		}
	}
	// Or the server would try to create the set with them.
	merged.SetResourceVersion("")
	merged.SetUID("")
	merged.SetManagedFields(nil)
	return c.object(ctx, kinds.ApplicationSet, http.MethodPost, "/api/v1/applicationsets?upsert=true", merged.Object)
}
