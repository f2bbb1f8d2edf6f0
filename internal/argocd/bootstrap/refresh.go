package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Found is what the hub has now of a State's objects.
type Found struct {
	Secret, Application lifecycle.Observation
	// Settled is false if an update is needed although no argument shows it. It is nil where no object
	// of ours could carry a mark, and only state remembers a wait that failed.
	Settled *bool
}

// Objects returns those that exist.
func (f Found) Objects() Objects {
	return Objects{Secret: f.Secret.Live, Application: f.Application.Live}
}

// Refresh reads the objects of state and compares them with it.
func (r Registrar) Refresh(ctx context.Context, state State) (found Found, err error) {
	if state.External {
		found.Secret.Live, err = r.findExternal(ctx, state)
	} else {
		state, found.Secret, err = r.refreshSecret(ctx, state)
	}
	if err != nil {
		return found, err
	}
	server := state.RegisteredAt
	if found.Secret.Live != nil {
		server = argocd.ServerOf(found.Secret.Live)
	}
	if found.Application, err = r.refreshApplication(ctx, state, server); err != nil {
		return found, err
	}
	// The Application's UID shows that this is the right hub.
	if found.Secret.Presence == lifecycle.Namesake && found.Application.Presence == lifecycle.Present {
		if found.Secret, err = r.refreshRestored(ctx, state); err != nil {
			return found, err
		}
	}
	if !state.External {
		// A Secret that is gone is unsettled too, so that an update writes it again.
		made, _ := inventoryOn(found.Secret.Live)
		found.Settled = new(found.Secret.Settled && !made.hasLeftovers(state.Spec))
	}
	if app := found.Application; app.Live != nil && !state.ApplicationInGit {
		// No argument holds the destination, so drift in it has to ask for an update in this way.
		redirected := app.Drift != nil && argocd.ReadApplication(app.Drift).Destination.Server != server
		found.Settled = new((state.External || *found.Settled) && app.Settled && !redirected)
	}
	return found, nil
}

func (r Registrar) refreshApplication(ctx context.Context, state State, server string) (lifecycle.Observation, error) {
	if state.Application == nil {
		return lifecycle.Observation{}, nil
	}
	app, err := r.lifecycle.Refresh(ctx, r.managedApplication(state, server))
	// A tainted create that never wrote its Application has no UID for it, and the name may be another's.
	if app.Live != nil && state.ApplicationUID == "" && !state.ApplicationInGit && kube.Annotation(app.Live, bootstrapOf) != server {
		return lifecycle.Observation{}, err
	}
	return app, err
}

// refreshRestored accepts a Secret under a new UID if it is a copy of ours, as after a restore from a backup.
func (r Registrar) refreshRestored(ctx context.Context, state State) (lifecycle.Observation, error) {
	state.SecretUID = ""
	found, err := r.lifecycle.Refresh(ctx, r.managedSecret(state))
	secret := found.Live
	if err != nil || secret == nil {
		return found, err
	}
	// An unfinished create is resumed by the update, which checks its owner.
	_, creating := secret.GetAnnotations()[lifecycle.UnfinishedCreate]
	if creating || kube.Annotation(secret, digestAnnotation) == "" || argocd.ServerOf(secret) != state.RegisteredAt {
		return lifecycle.Observation{Presence: lifecycle.Namesake}, nil
	}
	r.lifecycle.Warn("The cluster Secret has been made again", fmt.Sprintf(
		"%s has a new UID. It carries this provider's marks and the same URL, so it is taken for a restored copy and stays managed.",
		kube.RefOf(secret)))
	return found, nil
}

// LiveSecret returns the cluster Secret of state, or nil.
func (r Registrar) LiveSecret(ctx context.Context, state State) (*kube.Object, error) {
	return r.lifecycle.Find(ctx, r.managedSecret(state))
}

// Import finds a cluster's registration and its bootstrap Application. After a moved block, known may
// also hold the Secret's name or its URL.
func (r Registrar) Import(ctx context.Context, known State) (Objects, error) {
	view := r.clusters.Snapshot()
	secret, err := r.findSecret(ctx, view, known)
	if err != nil || secret == nil {
		return Objects{}, err
	}
	found := Objects{Secret: secret}
	apps, err := r.hub.Applications(ctx, view)
	for _, app := range apps {
		if kube.Annotation(app, bootstrapOf) == argocd.ServerOf(secret) {
			found.Application = app
		}
	}
	return found, err
}

func (r Registrar) findSecret(ctx context.Context, view clusters.View, known State) (*kube.Object, error) {
	if known.SecretName != "" && r.hub.Transport().Can(argocd.StoredSecrets) {
		return r.lifecycle.Read(ctx, r.hub.Ref(kube.Secret, known.SecretName), "")
	}
	server := known.RegisteredAt
	if server == "" {
		// If we cannot learn the cluster's URL, its name alone has to find the Secret.
		route, _ := r.route(ctx, view, Spec{Cluster: known.Cluster})
		server = route.Server
	}
	matches, err := r.hub.SameNameOrURL(ctx, view, known.Cluster, server)
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	sameURL := slices.DeleteFunc(slices.Clone(matches), func(secret *kube.Object) bool { return argocd.ServerOf(secret) != server })
	if len(sameURL) > 0 {
		matches = sameURL
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("both %s and %s register cluster %q: delete the one that is left over",
			kube.RefOf(matches[0]), kube.RefOf(matches[1]), known.Cluster)
	}
	return matches[0], nil
}

// Presence is that of the registration as a whole. It exists while either object does, because an update
// writes the missing one again.
func (f Found) Presence() lifecycle.Presence {
	switch {
	case f.Secret.Presence == lifecycle.Present || f.Application.Presence == lifecycle.Present:
		return lifecycle.Present
	case f.Objects() != Objects{}:
		// This covers an object that is being deleted too. A replacement would delete the other one.
		return lifecycle.MatchedByName
	case f.Application.Presence == lifecycle.Namesake:
		return lifecycle.Namesake
	}
	return f.Secret.Presence
}
