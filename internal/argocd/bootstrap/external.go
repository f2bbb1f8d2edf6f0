package bootstrap

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// awaitExternal waits for a registration that is not ours.
func (r Registrar) awaitExternal(ctx context.Context, spec Spec, prior *State, old *kube.Object) (*kube.Object, error) {
	var own []string
	if old != nil && !prior.External {
		own = append(own, old.GetName())
	}
	result, err := r.waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		// If we cannot learn the cluster's URL, its name alone has to find the Secret.
		route, _ := r.route(ctx, view, spec)
		node := &readiness.Node{Title: fmt.Sprintf("The registration of %q", spec.Name)}
		switch found, err := r.hub.SameNameOrURL(ctx, view, spec.Name, route.Server, own...); {
		case err != nil:
			node.Verdict = readiness.FromError(err)
		case len(found) == 0:
			node.Verdict = readiness.Waiting("no cluster Secret on the hub has this name or URL", "").WithHint(
				`Check that the Spaces argocd-plugin is on and writes to namespace ` + r.hub.Namespace + `, or set registration = "provider".`)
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
	external := result.Tree.Object
	if len(own) > 0 && !spec.DeleteWorkloads {
		change := fmt.Sprintf("handing over to %s, whose name or labels differ from ours,", kube.RefOf(external))
		err = r.refuseWorkloadLoss(ctx, old, external, change)
	}
	return external, err
}

// findExternal accepts any UID and any name, because the tool that keeps the Secret may make it again.
func (r Registrar) findExternal(ctx context.Context, state State) (*kube.Object, error) {
	secret, err := r.lifecycle.Read(ctx, r.hub.SecretRef(state.SecretName, state.RegisteredAt), "")
	if err != nil || secret != nil {
		return secret, err
	}
	others, err := r.hub.SameNameOrURL(ctx, r.clusters.Snapshot(), state.Name, state.RegisteredAt)
	if len(others) == 0 {
		return nil, err
	}
	return others[0], nil
}
