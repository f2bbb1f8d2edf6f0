package tfargocd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
)

func TestTheDestroyPlanOfAnApplicationWarnsOfItsWorkloads(t *testing.T) {
	for _, c := range []struct {
		onDestroy, managedBy string
		warns                bool
	}{
		{deleteWorkloads, engine.ByTerraform, true},
		{deleteWorkloads, engine.ByGitOps, false},
		{"keep_workloads", engine.ByTerraform, false},
	} {
		kubetest.Run(t, func(t *testing.T) {
			registry, _ := clusterstest.New(t)
			session := &engine.Session{Clusters: registry}
			check := func(resource string, plan func(*engine.Operation) error) {
				var diags diag.Diagnostics
				err := plan(session.Begin(t.Context(), &diags, types.StringNull()))
				if err != nil || strings.Contains(fmt.Sprint(diags), "Deleting Application web deletes its workloads") != c.warns {
					t.Errorf("%s with %+v: got %v and the error %v", resource, c, diags, err)
				}
			}
			name, onDestroy, managedBy := types.StringValue("web"), types.StringValue(c.onDestroy), types.StringValue(c.managedBy)

			app := &applicationModel{OnDestroy: onDestroy}
			app.Name, app.ManagedBy = name, managedBy
			check("an Application", func(op *engine.Operation) error { return ApplicationResource().PlanDestroy(t.Context(), op, app) })

			cluster := &bootstrapModel{OnDestroy: onDestroy, Application: &bootstrapApplicationModel{}}
			cluster.Registration = types.StringValue(registrationExternal)
			cluster.Application.Name, cluster.Application.ManagedBy = name, managedBy
			check("a bootstrap", func(op *engine.Operation) error { return planBootstrapDestroy(t.Context(), op, cluster) })
		})
	}
}
