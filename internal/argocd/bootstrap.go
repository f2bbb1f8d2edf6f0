package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// partOf marks a bootstrap Application with its cluster's URL, so that it is recognised when the cluster
// Secret has to be made again, and found on import.
const partOf = lifecycle.MarkPrefix + "bootstrap"

// Bootstrap is a cluster's registration, and what must be running on the cluster afterwards.
type Bootstrap struct {
	// Cluster is the provider's name for the cluster.
	Cluster string
	Registration
	// Server and CACertificate are set only where the hub's route differs from ours.
	Server, CACertificate string
	Credentials           Credentials
	// External means that something else writes the cluster Secret.
	External bool
	// Application is aimed at the cluster, whatever server its Destination names.
	Application *Application
	// ApplicationInGit means that we only wait for the Application.
	ApplicationInGit bool
	ApplicationSets  []string
	DeleteWorkloads  bool
}

func (b Bootstrap) reservationHolder() string { return b.Cluster + " as " + b.Name }

// Bootstrapped is a Bootstrap with the objects that it came to.
type Bootstrapped struct {
	Bootstrap
	// RegisteredAt is the URL in the cluster Secret.
	RegisteredAt, SecretName  string
	SecretUID, ApplicationUID types.UID
	// Inherited means that another provider made the registration, and Cluster is a guess.
	Inherited bool
}

// Written is the hub's objects for one Bootstrap. Either may be nil.
type Written struct {
	Secret, Application *kube.Object
	// Changed is set when Applications may exist that were generated from the registration as it was.
	Changed bool
}

// DefaultApplicationName avoids "bootstrap-<name>", which ApplicationSets commonly generate, and a
// set takes over any Application that has its name.
func DefaultApplicationName(cluster string) string { return NormalizeName(cluster + "-bootstrap") }

// ApplicationObject holds the declared fields of the bootstrap Application.
func (h Hub) ApplicationObject(app Application, server string) *kube.Object {
	app.Destination.Server = server
	return app.Object(h.HubNamespace)
}

// Register waits until the cluster is usable, and then writes the cluster Secret and the
// Application. prior is nil for a create. Both objects stay marked until FinishBootstrap.
func (h Hub) Register(ctx context.Context, b Bootstrap, prior *Bootstrapped) (Written, error) {
	var old Written
	if prior != nil {
		var err error
		if old, err = h.ReadBootstrap(ctx, *prior); err != nil {
			return Written{}, err
		}
	}
	var view clusters.View
	h.Confirmed = func(confirmed clusters.View) { view = confirmed }
	if _, err := h.Until(ctx, h.usable(b)); err != nil {
		return Written{}, err
	}

	written := Written{Changed: prior != nil}
	var err error
	if b.External {
		written.Secret, err = h.awaitExternal(ctx, b, prior, old.Secret)
	} else {
		written.Secret, err = h.writeSecret(ctx, view, b, prior, old.Secret, func(left *kube.Object) error {
			written.Changed = true
			return h.checkResumed(ctx, b, left)
		})
	}
	if err != nil {
		return Written{}, err
	}
	if written.Application, err = h.writeApplication(ctx, b, prior, old.Application, ServerOf(written.Secret)); err != nil {
		return written, err
	}
	if prior == nil {
		return written, nil
	}
	// The predecessor goes last, when nothing points at it any more.
	if !prior.External && old.Secret != nil && old.Secret.GetName() != written.Secret.GetName() {
		if err := h.Delete(ctx, clusters.RefOf(clusters.ArgoCD, old.Secret), old.Secret.GetUID()); err != nil {
			return written, err
		}
	}
	// An external successor may well log in with the account that we made, and an inherited one is not ours.
	if b.External || prior.Inherited {
		return written, nil
	}
	return written, h.removeAccount(ctx, prior.Bootstrap, h.accountObjects(ctx, b))
}

// usable is the Check that comes before registration, because ApplicationSets act on a cluster as
// soon as it is registered.
func (h Hub) usable(b Bootstrap) readiness.Check {
	check := readiness.Check(h.Installed)
	if id, err := clusters.ParsePlaneID(b.Cluster); err == nil {
		check = check.Then(readiness.Target{Ref: id.Ref()}.Check)
	}
	if b.External {
		return check // Whoever registers the cluster may be the only one who can reach it.
	}
	return check.Then(readiness.APIReachable(b.Cluster))
}

func (h Hub) writeApplication(ctx context.Context, b Bootstrap, prior *Bootstrapped, old *kube.Object, server string) (*kube.Object, error) {
	if old != nil && (b.Application == nil || b.Application.Name != old.GetName()) {
		if !prior.ApplicationInGit {
			// A successor under another name takes the workloads over, so a rename never deletes them.
			if err := h.DeleteApplication(ctx, old, b.DeleteWorkloads && b.Application == nil); err != nil {
				return nil, err
			}
		}
		old = nil
	}
	switch {
	case b.Application == nil:
		return nil, nil //nolint:nilnil // There is none to write.
	case b.ApplicationInGit && old != nil && prior.ApplicationInGit:
		return old, nil
	case b.ApplicationInGit:
		return h.HandOver(ctx, clusters.ArgoCD, h.ApplicationObject(*b.Application, server), old != nil)
	}
	change := lifecycle.Change{
		Cluster: clusters.ArgoCD, Desired: h.ApplicationObject(*b.Application, server),
		Ours: func(live *kube.Object) bool {
			// With no Secret of ours to vouch for it, only an unfinished create may be resumed.
			return (prior != nil || !b.External) && kube.Annotation(live, partOf) == server
		},
		Adjust: func(desired, _ *kube.Object) {
			kube.Annotate(desired, partOf, server)
			RequestRefresh(desired)
		},
	}
	if old != nil {
		change.UID, change.Previous = old.GetUID(), h.ApplicationObject(*prior.Application, cmp.Or(prior.RegisteredAt, server))
	}
	written, err := h.Write(ctx, change)
	if exists, ok := errors.AsType[*lifecycle.ExistsError](err); ok && (prior != nil || !b.External) {
		// Importing the resource would not help: it is the Application that is in the way.
		return nil, fmt.Errorf("%s: set application.name to another name, or delete that Application", exists.Error())
	}
	return written, err
}

// FinishBootstrap removes the marks. The Secret's goes last, as it is the one that lets a create resume.
func (h Hub) FinishBootstrap(ctx context.Context, b Bootstrap, written Written) error {
	if written.Application != nil && !b.ApplicationInGit {
		if err := h.Finish(ctx, clusters.ArgoCD, written.Application); err != nil {
			return err
		}
	}
	if b.External {
		return nil
	}
	return h.Finish(ctx, clusters.ArgoCD, written.Secret)
}
