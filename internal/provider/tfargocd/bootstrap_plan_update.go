package tfargocd

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

type bootstrapPlanning = engine.Planning[bootstrapModel]

// planRegistration plans the update of the cluster Secret.
func planRegistration(ctx context.Context, op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec) error {
	m := p.Planned
	prior := p.Prior
	// What the hub holds, and what has been deployed, is about to be out of date.
	p.Stale = op.CreatesCluster(spec.Cluster)
	sameAddress := m.Registration.Equal(prior.Registration) && (derivesServer(p) || m.Server.Equal(prior.Server)) && p.Known("credentials")
	if m.external() && !prior.external() {
		// An API that knows one cluster for each URL can neither show the external Secret nor remove only ours.
		if err := hubOf(op).Transport().Require(argocd.StoredSecrets, `Moving a registration to "external"`); err != nil {
			return err
		}
		if p.Connected {
			registrarOf(op).PreviewSuccessor(ctx, spec, prior.state())
		}
	}
	if p.Connected && !m.external() && prior.external() && p.Known("registration", "name") {
		registrarOf(op).PreviewTakeBack(ctx, spec)
	}
	if p.Connected && !m.external() && !prior.external() {
		moved, err := planSecret(ctx, op, p, spec)
		if err != nil {
			return err
		}
		sameAddress = sameAddress && !moved
	}
	if m.external() && p.Stale && !p.Changed {
		sameAddress = false // The new cluster gets a new external Secret.
	}
	planSecretOutputs(p, sameAddress)
	return nil
}

func derivesServer(p *bootstrapPlanning) bool { return p.Config.Server.IsNull() && p.Known("server") }

// planSecretOutputs keeps the outputs known that the update will not change.
func planSecretOutputs(p *bootstrapPlanning, sameAddress bool) {
	prior := p.Prior
	// An unsettled registration may be at another address than state says, or have lost its Secret.
	sameSecret := sameAddress && prior.Settled.ValueBool()
	p.Outputs["secret_name"] = keptIf(sameSecret, prior.SecretName)
	if derivesServer(p) {
		p.Outputs["server"] = keptIf(sameSecret, prior.Server)
	}
	exists := !prior.CredentialsDigest.IsNull()
	if sameSecret || (sameAddress && exists) {
		p.Outputs["secret_uid"] = prior.SecretUID
	}
	// Where nothing else changes, the unknown digest is what shows a rotation.
	if sameAddress && (exists || prior.external()) && sameCredentialArguments(p) && (p.Changed || !p.Stale) {
		p.Outputs["credentials_digest"] = prior.CredentialsDigest
	}
}

func keptIf(keep bool, prior types.String) types.String {
	if keep {
		return prior
	}
	return types.StringUnknown()
}

// sameCredentialArguments cannot see write-only values, whose change counts as a rotation.
func sameCredentialArguments(p *bootstrapPlanning) bool {
	before, after := p.Prior.state(), p.Planned.state()
	return p.Known(accessArguments...) && before.MovedFrom == nil && reflect.DeepEqual(before.Credentials, after.Credentials) &&
		before.CACertificate == after.CACertificate && before.TLSServerName == after.TLSServerName && before.ProxyURL == after.ProxyURL
}

// accessArguments make up the cluster Secret's config.
var accessArguments = []string{"ca_certificate", "tls_server_name", "proxy_url", "proxy_url_wo", "credentials"}

// planSecret compares the cluster Secret with what an apply would write. It reports whether the address changes.
func planSecret(ctx context.Context, op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec) (moved bool, err error) {
	registrar := registrarOf(op)
	prior := p.Prior.state()
	if p.Known("labels", "annotations", "name", "project", "on_destroy") {
		if err := registrar.CheckChange(ctx, spec, prior); err != nil {
			return false, err
		}
	}
	if !p.Known("server") || !p.Known(accessArguments...) {
		p.Stale = true // A write-only value that is unknown shows no difference by itself.
		return false, nil
	}
	if spec.Credentials.Source == bootstrap.FromExisting {
		return false, planExisting(ctx, op, p, spec)
	}
	access, accessErr := registrar.Access(ctx, op.Clusters.Snapshot(), spec)
	readable := accessErr == nil
	if !readable {
		planWithoutAccess(op, p, spec, accessErr)
	}
	// Most plans end here, without a second read of the Secret.
	if !p.Changed && !p.Stale && (!readable || access.HasDigest(p.Prior.CredentialsDigest.ValueString())) {
		return false, nil
	}
	live, err := registrar.LiveSecret(ctx, prior)
	if err != nil {
		return false, err
	}
	moved = readable && access.Server != prior.RegisteredAt
	if moved && p.Known("on_destroy") {
		if err := registrar.CheckNewAddress(ctx, spec, live, access.Server); err != nil {
			return moved, err
		}
	}
	if readable && (live == nil || !access.IsIn(live)) {
		p.Stale = true
		if !moved && !p.Prior.CredentialsDigest.IsNull() && live != nil && sameCredentialArguments(p) {
			p.Rotated(op, kube.RefOf(live).String())
		}
	}
	if !p.Changed && !p.Stale {
		return false, nil
	}
	return moved, errors.Join(planRoute(ctx, op, spec, live), planLeftovers(ctx, op, p, spec, live))
}

