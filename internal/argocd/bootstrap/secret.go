package bootstrap

import (
	"context"
	"fmt"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func (r Registrar) managedSecret(state State) lifecycle.Managed {
	ref := r.hub.SecretRef(state.SecretName, state.RegisteredAt)
	secret := lifecycle.Managed{Cluster: ref.Cluster, Declared: state.Secret(ref.Ref)}
	// State may hold a UID from a run through Kubernetes, which Argo CD's API would not show.
	if r.hub.Transport().Can(argocd.StoredSecrets) {
		secret.UID = state.SecretUID
	}
	return secret
}

// applySecret creates or updates the cluster Secret. old is the one that prior stands for, or nil.
func (r Registrar) applySecret(ctx context.Context, view clusters.View, spec Spec, prior *State, old *kube.Object) (lifecycle.Applied, error) {
	route, err := r.route(ctx, view, spec)
	if err != nil {
		return lifecycle.Applied{}, err
	}
	// The name comes from Argo CD's name for the cluster, as ours need not be unique on a shared hub.
	ref := r.hub.SecretRef(uniqueName("cluster", spec.Name), route.Server)
	change := lifecycle.Change{BeforeResume: func(left *kube.Object) error { return r.checkResumed(ctx, spec, left) }}
	if prior != nil {
		change.MovedFrom = prior.MovedFrom
	}
	var predecessor string
	if old != nil && !prior.External {
		if err := r.CheckChange(ctx, spec, *prior); err != nil {
			return lifecycle.Applied{}, err
		}
		predecessor = old.GetName()
		// Where the URL decides the Secret's name, a new URL needs a new Secret.
		if r.hub.SecretRef(predecessor, route.Server).Name == predecessor {
			ref.Name = predecessor
			change.Prior = new(r.managedSecret(*prior))
		}
	}
	// An update that keeps its name and URL adds no duplicate, and must not be held up by another's.
	if change.Prior == nil || spec.Name != kube.SecretValue(old, "name") || route.Server != argocd.ServerOf(old) {
		if ref.Name, err = r.reserve(ctx, spec, route.Server, ref.Name, predecessor); err != nil {
			return lifecycle.Applied{}, err
		}
	}
	if err := r.provideAccount(ctx, spec); err != nil {
		return lifecycle.Applied{}, err
	}
	access, err := r.Access(ctx, view, spec)
	if err != nil {
		return lifecycle.Applied{}, err
	}
	change.Desired = lifecycle.Managed{Cluster: ref.Cluster, Declared: spec.Secret(ref.Ref)}
	access.writeTo(change.Desired.Declared)
	return r.lifecycle.Apply(ctx, change)
}

// reserve makes sure that no other registration has the cluster's name or URL, because Argo CD accepts
// two and then breaks. It returns the Secret to write: wanted, or our own unfinished create under another name.
func (r Registrar) reserve(ctx context.Context, spec Spec, server, wanted, predecessor string) (string, error) {
	if !r.lifecycle.Reservations.ReserveAll(spec.reservationHolder(), "argocd cluster name "+spec.Name, "argocd cluster server "+server) {
		return "", fmt.Errorf("another resource in this configuration also registers the name %q or the URL %s", spec.Name, server)
	}
	others, err := r.hub.CurrentSameNameOrURL(ctx, spec.Name, server, wanted, predecessor)
	if err != nil || len(others) == 0 {
		return wanted, err
	}
	other := others[0]
	if len(others) == 1 && predecessor == "" && r.lifecycle.MayResume(other) && argocd.ServerOf(other) == server {
		return other.GetName(), nil
	}
	return "", fmt.Errorf("the hub already has this cluster's name or URL: %s registers %q at %s. "+
		`If the Spaces plugin or another tool keeps that Secret, set registration = "external". `+
		"If Terraform should keep it, import this resource. If it is left over, delete it",
		kube.RefOf(other), kube.SecretValue(other, "name"), argocd.ServerOf(other))
}

// uniqueName is a readable object name that differs whenever key does, which NormalizeName's does not.
func uniqueName(prefix, key string) string {
	const readable = 40
	name := argocd.NormalizeName(strings.ReplaceAll(key, ".", "-"))
	return argocd.NormalizeName(prefix+"-"+name[:min(len(name), readable)]) + "-" + digest(key)[:8]
}
