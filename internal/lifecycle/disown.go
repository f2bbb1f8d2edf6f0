package lifecycle

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Disown ends our field ownership of an object and changes no value. The next write then removes none
// of the fields that this provider wrote for some earlier resource.
func (m Manager) Disown(ctx context.Context, o Managed) error {
	return m.Edit(ctx, o.Ref(), o.UID, func(live *kube.Object) kube.Fields { return withoutManagers(live, []string{kube.FieldManager}) })
}
