package lifecycle

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A destroy can wait for more than its object, such as the Applications that outlive an ApplicationSet. While those
// remnants last the object counts as being deleted, so that a second run goes on waiting.

// remnantsOf is for an object that is gone. A cluster that has lost the remnants' kind, or will not let us
// list it, has none: it would otherwise keep the object in state for ever.
func (m Manager) remnantsOf(ctx context.Context, o Managed) ([]*kube.Object, error) {
	find := m.Guards.Of(o.Declared).Remnants
	if find == nil || o.UID == "" || o.InGit {
		return nil, nil
	}
	remnants, err := find(ctx, m, o)
	switch kube.Classify(err) {
	case kube.Forbidden, kube.NotYet, kube.Gone, kube.Unsupported:
		return nil, nil
	default:
		return remnants, err
	}
}

func (m Manager) awaitRemnants(ctx context.Context, o Managed) error {
	remnants, err := m.remnantsOf(ctx, o)
	if len(remnants) == 0 {
		return err
	}
	return m.Guards.Of(o.Declared).AwaitRemnants(ctx, m, o.Cluster, remnants)
}
