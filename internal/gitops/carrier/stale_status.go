package carrier

import (
	"context"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// CorrectTracking implements lifecycle.Carrier.
func (c *Carrier) CorrectTracking(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) ([]lifecycle.Flip, error) {
	if !slices.ContainsFunc(flips, mayBeStale) {
		return flips, nil
	}
	path, err := c.folderFor(flips)
	if err != nil {
		return nil, err
	}
	now, err := c.current(ctx, path)
	if err != nil {
		return nil, err
	}
	flips, view := slices.Clone(flips), m.Clusters.Snapshot()
	for i, flip := range flips {
		if !mayBeStale(flip) || !now.holds(flip) {
			continue
		}
		apps := []*kube.Object{flip.Tracking.Application}
		if flip.Tracking.Application == nil {
			if apps, err = argocd.NewHub(m).Applications(ctx, view); err != nil {
				return nil, err
			}
		}
		for _, r := range c.applicationsReading(apps, path, []string{now.pathOf(flip)}) {
			if tracking, tracks := gitops.TrackingOnceCompared(r.object, flip.Live); tracks {
				flips[i].Tracking = tracking
			}
		}
	}
	return flips, nil
}

// mayBeStale is for an object that Argo CD has applied, and by its status no longer wants.
func mayBeStale(flip lifecycle.Flip) bool {
	return flip.Tracking.Standing != lifecycle.Declared && (flip.Tracking.Application != nil || gitops.HasArgoCDFields(flip.Live))
}
