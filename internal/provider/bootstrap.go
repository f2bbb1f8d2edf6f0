package provider

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
)

func applyBootstrap(ctx context.Context, op *operation, c change[bootstrapModel]) error {
	m, hub := c.planned, op.hub()
	wanted := m.wanted(op, c.config)
	written, err := hub.Register(ctx, wanted, mapPointer(c.prior, func(prior bootstrapModel) argocd.Bootstrapped { return prior.state() }))
	if written.Secret != nil && !m.external() {
		op.left = fmt.Sprintf("The registration (%s)", kube.RefOf(written.Secret))
	} else if written.Application != nil && !wanted.ApplicationInGit {
		op.left = kube.RefOf(written.Application).String()
	}
	if err != nil {
		return err
	}
	op.wrote = true
	m.record(written)
	if m.ApplicationManifest, err = m.manifest(hub, m.state().RegisteredAt); err != nil {
		return err
	}
	if c.prior != nil && c.prior.InheritedFrom != nil && !m.external() {
		if err := op.Disown(ctx, clusters.ArgoCD, written.Secret, c.prior.InheritedFrom...); err != nil {
			return err
		}
	}
	m.Applications = []string{}
	if m.WaitFor.ValueString() == waitSynced {
		names, err := hub.AwaitSynced(ctx, wanted, written)
		if err != nil {
			return err
		}
		m.Applications = append(m.Applications, names...)
	} else if written.Application != nil {
		m.Applications = []string{written.Application.GetName()}
	}
	op.finished(hub.FinishBootstrap(ctx, wanted, written))
	return nil
}

func refreshBootstrap(ctx context.Context, op *operation, m *bootstrapModel) (bool, error) {
	hub := op.hub()
	if m.imported() {
		return importBootstrap(ctx, hub, m)
	}
	state := m.state()
	live, err := hub.ReadBootstrap(ctx, state)
	if err != nil || (live.Secret == nil && live.Application == nil && !state.External) {
		return false, err
	}
	// A Secret that is gone while its Application remains is written again by an update.
	settled := state.External || (live.Secret != nil && lifecycle.Settled(live.Secret))
	if live.Secret != nil && !state.External {
		if observed, drifted := lifecycle.Observe(state.Secret(kube.RefOf(live.Secret)), live.Secret); drifted {
			m.fromRegistration(observed)
		}
	}
	if live.Application == nil {
		m.Application = nil
	} else if !state.ApplicationInGit {
		server := state.RegisteredAt
		if live.Secret != nil {
			server = argocd.ServerOf(live.Secret)
		}
		observed, drifted := lifecycle.Observe(hub.ApplicationObject(*state.Application, server), live.Application)
		if drifted {
			m.Application = bootstrapApplicationFrom(observed)
		}
		// No argument holds the destination, so drift in it has to ask for an update in this way.
		settled = settled && lifecycle.Settled(live.Application) && argocd.ReadApplication(observed).Destination.Server == server
	}
	// With no object of ours to carry a mark, only state remembers a wait that failed.
	if !state.External || (live.Application != nil && !state.ApplicationInGit) {
		m.Settled = types.BoolValue(settled)
	}
	m.record(live)
	m.ApplicationManifest, err = m.manifest(hub, m.state().RegisteredAt)
	return true, err
}

func importBootstrap(ctx context.Context, hub argocd.Hub, m *bootstrapModel) (bool, error) {
	live, err := hub.FindBootstrap(ctx, m.state())
	if err != nil || live.Secret == nil {
		return false, err
	}
	m.fromRegistration(live.Secret)
	m.Applications = []string{}
	settled := lifecycle.Settled(live.Secret)
	if app := live.Application; app != nil {
		m.Application, m.Applications = bootstrapApplicationFrom(app), []string{app.GetName()}
		settled = settled && lifecycle.Settled(app)
	}
	m.Settled = types.BoolValue(settled)
	m.record(live)
	m.ApplicationManifest, err = m.manifest(hub, m.state().RegisteredAt)
	return true, err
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

func destroyBootstrap(ctx context.Context, op *operation, m *bootstrapModel) error {
	spared, err := op.hub().Unregister(ctx, m.state())
	if len(spared) > 0 {
		op.diags.AddWarning("Some workloads stay in cluster "+m.Cluster.ValueString(), "These Applications come from ApplicationSets that select a cluster whatever its labels, "+
			"so Argo CD cannot be made to delete their workloads: "+strings.Join(spared, ", ")+". Give those sets a selector that needs a label.")
	}
	return err
}
