package carrier

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// delivery is the hand-over of some objects of one cluster.
type delivery struct {
	*Carrier
	hub    argocd.Hub
	folder folder
	flips  []lifecycle.Flip
}

func (c *Carrier) newDelivery(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) (delivery, error) {
	d := delivery{Carrier: c, hub: argocd.NewHub(m)}
	path, err := c.folderFor(flips)
	if err == nil {
		d.folder, err = c.current(ctx, path)
	}
	if err != nil {
		return d, err
	}
	view := m.Clusters.Snapshot()
	apps, err := d.hub.Applications(ctx, view)
	// An object that Git has in another place needs no commit, and the hand-over waits for its sync.
	d.flips = slices.DeleteFunc(slices.Clone(flips), func(flip lifecycle.Flip) bool {
		return !d.folder.holds(flip) && slices.ContainsFunc(apps, func(app *kube.Object) bool {
			return gitops.Wants(app, flip.Live) && gitops.AimOf(ctx, view, app, flip.Desired.Cluster, flip.Live) == gitops.AtObject
		})
	})
	return d, err
}

// PlanDelivery implements lifecycle.Carrier.
func (c *Carrier) PlanDelivery(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	d, err := c.newDelivery(ctx, m, flips)
	if err != nil || len(d.flips) == 0 {
		return err
	}
	added, err := d.additions(d.folder)
	if err != nil {
		return err
	}
	c.announce(m, "commits", added)
	for _, flip := range d.flips {
		if fields := flip.CopiedFromLive(); len(fields) > 0 && !d.folder.holds(flip) {
			m.Warn("The commit copies live values of "+flip.Ref().String(), "These fields of ignore_fields are inside a list, which a sync "+
				"may replace whole, so the file gets the values that the cluster has:\n\n  "+strings.Join(fields, "\n  ")+
				"\n\nArgo CD then keeps them at those values. If one is a credential, move it to a Secret before you apply.")
		}
	}
	r, err := d.reader(ctx, m.Clusters.Snapshot())
	if err != nil {
		return err
	}
	return d.check(ctx, r)
}

// Deliver implements lifecycle.Carrier.
func (c *Carrier) Deliver(ctx context.Context, m lifecycle.Manager, flips []lifecycle.Flip) error {
	d, err := c.newDelivery(ctx, m, flips)
	if err != nil || len(d.flips) == 0 {
		return err
	}
	if _, err := d.additions(d.folder); err != nil {
		return err
	}
	r, err := d.awaitReader(ctx)
	if err == nil {
		err = d.check(ctx, r)
	}
	if err == nil {
		err = c.commit(ctx, m, edit{verb: "Hand over", path: d.folder.path, changes: d.additions, merged: func(now folder) bool {
			return !slices.ContainsFunc(d.flips, func(flip lifecycle.Flip) bool { return !now.holds(flip) })
		}})
	}
	if err != nil {
		return err
	}
	return d.sync(ctx)
}

func (d delivery) additions(now folder) (map[string][]byte, error) {
	for _, flip := range d.flips {
		if err := flip.RefuseSecrets(); err != nil && !now.holds(flip) {
			return nil, err
		}
	}
	return now.additions(d.flips)
}

func (d delivery) reader(ctx context.Context, view clusters.View) (reader, error) {
	return d.findReader(ctx, d.hub, view, d.folder.path, kube.MapSlice(d.flips, d.folder.pathOf))
}

// awaitReader allows for a carrier that the same run is making.
func (d delivery) awaitReader(ctx context.Context) (r reader, err error) {
	_, err = d.hub.Waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := &readiness.Node{Title: "The folder " + d.folder.path, Verdict: readiness.ReadyVerdict()}
		var err error
		if r, err = d.reader(ctx, view); err != nil {
			node.Verdict = judgeNoReader(err)
		}
		return node
	})
	return r, err
}

func judgeNoReader(err error) readiness.Verdict {
	if _, refused := errors.AsType[lifecycle.Refusal](err); refused {
		return readiness.Waiting("cannot be synced", err.Error()).Terminal()
	}
	if kube.Classify(err) == kube.NotYet {
		return readiness.Waiting("is not synced by Argo CD", err.Error()).FailAfter(readiness.ShortGrace)
	}
	return readiness.FromError(err)
}

// check is the last step before the commit, which automated sync applies without asking.
func (d delivery) check(ctx context.Context, r reader) error {
	const sideBySide = 8
	if err := r.refuseRendering(); err != nil {
		return err
	}
	view := d.hub.Clusters.Snapshot()
	if flip := d.flips[0]; r.aim(ctx, view, flip) == gitops.Elsewhere {
		return lifecycle.Refusef("%s reads %s, and deploys to another cluster than %q. It would make a second %s there. Correct its destination",
			r, d.folder.path, flip.Desired.Cluster, flip.Ref())
	}
	label := readTrackingLabel(ctx, d.hub, view)
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for _, flip := range d.flips {
		group.Go(func() error { return r.checkFirstSync(ctx, d.hub.Lifecycle, flip, label) })
	}
	return group.Wait()
}
