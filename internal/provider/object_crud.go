package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// mappings returns a change's models. prior is nil for a create.
func mappings[M any, P modelPointer[M]](c change[M]) (prior, planned, config mapping) {
	if c.prior != nil {
		prior = P(c.prior)
	}
	return prior, P(c.planned), P(c.config)
}

func applyObject[M any, P modelPointer[M]](ctx context.Context, op *operation, c change[M]) error {
	prior, m, config := mappings[M, P](c)
	put := writeObject
	if inGit(m.object().ManagedBy) {
		put = followGit
	}
	live, err := put(ctx, op, prior, m, config)
	if err == nil && prior != nil && len(prior.object().InheritedFrom) > 0 {
		err = op.Disown(ctx, m.ClusterName(), live, prior.object().InheritedFrom...)
	}
	if err == nil && m.object().waits() {
		err = m.await(ctx, op, live)
	}
	if err != nil {
		return err
	}
	latest := live
	if m.object().waits() {
		if seen, err := op.view.Get(ctx, clusters.RefOf(m.ClusterName(), live)); err == nil && seen.GetUID() == live.GetUID() {
			latest = seen
		}
	}
	m.export(ctx, op, latest)
	if err := record(op, m, latest); err != nil || inGit(m.object().ManagedBy) {
		return err
	}
	// This is the last request, because a kill between it and Terraform's save needs an import.
	op.finished(op.Finish(ctx, m.ClusterName(), live))
	return nil
}

func writeObject(ctx context.Context, op *operation, prior, m, config mapping) (*kube.Object, error) {
	hooks, err := m.prepare(ctx, op, prior, config)
	if err != nil {
		return nil, err
	}
	written, err := op.Write(ctx, changeOf(op, prior, m, hooks))
	if err != nil {
		return nil, err
	}
	op.left, op.wrote = kube.RefOf(written).String(), true
	if err = record(op, m, written); err == nil && hooks.then != nil {
		err = hooks.then(written)
	}
	return written, err
}

func changeOf(op *operation, prior, m mapping, hooks writeHooks) lifecycle.Change {
	write := lifecycle.Change{Cluster: m.ClusterName(), Desired: m.ToObject(op), Adjust: hooks.adjust, KeepCoOwnedFields: m.isOfAnyKind()}
	if prior != nil {
		write.Previous, write.UID = prior.ToObject(op), prior.object().objectUID()
	}
	return write
}

// followGit hands the object over, unless that has been done.
func followGit(ctx context.Context, op *operation, prior, m, _ mapping) (live *kube.Object, err error) {
	if prior != nil && inGit(prior.object().ManagedBy) {
		live, err = op.Await(ctx, clusters.RefOf(m.ClusterName(), m.ToObject(op)))
	} else {
		live, err = op.HandOver(ctx, m.ClusterName(), m.ToObject(op), prior != nil)
	}
	if err != nil {
		return nil, err
	}
	// State must say so even if the wait fails, or destroy would delete what is now Git's.
	op.wrote, op.gitOwned = true, live.GetUID()
	return live, record(op, m, live)
}

func record(op *operation, m mapping, live *kube.Object) error {
	manifest, err := lifecycle.Manifest(m.ToObject(op))
	o := m.object()
	o.UID, o.Ref, o.Manifest = stringOrNull(string(live.GetUID())), refTo(m.ClusterName(), live), types.StringValue(manifest)
	o.TrackedBy = stringOrNull(lifecycle.TrackedBy(live))
	return err
}

// liveObject returns nil if the object is gone. Git may make its own objects again under a new UID.
func liveObject(ctx context.Context, op *operation, m mapping) (*kube.Object, error) {
	uid := m.object().objectUID()
	if inGit(m.object().ManagedBy) {
		uid = ""
	}
	read := op.Read
	if m.isOfAnyKind() {
		read = op.ReadAnyVersion
	}
	return read(ctx, clusters.RefOf(m.ClusterName(), m.ToObject(op)), uid)
}

func refreshObject[M any, P modelPointer[M]](ctx context.Context, op *operation, model *M) (bool, error) {
	m := P(model)
	o := m.object()
	live, err := liveObject(ctx, op, m)
	if err != nil || live == nil {
		return false, err
	}
	if o.imported() {
		err = m.FromObject(live, true)
	} else if observed, drifted := lifecycle.Observe(m.ToObject(op), live); drifted && !inGit(o.ManagedBy) {
		err = recordDrift[M, P](op, model, observed)
	}
	if err != nil {
		return false, err
	}
	// Git's objects carry no mark, so for them only state remembers a wait that failed.
	if !inGit(o.ManagedBy) {
		o.Settled = types.BoolValue(lifecycle.Settled(live) && !o.needsRepair)
	}
	m.export(ctx, op, live)
	return true, record(op, m, live)
}

// recordDrift keeps the user's spelling, such as {} for null, if the type finds that nothing declared has changed.
func recordDrift[M any, P modelPointer[M]](op *operation, model *M, observed *kube.Object) error {
	absorbed := *model
	err := P(&absorbed).FromObject(observed, false)
	if P(&absorbed).object().needsRepair || !lifecycle.Equal(P(&absorbed).ToObject(op), P(model).ToObject(op)) {
		*model = absorbed
	}
	return err
}

func destroyObject[M any, P modelPointer[M]](ctx context.Context, op *operation, model *M) error {
	m := P(model)
	if inGit(m.object().ManagedBy) {
		return nil
	}
	live, err := liveObject(ctx, op, m)
	if err != nil || live == nil {
		return err
	}
	return m.remove(ctx, op, m.ClusterName(), live)
}
