package rest

import (
	"context"
	"net/http"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// createProject wraps the project in a request, as the API asks for this kind alone.
func (c *Client) createProject(ctx context.Context, project *kube.Object) (*kube.Object, error) {
	return c.object(ctx, kube.RefOf(project), http.MethodPost, "/api/v1/projects", kube.Fields{"project": project.Object})
}

// patchProject replaces the whole project, on condition that it still has the resourceVersion that is sent.
// The status has to go along. A read lists each role's tokens there, and the update copies them back
// to the roles that remain, so without it a patch that lists the roles would revoke every token.
func (c *Client) patchProject(ctx context.Context, live *kube.Object, patch kube.Fields) (*kube.Object, error) {
	ref := kube.RefOf(live)
	return c.object(ctx, ref, http.MethodPut, pathOf(ref, "", nil), kube.Fields{"project": kube.MergePatch(live.Object, patch)})
}
