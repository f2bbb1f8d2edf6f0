package config

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	conversion "github.com/crossplane/upjet/v2/pkg/types/conversion/tfjson"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// endpoint tells how one Terraform type lies in Vault's API. Upjet's SDK engine calls a provider's Go
// code, and the Vault provider's cannot be imported. So these types have its schema, and our calls.
type endpoint struct {
	// collection, followed by the id, is the path of one resource.
	collection string
	// idArgument is the argument that is the id. Without one, a write to createAt returns the id in idField.
	idArgument, createAt, idField string
	// updateSuffix follows the resource's path in an update.
	updateSuffix string
	// vaultNames has the attributes that Vault calls something else.
	vaultNames map[string]string
	// forceNew and defaults are what a schema loses in JSON.
	forceNew []string
	defaults map[string]any
	// switches are arguments that Vault does not store.
	switches []string
}

var onSDKEngine = map[string]endpoint{
	"vault_mount": {
		collection: "sys/mounts/", idArgument: "path", updateSuffix: "/tune",
		vaultNames: map[string]string{"default_lease_ttl_seconds": "default_lease_ttl", "max_lease_ttl_seconds": "max_lease_ttl"},
		forceNew:   []string{"path", "type", "local", "seal_wrap", "external_entropy_access"},
	},
	"vault_policy": {collection: "sys/policies/acl/", idArgument: "name", forceNew: []string{"name"}},
	"vault_identity_group": {
		collection: "identity/group/id/", createAt: "identity/group", idField: "id",
		forceNew: []string{"type"}, defaults: map[string]any{"type": "internal"},
		switches: []string{"external_policies", "external_member_entity_ids", "external_member_group_ids"},
	},
	"vault_identity_mfa_duo": {
		collection: "identity/mfa/method/duo/", createAt: "identity/mfa/method/duo", idField: "method_id",
		vaultNames: map[string]string{"method_id": "id", "uuid": "id"},
	},
}

func sdkProvider(schemaJSON []byte) (*schema.Provider, error) {
	var schemas tfjson.ProviderSchemas
	if err := schemas.UnmarshalJSON(schemaJSON); err != nil {
		return nil, err
	}
	vault := schemas.Schemas["registry.terraform.io/hashicorp/vault"]
	if vault == nil {
		return nil, errors.New("the schema is not that of hashicorp/vault")
	}
	all, resources := conversion.GetV2ResourceMap(vault.ResourceSchemas), map[string]*schema.Resource{}
	for name, e := range onSDKEngine {
		if all[name] == nil {
			return nil, fmt.Errorf("the schema has no %s", name)
		}
		resources[name] = e.resource(all[name].Schema)
	}
	return &schema.Provider{ResourcesMap: resources}, nil
}

type sdkResource struct {
	endpoint
	attributes map[string]*schema.Schema
}

func (e endpoint) resource(attributes map[string]*schema.Schema) *schema.Resource {
	// The SDK adds the id itself.
	delete(attributes, "id")
	for name, attribute := range attributes {
		attribute.ForceNew, attribute.Default = slices.Contains(e.forceNew, name), e.defaults[name]
	}
	r := sdkResource{e, attributes}
	return &schema.Resource{
		Schema:        attributes,
		CreateContext: inOrder(r.create, r.read),
		ReadContext:   inOrder(r.read),
		UpdateContext: inOrder(r.update, r.read),
		DeleteContext: inOrder(r.delete),
	}
}

func inOrder(steps ...func(context.Context, *schema.ResourceData) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(ctx context.Context, d *schema.ResourceData, _ any) diag.Diagnostics {
		for _, step := range steps {
			if err := step(ctx, d); err != nil {
				return diag.FromErr(err)
			}
		}
		return nil
	}
}

func (r sdkResource) vaultName(attribute string) string {
	if name, renamed := r.vaultNames[attribute]; renamed {
		return name
	}
	return attribute
}

// arguments has those that are set, and those that have just been unset, which Vault then erases.
func (r sdkResource) arguments(d *schema.ResourceData) fields {
	body := fields{}
	for name, attribute := range r.attributes {
		value, isSet := d.GetOk(name)
		if set, ok := value.(*schema.Set); ok {
			value = set.List()
		}
		if (attribute.Required || attribute.Optional) && (isSet || d.HasChange(name)) {
			body[r.vaultName(name)] = value
		}
	}
	return body
}

func (r sdkResource) create(ctx context.Context, d *schema.ResourceData) error {
	if r.idArgument == "" {
		created, err := callVault(ctx, http.MethodPost, r.createAt, r.arguments(d))
		id, _ := created[r.idField].(string)
		d.SetId(id)
		return err
	}
	id := fmt.Sprint(d.Get(r.idArgument))
	if _, err := callVault(ctx, http.MethodPost, r.collection+id, r.arguments(d)); err != nil {
		return err
	}
	if d.SetId(id); r.updateSuffix == "" {
		return nil
	}
	// Some settings are taken only by an update.
	return r.update(ctx, d)
}

func (r sdkResource) read(ctx context.Context, d *schema.ResourceData) error {
	stored, err := callVault(ctx, http.MethodGet, r.collection+d.Id(), nil)
	if errors.Is(err, errNotFound) {
		d.SetId("")
		return nil
	}
	if err != nil {
		return err
	}
	// A mount has its settings one level down.
	settings, _ := stored["config"].(fields)
	maps.Copy(stored, settings)
	stored[r.idArgument] = d.Id()
	for name, attribute := range r.attributes {
		// A secret stays as it is in state, as with a cloud's API that never returns a password.
		if !attribute.Sensitive && name != "namespace" && !slices.Contains(r.switches, name) {
			err = errors.Join(err, d.Set(name, stored[r.vaultName(name)]))
		}
	}
	return err
}

func (r sdkResource) update(ctx context.Context, d *schema.ResourceData) error {
	_, err := callVault(ctx, http.MethodPost, r.collection+d.Id()+r.updateSuffix, r.arguments(d))
	return err
}

func (r sdkResource) delete(ctx context.Context, d *schema.ResourceData) error {
	_, err := callVault(ctx, http.MethodDelete, r.collection+d.Id(), nil)
	return err
}
