package tfargocd

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

func planBootstrap(ctx context.Context, op *engine.Operation, p *engine.Planning[bootstrapModel]) error {
	m := p.Planned
	prior := p.Prior
	spec := m.spec(op, p.Config)
	if p.Known("cluster", "credentials", "registration") && p.Connected && !spec.External {
		if err := checkCredentials(op, spec); err != nil {
			return err
		}
	}
	switch {
	case prior == nil:
		op.WarnIfUnserved(ctx, clusters.ArgoCD, kinds.Application)
	// A move can only guess what this configuration calls the cluster.
	case !m.Cluster.Equal(prior.Cluster) && (prior.InheritedFrom == nil || m.Cluster.IsNull()):
		p.ReplacedBy = "cluster"
	default:
		if err := planRegistration(ctx, op, p, spec); err != nil {
			return err
		}
		if m.Application != nil && prior.Application != nil {
			subject := "Application " + prior.Application.Name.ValueString()
			err := engine.PlanOwnership(op, clusters.ArgoCD, subject,
				prior.Application.ManagedBy, m.Application.ManagedBy, prior.ApplicationTrackedBy)
			if err != nil {
				return err
			}
		}
	}

	given, derived := p.Outputs["server"]
	if !derived {
		given = p.Config.Server
	}
	p.Outputs["application_manifest"] = types.StringUnknown()
	server, err := kube.CleanServer(given.ValueString())
	if p.Known("application", "cluster") && op.Clusters.NamespaceKnown(clusters.ArgoCD) && (err == nil || m.Application == nil) {
		p.Outputs["application_manifest"], err = m.manifest(op, server)
		return err
	}
	return nil
}

func checkCredentials(op *engine.Operation, b bootstrap.Spec) error {
	cloud := op.Clusters.Cloud()
	source := b.Credentials.Source
	isPlane := clusters.IsPlane(b.Cluster)
	switch {
	case source == bootstrap.FromConnectionSecret && !op.Clusters.IsDerived(b.Cluster):
		return fmt.Errorf(
			"only a control plane, or a cluster block with from_secret, has a connection secret, and %q is neither: use the credentials "+
				"source %q or %q",
			b.Cluster, bootstrap.FromServiceAccount, bootstrap.FromExec)
	case cloud != nil && isPlane && (source == "" || source == bootstrap.FromConnectionSecret):
		return fmt.Errorf(
			"a control plane in Upbound Cloud has no connection secret: add credentials { source = %q, token_wo = ... }",
			bootstrap.FromUpboundToken)
	case cloud != nil && b.Cluster == clusters.Spaces:
		return errors.New("a Space in Upbound Cloud has no watch, so Argo CD cannot deploy to it: register its control planes instead")
	case source != bootstrap.FromUpboundToken:
		return nil
	case cloud == nil || !isPlane:
		return fmt.Errorf(
			"the credentials source %q is for a control plane in Upbound Cloud, which the provider reaches through its upbound block", source)
	case b.Credentials.Exec.Env["UP_TOKEN"] == kube.CleanText(cloud.Token):
		return errors.New("token_wo is the token of this Terraform run, and the hub would keep it: give Argo CD a robot token of its own")
	}
	return nil
}

// planRegistration plans the update of a registration, and finds a credential that has rotated.
func planRegistration(ctx context.Context, op *engine.Operation, p *engine.Planning[bootstrapModel], spec bootstrap.Spec) error {
	m := p.Planned
	prior := p.Prior
	// In any update the framework makes every output unknown. secret_name and server seldom change, and
	// other resources depend on them, so they keep their values unless the address may change.
	derivesServer := p.Config.Server.IsNull() && p.Known("server")
	keepAddress := func(keep bool) {
		p.Outputs["secret_name"] = types.StringUnknown()
		if keep {
			p.Outputs["secret_name"] = prior.SecretName
		}
		if derivesServer {
			p.Outputs["server"] = types.StringUnknown()
			if keep {
				p.Outputs["server"] = prior.Server
			}
		}
	}
	keepAddress(m.Registration.Equal(prior.Registration) && (derivesServer || m.Server.Equal(prior.Server)) &&
		prior.Settled.ValueBool() && p.Known("credentials"))
	if m.external() && !prior.external() {
		// An API that knows one cluster for each URL can neither show the external Secret nor remove only ours.
		return hubOf(op).Transport().Require(argocd.StoredSecrets, `Moving a registration to "external"`)
	}
	if !p.Connected || m.external() || prior.external() {
		return nil
	}

	registrar := registrarOf(op)
	if p.Known("labels", "annotations", "name", "on_destroy") {
		if err := registrar.CheckChange(ctx, spec, prior.state()); err != nil {
			return err
		}
	}
	if !p.Known("server", "ca_certificate", "credentials") {
		p.Stale = true // A write-only value that is unknown shows no difference by itself.
		return nil
	}
	switch access, err := registrar.Access(ctx, op.Clusters.Snapshot(), spec); {
	case err == nil:
		p.Stale = access.Digest() != prior.CredentialsDigest.ValueString()
		if access.Server != prior.state().RegisteredAt {
			keepAddress(false)
		}
	case clusters.IsGone(err):
	case kube.Classify(err) == kube.NotYet:
		// A service account's token that is missing has to be made again.
		source := spec.Credentials.Source
		p.Stale = source == bootstrap.FromServiceAccount || (source == "" && !clusters.IsPlane(spec.Cluster))
	default:
		// Not an error, or a cluster that is down could block every other change.
		op.Diags.AddWarning("Could not check whether the credentials of "+spec.Cluster+" have changed", tfschema.Sentence(err))
	}
	return nil
}
