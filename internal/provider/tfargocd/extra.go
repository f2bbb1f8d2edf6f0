package tfargocd

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// extraAttribute describes the fields of where, with one as an example.
func extraAttribute(where, example string) schema.StringAttribute {
	return tfschema.OptionalYAML[kube.Fields]("YAML with the fields of " + where + " that have no argument, such as `" + example + "`. " +
		"An import fills it. A field that an argument sets too is an error.")
}

func extraOf(text types.String) kube.Fields { return tfschema.FromYAML[kube.Fields](text) }

func extraText(fields kube.Fields) types.String {
	if len(fields) == 0 {
		return types.StringNull()
	}
	return tfschema.ToYAML(fields)
}
