package tfargocd

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

func planApplicationDestroy(_ context.Context, op *engine.Operation, m *applicationModel) error {
	warnOfWorkloadDeletion(op, m.Name, m.OnDestroy)
	return nil
}

// warnOfWorkloadDeletion is for the destroy of an Application, whose plan shows on_destroy only as one of many lines that go.
func warnOfWorkloadDeletion(op *engine.Operation, name, onDestroy types.String) {
	if onDestroy.ValueString() == deleteWorkloads {
		op.Diags.AddWarning("Deleting Application "+name.ValueString()+" deletes its workloads",
			`Its on_destroy is "delete_workloads". To keep them, set on_destroy = "keep_workloads", and apply that alone first.`)
	}
}
