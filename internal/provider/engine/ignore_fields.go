package engine

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// IgnoreFieldsModel is embedded by the models of types that take ignore_fields.
type IgnoreFieldsModel struct {
	IgnoreFields []string `tfsdk:"ignore_fields"`
}

// IgnoredFields is the value for lifecycle.Managed.
func (m *IgnoreFieldsModel) IgnoredFields() []string { return m.IgnoreFields }

// IgnoreFieldsAttribute is the attribute of IgnoreFieldsModel.
func IgnoreFieldsAttribute() schema.Attribute {
	return tfschema.StringList("Fields that another controller takes over, as JSON pointers such as `/spec/replicas` or "+
		"`/webhooks/*/clientConfig/caBundle`, where `*` is every item. They are written on create. After that they are never "+
		"[drift](../guides/drift.md), and no update changes or removes them.", lifecycle.CheckIgnoredField)
}
