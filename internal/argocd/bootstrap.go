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

func (b Bootstrap) claimant() string { return b.Cluster + " as " + b.Name }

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
	hubServesApplications := readiness.Check(func(ctx context.Context, view clusters.View) *readiness.Node {
		ref := h.Ref(readiness.Application, DefaultApplicationName(b.Cluster))
		node := &readiness.Node{Title: "Argo CD on the hub", Verdict: readiness.IsReady()}
		// Any other error is reported, with its context, by the write that meets it.
		if _, err := view.Get(ctx, ref); kube.Classify(err) == kube.NotYet {
			node.Verdict = readiness.FromError(err).WithHint("Install Argo CD on the hub, or point the provider's argocd block at the cluster that runs it.")
		}
		return node
	})
	check := hubServesApplications
	if id, err := clusters.ParsePlaneID(b.Cluster); err == nil {
		check = check.Then(readiness.Target{Ref: id.Ref()}.Look)
	}
	if b.External {
		return check // Whoever registers the cluster may be the only one who can reach it.
	}
	return check.Then(readiness.Answers(b.Cluster))
}

func (h Hub) writeSecret(ctx context.Context, view clusters.View, b Bootstrap, prior *Bootstrapped, old *kube.Object, resuming func(*kube.Object) error) (*kube.Object, error) {
	route, err := h.route(ctx, view, b)
	if err != nil {
		return nil, err
	}
	name, predecessor := h.secretName(b.Name, route.Server), ""
	change := lifecycle.Change{Cluster: clusters.ArgoCD, Resuming: resuming}
	if old != nil && !prior.External {
		if err := h.CheckChange(ctx, b, *prior); err != nil {
			return nil, err
		}
		predecessor = old.GetName()
		if !h.REST || ServerOf(old) == route.Server { // Argo CD's API cannot change a cluster's URL.
			name, change.UID = old.GetName(), old.GetUID()
			change.Previous = prior.Secret(kube.RefOf(old))
		}
	}
	// An update that keeps its name and URL adds no duplicate, and must not be held up by another's.
	if change.Previous == nil || b.Name != kube.SecretValue(old, "name") || route.Server != ServerOf(old) {
		if !h.Claims.TakeAll(b.claimant(), "argocd cluster name "+b.Name, "argocd cluster server "+route.Server) {
			return nil, fmt.Errorf("another resource in this configuration also registers the name %q or the URL %s", b.Name, route.Server)
		}
		if name, err = h.refuseDuplicate(ctx, b.Name, route.Server, name, predecessor); err != nil {
			return nil, err
		}
	}
	if err := h.provideAccount(ctx, b); err != nil {
		return nil, err
	}
	access, err := h.Access(ctx, view, b)
	if err != nil {
		return nil, err
	}
	change.Desired = b.Secret(h.Ref(kube.Secret, name).Ref)
	access.writeTo(change.Desired)
	return h.Write(ctx, change)
}

// CheckChange refuses a change of labels or name that would delete workloads, unless that is allowed.
func (h Hub) CheckChange(ctx context.Context, b Bootstrap, prior Bootstrapped) error {
	ref := h.ownSecret(prior)
	before, after := prior.Secret(ref.Ref), b.Secret(ref.Ref)
	if b.DeleteWorkloads || b.External || prior.External || lifecycle.Equal(before, after) {
		return nil
	}
	live, err := h.Read(ctx, ref, "")
	if err != nil || live == nil {
		return err
	}
	return h.refuseWorkloadLoss(ctx, live, lifecycle.Preview(before, after, live), "this change to the registration")
}

// checkResumed is CheckChange for an unfinished create, which has no state but may have workloads.
func (h Hub) checkResumed(ctx context.Context, b Bootstrap, left *kube.Object) error {
	if b.DeleteWorkloads {
		return nil
	}
	return h.refuseWorkloadLoss(ctx, left, b.Secret(kube.RefOf(left)), "this change to the unfinished registration")
}

// awaitExternal waits for a registration that is not ours.
func (h Hub) awaitExternal(ctx context.Context, b Bootstrap, prior *Bootstrapped, old *kube.Object) (*kube.Object, error) {
	var own []string
	if old != nil && !prior.External {
		own = append(own, old.GetName())
	}
	node, err := h.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		// The name alone finds it where we cannot learn the URL.
		route, _ := h.route(ctx, view, b)
		node := &readiness.Node{Title: fmt.Sprintf("The registration of %q", b.Name)}
		switch found, err := h.lookalikes(ctx, view, b.Name, route.Server, own...); {
		case err != nil:
			node.Verdict = readiness.FromError(err)
		case len(found) == 0:
			node.Verdict = readiness.Waiting("no cluster Secret on the hub has this name or URL", "").WithHint(
				`Check that the Spaces argocd-plugin is on and writes to namespace ` + h.HubNamespace + `, or set registration = "provider".`)
		case len(found) > 1:
			node.Verdict = readiness.Waiting("is ambiguous", fmt.Sprintf("both %s and %s match", found[0].GetName(), found[1].GetName())).
				Suspect(readiness.ShortGrace).WithHint("Delete the one that is left over.")
		default:
			node.Object, node.Verdict = found[0], readiness.IsReady()
		}
		return node
	})
	if err != nil {
		return nil, err
	}
	if len(own) > 0 && !b.DeleteWorkloads {
		change := fmt.Sprintf("handing over to %s, whose name or labels differ from ours,", kube.RefOf(node.Object))
		err = h.refuseWorkloadLoss(ctx, old, node.Object, change)
	}
	return node.Object, err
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
