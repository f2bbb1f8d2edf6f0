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
	survey, err := c.surveyForSure(ctx, m)
	if err == nil {
		_, err = (&run{Change: c, m: m}).remove(ctx, slices.Concat(c.Prior, survey.unclaimedLeftovers(m)))
	}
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
	remove := r.m.Remove
	if r.Keeps(item) {
		remove = r.m.RemoveFromState
	}
	return remove(ctx, item.Managed, func(ctx context.Context, cluster string, live *kube.Object) error {
		if r.Keeps(item) || r.m.IsClaimed(clusters.RefOf(cluster, live)) {
			return r.m.LetGo(ctx, item.Managed, r.Holder)
		}
		if len(lifecycle.OtherHolders(live, r.Holder)) > 0 {
			if left, err := r.m.LeaveToOthers(ctx, item.Managed, r.Holder); left || err != nil {
				return err
			}
		}
		return guarded(ctx, cluster, live)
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
	tracked, view := map[string]bool{}, m.Clusters.Snapshot()
	found, _ := readAll(ctx, m, leaving, inHaste) // One that cannot be read is planned as deleted, which is the worst case.
	for i, live := range found {
		if item := leaving[i]; c.Keeps(item) {
			removal.Kept = append(removal.Kept, item)
		} else if live == nil || m.IsClaimed(item.Ref()) || c.planAsLastHolder(m, item, live) {
			candidates = append(candidates, item)
			tracked[item.Key] = live != nil && m.GitOps.TrackedBy(ctx, view, live) != ""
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
	if inGit := slices.DeleteFunc(slices.Clone(removal.Deleted), func(item Item) bool { return !tracked[item.Key] }); len(inGit) > 0 {
		m.Warn("This plan deletes objects that Git also has", "Argo CD or Fleet tracks these, and state says that Terraform manages them. "+
			`To keep them, set managed_by = "gitops" or add their keys to keep, and apply that alone first:`+"\n"+Names(inGit))
	}
	if len(removal.Moved) > 0 {
		m.Warn("Objects move to another resource", "These are not deleted, because another idp_objects takes them in this run:\n"+Names(removal.Moved))
	}
	if len(removal.Kept) > 0 {
		m.Warn("Objects are only forgotten", "These leave Terraform's state, and stay on their cluster:\n"+Names(removal.Kept))
	}
	return removal, err
}

// planAsLastHolder reports whether no other resource has the object after this run. Terraform plans resources in any
// order, so the first of several that drop it cannot know that it goes.
func (c Change) planAsLastHolder(m lifecycle.Manager, item Item, live *kube.Object) bool {
	if len(lifecycle.OtherHolders(live, c.Holder)) == 0 {
		return true
	}
	staying := m.PlanToLeave(live, c.Holder)
	if len(staying) == 0 {
		m.Warn(item.Ref().String()+" is deleted, because every resource that has it drops it",
			"Several idp_objects share it. To leave it in place, add its key to keep in each of them, and apply that alone first.")
		return true
	}
	m.Warn(item.Ref().String()+" stays only if another resource keeps it", fmt.Sprintf(
		"Another idp_objects has it too, and the last one to drop it deletes it, in this run or a later one. "+
			"If no other has it any more, its state was lost: take the mark %s off the object first.", strings.Join(staying, " and ")))
	return false
}
