package tfcrossplane

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// carryOver gives the planned model the version and the external name in state, unless the configuration has its own. It plans
// a replacement if the object is to stand for another cloud resource, because a Crossplane provider caches the one that it has
// found. It needs no CRD, so the plan during the apply comes to the same answer.
func (p *planner) carryOver() {
	m, r := p.Planned, p.Prior.record()
	if p.Known("version") && p.Config.Version.IsNull() {
		m.Version = p.Prior.Version
	}
	name := r.declaration().Spec.ExternalName
	if rehearses(p.Planning) {
		name = cmp.Or(r.Derived.ExternalName, name)
	}
	m.ExternalName = types.StringValue(cmp.Or(p.Config.ExternalName.ValueString(), name))
	switch {
	case p.Replacing:
	case !p.Known("external_name") || !m.ExternalName.Equal(p.Prior.ExternalName):
		p.ReplacedBy = "external_name"
	case rehearses(p.Planning) && !p.sameOriginal(r):
		p.ReplacedBy = "id"
		p.Outputs["id"] = types.StringUnknown()
	}
	if p.ReplacedBy != "" && p.Known("external_name") && p.Config.ExternalName.IsNull() {
		p.Outputs["external_name"] = types.StringUnknown()
	}
}

// sameOriginal reports whether from is known to be the resource that the record was derived from, if it was from any.
func (p *planner) sameOriginal(r record) bool {
	from, derived := p.Config.from(), r.Derived
	renamed := p.Config.ExternalName.IsNull() && hasKey(from, derived.NamingArgument) && from[derived.NamingArgument] != derived.ExternalName
	return derived.ID == "" || (from["id"] == derived.ID && !renamed)
}

// irreplaceable objects to a replacement that would delete the cloud resource, or lose the spec.
func irreplaceable(p *engine.Planning[model]) error {
	prior, r := p.Prior, p.Prior.record()
	switch {
	case engine.InGit(prior.ManagedBy):
		return errors.New("it is in Git, so Terraform can neither delete it nor make another. Make the change in Git, " +
			"then take this resource out of state and import the new object")
	case prior.control() == crossplane.Full:
		return errors.New(`under control = "full", replacing the managed resource would delete the cloud resource. ` +
			`Set control = "update" and apply that alone first` + renamedNote(prior))
	case rehearses(p):
		return nil
	case len(r.Rest) > 0:
		return errors.New("its imported spec has fields that no argument holds, and a replacement would lose them. " +
			"Make the new managed resource from manifest with kubectl, and import that in place of this one")
	}
	own := p.Config.overrides().ForProvider
	named := !p.Known("external_name") || !p.Config.ExternalName.IsNull()
	if named && reflect.DeepEqual(kube.MergePatch(r.Derived.ForProvider, own), kube.MergePatch(nil, own)) {
		return nil
	}
	return fmt.Errorf("state holds the only copy of its spec, and a replacement would lose it%s. %s", renamedNote(prior), prior.howToKeepSpec())
}

// renamedNote is a sentence to append, if the external name has drifted.
func renamedNote(m *model) string {
	if live := m.ExternalName.ValueString(); live != m.record().declaration().Spec.ExternalName {
		return fmt.Sprintf(". Its annotation %s has changed on the cluster. To need no replacement, put it back with kubectl, "+
			"or accept it with external_name = %s", crossplane.ExternalNameAnnotation, kube.QuoteHCL(live))
	}
	return ""
}

// howToKeepSpec gives the arguments with which a create needs nothing from state.
func (m *model) howToKeepSpec() string {
	if m.Sensitive.ValueBool() {
		return "To make the managed resource again, first copy the external name and spec.forProvider from sensitive_manifest " +
			"to external_name and for_provider."
	}
	r := m.record()
	fields := tfschema.ToYAML(kube.MergePatch(r.Derived.ForProvider, m.overrides().ForProvider)).ValueString()
	fields = strings.NewReplacer("${", "$${", "%{", "%%{", "\n", "\n    ").Replace(strings.TrimSuffix(fields, "\n"))
	end := "YAML"
	for strings.Contains(fields, end) {
		end += "_"
	}
	return fmt.Sprintf("To make the managed resource again, first put its spec in the configuration:\n\n"+
		"  external_name = %s\n  for_provider  = <<-%s\n    %s\n  %s", kube.QuoteHCL(r.declaration().Spec.ExternalName), end, fields, end)
}
