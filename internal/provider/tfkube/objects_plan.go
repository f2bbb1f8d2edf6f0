package tfkube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/bundle"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

type objectsPlan = engine.Planning[objectsModel]

func planObjects(ctx context.Context, op *engine.Operation, p *objectsPlan) error {
	if err := op.Clusters.Transport(p.Planned.Cluster.ValueString()).Require(clusters.AnyKind, "An idp_objects on the hub"); err != nil {
		return err
	}
	if p.Replaces() && engine.InGit(p.Planned.ManagedBy) && !engine.InGit(p.Prior.ManagedBy) {
		return errors.New(`this plan both replaces the objects and hands them over, and the replacement would delete what Git is to keep. ` +
			`Set managed_by = "gitops" and apply that alone, then make the other change`)
	}
	if p.Replaces() {
		return nil // Terraform plans the create in a second call.
	}
	if p.Prior != nil && p.Prior.Holder.IsNull() {
		p.Outputs["holder"] = types.StringUnknown()
	}
	if !p.Known("yaml", "namespace", "cluster", "managed_by", "sensitive", "keep") {
		p.UnknownOutputs = []string{"objects", "manifests", "sensitive_manifests", "moved_away"}
		if p.Prior != nil && !engine.InGit(p.Prior.ManagedBy) {
			op.Diags.AddWarning("This plan cannot say which objects change", "The text of an idp_objects is not known until apply. "+
				"An object that it then lacks is deleted, unless deletion_protection is on.")
		}
		return nil
	}
	change, skipped, err := changeOf(p.Change)
	if err != nil {
		return err
	}
	if err := checkKeys(p.Planned, change); err != nil {
		return err
	}
	change.WarnOfMisspelledKeep(op.Lifecycle)
	steps, dropped := change.Steps()
	planOutputs(ctx, p, change, steps)
	steps = slices.DeleteFunc(steps, bundle.Step.Unchanged)
	if len(skipped) > 0 && len(steps) > 0 {
		op.Diags.AddWarning("Some hooks in the text are not applied",
			"They are for a test, a deletion, a rollback or a failure:\n\n  "+strings.Join(skipped, "\n  "))
	}
	if err := planSteps(ctx, op, p, change, steps); err != nil {
		return err
	}
	return planDropped(ctx, op, p, change, dropped)
}

// checkKeys refuses a misspelled key, which would otherwise protect nothing. One in keep may be that of an object which has left.
func checkKeys(m *objectsModel, change bundle.Change) error {
	for _, entry := range m.IgnoreFields {
		key, _ := splitIgnoredField(entry)
		if key != "" && !slices.ContainsFunc(change.Desired, func(item bundle.Item) bool { return item.Key == key }) {
			return fmt.Errorf("ignore_fields names %q, and no object in the text has that key: write it as manifests does, "+
				"with a namespace only if the document has one", key)
		}
	}
	return nil
}

func planOutputs(ctx context.Context, p *objectsPlan, change bundle.Change, steps []bundle.Step) {
	refType, versions := types.ObjectType{AttrTypes: engine.RefType}, specVersions(change, p.Prior)
	objects, manifests := map[string]attr.Value{}, map[string]attr.Value{}
	for _, step := range steps {
		objects[step.Key], manifests[step.Key] = types.ObjectUnknown(engine.RefType), types.StringValue(step.Manifest)
		// Git may make its objects again, with another UID.
		if step.Prior != nil && (!step.Prior.InGit || !p.Changed) {
			ref := p.Planned.refTo(step.Item, versions)
			ref.UID, ref.Namespace = p.Prior.Objects[step.Prior.Key].UID, p.Prior.Objects[step.Prior.Key].Namespace
			objects[step.Key], _ = types.ObjectValueFrom(ctx, engine.RefType, ref) // RefType describes RefModel.
		}
	}
	shown, hidden := "manifests", "sensitive_manifests"
	if p.Planned.Sensitive.ValueBool() {
		shown, hidden = hidden, shown
	}
	p.Values["objects"] = types.MapValueMust(refType, objects)
	p.Values[shown] = types.MapValueMust(types.StringType, manifests)
	p.Values[hidden] = types.MapNull(types.StringType)
}

