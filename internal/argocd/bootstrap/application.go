package bootstrap

import (
	"context"
	"errors"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// bootstrapOf marks a bootstrap Application with its cluster's URL, so that it is recognised when the
// cluster Secret has to be made again, and found on import.
const bootstrapOf = lifecycle.MarkPrefix + "bootstrap"

// ApplicationObject holds the declared fields of the bootstrap Application.
func (r Registrar) ApplicationObject(app argocd.Application, server string) *kube.Object {
	app.Destination.Server = server
	return app.Object(r.hub.Namespace)
}

// managedApplication needs a state that has an Application.
func (r Registrar) managedApplication(state State, server string) lifecycle.Managed {
	return lifecycle.Managed{
		Cluster: clusters.ArgoCD, Declared: r.ApplicationObject(*state.Application, server),
		UID: state.ApplicationUID, InGit: state.ApplicationInGit, Conform: argocd.Conform,
	}
}

// retireApplication removes the prior Application if spec has dropped or renamed it. Otherwise it
// returns that Application, or nil if there is none.
func (r Registrar) retireApplication(ctx context.Context, spec Spec, prior *State, old Found) (*lifecycle.Managed, error) {
	if old.Application.Live == nil {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	app := r.managedApplication(*prior, prior.RegisteredAt)
	app.UID = old.Application.Live.GetUID() // Git may have made its Application again since state was saved.
	if spec.Application != nil && spec.Application.Name == prior.Application.Name {
		return &app, nil
	}
	// An Application under a new name takes the workloads over, so a rename never deletes them.
	return nil, r.lifecycle.Remove(ctx, app, r.hub.ApplicationDeleter(spec.DeleteWorkloads && spec.Application == nil))
}

func (r Registrar) applyApplication(ctx context.Context, spec Spec, prior *lifecycle.Managed, server string, inState bool) (lifecycle.Applied, error) {
	// On a create with external registration we own no Secret that shows an existing Application to be
	// ours, so we take it over only if it carries our unfinished-create mark.
	ownsRegistration := inState || !spec.External
	applied, err := r.lifecycle.Apply(ctx, lifecycle.Change{
		Desired: r.managedApplication(State{Spec: spec}, server),
		Prior:   prior,
		Ours:    func(live *kube.Object) bool { return ownsRegistration && kube.Annotation(live, bootstrapOf) == server },
		Adjust: func(desired, _ *kube.Object) {
			kube.Annotate(desired, bootstrapOf, server)
			argocd.RequestRefresh(desired)
		},
	})
	if exists, ok := errors.AsType[*lifecycle.ExistsError](err); ok && ownsRegistration {
		// Importing the resource would not help, because it is the Application that is in the way.
		err = fmt.Errorf("%s: set application.name to another name, or delete that Application", exists.Error())
	}
	return applied, err
}
