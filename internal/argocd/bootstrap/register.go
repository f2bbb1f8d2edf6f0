// Package bootstrap registers a cluster with Argo CD, waits for what Argo CD then deploys to it, and
// removes the registration without deleting workloads by surprise.
package bootstrap

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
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
	// replacesEarlier means that sets may have generated Applications from an earlier form of the registration.
	replacesEarlier bool
}

// Register waits until the cluster is usable, and then applies the cluster Secret and the
// Application. prior is nil for a create.
func (r Registrar) Register(ctx context.Context, spec Spec, prior *State) (Registered, error) {
	var old Found
	if prior != nil {
		var err error
		if old, err = r.Refresh(ctx, *prior); err != nil {
			return Registered{}, err
		}
	}
	usable, err := r.waiter.Until(ctx, r.usable(spec))
	if err != nil {
		return Registered{}, err
	}
	done := Registered{replacesEarlier: prior != nil}
	if spec.External {
		if done.Secret, err = r.awaitExternal(ctx, spec, prior, old.Secret.Live); err != nil {
			return done, err
		}
	} else {
		secret, err := r.applySecret(ctx, usable.View, spec, prior, old.Secret.Live)
		if err != nil {
			return done, err
		}
		done.Secret = secret.Object
		done.Written = append(done.Written, secret)
		done.replacesEarlier = done.replacesEarlier || secret.Resumed
	}
	priorApplication, err := r.retireApplication(ctx, spec, prior, old)
	if err != nil {
		return done, err
	}
	if spec.Application != nil {
		app, err := r.applyApplication(ctx, spec, priorApplication, argocd.ServerOf(done.Secret), prior != nil)
		if err != nil {
			return done, err
		}
		done.Application = app.Object
		done.Written = append(done.Written, app)
	}
	if prior == nil {
		return done, nil
	}
	return done, r.removeSuperseded(ctx, spec, *prior, old.Secret.Live, done.Secret)
}

// removeSuperseded deletes the Secret and the account that an update has replaced. They go last, when
// nothing uses them any more.
func (r Registrar) removeSuperseded(ctx context.Context, spec Spec, prior State, oldSecret, newSecret *kube.Object) error {
	if !prior.External && oldSecret != nil && oldSecret.GetName() != newSecret.GetName() {
		if err := r.lifecycle.Remove(ctx, r.managedSecret(prior), r.lifecycle.Delete); err != nil {
			return err
		}
	}
	// An external Secret may log in with the account that we made, and after a move the account is not ours.
	if spec.External || prior.MovedFrom != nil {
		return nil
	}
	return r.removeAccount(ctx, prior.Spec, r.accountObjects(ctx, spec))
}

// usable is the Check that comes before registration, because ApplicationSets act on a cluster as
// soon as it is registered.
func (r Registrar) usable(spec Spec) readiness.Check {
	check := readiness.Check(r.hub.Installed)
	if id, err := clusters.ParsePlaneID(spec.Cluster); err == nil {
		check = check.Then(readiness.Target{Ref: id.Ref()}.Check)
	}
	if spec.External {
		return check // Whoever registers the cluster may be the only one who can reach it.
	}
	return check.Then(readiness.APIReachable(spec.Cluster))
}
