package engine

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// WriteIDModel is embedded by the models of types that write values which state does not hold.
type WriteIDModel struct {
	WriteID types.String `tfsdk:"write_id"`
}

// WriteIDAttribute is the attribute of WriteIDModel.
func WriteIDAttribute() schema.Attribute {
	return tfschema.ComputedString("A new value after each write. A plan cannot show secret values, so it shows their change as a change of " +
		"this. Other resources can use it as a trigger.")
}

// RenewWriteID is called before each write.
func (w *WriteIDModel) RenewWriteID() { w.WriteID = tfschema.StringOrNull(string(uuid.NewUUID())) }

// StaleIfDiffers asks for an update if the cluster's Secret is not as desired. sourceErr is from
// reading the values that desired should hold.
func (p *Planning[M]) StaleIfDiffers(ctx context.Context, op *Operation, cluster string, desired *kube.Object, sourceErr error) error {
	if sourceErr != nil {
		// Not an error, or a source that is down could block every other change.
		op.Diags.AddWarning("Could not check whether "+kube.RefOf(desired).String()+" is up to date", tfschema.Sentence(sourceErr))
		return nil
	}
	differs, err := op.Lifecycle.Differs(ctx, cluster, desired)
	if differs {
		p.Rotated(op, kube.RefOf(desired).String())
	}
	return err
}

// Rotated asks for an update because a secret value has changed, and says so. No attribute can show
// that, as state holds no such value. subject names where the value goes.
func (p *Planning[M]) Rotated(op *Operation, subject string) {
	p.Stale = true
	op.Diags.AddWarning("A credential has rotated", "The secret values in "+subject+" differ from their source. This apply writes them again.")
}
