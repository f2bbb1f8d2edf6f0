package tfcrossplane

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func isKind(text string) error {
	_, err := crossplane.ParseKind(text)
	return err
}

// isSecretRef never quotes the value, which may be the secret itself by mistake.
func isSecretRef(text string) error {
	for source := range strings.SplitSeq(text, ",") {
		parts := strings.Split(strings.TrimSpace(source), "/")
		if len(parts) > 3 || slices.Contains(parts, "") || tfschema.IsObjectName(parts[0]) != nil {
			return errors.New(`this must say where the value is kept, and not hold it: write "name/key", ` +
				`or "namespace/name/key" for a kind that has no namespace`)
		}
	}
	return nil
}

func validate(a tfschema.Arguments) error {
	switch kind := a.StringValue("kind"); {
	case a.Absent("namespace") && strings.Contains(kind, ".m."):
		return fmt.Errorf("%s is namespaced: set namespace", kind)
	case a.Absent("namespace") && a.Given("provider_config_kind"):
		return errors.New("provider_config_kind is only for a namespaced kind: remove it, or set namespace")
	}
	// An unknown value may yet be null. The plan checks it.
	from, _ := a["from"].(types.Dynamic)
	if isNull(from) || from.IsUnknown() || from.IsUnderlyingValueUnknown() {
		return nil
	}
	if fields, _ := plain(from).(kube.Fields); !hasKey(fields, "id") {
		return errors.New("from must be one whole resource, which has an id, as in from = aws_s3_bucket.logs. " +
			"For a resource with count or for_each, name one instance, as in from = aws_s3_bucket.logs[each.key]")
	}
	return checkRehearsal(a.StringValue("control"), a.StringValue("managed_by"))
}

func isNull(value types.Dynamic) bool { return value.IsNull() || value.IsUnderlyingValueNull() }

func hasKey(fields kube.Fields, key string) bool {
	_, found := fields[key]
	return found
}

// checkRehearsal refuses what would give a resource a second owner while from is set.
func checkRehearsal(control, managedBy string) error {
	switch {
	case crossplane.Control(control).Exceeds(crossplane.Observe):
		return fmt.Errorf("control = %q is refused while from is set, as Terraform and Crossplane would both write the resource. "+
			`Apply with control = "observe" first. Then delete from, replace the original with a removed block, and raise control`, control)
	case managedBy == engine.ByGitOps:
		return errors.New(`managed_by = "gitops" is refused while from is set, as the spec still follows Terraform. ` +
			"Take the resource over first, and hand it to Git in a later apply")
	}
	return nil
}
