package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Operation is one call from Terraform.
type Operation struct {
	Clusters  *clusters.Registry
	Waiter    readiness.Waiter
	Lifecycle lifecycle.Manager
	// Diags collects what the user is told when the call returns.
	Diags *diag.Diagnostics
	// MovingAway goes from the plan of a destroy to the destroy. It names the objects that another resource takes.
	MovingAway []string
	session    *Session
	// refreshed holds what CheckOwnerOf was given.
	refreshed []*kube.Object
}

// CreatesCluster reports whether this run has planned to create the cluster, so that whatever can be read
// of it now is about to be out of date.
func (op *Operation) CreatesCluster(name string) bool {
	_, planned := op.session.newClusters.Load(name)
	return planned
}

// Begin starts an operation whose progress goes to the log. A null failureGrace leaves each verdict its own.
func (s *Session) Begin(ctx context.Context, diags *diag.Diagnostics, failureGrace types.String) *Operation {
	return s.beginReporting(diags, failureGrace, func(line string) { tflog.Info(ctx, line) })
}

func (s *Session) beginApplying(ctx context.Context, diags *diag.Diagnostics, failureGrace types.String) *Operation {
	s.claims.BeginApplying()
	s.Clusters.Copies().End()
	return s.Begin(ctx, diags, failureGrace)
}

func (s *Session) beginReporting(diags *diag.Diagnostics, failureGrace types.String, progress func(line string)) *Operation {
	// A resource with several objects works on them side by side.
	var lock sync.Mutex
	warn := func(summary, detail string) {
		lock.Lock()
		defer lock.Unlock()
		diags.AddWarning(summary, detail)
	}
	waiter := readiness.Waiter{
		Clusters: s.Clusters,
		Changes:  &s.specChanges,
		Progress: func(line string) { progress(redact.Text(line)) },
		Warn:     warn,
	}
	if !failureGrace.IsNull() {
		waiter.Grace = new(tfschema.ParseDuration(failureGrace))
	}
	return &Operation{
		Clusters: s.Clusters,
		Waiter:   waiter,
		Lifecycle: lifecycle.Manager{Clusters: s.Clusters, Waiter: waiter, GitOps: s.GitOps, Owner: s.Owner, Reservations: &s.reservations,
			Claims: &s.claims, Guards: s.Guards, Carrier: s.Carrier, Baseline: &lifecycle.Baseline{}, OnWarning: warn},
		Diags:   diags,
		session: s,
	}
}

// WarnIfUnserved tells at plan of what would otherwise fail the apply, or be a long and silent wait.
// It is no error, because the same run may install the CRD or write the kubeconfig.
func (op *Operation) WarnIfUnserved(ctx context.Context, cluster string, t kube.Type) {
	err := op.Lifecycle.CheckKindServed(ctx, cluster, t)
	if err == nil {
		return
	}
	then := "The apply fails unless this run fixes that first."
	if kube.Classify(err) == kube.NotYet {
		then = "The apply waits for it, until its timeout. " +
			"If nothing is about to make it, check the spelling, and which cluster the connection leads to."
	}
	op.Diags.AddWarning(fmt.Sprintf("Cluster %q does not serve %s yet", cluster, t.Kind), paragraphs(tfschema.Sentence(err), nextStep(err), then))
}
