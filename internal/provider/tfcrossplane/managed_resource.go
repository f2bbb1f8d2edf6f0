package tfcrossplane

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// ManagedResource is idp_managed_resource.
func ManagedResource() *engine.Definition[model] {
	d := engine.ForObject(engine.Definition[model]{
		Name: "managed_resource", Noun: "managed resource", Description: description,
		Identity: []string{"cluster", "kind", "namespace", "name"}, IDSeparator: ",",
		OptionalIdentity: []string{"namespace"},
		Local:            []string{"deletion_protection", "from_address"},
		ProtectedBy:      "deletion_protection", DerivedProtection: true,
		Timeout:       20 * time.Minute,
		Attributes:    tfschema.Merged(arguments(), outputs()),
		Validate:      validate,
		Plan:          plan,
		PlanDestroy:   planDestroy,
		Irreplaceable: irreplaceable,
	}, engine.Object[model]{
		Prepare: prove,
		Await:   await,
		Export:  func(_ context.Context, _ clusters.View, m *model, live *kube.Object) { m.live = live },
		Delete: func(ctx context.Context, op *engine.Operation, m *model, live *kube.Object) error {
			return crossplane.Delete(ctx, op.Lifecycle, m.ClusterName(), m.control(), live)
		},
	})
	object := withKind{*d}
	d.Write, d.Refresh = object.write, object.refresh
	return d
}

// withKind surrounds the lifecycle of one object with the steps that need its CRD.
type withKind struct{ object engine.Definition[model] }

func (w withKind) write(ctx context.Context, op *engine.Operation, c engine.Change[model]) (engine.Pending, error) {
	m := c.Planned
	kind, err := runOf(op).AwaitKind(ctx, op.Lifecycle, m.ClusterName(), m.groupKind(), m.Version.ValueString())
	if err == nil && m.Mapping.IsNull() {
		err = derive(ctx, op, c, kind)
	}
	if err == nil && !engine.InGit(m.ManagedBy) {
		m.resource, err = resourceOf(c, kind)
	}
	if err != nil {
		return engine.Pending{}, err
	}
	if c.Prior != nil {
		m.Proof = c.Prior.Proof
		m.setAttributes(c.Prior.attributes())
	}
	pending, err := w.object.Write(ctx, op, c)
	if settle := pending.Settle; settle != nil {
		pending.Settle = func(ctx context.Context) error {
			err := settle(ctx)
			if err == nil {
				m.observe(ctx, kind, true)
			}
			return err
		}
	}
	return pending, err
}

// prove runs before the object is written or granted anything.
func prove(ctx context.Context, op *engine.Operation, c engine.Change[model]) (engine.WriteHooks, error) {
	m := c.Planned
	if c.Prior == nil {
		if err := checkNameIsFree(ctx, op, m.located()); err != nil {
			return engine.WriteHooks{}, err
		}
	}
	prepared, err := runOf(op).Prepare(ctx, op.Lifecycle, m.resource, standingOf(c.Prior))
	if proof := prepared.Proof; proof != nil {
		text := func(outcome crossplane.Outcome) attr.Value { return types.StringValue(string(outcome)) }
		m.Proof = types.ObjectValueMust(proofType, map[string]attr.Value{
			"same_id": text(proof.SameID), "same_values": text(proof.SameValues), "same_secrets": text(proof.SameSecrets), "no_diff": text(proof.NoDiff),
		})
	}
	return engine.WriteHooks{AddSecrets: prepared.Compared.Mark}, err
}

// checkNameIsFree refuses a create whose name is taken, before any time is spent on a proof.
func checkNameIsFree(ctx context.Context, op *engine.Operation, ref clusters.Ref) error {
	live, err := op.Lifecycle.Read(ctx, ref, "")
	if live != nil && live.GetDeletionTimestamp() == nil && !op.Lifecycle.MayResume(live) {
		return lifecycle.NewExistsError(ref, live)
	}
	return err
}

func await(ctx context.Context, op *engine.Operation, m *model, applied lifecycle.Applied) (readiness.Result, error) {
	return crossplane.Await(ctx, op.Lifecycle, m.resource, applied)
}

func (w withKind) refresh(ctx context.Context, op *engine.Operation, m *model) (lifecycle.Presence, error) {
	_, err := parseRecord(m.Mapping)
	if err == nil && m.Imported() {
		err = m.findImportedKind(ctx, op)
	}
	if err != nil {
		return lifecycle.Present, err
	}
	presence, err := w.object.Refresh(ctx, op, m)
	if err == nil && (!presence.Exists() || presence == lifecycle.Deleting) {
		warnOfLostSpec(op, m)
	}
	if err != nil || m.live == nil {
		return presence, err
	}
	// The object is read in another version once its own is no longer served.
	_, version, _ := strings.Cut(m.live.GetAPIVersion(), "/")
	kind, err := runOf(op).FindKind(ctx, op.Lifecycle, m.ClusterName(), m.groupKind(), version)
	if err == nil {
		m.observe(ctx, kind, false)
	}
	return presence, err
}

func (m *model) findImportedKind(ctx context.Context, op *engine.Operation) error {
	kind, err := m.findKind(ctx, op)
	if err != nil {
		return err
	}
	m.resource.Kind, m.Version = kind, versionOf(kind)
	return crossplane.CheckScope(kind, m.Namespace.ValueString(), "")
}
