package bootstrap

import (
	"context"
	"fmt"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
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
	if len(own) > 0 {
		err = r.checkSuccessor(ctx, spec, old, external)
	}
	return external, err
}

// checkSuccessor refuses to give our Secret up for one from which ApplicationSets could not make the same Applications.
func (r Registrar) checkSuccessor(ctx context.Context, spec Spec, ours, external *kube.Object) error {
	changed := argocd.ChangedParameters(ours, external)
	if len(changed) == 0 {
		return nil
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if !spec.DeleteWorkloads {
		change := fmt.Sprintf("handing over to %s, whose name, labels or annotations differ from ours,", kube.RefOf(external))
		if err := s.refuseLoss(ctx, ours, external, change, noneSpared); err != nil {
			return err
		}
	}
	if readers := s.readByASet(external, removedParameters(ours, external)); len(readers) > 0 {
		return fmt.Errorf("%s lacks what ApplicationSets read from our cluster Secret, so they would deploy something else, or fail "+
			"for all their clusters:\n\n%s\n\nAdd it to that Secret. If it is not needed, remove it from this resource and apply that first",
			kube.RefOf(external), strings.Join(readers, "\n"))
	}
	if readers := s.readByASet(external, changed); len(readers) > 0 {
		r.lifecycle.Warn("The external registration of "+spec.Name+" differs from ours", fmt.Sprintf(
			"%s has other values, which change what is deployed:\n\n%s", kube.RefOf(external), strings.Join(readers, "\n")))
	}
	return nil
}

// PreviewSuccessor tells at plan of what checkSuccessor would find now. It never refuses, because the same apply
// may write or change the external Secret.
func (r Registrar) PreviewSuccessor(ctx context.Context, spec Spec, prior State) {
	ours, err := r.lifecycle.Find(ctx, r.managedSecret(prior))
	if err != nil || ours == nil {
		return
	}
	found, err := r.hub.SameNameOrURL(ctx, r.clusters.Snapshot(), spec.Name, argocd.ServerOf(ours), ours.GetName())
	if err == nil && len(found) == 1 {
		err = r.checkSuccessor(ctx, spec, ours, found[0])
	}
	if err != nil {
		r.lifecycle.Warn("The apply may refuse to hand over the registration of "+spec.Name, "As things stand, "+err.Error()+".")
	}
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
