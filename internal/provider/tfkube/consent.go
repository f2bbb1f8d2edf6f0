package tfkube

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func abandonAttribute() schema.Attribute {
	return tfschema.OptionalBool("For a ControlPlane: allow a destroy while it holds Crossplane managed " +
		"resources, or cannot be reached to check. What they manage stays behind in the cloud. Apply it before the destroy.")
}

func deleteContentsAttribute() schema.Attribute {
	return tfschema.OptionalBool("For a Namespace or a CRD: allow a destroy whatever would be deleted with it, protected objects included, and " +
		"even if that cannot be checked. Apply it before the destroy.")
}
