package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
)

// dataSource is the part that all data sources share.
type dataSource struct {
	configured
	name string
}

func (d *dataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = typePrefix + d.name
}

func (d *dataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.receive(req.ProviderData)
}

// computedObjects is an output that lists objects whose fields are all strings, given with their descriptions.
func computedObjects(description string, fields map[string]string) schema.ListNestedAttribute {
	members := map[string]schema.Attribute{}
	for name, field := range fields {
		members[name] = computedString(field)
	}
	return schema.ListNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: members}}
}
