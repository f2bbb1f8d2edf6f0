package tfschema

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ExtraAttribute describes the fields of where, with one as an example.
func ExtraAttribute(where, example string) schema.StringAttribute {
	return OptionalYAML[kube.Fields]("YAML with the fields of " + where + " that have no argument, such as `" + example + "`. " +
		"An import fills it. A field that an argument sets too is an error.")
}

// ExtraOf reads the value of an ExtraAttribute.
func ExtraOf(text types.String) kube.Fields { return FromYAML[kube.Fields](text) }

// ExtraText is the inverse of ExtraOf.
func ExtraText(fields kube.Fields) types.String {
	if len(fields) == 0 {
		return types.StringNull()
	}
	return ToYAML(fields)
}
