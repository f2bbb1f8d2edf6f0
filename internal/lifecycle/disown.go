package lifecycle

import (
	"context"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Disown ends our field ownership of an object and changes no value. The next write then removes none
// of the fields that this provider wrote for some earlier resource.
func (m Manager) Disown(ctx context.Context, o Managed) error {
	return m.Edit(ctx, o.Ref(), o.UID, func(live *kube.Object) kube.Fields { return WithoutManagers(live, kube.FieldManager) })
}

// disownMoved is for a move from one of our own types. That ownership has to end before the write, which takes it up again.
func (m Manager) disownMoved(ctx context.Context, change Change) (Change, error) {
	if change.Prior == nil || !slices.Contains(change.MovedFrom, kube.FieldManager) {
		return change, nil
	}
	change.MovedFrom = slices.DeleteFunc(slices.Clone(change.MovedFrom), func(name string) bool { return name == kube.FieldManager })
	return change, m.Disown(ctx, *change.Prior)
}
