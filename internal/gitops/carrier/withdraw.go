package carrier

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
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
	removed, err := c.safeRemovals(now, flips)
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
			where = fmt.Sprintf("%s shares %s with a document that stays in Git.", flip.Ref(), now.pathOf(flip))
		}
		where += " The apply annotates it so that no prune deletes it, and waits until you have removed it."
		if flip.Tracking.ByFleet {
			where += " " + lifecycle.KeepFleetBundle
		}
		m.Warn("An object has to be removed from Git by hand", where)
	}
	return nil
}

// Withdraw implements lifecycle.Carrier.
func (c *Carrier) Withdraw(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	path, err := c.folderFor(flips)
	if err == nil {
		err = c.awaitShieldsSeen(ctx, m, path, flips)
	}
	if err != nil {
		return err
	}
	return c.commit(ctx, m, edit{
		verb: "Take back", path: path,
		changes: func(now folder) (map[string][]byte, error) { return c.safeRemovals(now, flips) },
		merged:  func(now folder) bool { return len(now.removals(flips)) == 0 },
	})
}

// safeRemovals refuses to remove a file while the annotation on the live object would not keep it from being deleted.
func (c *Carrier) safeRemovals(now folder, flips []lifecycle.Flip) (map[string][]byte, error) {
	removed := now.removals(flips)
	emptied := !slices.ContainsFunc(now.files, func(f file) bool {
		_, goes := removed[f.path]
		return !goes && len(f.objects) > 0 && !strings.HasSuffix(f.path, "/fleet.yaml")
	})
	for _, flip := range flips {
		id, at := identityOf(flip.Live), now.pathOf(flip)
		if _, goes := removed[at]; !goes || !now.holds(flip) {
			continue
		}
		switch inGit := now.holders[id].object(id); {
		case flip.Tracking.ByFleet && emptied && kube.Annotation(inGit, kinds.HelmResourcePolicyAnnotation) != "keep":
			return nil, lifecycle.Refusef("%s would have no manifest left, and Fleet could then uninstall %s. "+
				"Add the annotation %s: keep in %s, let that sync, and run again", now.path, flip.Ref(), kinds.HelmResourcePolicyAnnotation, at)
		case undoesShield(flip.Tracking.Application, inGit) && c.needsLastingShield(flip):
			return nil, lifecycle.Refusef("%s could prune %s once its file is gone. Add Prune=false to the annotation %s in %s, "+
				"let that sync, and run again", flip.Tracking.Tool, flip.Ref(), kinds.SyncOptionsAnnotation, at)
		}
	}
	return removed, nil
}

// undoesShield reports whether a sync of the file by app, which may be nil, puts other sync options in place of a shield.
func undoesShield(app, inGit *kube.Object) bool {
	options := lifecycle.SyncOptionsOf(inGit)
	return app != nil && !slices.Contains(options, "Prune=false") &&
		(len(options) > 0 || slices.Contains(kube.Strings(app.Object, "spec", "syncPolicy", "syncOptions"), "Replace=true"))
}

// needsLastingShield is false where only a person's prune, in the seconds before the tracking is removed, could delete an
// unprotected object. A review may be merged long after the run has ended.
func (c *Carrier) needsLastingShield(flip lifecycle.Flip) bool {
	return flip.Desired.Protected || c.ReviewBranch != "" || prunesAutomatically(flip.Tracking.Application)
}

// prunesAutomatically is false if app is nil.
func prunesAutomatically(app *kube.Object) bool {
	if app == nil {
		return false
	}
	automated := argocd.ReadApplication(app).Automated
	return automated != nil && automated.Prune
}
