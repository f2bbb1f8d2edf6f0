package tfargocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

func registrarOf(op *engine.Operation) bootstrap.Registrar { return bootstrap.NewRegistrar(hubOf(op)) }

func writeBootstrap(ctx context.Context, op *engine.Operation, c engine.Change[bootstrapModel]) (engine.Pending, error) {
	m := c.Planned
	spec := m.spec(op, c.Config)
	priorState := tfschema.MapPointer(c.Prior, func(prior bootstrapModel) bootstrap.State { return prior.state() })
	registered, err := registrarOf(op).Register(ctx, spec, priorState)
	pending := engine.Pending{Written: registered.All()}
	m.Applications = []string{}
	if err != nil {
		// With on_failed_create = "taint", what has been written goes to state.
		return pending, errors.Join(err, m.record(ctx, op, registered.Objects))
	}
	if m.WaitFor.ValueString() == engine.WaitSynced {
		pending.Settle = func(ctx context.Context) error {
			names, err := registrarOf(op).AwaitSynced(ctx, spec, registered)
			m.Applications = append(m.Applications, names...)
			return err
		}
	} else if registered.Application != nil {
		m.Applications = []string{registered.Application.GetName()}
	}
	return pending, m.record(ctx, op, registered.Objects)
}

func refreshBootstrap(ctx context.Context, op *engine.Operation, m *bootstrapModel) (lifecycle.Presence, error) {
	if m.Imported() {
		return importBootstrap(ctx, op, m)
	}
	found, err := registrarOf(op).Refresh(ctx, m.state())
	presence := found.Presence()
	if m.external() && !presence.Exists() {
		presence = lifecycle.MatchedByName // The resource waits for another tool's Secret, and owns none.
	}
	if err == nil && presence == lifecycle.Gone {
		// The resource stays while its token does, so that an update uses the token again or a destroy revokes it.
		var holdsAccount bool
		if holdsAccount, err = registrarOf(op).HoldsAccount(ctx, m.state()); holdsAccount {
			presence = lifecycle.MatchedByName
		}
	}
	if err != nil || !presence.Exists() {
		return presence, err
	}
	warnOfDeletions(op, found)
	checkOwners(op, m.state(), found.Objects())
	if found.Secret.Drift != nil {
		m.fromRegistration(found.Secret.Drift)
	}
	if found.Application.Live == nil {
		m.Application = nil
	} else if found.Application.Drift != nil {
		m.Application = bootstrapApplicationFrom(found.Application.Drift)
	}
	if found.Settled != nil {
		m.Settled = types.BoolPointerValue(found.Settled)
	}
	return presence, m.record(ctx, op, found.Objects())
}

func warnOfDeletions(op *engine.Operation, found bootstrap.Found) {
	for _, observed := range []lifecycle.Observation{found.Secret, found.Application} {
		if observed.Presence == lifecycle.Deleting && observed.Live != nil {
			op.Diags.AddWarning("An object is being deleted", kube.RefOf(observed.Live).String()+" has been deleted and is not gone yet. "+
				"An apply waits until it is gone, and makes it again if Terraform still manages it.")
		}
	}
}

func importBootstrap(ctx context.Context, op *engine.Operation, m *bootstrapModel) (lifecycle.Presence, error) {
	live, err := registrarOf(op).Import(ctx, m.state())
	if err != nil || live.Secret == nil {
		return lifecycle.Gone, err
	}
	m.fromRegistration(redact.WithoutCopies(live.Secret))
	access := registrarOf(op).Describe(ctx, m.Cluster.ValueString(), live.Secret)
	m.Credentials = importedCredentials(access.Credentials)
	m.CACertificate = tfschema.StringOrNull(access.CACertificate)
	m.TLSServerName = tfschema.StringOrNull(access.TLSServerName)
	m.Applications = []string{}
	settled := lifecycle.Settled(live.Secret)
	if app := live.Application; app != nil {
		m.Application = bootstrapApplicationFrom(app)
		m.Applications = []string{app.GetName()}
		settled = settled && lifecycle.Settled(app)
	}
	m.Settled = types.BoolValue(settled)
	op.CheckOwnerOf(live.Secret, live.Application)
	return lifecycle.MatchedByName, m.record(ctx, op, live)
}

// moveFromClusterSecret guesses the provider's name for the cluster. The first plan may correct it in place.
func moveFromClusterSecret(old otherstate.Resource) (map[string]string, error) {
	if !old.IsCluster {
		return nil, fmt.Errorf("it holds %s, which is not labelled as a cluster of Argo CD", old.Ref)
	}
	cluster := argocd.NormalizeName(cmp.Or(old.ClusterName, old.Name, old.Server))
	if id, isPlane := clusters.PlaneAt(old.Server); isPlane {
		cluster = id.String()
	}
	return map[string]string{"cluster": cluster, "server": strings.TrimRight(old.Server, "/"), "secret_name": old.Name}, nil
}

func planBootstrapDestroy(ctx context.Context, op *engine.Operation, m *bootstrapModel) error {
	if app := m.Application; app != nil {
		engine.PlanRemoval(op, "Application "+app.Name.ValueString(), app.ManagedBy, m.ApplicationTrackedBy)
		if !engine.InGit(app.ManagedBy) {
			warnOfWorkloadDeletion(op, app.Name, m.OnDestroy)
		}
	}
	registrarOf(op).PreviewRemoval(ctx, m.state())
	return nil
}

func destroyBootstrap(ctx context.Context, op *engine.Operation, m *bootstrapModel) error {
	appsKept, err := registrarOf(op).Unregister(ctx, m.state())
	if len(appsKept) > 0 {
		op.Diags.AddWarning("Some workloads stay in cluster "+m.Cluster.ValueString(),
			"Argo CD could not be made to delete the workloads of these Applications: "+strings.Join(appsKept, ", ")+". "+
				bootstrap.WhyWorkloadsStay)
	}
	return err
}
