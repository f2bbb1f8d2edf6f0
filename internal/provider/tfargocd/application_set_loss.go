package tfargocd

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const keepSetWorkloads = "To keep them, set preserve_resources_on_deletion = true"

// liveSet returns nil if the set is gone.
func liveSet(ctx context.Context, op *engine.Operation, m *applicationSetModel) (*kube.Object, error) {
	return op.Lifecycle.Read(ctx, clusters.RefOf(m.ClusterName(), m.ToObject(op)), types.UID(m.UID.ValueString()))
}

// warnIfDropsAreUnknown stands in for the kind's own preview of an update, which needs all of the set's fields.
func warnIfDropsAreUnknown(op *engine.Operation, p *engine.Planning[applicationSetModel]) {
	m := p.Planned
	if p.Prior == nil || p.Replaces() || engine.InGit(m.ManagedBy) || m.PreserveResources.ValueBool() || p.AllKnown("wait_for", "min_applications") {
		return
	}
	op.Diags.AddWarning("This change of ApplicationSet "+m.Name.ValueString()+" may delete workloads",
		"Some of its arguments are not known until apply. The workloads go with any Application that it no longer generates. "+keepSetWorkloads+".")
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
