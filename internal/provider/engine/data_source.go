package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// DataSource is the part that all data sources share.
type DataSource struct {
	Configured
	TypeSuffix string
}

// Metadata implements datasource.DataSource.
func (d *DataSource) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = TypePrefix + d.TypeSuffix
}

// Configure implements datasource.DataSourceWithConfigure.
func (d *DataSource) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	d.Receive(req.ProviderData)
}

// Store makes model the result of a read.
func (*DataSource) Store(ctx context.Context, model any, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	resp.Diagnostics.Append(resp.State.Set(ctx, model)...)
	resp.State.Raw = HideCredentials(req.Config.Raw, resp.State.Raw, &resp.Diagnostics)
}

// ComputedObjects is an output that lists objects whose fields are all strings, given with their descriptions.
func ComputedObjects(description string, fields map[string]string) schema.ListNestedAttribute {
	members := map[string]schema.Attribute{}
	for name, field := range fields {
		members[name] = tfschema.ComputedString(field)
	}
	return schema.ListNestedAttribute{Computed: true, MarkdownDescription: description, NestedObject: schema.NestedAttributeObject{Attributes: members}}
}
