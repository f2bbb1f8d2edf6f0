package tfkube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// A move sees no configuration, and another provider's state does not say what we call its cluster. So cluster
// stays null in state, and the plan looks for the object in the cluster that the configuration names.

// moveToAnyObject takes the old declaration and not the live object, so the plan shows only what the user has edited.
func moveToAnyObject(old otherstate.Resource) (map[string]string, error) {
	switch {
	case old.Type == kube.Secret:
		return nil, fmt.Errorf("it holds a Secret, and %w", lifecycle.ErrSecretManifest)
	case old.Declared == nil:
		return nil, errors.New("its state holds no manifest: move it to the resource type for its kind, " +
			"or use a removed block that has destroy = false, and an import block")
	}
	declared, err := lifecycle.Declare(old.Declared)
	if err != nil {
		return nil, err
	}
	// The old state may have kept a credential in a URL out of sight, and a plan prints yaml.
	declared = redact.Drift(old.New(), declared, declared)
	manifest, err := lifecycle.Manifest(declared)
	values := map[string]string{
		"cluster": "", "api_version": old.APIVersion, "kind": old.Kind, "namespace": old.Namespace, "name": old.Name,
		"yaml": manifest, "uid": old.UID,
	}
	if old.Own != nil {
		values["cluster"] = old.Own.Cluster
	}
	return values, err
}

func (m *anyObjectModel) justMoved() bool { return m.InheritedFrom != nil }

// placeLike fills in where a moved object is. planMoved makes sure that it is there.
func (m *anyObjectModel) placeLike(planned *anyObjectModel) {
	m.Cluster, m.DefaultNamespace = planned.Cluster, tfschema.StringOrNull(planned.ToObject(nil).GetNamespace())
}

// withMoves adds to the lifecycle of an object what the time between a move and its update needs.
func withMoves(d *engine.Definition[anyObjectModel]) *engine.Definition[anyObjectModel] {
	write, destroy := d.Write, d.Destroy
	d.Write = func(ctx context.Context, op *engine.Operation, c engine.Change[anyObjectModel]) (engine.Pending, error) {
		if c.Prior != nil && c.Prior.justMoved() {
			c.Prior.placeLike(c.Planned)
		}
		return write(ctx, op, c)
	}
	d.Destroy = func(ctx context.Context, op *engine.Operation, m *anyObjectModel) error {
		if m.Cluster.IsNull() {
			return errors.New("it has just been moved, and state does not know its cluster yet: apply once with the resource in the configuration")
		}
		return destroy(ctx, op, m)
	}
	return d
}

// planMoved refuses a plan that would lose the moved object or its protection, or write over another object.
func planMoved(ctx context.Context, op *engine.Operation, p *engine.Planning[anyObjectModel], identified bool) error {
	prior := p.Prior
	if prior.DeletionProtection.ValueBool() && p.Known("deletion_protection") && p.Config.DeletionProtection.IsNull() {
		return errors.New("the moved resource has deletion protection, which in idp_object is off by default: " +
			"set deletion_protection = true to keep it, or false to give it up")
	}
	if !p.Connected || !identified {
		return errors.New("a moved object has to be found at plan, and its cluster, yaml or default_namespace is not known yet: " +
			"apply what that depends on first, and move the object in a later run")
	}
	refreshed, sameCluster := !prior.Cluster.IsNull(), prior.Cluster.Equal(p.Planned.Cluster)
	prior.placeLike(p.Planned)
	old := lifecycle.Managed{
		Cluster: prior.ClusterName(), Declared: prior.ToObject(op), UID: k8stypes.UID(prior.UID.ValueString()),
		InGit: engine.InGit(prior.ManagedBy), AnyKind: true, IgnoreFields: p.Planned.IgnoredFields(),
	}
	found, err := op.Lifecycle.Refresh(ctx, old)
	if err != nil {
		return err
	}
	if found.Live == nil {
		return notWhereMoved(old, found.Presence)
	}
	if was, named := kube.RefOf(found.Live), kube.RefOf(p.Planned.ToObject(op)); !sameObject(was, named, was.Namespace != "") {
		return fmt.Errorf("the moved resource is %s and the configuration names %s, so this plan would delete it: "+
			"make yaml and default_namespace name the same object, and rename it in a later run", was, named)
	}
	if !refreshed && !old.InGit {
		op.WarnOfMovedOwner(found.Live)
	}
	if found.Drift != nil && !refreshed {
		op.Diags.AddWarning("A moved object has changed since its last apply", fmt.Sprintf(
			"The plan cannot show that. Where the YAML has these fields of %s, they get its values:\n\n  %s",
			old.Ref(), strings.Join(lifecycle.DifferingFields(old.Declared.Object, found.Drift.Object), "\n  ")))
	}
	prior.TrackedBy = tfschema.StringOrNull(op.Lifecycle.TrackedBy(ctx, found.Live))
	p.Outputs["uid"] = types.StringValue(string(found.Live.GetUID()))
	if !sameCluster || prior.Ref == nil || prior.Ref.APIVersion.ValueString() != p.Planned.ToObject(op).GetAPIVersion() {
		p.UnknownOutputs = append(p.UnknownOutputs, "ref")
	}
	return nil
}

func notWhereMoved(old lifecycle.Managed, presence lifecycle.Presence) error {
	if presence == lifecycle.Namesake {
		return fmt.Errorf("%s in cluster %q has another UID than the moved resource, so the move would overwrite another object."+
			"\n\nSet cluster to the one that the old resource wrote to. If the object was made again and is the one you mean, "+
			"replace the moved block with a removed block that has destroy = false, and an import block", old.Ref(), old.Cluster)
	}
	return fmt.Errorf("the moved %s is not in cluster %q: set cluster to the one that the old resource wrote to", old.Ref(), old.Cluster)
}
