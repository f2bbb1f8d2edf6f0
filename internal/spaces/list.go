package spaces

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// List returns control planes sorted by group and name. An empty group or selector matches all.
func List(ctx context.Context, view clusters.View, group, selector string) ([]*kube.Object, error) {
	planes, err := view.List(ctx, clusters.Spaces, kube.Query{Type: kinds.ControlPlane, Namespace: group, Labels: selector})
	return kube.Sorted(planes), err
}
