package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/rest"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/foreign"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func planBootstrap(ctx context.Context, op *operation, p *planning[bootstrapModel]) error {
	m, prior := p.planned, p.prior
	wanted := m.wanted(op, p.config)
	if known(p.arguments, "cluster", "credentials", "registration") && p.connected && !wanted.External {
		if err := checkCredentials(op, wanted); err != nil {
			return err
		}
	}
	// A move can only guess what this configuration calls the cluster.
	if prior != nil && !m.Cluster.Equal(prior.Cluster) && (prior.InheritedFrom == nil || m.Cluster.IsNull()) {
		p.replacedBy = "cluster"
	} else if prior != nil {
		if err := planRegistration(ctx, op, p, wanted); err != nil {
			return err
		}
		if m.Application != nil && prior.Application != nil {
			subject := "Application " + prior.Application.Name.ValueString()
			if err := planOwnership(op, clusters.ArgoCD, subject, prior.Application.ManagedBy, m.Application.ManagedBy, prior.ApplicationTrackedBy); err != nil {
				return err
			}
		}
	}

	given, derived := p.outputs["server"]
	if !derived {
		given = p.config.Server
	}
	p.outputs["application_manifest"] = types.StringUnknown()
	server, err := kube.CleanServer(given.ValueString())
	if known(p.arguments, "application", "cluster") && (err == nil || m.Application == nil) {
		p.outputs["application_manifest"], err = m.manifest(op.hub(), server)
		return err
	}
	return nil
}

func checkCredentials(op *operation, b argocd.Bootstrap) error {
	cloud, source, isPlane := op.session.upbound, b.Credentials.Source, clusters.IsPlane(b.Cluster)
	switch {
	case source == argocd.FromConnectionSecret && !op.Clusters.IsDerived(b.Cluster):
		return fmt.Errorf("only a control plane, or a cluster block with from_secret, has a connection secret, and %q is neither: use the credentials source %q or %q",
			b.Cluster, argocd.FromServiceAccount, argocd.FromExec)
	case cloud != nil && isPlane && (source == "" || source == argocd.FromConnectionSecret):
		return fmt.Errorf("a control plane in Upbound Cloud has no connection secret: add credentials { source = %q, token_wo = ... }", argocd.FromUpboundToken)
	case cloud != nil && b.Cluster == clusters.Spaces:
		return errors.New("a Space in Upbound Cloud has no watch, so Argo CD cannot deploy to it: register its control planes instead")
	case source != argocd.FromUpboundToken:
		return nil
	case cloud == nil || !isPlane:
		return fmt.Errorf("the credentials source %q is for a control plane in Upbound Cloud, which the provider reaches through its upbound block", source)
	case b.Credentials.Exec.Env["UP_TOKEN"] == kube.CleanText(cloud.Token):
		return errors.New("token_wo is the token of this Terraform run, and the hub would keep it: give Argo CD a robot token of its own")
	}
	return nil
}

// planRegistration plans the update of a registration, and finds a credential that has rotated.
func planRegistration(ctx context.Context, op *operation, p *planning[bootstrapModel], wanted argocd.Bootstrap) error {
	m, prior := p.planned, p.prior
	// The framework has made the outputs unknown if anything changes. These two seldom do.
	derivesServer := p.config.Server.IsNull() && known(p.arguments, "server")
	keepAddress := func(keep bool) {
		p.outputs["secret_name"] = types.StringUnknown()
		if keep {
			p.outputs["secret_name"] = prior.SecretName
		}
		if derivesServer {
			if p.outputs["server"] = types.StringUnknown(); keep {
				p.outputs["server"] = prior.Server
			}
		}
	}
	keepAddress(m.Registration.Equal(prior.Registration) && (derivesServer || m.Server.Equal(prior.Server)) &&
		prior.Settled.ValueBool() && known(p.arguments, "credentials"))
	if op.session.hubREST && m.external() && !prior.external() {
		// That API knows one cluster for each URL, so it can neither show the successor nor remove only ours.
		return rest.NotServed(`Moving a registration to "external"`)
	}
	if !p.connected || m.external() || prior.external() {
		return nil
	}

	hub := op.hub()
	if known(p.arguments, "labels", "annotations", "name", "on_destroy") {
		if err := hub.CheckChange(ctx, wanted, prior.state()); err != nil {
			return err
		}
	}
	if !known(p.arguments, "server", "ca_certificate", "credentials") {
		p.stale = true // A write-only value that is unknown shows no difference by itself.
		return nil
	}
	switch access, err := hub.Access(ctx, op.Clusters.Snapshot(), wanted); {
	case err == nil:
		p.stale = access.Digest() != prior.CredentialsDigest.ValueString()
		if access.Server != prior.state().RegisteredAt {
			keepAddress(false)
		}
	case clusters.IsGone(err):
	case kube.Classify(err) == kube.NotYet:
		p.stale = (wanted.Credentials.Source == "" && !clusters.IsPlane(wanted.Cluster)) || wanted.Credentials.Source == argocd.FromServiceAccount // Its token has to be made again.
	default:
		// Not an error, or a cluster that is down could block every other change.
		op.diags.AddWarning("Could not check whether the credentials of "+wanted.Cluster+" have changed", sentence(err))
	}
	return nil
}

func applyBootstrap(ctx context.Context, op *operation, c change[bootstrapModel]) error {
	m, hub := c.planned, op.hub()
	wanted := m.wanted(op, c.config)
	written, err := hub.Register(ctx, wanted, optional(c.prior, func(prior bootstrapModel) argocd.Bootstrapped { return prior.state() }))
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
			m.absorbRegistration(observed)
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
	m.absorbRegistration(live.Secret)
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

// inheritCluster guesses the provider's name for the cluster. The first plan may correct it in place.
func inheritCluster(old foreign.Resource) (map[string]string, error) {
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
