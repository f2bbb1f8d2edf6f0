// Package bootstrap registers a cluster with Argo CD, waits for what Argo CD then deploys to it, and
// removes the registration without deleting workloads by surprise.
package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Registrar registers clusters with one hub.
type Registrar struct {
	hub       argocd.Hub
	clusters  *clusters.Registry
	waiter    readiness.Waiter
	lifecycle lifecycle.Manager
}

// NewRegistrar sends no request.
func NewRegistrar(hub argocd.Hub) Registrar {
	return Registrar{hub: hub, clusters: hub.Clusters, waiter: hub.Waiter, lifecycle: hub.Lifecycle}
}

// Registered is the result of Register.
type Registered struct {
	Objects
	// Written is set after an error too, to what had been applied by then.
	Written lifecycle.Written
	// left holds the other objects that stay if the run fails, such as the service account.
	left lifecycle.Written
	// earlier is the inventory before the write, wanted is the one after it, and made holds both.
	earlier, wanted, made inventory
	// replacesEarlier means that sets may have generated Applications from an earlier form of the registration.
	replacesEarlier bool
}

// All lists every object that stays if the run fails now.
func (r Registered) All() lifecycle.Written { return slices.Concat(r.Written, r.left) }

// Register waits until the cluster is usable, and then applies the cluster Secret and the
// Application. prior is nil for a create.
func (r Registrar) Register(ctx context.Context, spec Spec, prior *State) (Registered, error) {
	done := Registered{replacesEarlier: prior != nil}
	err := r.register(ctx, spec, prior, &done)
	if err != nil && prior == nil {
		r.addEarlierApplications(ctx, &done)
	}
	return done, err
}

func (r Registrar) register(ctx context.Context, spec Spec, prior *State, done *Registered) error {
	var old Found
	if prior != nil {
		var err error
		if prior, old, err = r.current(ctx, *prior); err != nil {
			return err
		}
	}
	usable, err := r.waiter.Until(ctx, r.usable(ctx, spec))
	if err != nil {
		return err
	}
	if spec.External {
		err = r.useExternal(ctx, spec, prior, old.Secret.Live, done)
	} else {
		err = r.applySecret(ctx, usable.View, spec, prior, old.Secret.Live, done)
	}
	if err != nil {
		return err
	}
	if spec.Application != nil {
		app, err := r.applyApplication(ctx, spec, r.keptApplication(spec, prior, old), argocd.ServerOf(done.Secret), prior != nil)
		if err != nil {
			return err
		}
		done.Application = app.Object
		done.Written = append(done.Written, app)
	}
	return r.removeSuperseded(ctx, spec, prior, old, *done)
}

// current returns state as a refresh would leave it now. It waits for a Secret that is being deleted to go.
func (r Registrar) current(ctx context.Context, state State) (*State, Found, error) {
	found, err := r.Refresh(ctx, state)
	secret := found.Secret.Live
	if err != nil || secret == nil {
		return &state, found, err
	}
	state.SecretName = secret.GetName()
	state.SecretUID = secret.GetUID()
	if !r.hub.Transport().Can(argocd.StoredSecrets) && !state.External {
		state.RegisteredAt = argocd.ServerOf(secret)
	}
	if found.Secret.Presence == lifecycle.Deleting {
		err = r.waiter.UntilGone(ctx, readiness.Gone(clusters.RefOf(clusters.ArgoCD, secret), secret.GetUID()))
		found.Secret = lifecycle.Observation{}
	}
	return &state, found, err
}

// useExternal is applySecret for a Secret that is not ours.
func (r Registrar) useExternal(ctx context.Context, spec Spec, prior *State, old *kube.Object, done *Registered) (err error) {
	if done.Secret, err = r.awaitExternal(ctx, spec, prior, old); err != nil {
		return err
	}
	if r.lifecycle.MayResume(done.Secret) {
		r.lifecycle.Warn("The external cluster Secret is an unfinished create", fmt.Sprintf(
			"This provider wrote %s in a create that has not finished. If that was an earlier run of this resource, nothing keeps "+
				"the Secret's credential up to date: delete it, so that the external one can take its place.", kube.RefOf(done.Secret)))
	}
	if done.made, err = r.unfinishedApplications(ctx, done.Secret); err != nil || prior == nil {
		return err
	}
	earlier, err := r.inventoryOf(ctx, *prior, old)
	done.made = done.made.with(earlier)
	return err
}

// addEarlierApplications adds to a failed create what the creates before it have left.
func (r Registrar) addEarlierApplications(ctx context.Context, done *Registered) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	for _, name := range done.made.Applications {
		if done.Application != nil && name == done.Application.GetName() {
			continue
		}
		// The error at hand matters more than one from this read.
		if app, _ := r.lifecycle.Read(ctx, r.hub.Ref(kinds.Application, name), ""); app != nil && r.lifecycle.MayResume(app) {
			done.left = append(done.left, lifecycle.Applied{Cluster: clusters.ArgoCD, Object: app})
		}
	}
}

// removeSuperseded deletes what this write, or an unfinished one before it, has replaced. That goes
// last, so a write that fails has deleted nothing.
func (r Registrar) removeSuperseded(ctx context.Context, spec Spec, prior *State, old Found, done Registered) error {
	if err := r.retireApplication(ctx, spec, prior, old); err != nil {
		return err
	}
	if err := r.removeLeftoverApplications(ctx, spec, done.made); err != nil {
		return err
	}
	if secret := old.Secret.Live; secret != nil && !prior.External && secret.GetName() != done.Secret.GetName() {
		if err := r.lifecycle.Remove(ctx, r.managedSecret(*prior), r.lifecycle.Delete); err != nil {
			return err
		}
	}
	if spec.External {
		for _, group := range byAccount(done.made.Accounts) {
			r.warnAccountLeft(group[0], "The external Secret may log in with it.")
		}
		return nil
	}
	if err := r.removeLeftoverSecrets(ctx, done.made, done.Secret); err != nil {
		return err
	}
	if err := r.releaseAccounts(ctx, spec, done.made.Accounts, done.wanted.Accounts, done.Secret.GetName()); err != nil {
		return err
	}
	return r.saveInventory(ctx, done.Secret, done.wanted)
}

// usable is the Check that comes before registration, because ApplicationSets act on a cluster as
// soon as it is registered.
func (r Registrar) usable(ctx context.Context, spec Spec) readiness.Check {
	check := readiness.Check(r.hub.Installed)
	if r.Standalone(spec) {
		return check
	}
	if id, err := clusters.ParsePlaneID(spec.Cluster); err == nil {
		check = check.Then(readiness.Target{Ref: id.Ref()}.Check)
	}
	if spec.External {
		return check // Whoever registers the cluster may be the only one who can reach it.
	}
	check = check.Then(readiness.APIReachable(spec.Cluster))
	if clusters.IsPlane(spec.Cluster) && r.source(ctx, r.clusters.Snapshot(), spec) == FromConnectionSecret {
		check = check.Then(readiness.OwnKubeconfigWritten(spec.Cluster))
	}
	if cloud := r.clusters.Cloud(); spec.Credentials.Source == FromUpboundToken && cloud != nil && cloud.Exchange != nil {
		check = check.Then(robotAdmitted(cloud, spec))
	}
	return check
}