// planExisting is planSecret for a config that is kept, and so cannot be out of date.
func planExisting(ctx context.Context, op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec) error {
	if !p.Changed {
		return nil
	}
	live, err := registrarOf(op).LiveSecret(ctx, p.Prior.state())
	if err != nil {
		return err
	}
	err = bootstrap.CheckExisting(spec, live)
	// terraform destroy first plans the configuration, and an error there would block it.
	if err != nil && live == nil {
		op.Diags.AddWarning("The cluster Secret is gone, and its credential with it", tfschema.Sentence(err))
		return nil
	}
	return errors.Join(err, planLeftovers(ctx, op, p, spec, live))
}

func planWithoutAccess(op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec, err error) {
	switch {
	case op.CreatesCluster(spec.Cluster):
	case clusters.IsGone(err), clusters.IsPlaneDeleting(err):
		op.Diags.AddWarning("A registered cluster is gone", tfschema.Sentence(err)+" The hub still has its registration, with a credential "+
			"that no longer works. If this run makes the control plane again, set cluster to its id attribute. Otherwise remove this resource.")
	case kube.Classify(err) == kube.NotYet:
		// A service account's token that is missing has to be made again.
		source := spec.Credentials.Source
		p.Stale = source == bootstrap.FromServiceAccount || (source == "" && !clusters.IsPlane(spec.Cluster))
	default:
		// Not an error, or a cluster that is down could block every other change.
		op.Diags.AddWarning("Could not check whether the credentials of "+spec.Cluster+" have changed", tfschema.Sentence(err))
	}
}

// planRoute leaves a cluster whose address cannot be read yet to the apply, which makes the same check.
func planRoute(ctx context.Context, op *engine.Operation, spec bootstrap.Spec, live *kube.Object) error {
	err := registrarOf(op).CheckRoute(ctx, op.Clusters.Snapshot(), spec, live)
	if errors.Is(err, bootstrap.ErrLoopback) {
		return err
	}
	return nil
}

func planLeftovers(ctx context.Context, op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec, live *kube.Object) error {
	if !p.Known("application") {
		return nil
	}
	names, err := registrarOf(op).LeftoverApplications(ctx, spec, p.Prior.state(), live)
	if len(names) > 0 {
		op.Diags.AddWarning(deletesApplication, "An unfinished run made the Application "+strings.Join(names, " and ")+
			", which the configuration no longer asks for. It is deleted, and its workloads stay.")
	}
	return err
}

const deletesApplication = "This update deletes an Application"

// planBootstrapApplication plans what an update does to the Application in state.
func planBootstrapApplication(ctx context.Context, op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec) error {
	prior := p.Prior
	before, after := prior.Application, p.Planned.Application
	if after == nil && p.Known("application") {
		p.Outputs["application_uid"] = types.StringNull()
		p.Outputs["application_tracked_by"] = types.StringNull()
	}
	if before == nil || (after == nil && !p.Known("application")) {
		return nil
	}
	subject := "Application " + before.Name.ValueString()
	if after == nil || (!after.Name.IsUnknown() && !after.Name.Equal(before.Name)) {
		return planRetirement(ctx, op, p, spec, subject)
	}
	if after.Name.Equal(before.Name) && after.ManagedBy.Equal(before.ManagedBy) {
		p.Outputs["application_tracked_by"] = prior.ApplicationTrackedBy
		// An unsettled Application may be on its way out.
		p.Outputs["application_uid"] = keptIf(prior.Settled.ValueBool(), prior.ApplicationUID)
	}
	err := engine.PlanOwnership(op, clusters.ArgoCD, subject, before.ManagedBy, after.ManagedBy, prior.ApplicationTrackedBy)
	if err != nil || !p.Connected || !p.Known("application") {
		return err
	}
	return engine.PlanFlip(ctx, op, registrarOf(op).PlannedApplication(spec, prior.state()))
}

// planRetirement says what becomes of an Application that is renamed or dropped, as Terraform counts no destroy for it.
func planRetirement(ctx context.Context, op *engine.Operation, p *bootstrapPlanning, spec bootstrap.Spec, subject string) error {
	switch {
	case engine.InGit(p.Prior.Application.ManagedBy):
		op.Diags.AddWarning("This update only forgets an Application", subject+` has managed_by = "gitops", so it stays on the hub.`)
	case spec.Application != nil:
		op.Diags.AddWarning(deletesApplication, fmt.Sprintf("%s is deleted once Application %s has been made. Its workloads stay.",
			subject, spec.Application.Name))
	case spec.DeleteWorkloads:
		op.Diags.AddWarning(deletesApplication, subject+` is deleted with its workloads, because on_destroy is "delete_workloads".`)
	default:
		op.Diags.AddWarning(deletesApplication, subject+" is deleted. Its workloads stay, and nothing syncs them any more.")
	}
	if spec.Application == nil || !p.Connected {
		return nil
	}
	if spec.ApplicationInGit {
		return engine.PlanOwnership(op, clusters.ArgoCD, subject, p.Prior.Application.ManagedBy, p.Planned.Application.ManagedBy, types.StringNull())
	}
	taken, err := registrarOf(op).NameIsTaken(ctx, spec, p.Prior.state())
	if taken {
		// Not an error, because the same run may delete the Application that has the name.
		op.Diags.AddWarning("The new application.name is taken", fmt.Sprintf("The hub already has an Application %s. "+
			"Unless this run deletes it first, the apply fails and keeps %s. Choose another name.", spec.Application.Name, subject))
	}
	return err
}
