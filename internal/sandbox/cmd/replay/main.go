// Command replay is a provider that has the real one's schemas and does no work. It fills the outputs of each new
// resource from one that the real provider has made, so the benchmark can measure what Terraform spends on state of that size.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider"
)

// samplesFile is a Terraform state in the working directory, with an instance of each type that the configuration uses.
const samplesFile = "samples.json"

func main() {
	// The real provider turns the SDK's trace off too.
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO"} {
		_ = os.Setenv(name, "OFF") // It fails only on an invalid name.
	}
	server, err := load(context.Background())
	if err == nil {
		err = tf6server.Serve("registry.terraform.io/idp-bridge/replay", func() tfprotov6.ProviderServer { return server })
	}
	if err != nil {
		log.Fatal(err)
	}
}

// sample is one resource of the real provider's.
type sample struct {
	schema     *tfprotov6.Schema
	valueType  tftypes.Type
	attributes map[string]tftypes.Value
	identity   *tfprotov6.ResourceIdentityData
	private    []byte
}

func load(ctx context.Context) (replay, error) {
	r := replay{ProviderServer: provider.NewServer("replay"), samples: map[string]sample{}}
	var state struct {
		Resources []struct {
			Type      string `json:"type"`
			Instances []struct {
				Attributes json.RawMessage `json:"attributes"`
				Identity   json.RawMessage `json:"identity"`
				Private    []byte          `json:"private"`
			} `json:"instances"`
		} `json:"resources"`
	}
	text, err := os.ReadFile(samplesFile)
	if err == nil {
		err = json.Unmarshal(text, &state)
	}
	if err != nil {
		return r, err
	}
	schemas, err := r.GetProviderSchema(ctx, &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		return r, err
	}
	identities, err := r.GetResourceIdentitySchemas(ctx, &tfprotov6.GetResourceIdentitySchemasRequest{})
	if err != nil {
		return r, err
	}
	for _, resource := range state.Resources {
		instance, schema := resource.Instances[0], schemas.ResourceSchemas[resource.Type]
		s := sample{schema: schema, valueType: schema.ValueType(), private: instance.Private}
		value, err := tfprotov6.RawState{JSON: instance.Attributes}.Unmarshal(s.valueType)
		if err == nil {
			err = value.As(&s.attributes)
		}
		if identity := identities.IdentitySchemas[resource.Type]; identity != nil && err == nil {
			s.identity = &tfprotov6.ResourceIdentityData{}
			s.identity.IdentityData, err = fromJSON(instance.Identity, identity.ValueType())
		}
		if err != nil {
			return r, err
		}
		r.samples[resource.Type] = s
	}
	return r, nil
}

func fromJSON(text []byte, t tftypes.Type) (*tfprotov6.DynamicValue, error) {
	value, err := tfprotov6.RawState{JSON: text}.Unmarshal(t)
	if err != nil {
		return nil, err
	}
	encoded, err := tfprotov6.NewDynamicValue(t, value)
	return &encoded, err
}

// edit changes the attributes of a resource. It leaves the null of a destroy as it is.
func (s sample) edit(resource *tfprotov6.DynamicValue, change func(attributes map[string]tftypes.Value)) (*tfprotov6.DynamicValue, error) {
	value, err := resource.Unmarshal(s.valueType)
	if err != nil || value.IsNull() {
		return resource, err
	}
	var attributes map[string]tftypes.Value
	if err := value.As(&attributes); err != nil {
		return nil, err
	}
	change(attributes)
	edited, err := tfprotov6.NewDynamicValue(s.valueType, tftypes.NewValue(s.valueType, attributes))
	return &edited, err
}
