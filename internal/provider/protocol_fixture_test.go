package provider

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// fields is an object whose other attributes are null. A value may be another such object, a list of them, or tftypes.UnknownValue.
type fields map[string]any

func valueOf(of tftypes.Type, given any) tftypes.Value {
	switch given := given.(type) {
	case fields:
		object, _ := of.(tftypes.Object)
		members := map[string]tftypes.Value{}
		for name, memberType := range object.AttributeTypes {
			members[name] = valueOf(memberType, given[name])
		}
		return tftypes.NewValue(of, members)
	case []any:
		list, _ := of.(tftypes.List)
		var items []tftypes.Value
		for _, item := range given {
			items = append(items, valueOf(list.ElementType, item))
		}
		return tftypes.NewValue(of, items)
	}
	return tftypes.NewValue(of, given)
}

// client calls the provider as Terraform does, for what no released CLI can be made to send.
type client struct {
	*testing.T
	server  tfprotov6.ProviderServer
	schemas *tfprotov6.GetProviderSchemaResponse
}

func newClient(t *testing.T) client {
	c := client{T: t, server: NewServer("test")}
	var err error
	c.schemas, err = c.server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	c.ok(err)
	return c
}

func (c client) ok(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c client) encode(schema *tfprotov6.Schema, given any) *tfprotov6.DynamicValue {
	c.Helper()
	value, err := tfprotov6.NewDynamicValue(schema.ValueType(), valueOf(schema.ValueType(), given))
	c.ok(err)
	return &value
}

func (c client) configure(config fields) client {
	c.Helper()
	resp, err := c.server.ConfigureProvider(c.Context(), &tfprotov6.ConfigureProviderRequest{Config: c.encode(c.schemas.Provider, config)})
	c.ok(err)
	if len(resp.Diagnostics) > 0 {
		c.Fatal(told(resp.Diagnostics))
	}
	return c
}

func told(diagnostics []*tfprotov6.Diagnostic) string {
	var lines []string
	for _, d := range diagnostics {
		lines = append(lines, d.Summary+": "+d.Detail)
	}
	return strings.Join(lines, "\n")
}
