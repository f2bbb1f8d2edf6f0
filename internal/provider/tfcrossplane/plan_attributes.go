package tfcrossplane

import (
	"context"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

// planAttributes keeps as many attributes known as it can. References to the original are pointed at them in the
// commit of the take-over, and an unknown one would replace whatever depends on it.
func (p *planner) planAttributes(ctx context.Context) {
	m := p.Planned
	m.setAttributes(withUnknown(ctx, p.Prior.attributes(), p.changingAttributes()))
	if !p.Known("sensitive") {
		m.Attributes, m.SensitiveAttributes = types.DynamicUnknown(), types.DynamicUnknown()
	}
	p.Values["attributes"], p.Values["sensitive_attributes"] = m.Attributes, m.SensitiveAttributes
}

// changingAttributes tells which attributes this update may change. The less is known, the more it names.
func (p *planner) changingAttributes() func(name string) bool {
	m := p.Planned
	observes := p.Known("control") && m.control() == crossplane.Observe
	if engine.InGit(m.ManagedBy) || (observes && !rehearses(p.Planning)) {
		return func(string) bool { return false }
	}
	current, _ := plain(p.Prior.attributes()).(kube.Fields)
	before, after := fieldsOf(p.Prior.record()), fieldsOf(m.record())
	pending, specMayChange := p.pendingOverrides(current), !p.keepsSpec()
	return func(name string) bool {
		key := matchKey(name)
		if name == "tags_all" {
			key = "tags"
		}
		// One that has a value and is not in the spec is an output, such as an ARN.
		if !hasKey(before, key) && !kube.IsHollow(current[name]) {
			return false
		}
		return pending[key] || (specMayChange && (p.Undeclared || !reflect.DeepEqual(before[key], after[key])))
	}
}

// pendingOverrides holds the fields of for_provider that the cloud does not have yet, if this is the take-over that writes them.
func (p *planner) pendingOverrides(current kube.Fields) map[string]bool {
	pending := map[string]bool{}
	if !p.takesOver() {
		return pending
	}
	for name := range p.Planned.overrides().ForProvider {
		pending[matchKey(name)] = true
	}
	if p.kind != nil && !p.Undeclared {
		r := p.Planned.record()
		for name, wanted := range p.kind.Attributes(r.Derived, "", r.declaration().Spec.ForProvider) {
			if reflect.DeepEqual(wanted, current[name]) {
				delete(pending, matchKey(name))
			}
		}
	}
	return pending
}

// fieldsOf returns the declared arguments, ignored or not, by matchKey.
func fieldsOf(r record) kube.Fields {
	spec, fields := r.declaration().Spec, kube.Fields{}
	for name, value := range kube.MergePatch(spec.InitProvider, spec.ForProvider) {
		fields[matchKey(name)] = value
	}
	return fields
}

// matchKey is the same for Terraform's name of an argument and Crossplane's. It needs no CRD.
func matchKey(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }
