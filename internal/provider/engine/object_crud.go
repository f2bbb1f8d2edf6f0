package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

func (r objectResource[M, P]) managed(op *Operation, m P) lifecycle.Managed {
	var ignored []string
	if model, ignores := any(m).(interface{ IgnoredFields() []string }); ignores {
		ignored = model.IgnoredFields()
	}
	return lifecycle.Managed{
		IgnoreFields: ignored,
		Cluster:      m.ClusterName(),
		Declared:     m.ToObject(op),
		UID:          k8stypes.UID(m.object().UID.ValueString()),
		InGit:        InGit(m.object().ManagedBy),
		Protected:    m.IsProtected(),
		Sensitive:    m.object().Sensitive.ValueBool(),
		AnyKind:      r.AnyKind,
		Conform:      r.Conform,
		AlsoCompare:  r.AlsoCompare,
		OptionalKeys: r.OptionalKeys,
	}
}

func (r objectResource[M, P]) changeOf(op *Operation, c Change[M], hooks WriteHooks) lifecycle.Change {
	out := lifecycle.Change{Desired: r.managed(op, c.Planned), Prerequisites: hooks.Prerequisites}
	if c.Prior != nil {
		out.Prior = new(r.managed(op, c.Prior))
		out.MovedFrom = P(c.Prior).object().InheritedFrom
	}
	if hooks.AddSecrets != nil {
		out.Adjust = func(desired, _ *kube.Object) { hooks.AddSecrets(desired) }
	}
	return out
}

func (r objectResource[M, P]) write(ctx context.Context, op *Operation, c Change[M]) (Pending, error) {
	m := P(c.Planned)
	var hooks WriteHooks
	if r.Prepare != nil && !InGit(m.object().ManagedBy) {
		var err error
		if hooks, err = r.Prepare(ctx, op, c); err != nil {
			return Pending{}, err
		}
	}
	applied, err := op.Lifecycle.ApplyAsKind(ctx, r.changeOf(op, c, hooks))
	if err != nil {
		return Pending{}, err
	}
	written := lifecycle.Written{applied}
	return Pending{
		Written: written,
		Settle:  func(ctx context.Context) error { return r.settle(ctx, op, m, &written[0], hooks) },
	}, record(ctx, op, m, applied.Object)
}

func (r objectResource[M, P]) settle(ctx context.Context, op *Operation, m P, applied *lifecycle.Applied, hooks WriteHooks) error {
	if hooks.AfterWrite != nil {
		if err := hooks.AfterWrite(ctx, *applied); err != nil {
			return err
		}
	}
	if !m.object().Waits() {
		return r.export(ctx, op, op.Clusters.Snapshot(), m, applied.Object)
	}
	result, err := r.Await(ctx, op, m, *applied)
	if err != nil {
		return err
	}
	latest := applied.Object
	if seen, err := result.View.Get(ctx, applied.Ref()); err == nil && seen.GetUID() == latest.GetUID() {
		latest, applied.Latest = seen, seen
	}
	return r.export(ctx, op, result.View, m, latest)
}

// export sets all outputs: the type's own, and those that every object has.
func (r objectResource[M, P]) export(ctx context.Context, op *Operation, view clusters.View, m P, live *kube.Object) error {
	if r.Export != nil {
		r.Export(ctx, view, m, live)
	}
	return record(ctx, op, m, live)
}

// manifests returns the values of manifest and sensitive_manifest.
func (o *ObjectModel) manifests(manifest types.String) (plain, sensitive types.String) {
	if o.Sensitive.ValueBool() {
		return types.StringNull(), manifest
	}
	return manifest, types.StringNull()
}

func record(ctx context.Context, op *Operation, m mapping, live *kube.Object) error {
	manifest, err := lifecycle.Managed{Declared: m.ToObject(op), Protected: m.IsProtected()}.Manifest()
	o := m.object()
	o.Manifest, o.SensitiveManifest = o.manifests(types.StringValue(manifest))
	o.UID = tfschema.StringOrNull(string(live.GetUID()))
	ref := RefTo(m.ClusterName(), live)
	if o.Ref != nil {
		ref.SpecVersion = o.Ref.SpecVersion
	}
	o.Ref = ref
	o.TrackedBy = tfschema.StringOrNull(op.Lifecycle.TrackedBy(ctx, live))
	return err
}

func (r objectResource[M, P]) refresh(ctx context.Context, op *Operation, model *M) (lifecycle.Presence, error) {
	m := P(model)
	found, err := op.Lifecycle.Refresh(ctx, r.managed(op, m))
	if err != nil || found.Live == nil {
		return found.Presence, err
	}
	// Objects in Git carry no mark, so for them only state remembers a wait that failed.
	if !InGit(m.object().ManagedBy) {
		m.object().Settled = types.BoolValue(found.Settled)
		op.CheckOwnerOf(found.Live)
	}
	if m.object().Imported() {
		err = m.FromObject(redact.WithoutCopies(found.Live), true)
	} else if found.Drift != nil {
		err = r.recordDrift(op, m, found.Drift)
	}
	if err != nil {
		return found.Presence, err
	}
	err = r.export(ctx, op, op.Clusters.Snapshot(), m, found.Live)
	if found.LeftGit {
		m.object().TrackedBy = types.StringNull()
	}
	return found.Presence, err
}

// recordDrift keeps the user's spelling, such as {} for null, if the type finds that nothing declared has changed.
func (objectResource[M, P]) recordDrift(op *Operation, m P, drift *kube.Object) error {
	drifted := P(new(*m))
	err := drifted.FromObject(drift, false)
	if !drifted.object().Settled.Equal(m.object().Settled) || !lifecycle.Equal(drifted.ToObject(op), m.ToObject(op)) {
		*m = *drifted
	}
	return err
}

func (r objectResource[M, P]) destroy(ctx context.Context, op *Operation, m *M) error {
	var own lifecycle.Deleter
	if r.Delete != nil {
		own = func(ctx context.Context, _ string, live *kube.Object) error { return r.Delete(ctx, op, m, live) }
	}
	o := r.managed(op, m)
	return op.Lifecycle.Remove(ctx, o, op.Lifecycle.Guarded(o, r.Consent(m), own))
}
