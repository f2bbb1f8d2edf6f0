package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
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
		UID: state.ApplicationUID, InGit: state.ApplicationInGit, Conform: argocd.Conform, AlsoCompare: argocd.CompareOverrides,
	}
}

// PlannedApplication is the update of the Application in state to that of spec. Both must have one, of the same name.
func (r Registrar) PlannedApplication(spec Spec, prior State) lifecycle.Change {
	return lifecycle.Change{
		Desired: r.managedApplication(State{Spec: spec}, prior.RegisteredAt),
		Prior:   new(r.managedApplication(prior, prior.RegisteredAt)),
	}
}

// keptApplication returns the Application in state if spec updates it, and nil if spec needs a new one.
func (r Registrar) keptApplication(spec Spec, prior *State, old Found) *lifecycle.Managed {
	// A create waits until the Application that is being deleted is gone.
	vanishing := old.Application.Presence == lifecycle.Deleting && !spec.ApplicationInGit
	if old.Application.Live == nil || vanishing || spec.Application.Name != prior.Application.Name {
		return nil
	}
	app := r.managedApplication(*prior, prior.RegisteredAt)
	app.UID = old.Application.Live.GetUID() // Git may have made its Application again since state was saved.
	return &app
}

// retireApplication removes the Application in state if spec has dropped or renamed it.
func (r Registrar) retireApplication(ctx context.Context, spec Spec, prior *State, old Found) error {
	if old.Application.Live == nil || (spec.Application != nil && spec.Application.Name == prior.Application.Name) {
		return nil
	}
	// An Application under a new name takes the workloads over, so a rename never deletes them.
	deleter := r.hub.ApplicationDeleter(spec.DeleteWorkloads && spec.Application == nil)
	return r.lifecycle.Remove(ctx, r.managedApplication(*prior, prior.RegisteredAt), deleter)
}

// removeApplications removes the Application in state, and those that unfinished writes have left.
func (r Registrar) removeApplications(ctx context.Context, state State, made inventory, deleteWorkloads bool) error {
	app, err := r.refreshApplication(ctx, state, state.RegisteredAt)
	if err == nil && app.Live != nil {
		err = r.lifecycle.Remove(ctx, r.managedApplication(state, state.RegisteredAt), r.hub.ApplicationDeleter(deleteWorkloads))
	}
	if err != nil {
		return err
	}
	if state.External && state.RegisteredAt != "" {
		if made, err = r.unfinishedApplicationsOf(ctx, state); err != nil {
			return err
		}
	}
	return r.removeLeftoverApplications(ctx, state.Spec, made)
}

func (r Registrar) unfinishedApplicationsOf(ctx context.Context, state State) (inventory, error) {
	secret, err := r.findExternal(ctx, state)
	if err != nil || secret == nil {
		return inventory{}, err
	}
	return r.unfinishedApplications(ctx, secret)
}

// leftoverApplications returns the Applications that an unfinished write has made, and that spec does not ask for.
func (r Registrar) leftoverApplications(ctx context.Context, spec Spec, made inventory) ([]*kube.Object, error) {
	var leftovers []*kube.Object
	for _, name := range spec.otherApplications(made.Applications) {
		app, err := r.lifecycle.Read(ctx, r.hub.Ref(kinds.Application, name), "")
		if err != nil {
			return nil, err
		}
		// The inventory also lists a name that turned out to be taken.
		ours := app != nil && slices.Contains(made.Servers, kube.Annotation(app, bootstrapOf))
		if ours && !r.runHas(writing(name)) {
			leftovers = append(leftovers, app)
		}
	}
	return leftovers, nil
}

// removeLeftoverApplications keeps their workloads, as no plan has shown those going.
func (r Registrar) removeLeftoverApplications(ctx context.Context, spec Spec, made inventory) error {
	leftovers, err := r.leftoverApplications(ctx, spec, made)
	if err != nil {
		return err
	}
	for _, app := range leftovers {
		managed := lifecycle.Managed{Cluster: clusters.ArgoCD, Declared: app, UID: app.GetUID()}
		if err := r.lifecycle.Remove(ctx, managed, r.hub.ApplicationDeleter(false)); err != nil {
			return err
		}
		r.lifecycle.Warn("An Application from an unfinished run was deleted", fmt.Sprintf(
			"An earlier run made %s, and the configuration no longer asks for it. What it has deployed stays in the cluster.", kube.RefOf(app)))
	}
	return nil
}

// LeftoverApplications names the Applications that a write of spec would delete, other than the one in state.
func (r Registrar) LeftoverApplications(ctx context.Context, spec Spec, prior State, secret *kube.Object) ([]string, error) {
	made, _ := inventoryOn(secret)
	made.Applications = prior.otherApplications(made.Applications)
	leftovers, err := r.leftoverApplications(ctx, spec, made)
	return kube.MapSlice(leftovers, (*kube.Object).GetName), err
}

// unfinishedApplications stands in for the inventory where the cluster Secret is external. It lists the
// bootstrap Applications for that cluster whose create is unfinished, and ours to resume.
func (r Registrar) unfinishedApplications(ctx context.Context, secret *kube.Object) (inventory, error) {
	server := argocd.ServerOf(secret)
	// The Secret may come from another resource of this provider, which has an Application of its own.
	theirs, _ := inventoryOn(secret)
	made := inventory{Servers: []string{server}}
	apps, err := r.hub.Applications(ctx, r.clusters.Snapshot())
	for _, app := range apps {
		if r.lifecycle.MayResume(app) && kube.Annotation(app, bootstrapOf) == server && !slices.Contains(theirs.Applications, app.GetName()) {
			made.Applications = append(made.Applications, app.GetName())
		}
	}
	return made, err
}

// NameIsTaken reports whether an Application that is not this registration's has the name that spec asks for.
func (r Registrar) NameIsTaken(ctx context.Context, spec Spec, prior State) (bool, error) {
	live, err := r.lifecycle.Read(ctx, r.hub.Ref(kinds.Application, spec.Application.Name), "")
	if err != nil || live == nil {
		return false, err
	}
	return !r.lifecycle.MayResume(live) && kube.Annotation(live, bootstrapOf) != prior.RegisteredAt && live.GetDeletionTimestamp() == nil, nil
}

func (r Registrar) applyApplication(
	ctx context.Context, spec Spec, prior *lifecycle.Managed, server string, inState bool,
) (lifecycle.Applied, error) {
	r.noteInRun(writing(spec.Application.Name))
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
