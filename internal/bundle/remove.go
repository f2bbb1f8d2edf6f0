package bundle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Destroy removes all of c.Prior, and what a killed update has left.
func Destroy(ctx context.Context, m lifecycle.Manager, c Change) error {
	_, err := (&run{Change: c, m: m}).remove(ctx, slices.Concat(c.Prior, c.Survey(ctx, m).unclaimedLeftovers(m)))
	return err
}

// remove takes items away in the reverse of the order in which they were applied. It returns those that are still ours.
func (r *run) remove(ctx context.Context, items []Item) (stayed []Item, err error) {
	var groups [][]Item
	for _, wave := range inWaves(items) {
		groups = append(groups, inStages(wave)...)
	}
	for _, group := range slices.Backward(groups) {
		if err != nil {
			stayed = append(stayed, group...)
			continue
		}
		failures := SideBySide(group, func(_ int, item Item) error { return r.removeOne(ctx, item) })
		for i, failure := range failures {
			if failure != nil {
				stayed = append(stayed, group[i])
			}
		}
		err = FirstFew(failures)
	}
	return stayed, err
}

func (r *run) removeOne(ctx context.Context, item Item) error {
	guarded := r.m.Guarded(item.Managed, r.Consent, nil)
	return r.m.Remove(ctx, item.Managed, func(ctx context.Context, cluster string, live *kube.Object) error {
		if !r.Keeps(item) && !r.m.IsClaimed(clusters.RefOf(cluster, live)) && len(lifecycle.OtherHolders(live, r.Holder)) == 0 {
			return guarded(ctx, cluster, live)
		}
		return r.m.LetGo(ctx, item.Managed, r.Holder)
	})
}

// Removal is what becomes of the objects that leave a bundle.
type Removal struct {
	Deleted []Item
	// Moved go to another resource in this run, and Kept stay for another reason.
	Moved, Kept []Item
}

// PlanRemoval sorts the objects that leave, and warns of what is not plain to see in the plan. It may take a moment,
// as another resource that is planned at the same time may be about to claim one of them.
func (c Change) PlanRemoval(ctx context.Context, m lifecycle.Manager, leaving []Item) (Removal, error) {
	var removal Removal
	var candidates []Item
	for i, live := range readAll(ctx, m, leaving) {
		switch item := leaving[i]; {
		case c.Keeps(item):
			removal.Kept = append(removal.Kept, item)
		case live != nil && len(lifecycle.OtherHolders(live, c.Holder)) > 0 && !m.IsClaimed(item.Ref()):
			m.Warn(item.Ref().String()+" is not deleted, because another resource has it too", fmt.Sprintf(
				"The last idp_objects that has it deletes it. If no other has it any more, its state was lost: take the mark %s off the object first.",
				strings.Join(lifecycle.OtherHolders(live, c.Holder), " and ")))
		default:
			candidates = append(candidates, item)
		}
	}
	moving, err := m.PlanBundleDeletion(ctx, refsOf(candidates))
	for i, item := range candidates {
		if err == nil && moving[i] {
			removal.Moved = append(removal.Moved, item)
		} else {
			removal.Deleted = append(removal.Deleted, item)
		}
	}
	if len(removal.Moved) > 0 {
		m.Warn("Objects move to another resource", "These are not deleted, because another idp_objects takes them in this run:\n"+Names(removal.Moved))
	}
	if len(removal.Kept) > 0 {
		m.Warn("Objects are only forgotten", "These leave Terraform's state, and stay on their cluster:\n"+Names(removal.Kept))
	}
	return removal, err
}
