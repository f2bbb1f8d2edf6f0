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
)

func planBootstrap(ctx context.Context, op *engine.Operation, p *engine.Planning[bootstrapModel]) error {
	m := p.Planned
	prior := p.Prior
	spec := m.spec(op, p.Config)
	if err := planConnection(op, p, spec); err != nil {
		return err
	}
	if p.Known("cluster", "credentials", "registration") && p.Connected && !spec.External {
		if err := checkCredentials(op, spec); err != nil {
			return err
		}
		warnOfAccountInPlane(op, spec)
	}
	switch {
	case prior == nil && spec.Credentials.Source == bootstrap.FromExisting && !spec.External && p.Known("server", "registration"):
		return bootstrap.CheckExisting(spec, nil)
	case prior == nil:
		op.WarnIfUnserved(ctx, clusters.ArgoCD, kinds.Application)
		// A derived cluster may have no address yet, so the apply checks it.
		if p.Connected && p.AllKnown("labels", "annotations", "application") && !spec.External && !op.Clusters.IsDerived(spec.Cluster) {
			if err := planRoute(ctx, op, spec, nil); err != nil {
				return err
			}
		}
	// A move can only guess what this configuration calls the cluster.
	case !m.Cluster.Equal(prior.Cluster) && (prior.InheritedFrom == nil || m.Cluster.IsNull()):
		p.ReplacedBy = "cluster"
	default:
		if err := planRegistration(ctx, op, p, spec); err != nil {
			return err
		}
		if err := planBootstrapApplication(ctx, op, p, spec); err != nil {
			return err
		}
	}

	given, derived := p.Outputs["server"]
	if !derived {
		given = p.Config.Server
	}
	p.Outputs["application_manifest"] = types.StringUnknown()
	server, err := argocd.CleanServer(given.ValueString())
	if p.Known("application", "cluster") && op.Clusters.NamespaceKnown(clusters.ArgoCD) && (err == nil || m.Application == nil) {
		p.Outputs["application_manifest"], err = m.manifest(op, server)
		return err
	}
	return nil
}

// warnOfAccountInPlane does not refuse, because Upbound documents only which identities a router does take.
func warnOfAccountInPlane(op *engine.Operation, spec bootstrap.Spec) {
	if spec.Credentials.Source != bootstrap.FromServiceAccount || !clusters.IsPlane(spec.Cluster) {
		return
	}
	op.Diags.AddWarning(fmt.Sprintf("Control plane %s may not accept a service account's token", spec.Cluster), fmt.Sprintf(
		"A Space's router takes Upbound, host and OIDC identities, and a plane's own service accounts are not among them. "+
			"Nor may a plane's administrator make a role with all rights. Use the credentials source %q, or %q in Upbound Cloud.",
		bootstrap.FromConnectionSecret, bootstrap.FromUpboundToken))
}

// planConnection checks that the provider has a connection to the cluster, if the registration uses one.
func planConnection(op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec) error {
	if spec.External || registrarOf(op).Standalone(spec) {
		return nil
	}
	p.AlsoReads = []string{spec.Cluster}
	err := op.Clusters.Check(spec.Cluster)
	sourceKnown := p.Known("credentials") || spec.Credentials.Source != ""
	mayBeStandalone := !sourceKnown || (bootstrap.IsSupplied(spec.Credentials.Source) && !p.Known("server"))
	switch {
	case err == nil:
	case errors.Is(err, clusters.ErrUnknown), !p.Known("cluster", "registration"), mayBeStandalone:
		p.Connected = false
	default:
		return fmt.Errorf("%w.\n\nTo register it without a connection, set server and supply a credential, "+
			`as with credentials { source = "token" }`, err)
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
			"the credentials source %q is for a control plane in Upbound Cloud, which the provider reaches through its upbound block "+
				"or a kubeconfig from up ctx", source)
	case b.Credentials.Exec.Env["UP_TOKEN"] == kube.CleanText(cloud.Token):
		return errors.New("token_wo is the token of this Terraform run, and the hub would keep it: give Argo CD a robot token of its own")
	}
	return nil
}
