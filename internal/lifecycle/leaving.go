package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Leaving is the Check that objects which stand in the way of a deletion are gone. One whose own deletion
// has not begun fails after a short grace.
func Leaving(title, cluster string, objects []*kube.Object) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		return readiness.Group(title, kube.MapSlice(objects, func(obj *kube.Object) *readiness.Node {
			node := readiness.Gone(clusters.RefOf(cluster, obj), obj.GetUID())(ctx, view)
			if node.State != readiness.Ready && node.Object != nil && node.Object.GetDeletionTimestamp() == nil {
				node.Verdict = node.FailAfter(readiness.ShortGrace)
			}
			return node
		})...)
	}
}

// AwaitLeaving waits for Leaving. One wait watches only the first few objects, so the caller lists them again after it.
func (m Manager) AwaitLeaving(ctx context.Context, title, cluster string, objects []*kube.Object) error {
	const maxAwaited = 20
	return m.Waiter.UntilGone(ctx, Leaving(title, cluster, objects[:min(len(objects), maxAwaited)]))
}

// Stayed reports whether a wait for Leaving has ended because an object stays, and not by a timeout or an interrupt.
func Stayed(err error) bool {
	failure, ended := errors.AsType[*readiness.NotReadyError](err)
	return ended && failure.Cause == nil
}

// CountAndExamples gives "2: a, b" or "7, such as a, b, c".
func CountAndExamples[T any](items []T, describe func(T) string) string {
	const maxExamples = 3
	examples := strings.Join(kube.MapSlice(items[:min(len(items), maxExamples)], describe), ", ")
	if len(items) <= maxExamples {
		return fmt.Sprintf("%d: %s", len(items), examples)
	}
	return fmt.Sprintf("%d, such as %s", len(items), examples)
}

// BelongsToResource reports whether this provider has written obj for a resource that may be in some state.
// An unfinished create is in none, and a Secret with an owner is a Dependent that goes with that owner.
func BelongsToResource(obj *kube.Object) bool {
	dependent := kube.RefOf(obj).Type == kube.Secret && len(obj.GetOwnerReferences()) > 0
	return !IsUnfinishedCreate(obj) && !dependent && !kube.FieldsOwnedBy(obj, kube.FieldManager).Empty()
}