// planSteps asks the cluster about the objects that are added or changed.
func planSteps(ctx context.Context, op *engine.Operation, p *objectsPlan, change bundle.Change, steps []bundle.Step) error {
	for _, step := range steps {
		if err := lifecycle.RequireNamespace(step.Ref().Ref); err != nil {
			return step.Explain(err)
		}
		if step.Prior == nil && !p.Recreates {
			if err := op.Lifecycle.Claim(step.Ref(), true); err != nil {
				return err
			}
		}
	}
	cluster := p.Planned.Cluster.ValueString()
	if (len(steps) == 0 && (p.Prior == nil || p.Prior.Settled.ValueBool())) || !p.Connected || op.CreatesCluster(cluster) {
		return nil
	}
	if err := op.Lifecycle.PlanFlips(ctx, kube.MapSlice(steps, bundle.Step.AsChange)...); err != nil {
		return err
	}
	if engine.InGit(p.Planned.ManagedBy) {
		if p.Prior != nil && engine.InGit(p.Prior.ManagedBy) {
			engine.WarnOfEditInGit(op, "the objects")
		}
		return nil
	}
	scopes := kube.ScopesWith(kube.MapSlice(steps, func(step bundle.Step) *kube.Object { return step.Declared }))
	// The server cannot judge an object whose CRD this run writes.
	steps = slices.DeleteFunc(steps, func(step bundle.Step) bool { return scopes.Defines(step.Ref().Type) })
	asked := map[kube.Type]bool{}
	for _, step := range steps {
		if t := step.Ref().Type; !asked[t] {
			asked[t] = true
			op.WarnIfUnserved(ctx, cluster, t)
		}
	}
	if !p.Recreates {
		warnOfExisting(op, change, change.Survey(ctx, op.Lifecycle))
	}
	return bundle.FirstFew(bundle.SideBySide(steps, func(_ int, step bundle.Step) error {
		var err error
		if step.Prior != nil && step.Prior.InGit {
			err = engine.PlanTakeBack(ctx, op, step.Managed)
		}
		if err == nil {
			err = engine.PreviewWrite(ctx, op, step.AsChange())
		}
		return step.Explain(err)
	}))
}

func warnOfExisting(op *engine.Operation, change bundle.Change, survey bundle.Survey) {
	if err := survey.Refusal(change); err != nil {
		// It is no error yet, because the same run may delete them first.
		op.Diags.AddWarning("The apply will refuse objects that exist already", strings.Replace(err.Error(), "these", "These", 1)+".")
	} else if adopted := slices.Concat(survey.Foreign, survey.Shared); change.Adopt && len(adopted) > 0 {
		op.Diags.AddWarning("This plan takes over objects that exist already",
			"The text is written over them, and from then on this resource deletes them like its own:\n"+bundle.Names(adopted))
	} else if len(survey.Shared) > 0 {
		op.Diags.AddWarning("Another idp_objects has some of these objects", "This one writes them too. They are deleted only when the last "+
			"resource that has them drops them:\n"+bundle.Names(survey.Shared))
	}
	warnOfLeftovers(op, survey)
}

func warnOfLeftovers(op *engine.Operation, survey bundle.Survey) {
	if len(survey.Leftovers) > 0 {
		op.Diags.AddWarning("This apply deletes what a failed one has left",
			"An earlier apply created these objects, and the text no longer has them:\n"+bundle.Names(survey.Leftovers))
	}
}

// planDropped plans moved_away. Terraform plans again just before it applies, and stops if a value that was known has
// changed. So a move that was planned cannot turn into a deletion, even if the other resource is late.
func planDropped(ctx context.Context, op *engine.Operation, p *objectsPlan, change bundle.Change, dropped []bundle.Item) error {
	movedAway := []string{}
	if p.Prior != nil && len(dropped) == 0 {
		movedAway = p.Prior.MovedAway
	}
	removal, err := planRemoval(ctx, op, p.Prior, change, dropped)
	for _, item := range removal.Moved {
		movedAway = append(movedAway, item.Key)
	}
	p.Values["moved_away"], _ = types.ListValueFrom(ctx, types.StringType, movedAway) // Strings always convert.
	if len(removal.Deleted) > 0 {
		op.Diags.AddWarning("This plan deletes objects that have left the text", "To leave one in place, add its key to keep.\n"+
			bundle.Names(removal.Deleted))
	}
	if len(dropped) > 0 && len(removal.Moved) == 0 {
		p.Values["moved_away"] = types.ListUnknown(types.StringType) // A text that is not known yet may still claim one.
	}
	return err
}

func planRemoval(ctx context.Context, op *engine.Operation, prior *objectsModel, c bundle.Change, leaving []bundle.Item) (bundle.Removal, error) {
	if len(leaving) == 0 {
		return bundle.Removal{}, nil
	}
	removal, err := c.PlanRemoval(ctx, op.Lifecycle, leaving)
	if err == nil && len(removal.Deleted) > 0 && prior.DeletionProtection.ValueBool() {
		err = fmt.Errorf("deletion protection is on, and this run would delete:\n%s\n\nIf that is what you want, set deletion_protection = false "+
			"and apply that alone. To leave them in place, add their keys to keep", bundle.Names(removal.Deleted))
	}
	if err != nil {
		return bundle.Removal{}, err
	}
	manager := op.Lifecycle
	for _, item := range removal.Deleted {
		manager.DeletedFirst = append(manager.DeletedFirst, item.UID)
	}
	bundle.SideBySide(removal.Deleted, func(_ int, item bundle.Item) error {
		manager.PreviewRemoval(ctx, item.Managed, c.Consent)
		return nil
	})
	return removal, nil
}

func planObjectsDestroy(ctx context.Context, op *engine.Operation, m *objectsModel) error {
	change := m.asRemoval()
	change.WarnOfMisspelledKeep(op.Lifecycle)
	warnOfLeftovers(op, change.Survey(ctx, op.Lifecycle))
	removal, err := planRemoval(ctx, op, m, change, change.Prior)
	op.MovingAway = kube.MapSlice(removal.Moved, func(item bundle.Item) string { return item.Key })
	return err
}
