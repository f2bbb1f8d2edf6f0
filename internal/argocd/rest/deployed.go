package rest

import (
	"context"
	"net/http"
	"net/url"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

var _ readiness.DeployedReader = (*Client)(nil)

// GetDeployed implements readiness.DeployedReader. It needs only the right to get the Application.
func (c *Client) GetDeployed(ctx context.Context, app, ref kube.Ref) (*kube.Object, error) {
	kind := ref.New().GroupVersionKind()
	answer, err := c.call(ctx, http.MethodGet, pathOf(app, "/resource", url.Values{
		"group": {kind.Group}, "version": {kind.Version}, "kind": {kind.Kind}, "namespace": {ref.Namespace}, "resourceName": {ref.Name},
	}), nil)
	if err != nil {
		return nil, err
	}
	var manifest kube.Fields
	if utiljson.Unmarshal([]byte(kube.String(answer, "manifest")), &manifest) != nil || !isObject(manifest, ref) {
		return nil, c.unexpected(ref.String())
	}
	return withType(ref.Type, manifest), nil
}
