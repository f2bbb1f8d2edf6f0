package tfargocd

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const keepSetWorkloads = "To keep them, set preserve_resources_on_deletion = true"

// liveSet returns nil if the set is gone.
func liveSet(ctx context.Context, op *engine.Operation, m *applicationSetModel) (*kube.Object, error) {
	return op.Lifecycle.Read(ctx, hubOf(op).Ref(kinds.ApplicationSet, m.Name.ValueString()), types.UID(m.UID.ValueString()))
}

// droppedByUpdate returns the live set, and the Applications that the update may delete with their workloads.
func droppedByUpdate(
	ctx context.Context, op *engine.Operation, c engine.Change[applicationSetModel],
) (live *kube.Object, apps []*kube.Object, err error) {
	if live, err = liveSet(ctx, op, c.Prior); err != nil || live == nil {
		return nil, nil, err
	}
	apps, err = hubOf(op).DroppedBy(ctx, live, lifecycle.Preview(c.Prior.ToObject(op), c.Planned.ToObject(op), live))
	return live, apps, err
}

// warnOfDroppedWorkloads tells at plan what the update of a set that does not preserve resources will delete.
func warnOfDroppedWorkloads(ctx context.Context, op *engine.Operation, p *engine.Planning[applicationSetModel]) {
	m := p.Planned
	if p.Prior == nil || !p.Changed || p.Replaces() || !p.Connected || engine.InGit(m.ManagedBy) || m.PreserveResources.ValueBool() {
		return
	}
	summary := "This change of ApplicationSet " + m.Name.ValueString() + " may delete workloads"
	if !p.Known("cluster_generator") {
		op.Diags.AddWarning(summary, "Its generators are not known until apply. The workloads go with any Application that it no longer "+
			"generates. "+keepSetWorkloads+".")
		return
	}
	switch _, apps, err := droppedByUpdate(ctx, op, p.Change); {
	case err != nil:
		op.Diags.AddWarning(summary, "The plan could not check. "+tfschema.Sentence(err))
	case len(apps) > 0:
		op.Diags.AddWarning(summary, fmt.Sprintf("If the set no longer generates them, Argo CD deletes these Applications and their "+
			"workloads:\n\n%s\n\n%s.", hubOf(op).ListGenerated(apps), keepSetWorkloads))
	}
}

// prepareApplicationSet keeps the promise of preserve_resources_on_deletion for the Applications that an update
// drops. They may still have the finalizer from before it was set, and Argo CD would run their delete hooks.
func prepareApplicationSet(ctx context.Context, op *engine.Operation, c engine.Change[applicationSetModel]) (engine.WriteHooks, error) {
	hub := hubOf(op)
	hooks := engine.WriteHooks{AfterWrite: func(ctx context.Context, applied lifecycle.Applied) error {
		return hub.ResumeApplications(ctx, applied.Cluster, applied.Object)
	}}
	if !c.Planned.PreserveResources.ValueBool() {
		return hooks, nil
	}
	resuming := c.Prior == nil
	if resuming {
		c.Prior = c.Planned
	}
	live, apps, err := droppedByUpdate(ctx, op, c)
	// A create has Applications only if it resumes an earlier one, and must not touch anyone else's set.
	if resuming && (live == nil || !op.Lifecycle.MayResume(live)) {
		return hooks, nil
	}
	if kube.Classify(err) == kube.Forbidden && c.Prior.PreserveResources.ValueBool() {
		op.Diags.AddWarning("The Applications of ApplicationSet "+c.Planned.Name.ValueString()+" were not checked for delete hooks",
			tfschema.Sentence(err)+" One that the set drops now runs its hooks. Let the provider's identity list and patch Applications.")
		return hooks, nil
	}
	if err != nil || len(apps) == 0 {
		return hooks, err
	}
	return hooks, hub.DetachApplications(ctx, hub.Cluster, live, apps)
}

func planApplicationSetDestroy(ctx context.Context, op *engine.Operation, m *applicationSetModel) error {
	if m.PreserveResources.ValueBool() {
		return nil
	}
	summary := "Deleting ApplicationSet " + m.Name.ValueString() + " deletes workloads"
	const next = keepSetWorkloads + ", and apply that alone first."
	live, err := liveSet(ctx, op, m)
	var apps []*kube.Object
	if live != nil {
		apps, err = hubOf(op).ApplicationsOf(ctx, op.Clusters.Snapshot(), live)
	}
	if err != nil {
		op.Diags.AddWarning(summary, "The plan could not list them. "+tfschema.Sentence(err)+" "+next)
	} else if apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return !argocd.DeletesWorkloads(app) }); len(apps) > 0 {
		op.Diags.AddWarning(summary, fmt.Sprintf("Argo CD deletes these Applications and their workloads:\n\n%s\n\n%s",
			hubOf(op).ListGenerated(apps), next))
	}
	return nil
}
