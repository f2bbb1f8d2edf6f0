package rest

import (
	"context"
	"maps"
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
		// A repeated request could start a second sync.
		return c.object(kube.AtMostOnce(ctx), ref, http.MethodPost, pathOf(ref, "/sync", nil), kube.Fields{
			"appNamespace": ref.Namespace, "prune": kube.Bool(operation, "sync", "prune"), "infos": operation["info"],
			"resources": kube.Value(operation, "sync", "resources"), "retryStrategy": operation["retry"],
			"syncOptions": kube.Fields{"items": kube.Strings(operation, "sync", "syncOptions")},
		})
	}
	if kube.String(patch, "status", "operationState", "phase") == "Terminating" {
		_, err := c.call(ctx, http.MethodDelete, pathOf(ref, "/operation", nil), nil)
		return live, err
	}
	annotations := maps.Clone(kube.Map(patch, "metadata", "annotations"))
	delete(annotations, kinds.HydrateAnnotation) // The API's refresh asks for hydration too.
	if refresh := kube.String(annotations, kinds.RefreshAnnotation); patch["spec"] == nil && len(annotations) == 1 && refresh != "" {
		if refresh == kinds.RepeatedRefresh {
			return nil, notServed("Repeating a refresh")
		}
		// This needs only the right to read, and cannot overwrite the spec of an Application that is not ours.
		return c.object(ctx, ref, http.MethodGet, pathOf(ref, "", url.Values{"refresh": {"normal"}}), nil)
	}
	merged := kube.MergePatch(live.Object, patch)
	delete(merged, "status")
	return c.object(ctx, ref, http.MethodPut, pathOf(ref, "", url.Values{"validate": {"false"}}), merged)
}

// DeleteApplication deletes app, and its resources if cascade is set. Argo CD sets the finalizer for
// that itself: an update that set it would be refused once the destination cluster is gone.
func (c *Client) DeleteApplication(ctx context.Context, app *kube.Object, cascade bool) error {
	ref := kube.RefOf(app)
	if cascade && app.Object["operation"] != nil {
		// A deletion waits for a running sync, so terminate it. The error is ignored because the sync may have just ended.
		_, _ = c.call(ctx, http.MethodDelete, pathOf(ref, "/operation", nil), nil)
	}
	return c.remove(ctx, ref, pathOf(ref, "", url.Values{"cascade": {strconv.FormatBool(cascade)}}))
}

// patchApplicationSet uses an upsert, the API's only update for a set. An upsert never removes a label
// or an annotation, so one of the provider's own annotations is removed by setting it to lifecycle.Erased.
func (c *Client) patchApplicationSet(ctx context.Context, live *kube.Object, patch kube.Fields) (*kube.Object, error) {
	if patch["spec"] == nil && kube.String(patch, "metadata", "annotations", kinds.SetRefreshAnnotation) != "" {
		// An upsert rewrites the whole spec, and the set may belong to someone else.
		return nil, notServed("Refreshing an ApplicationSet")
	}
	merged := &kube.Object{Object: kube.MergePatch(live.Object, patch)}
	delete(merged.Object, "status")
	for key := range live.GetAnnotations() {
		if _, kept := merged.GetAnnotations()[key]; !kept && strings.HasPrefix(key, lifecycle.MarkPrefix) {
			kube.Annotate(merged, key, lifecycle.Erased)
		}
	}
	// An upsert starts with a create, which must not carry the fields that the server sets.
	merged.SetResourceVersion("")
	merged.SetUID("")
	merged.SetManagedFields(nil)
	return c.object(ctx, kube.RefOf(live), http.MethodPost, "/api/v1/applicationsets?upsert=true", merged.Object)
}
