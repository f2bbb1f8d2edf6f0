package tfkube

import (
	"github.com/hashicorp/terraform-plugin-framework-validators/mapvalidator"
	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// ruleModel holds the arguments with which the user defines ready, in a target or an idp_object.
type ruleModel struct {
	Conditions map[string]string `tfsdk:"conditions"`
	ReadyWhen  types.String      `tfsdk:"ready_when"`
	FailedWhen types.String      `tfsdk:"failed_when"`
	Outputs    map[string]string `tfsdk:"outputs"`
}

func ruleAttributes() tfschema.Attributes {
	compiles := func(compile func(string) (*readiness.Expression, error)) tfschema.StringCheck {
		return func(source string) error {
			_, err := compile(source)
			return err
		}
	}
	return tfschema.Attributes{
		"conditions": tfschema.StringMap("Condition types and the status that each must have, in addition to the built-in rule for the kind.",
			mapvalidator.ValueStringsAre(stringvalidator.OneOf("True", "False", "Unknown"))),
		"ready_when": tfschema.OptionalString("A CEL expression, in which `self` is the object. The object is ready when it is true, in place of "+
			"the built-in rule for the kind. While a field that it reads is missing, the wait goes on.", compiles(readiness.CompileCondition)),
		"failed_when": tfschema.OptionalString("A CEL expression, in which `self` is the object. The wait fails at once when it is true.",
			compiles(readiness.CompileCondition)),
		"outputs": tfschema.StringMap("A map from names to CEL expressions, in which `self` is the object. The results appear in `values`. "+
			"The wait goes on until each has a value. Not for a `selector` or a Secret. "+
			"A credential in a URL is stored as `REDACTED`, unless the configuration has it too.",
			mapvalidator.ValueStringsAre(stringvalidator.LengthAtLeast(1), tfschema.Satisfies(compiles(readiness.CompileValue)))),
	}
}

func (m ruleModel) applyTo(t readiness.Target) (_ readiness.Target, err error) {
	t.Conditions, t.Outputs = m.Conditions, map[string]*readiness.Expression{}
	if source := m.ReadyWhen.ValueString(); source != "" {
		if t.ReadyWhen, err = readiness.CompileCondition(source); err != nil {
			return t, err
		}
	}
	if source := m.FailedWhen.ValueString(); source != "" {
		if t.FailedWhen, err = readiness.CompileCondition(source); err != nil {
			return t, err
		}
	}
	for name, source := range m.Outputs {
		if t.Outputs[name], err = readiness.CompileValue(source); err != nil {
			return t, err
		}
	}
	return t, nil
}
