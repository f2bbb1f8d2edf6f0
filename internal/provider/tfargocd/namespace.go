package tfargocd

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func namespaceAttribute() schema.StringAttribute {
	return tfschema.OptionalString("The object's namespace on the hub. Defaults to Argo CD's own. Argo CD has to serve any other "+
		"(`application.namespaces`), and the project has to list it in `source_namespaces`. Another namespace forces replacement.",
		tfschema.IsDNSLabel)
}

func namespaceOf(op *engine.Operation, namespace types.String) string {
	return cmp.Or(namespace.ValueString(), op.Clusters.HubNamespace())
}

// planNamespace replaces an object whose namespace changes. To name Argo CD's own, or to stop naming it, changes nothing.
func planNamespace[M any](op *engine.Operation, p *engine.Planning[M], of func(*M) (types.String, engine.MovedState)) error {
	if p.Prior == nil {
		return nil
	}
	before, moved := of(p.Prior)
	after, _ := of(p.Planned)
	known := p.Known("namespace") && (before.Equal(after) || op.Clusters.NamespaceKnown(clusters.ArgoCD))
	switch {
	case known && namespaceOf(op, before) == namespaceOf(op, after):
	case moved.InheritedFrom != nil:
		return fmt.Errorf("the moved resource is in namespace %q, and this plan would delete it there: set namespace = %[1]q", before.ValueString())
	default:
		p.ReplacedBy = "namespace"
	}
	return nil
}
