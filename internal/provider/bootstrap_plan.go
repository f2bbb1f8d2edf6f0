package provider

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func planBootstrap(ctx context.Context, op *operation, p *planning[bootstrapModel]) error {
	m, prior := p.planned, p.prior
	wanted := m.wanted(op, p.config)
	if known(p.arguments, "cluster", "credentials", "registration") && p.connected && !wanted.External {
		if err := checkCredentials(op, wanted); err != nil {
			return err
		}
	}
	switch {
	case prior == nil:
		op.warnIfUnserved(ctx, clusters.ArgoCD, kinds.Application)
	// A move can only guess what this configuration calls the cluster.
	case !m.Cluster.Equal(prior.Cluster) && (prior.InheritedFrom == nil || m.Cluster.IsNull()):
		p.replacedBy = "cluster"
	default:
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
	cloud, source, isPlane := op.Clusters.Cloud(), b.Credentials.Source, clusters.IsPlane(b.Cluster)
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
	if m.external() && !prior.external() {
		// An API that knows one cluster for each URL can neither show the external Secret nor remove only ours.
		return op.hub().Transport().Require(argocd.StoredSecrets, `Moving a registration to "external"`)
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
