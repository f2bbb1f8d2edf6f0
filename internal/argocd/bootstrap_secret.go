package argocd

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func (h Hub) writeSecret(ctx context.Context, view clusters.View, b Bootstrap, prior *Bootstrapped, old *kube.Object, resuming func(*kube.Object) error) (*kube.Object, error) {
	route, err := h.route(ctx, view, b)
	if err != nil {
		return nil, err
	}
	name, predecessor := h.SecretRef(uniqueName("cluster", b.Name), route.Server).Name, ""
	change := lifecycle.Change{Cluster: clusters.ArgoCD, Resuming: resuming}
	if old != nil && !prior.External {
		if err := h.CheckChange(ctx, b, *prior); err != nil {
			return nil, err
		}
		predecessor = old.GetName()
		if h.SecretRef(old.GetName(), route.Server).Name == old.GetName() { // Argo CD's API cannot change a cluster's URL.
			name, change.UID = old.GetName(), old.GetUID()
			change.Previous = prior.Secret(kube.RefOf(old))
		}
	}
	// An update that keeps its name and URL adds no duplicate, and must not be held up by another's.
	if change.Previous == nil || b.Name != kube.SecretValue(old, "name") || route.Server != ServerOf(old) {
		if !h.Reservations.ReserveAll(b.reservationHolder(), "argocd cluster name "+b.Name, "argocd cluster server "+route.Server) {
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
		switch found, err := h.sameNameOrURL(ctx, view, b.Name, route.Server, own...); {
		case err != nil:
			node.Verdict = readiness.FromError(err)
		case len(found) == 0:
			node.Verdict = readiness.Waiting("no cluster Secret on the hub has this name or URL", "").WithHint(
				`Check that the Spaces argocd-plugin is on and writes to namespace ` + h.HubNamespace + `, or set registration = "provider".`)
		case len(found) > 1:
			node.Verdict = readiness.Waiting("is ambiguous", fmt.Sprintf("both %s and %s match", found[0].GetName(), found[1].GetName())).
				FailAfter(readiness.ShortGrace).WithHint("Delete the one that is left over.")
		default:
			node.Object, node.Verdict = found[0], readiness.ReadyVerdict()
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
