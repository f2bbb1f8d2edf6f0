package provider

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// operation is one call from Terraform.
type operation struct {
	lifecycle.Manager
	session *session
	diags   *diag.Diagnostics
	// left names the object that a create has written, and wrote says that an update has made all its writes.
	left  string
	wrote bool
	// view is the snapshot of the last wait that succeeded, or else a new one.
	view clusters.View
	// planning is set during a plan, which must neither write nor wait.
	planning bool
	// gitOwned is the object that has been handed over, if one has.
	gitOwned k8stypes.UID
}

func (s *session) begin(ctx context.Context, diags *diag.Diagnostics, failureGrace types.String) *operation {
	waiter := readiness.Waiter{
		Clusters: s.clusters,
		Progress: func(line string) { tflog.Info(ctx, line) },
		Unchecked: func(lines []string) {
			diags.AddWarning("Some objects could not be checked",
				"The wait passed without them, because the provider could not read them:\n\n  "+strings.Join(lines, "\n  "))
		},
	}
	if !failureGrace.IsNull() {
		waiter.Grace = new(parseDuration(failureGrace))
	}
	op := &operation{Manager: lifecycle.Manager{Waiter: waiter, Owner: s.owner, HubNamespace: s.clusters.HubNamespace(), Reservations: &s.claims}, session: s, diags: diags, view: s.clusters.Snapshot()}
	op.Confirmed = func(view clusters.View) { op.view = view }
	return op
}

func (op *operation) hub() argocd.Hub {
	return argocd.Hub{Manager: op.Manager, GitOwned: op.gitOwned}
}

// finished reports a mark that could not be removed. The object is ready and must reach state, so
// this is no error: the next refresh sees the mark and plans an update that removes it.
func (op *operation) finished(err error) {
	if err != nil {
		op.diags.AddWarning("The object is ready, but still marked as unfinished", sentence(err)+"\n\nThe next apply removes the mark.")
	}
}

// warnIfUnserved tells at plan of what would otherwise fail the apply, or be a long and silent wait.
// It is no error, because the same run may install the CRD or write the kubeconfig.
func (op *operation) warnIfUnserved(ctx context.Context, cluster string, t kube.Type) {
	err := op.CheckKindServed(ctx, cluster, t)
	if err == nil {
		return
	}
	then := "The apply fails unless this run mends that first."
	if kube.Classify(err) == kube.NotYet {
		then = "The apply waits for it, until its timeout. If nothing is about to make it, check the spelling, and which cluster the connection leads to."
	}
	op.diags.AddWarning(fmt.Sprintf("Cluster %q does not serve %s yet", cluster, t.Kind), paragraphs(sentence(err), nextStep(err), then))
}

// parseDuration reads a value that a validator has passed. Null is zero.
func parseDuration(value types.String) time.Duration {
	parsed, _ := time.ParseDuration(value.ValueString())
	return parsed
}
