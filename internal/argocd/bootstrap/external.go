package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// awaitExternal waits for a registration that is not ours.
func (r Registrar) awaitExternal(ctx context.Context, spec Spec, prior *State, old *kube.Object) (*kube.Object, error) {
	var own []string
	if old != nil && !prior.External {
		own = append(own, old.GetName())
	}
	result, err := r.waiter.Until(ctx, func(ctx context.Context, view clusters.View) *readiness.Node {
		node := &readiness.Node{Title: fmt.Sprintf("The registration of %q", spec.Name)}
		switch found, err := r.externalSecrets(ctx, view, spec, own...); {
		case err != nil:
			node.Verdict = readiness.FromError(err)
		case len(found) == 0 && len(own) > 0:
			node.Verdict = readiness.Waiting("no cluster Secret on the hub has this name or URL, apart from ours", "").WithHint(fmt.Sprintf(
				"Have the Spaces argocd-plugin or another tool write one to namespace %s, under another name than %s.", r.hub.Namespace, own[0]))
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

// PreviewSuccessor tells at plan of what the move to an external Secret would find now. It never refuses, because the
// same apply may write or change that Secret.
func (r Registrar) PreviewSuccessor(ctx context.Context, spec Spec, prior State) {
	ctx, cancel := lifecycle.ForPreview(ctx)
	defer cancel()
	if err := r.previewSuccessor(ctx, spec, prior); err != nil {
		r.lifecycle.Warn("The apply may refuse to hand over the registration of "+spec.Name, "As things stand, "+err.Error()+".")
	}
}

func (r Registrar) previewSuccessor(ctx context.Context, spec Spec, prior State) error {
	ours, err := r.lifecycle.Find(ctx, r.managedSecret(prior))
	if err != nil || ours == nil {
		return err
	}
	switch found, err := r.externalSecrets(ctx, r.clusters.Snapshot(), spec, ours.GetName()); {
	case err != nil:
		return err
	case len(found) == 0:
		return fmt.Errorf("no cluster Secret but ours, %s, has this name or URL. The apply waits for another, "+
			"compares the two, and only then deletes ours", ours.GetName())
	case len(found) > 1:
		return fmt.Errorf("both %s and %s could take the place of ours: delete the one that is left over", found[0].GetName(), found[1].GetName())
	default:
		return r.checkSuccessor(ctx, spec, ours, found[0])
	}
}

// PreviewTakeBack tells at plan of an external Secret that is in the way of ours. It never refuses, because the
// same apply may delete that Secret.
func (r Registrar) PreviewTakeBack(ctx context.Context, spec Spec) {
	ctx, cancel := lifecycle.ForPreview(ctx)
	defer cancel()
	summary := "The apply may refuse to take back the registration of " + spec.Name
	found, err := r.externalSecrets(ctx, r.clusters.Snapshot(), spec)
	if err != nil {
		r.lifecycle.Warn(summary, fmt.Sprintf("It checks again for an external Secret. The plan failed at %v.", err))
	} else if found = slices.DeleteFunc(found, r.lifecycle.MayResume); len(found) > 0 {
		r.lifecycle.Warn(summary, fmt.Sprintf("%s still registers %q at %s, and Argo CD cannot work with two Secrets for one cluster. "+
			"Stop the tool that keeps it. Then delete it, or to keep the cluster registered throughout, import this resource%s.",
			kube.RefOf(found[0]), kube.SecretValue(found[0], "name"), argocd.ServerOf(found[0]), afterStateRemoval))
	}
}

// externalSecrets lists the cluster's Secrets, but for those named in own and those that are being deleted.
func (r Registrar) externalSecrets(ctx context.Context, view clusters.View, spec Spec, own ...string) ([]*kube.Object, error) {
	// If we cannot learn the cluster's URL, its name alone has to find the Secret.
	route, _ := r.route(ctx, view, spec)
	found, err := r.hub.SameNameOrURL(ctx, view, spec.Name, route.Server, own...)
	return slices.DeleteFunc(found, func(secret *kube.Object) bool { return secret.GetDeletionTimestamp() != nil }), err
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
