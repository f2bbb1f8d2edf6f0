package tfcrossplane

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

func runOf(op *engine.Operation) *crossplane.Run { return engine.Shared[crossplane.Run](op) }

func (m *model) findKind(ctx context.Context, op *engine.Operation) (*upjet.Kind, error) {
	return runOf(op).FindKind(ctx, op.Lifecycle, m.ClusterName(), m.groupKind(), m.Version.ValueString())
}

func versionOf(kind *upjet.Kind) types.String {
	_, version, _ := strings.Cut(kind.APIVersion, "/")
	return types.StringValue(version)
}

// derive sets the planned model's mapping, version and external name. All arguments must be known. The plan calls it,
// and the apply does if the plan could not read the CRD.
func derive(ctx context.Context, op *engine.Operation, c engine.Change[model], kind *upjet.Kind) error {
	m := c.Planned
	if err := crossplane.CheckScope(kind, m.Namespace.ValueString(), m.ProviderConfigKind.ValueString()); err != nil {
		return err
	}
	var r record
	if c.Prior != nil {
		r = c.Prior.recordFor(m.ExternalName.ValueString())
	}
	if from := c.Config.from(); from != nil {
		derived, err := mapFrom(ctx, op, m, kind, from)
		if err != nil {
			return err
		}
		// The name that has been proved stays, even if a later release would guess another.
		derived.ExternalName = cmp.Or(r.Derived.ExternalName, derived.ExternalName)
		r.Derived = derived
	}
	spec, err := kind.Build(r.Derived, m.overrides())
	if err != nil {
		return err
	}
	m.Version = versionOf(kind)
	m.declare(r, spec)
	return nil
}

func (m *model) declare(r record, spec upjet.Spec) {
	m.ExternalName = types.StringValue(spec.ExternalName)
	m.Mapping = r.declaring(m.declaration(spec)).text()
}

func mapFrom(ctx context.Context, op *engine.Operation, m *model, kind *upjet.Kind, from kube.Fields) (upjet.Mapping, error) {
	if err := kind.Fits(from); err != nil {
		return upjet.Mapping{}, upjet.Problems{{
			Argument: "kind", Summary: "The kind does not fit from", Detail: tfschema.Sentence(err) + suggestions(ctx, op, m, from),
		}}
	}
	derived, err := kind.Map(from)
	if text := (record{Derived: derived}).text().ValueString(); err == nil && !m.Sensitive.ValueBool() && redact.Text(text) != text {
		err = upjet.Problems{{Argument: "from", Summary: "An argument holds a credential", Detail: fmt.Sprintf(
			"An argument of from has a URL with a credential in it. %s keeps that argument in its spec, so the plan would print it. "+
				"Take the credential out of the URL, or accept it in state and on the cluster with:\n\n  sensitive = true", kind)}}
	}
	return derived, err
}

// suggestions is a paragraph to append, or "".
func suggestions(ctx context.Context, op *engine.Operation, m *model, from kube.Fields) string {
	found := runOf(op).Suggest(ctx, op.Lifecycle, m.ClusterName(), m.groupKind(), from)
	if len(found) == 0 {
		return ""
	}
	lines := kube.MapSlice(found, func(kind string) string { return "\n  kind = " + kube.QuoteHCL(kind) })
	return "\n\nOf the kinds that are installed, these come closest:\n" + strings.Join(lines, "")
}

// resourceOf returns the planned model's declaration with all that is needed to check it.
func resourceOf(c engine.Change[model], kind *upjet.Kind) (crossplane.Resource, error) {
	m, r := c.Planned, c.Planned.record()
	spec, err := kind.Build(r.Derived, m.overrides())
	// What is checked is what the plan has shown, even if the CRD has changed since.
	declared := r.declaration().Spec
	spec.ForProvider, spec.InitProvider = declared.ForProvider, declared.InitProvider
	if c.Prior == nil && c.Config.from() == nil {
		spec.Intended = nil // for_provider is then all that describes the resource, so it has to be true of it.
	}
	return crossplane.Resource{
		Declaration: m.declaration(spec), Cluster: m.ClusterName(), Kind: kind, Mapping: r.Derived,
		From: c.Config.from(), Sensitive: m.Sensitive.ValueBool(),
	}, err
}

// standingOf is nil for a create.
func standingOf(prior *model) *crossplane.Declaration {
	if prior == nil {
		return nil
	}
	return prior.record().standing()
}
