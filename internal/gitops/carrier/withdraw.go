package carrier

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// PlanWithdrawal implements lifecycle.Carrier.
func (c *Carrier) PlanWithdrawal(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	path, err := c.folderFor(flips)
	if err != nil {
		return err
	}
	now, err := c.current(ctx, path)
	if err != nil {
		return err
	}
	removed, err := safeRemovals(now, flips)
	if err != nil {
		return err
	}
	c.announce(m, "removes", removed)
	for _, flip := range flips {
		if _, goes := removed[now.pathOf(flip)]; goes || (!now.holds(flip) && flip.Tracking.Standing != lifecycle.Declared) {
			continue
		}
		where := fmt.Sprintf("%s is applied by %s, and has no file in %s.", flip.Ref(), flip.Tracking.Tool, path)
		if now.holds(flip) {
			where = fmt.Sprintf("%s shares %s with an object that stays in Git.", flip.Ref(), now.pathOf(flip))
		}
		m.Warn("An object has to be removed from Git by hand", where+
			" The apply annotates it so that no prune deletes it, and waits until you have removed it.")
	}
	return nil
}

// Withdraw implements lifecycle.Carrier.
func (c *Carrier) Withdraw(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	path, err := c.folderFor(flips)
	if err != nil {
		return err
	}
	return c.commit(ctx, m, edit{
		verb: "Take back", path: path,
		changes: func(now folder) (map[string][]byte, error) { return safeRemovals(now, flips) },
		merged:  func(now folder) bool { return len(now.removals(flips)) == 0 },
	})
}

// safeRemovals refuses a file that sets the object's sync options. Argo CD would put those back in place of the
// ones that shield the object, and then prune it.
func safeRemovals(now folder, flips []lifecycle.Flip) (map[string][]byte, error) {
	removed := now.removals(flips)
	for _, flip := range flips {
		id, app := identityOf(flip.Live), flip.Tracking.Application
		if _, goes := removed[now.pathOf(flip)]; !goes || !now.holds(flip) || app == nil {
			continue
		}
		options, automated := argocd.SyncOptionsOf(now.holders[id].object(id)), argocd.ReadApplication(app).Automated
		if len(options) > 0 && !slices.Contains(options, "Prune=false") && automated != nil && automated.Prune {
			return nil, lifecycle.Refusef("%s prunes, and could delete %s once its file is gone. Add Prune=false to the annotation %s in %s, "+
				"let that sync, and run again", flip.Tracking.Tool, flip.Ref(), kinds.SyncOptionsAnnotation, now.pathOf(flip))
		}
	}
	return removed, nil
}
