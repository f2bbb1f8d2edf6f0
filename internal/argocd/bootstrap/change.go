package bootstrap

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// CheckChange refuses a write that would delete workloads, or warns if that is allowed. It goes by the live
// Secret and not by state, which knows nothing of an update that was killed.
func (r Registrar) CheckChange(ctx context.Context, spec Spec, prior State) error {
	if spec.External || prior.External {
		return nil
	}
	written := r.managedSecret(prior)
	written.UID = "" // A Secret that has been restored from a backup selects the same sets.
	return r.checkWrite(ctx, spec, written, "this change to the registration")
}

// checkResumed is CheckChange for an unfinished create, which has no state but may have workloads.
func (r Registrar) checkResumed(ctx context.Context, spec Spec, left *kube.Object) error {
	written := lifecycle.Managed{Cluster: r.hub.Cluster, Declared: spec.Secret(kube.RefOf(left))}
	return r.checkWrite(ctx, spec, written, "this change to the unfinished registration")
}

// checkFirst is CheckChange for a cluster that has no Secret yet. Only the hub is known to sets before that, as
// "in-cluster", and its first Secret takes the place of that entry.
func (r Registrar) checkFirst(ctx context.Context, spec Spec, target secretTarget) error {
	if spec.DeleteWorkloads || target.server != kinds.InClusterServer {
		return nil
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	after := spec.Secret(target.ref.Ref)
	kube.SetSecretValue(after, "server", target.server)
	change := fmt.Sprintf("registering the hub, which ApplicationSets know as %q so far,", kinds.InClusterName)
	return s.refuseLoss(ctx, argocd.ImplicitRegistration(), after, change, noneSpared)
}

// CheckNewAddress is CheckChange for the address, which is no part of a declaration. live may be nil.
func (r Registrar) CheckNewAddress(ctx context.Context, spec Spec, live *kube.Object, server string) error {
	if live == nil || argocd.ServerOf(live) == server {
		return nil
	}
	after := live.DeepCopy()
	kube.SetSecretValue(after, "server", server)
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	// A set takes the finalizer off an Application whose address is no longer registered. The hub's own always is,
	// and through Argo CD's API the old Secret outlasts the write of the new one.
	forgotten := argocd.ServerOf(live) != kinds.InClusterServer && r.hub.Transport().Can(argocd.StoredSecrets)
	spared := func(app *kube.Object) bool {
		return forgotten && kube.String(app.Object, "spec", "destination", "server") != "" && argocd.AimedAt(app, live)
	}
	if spec.DeleteWorkloads {
		s.warnOfLoss(ctx, live, after, spec.Name)
		return nil
	}
	return s.refuseLoss(ctx, live, after, "this change of the cluster's address", spared)
}

func (r Registrar) checkWrite(ctx context.Context, spec Spec, written lifecycle.Managed, change string) error {
	found, err := r.lifecycle.Refresh(ctx, written)
	if err != nil || found.Live == nil {
		return err
	}
	before := found.Live
	after := afterWrite(found, written.Declared, spec.Secret(kube.RefOf(before)))
	if len(argocd.ChangedParameters(before, after)) == 0 {
		return nil
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if spec.DeleteWorkloads {
		s.warnOfLoss(ctx, before, after, spec.Name)
	} else if err := s.refuseLoss(ctx, before, after, change, noneSpared); err != nil {
		return err
	}
	if readers := s.readByASet(after, removedParameters(before, after)); len(readers) > 0 {
		r.lifecycle.Warn("The registration of "+spec.Name+" loses something that ApplicationSets read", strings.Join(readers, "\n")+
			"\n\nA set that has no default for it deploys something else, or fails for all its clusters. Keep it, or change the set first.")
	}
	return nil
}

// afterWrite returns the Secret as the write of desired would leave it. The write removes what state declares,
// what an unfinished write has added, and whatever else only we own.
func afterWrite(found lifecycle.Observation, declared, desired *kube.Object) *kube.Object {
	live := found.Live
	previous := declared.DeepCopy()
	if found.Drift != nil {
		previous = found.Drift.DeepCopy()
	}
	owned := kube.FieldsOwnedBy(live, kube.FieldManager)
	for _, group := range []string{"labels", "annotations"} {
		for key, value := range kube.Map(live.Object, "metadata", group) {
			if owned.Has(fieldpath.MakePathOrDie("metadata", group, key)) {
				kube.Set(previous.Object, value, "metadata", group, key)
			}
		}
	}
	after := lifecycle.Preview(previous, desired, live)
	// The address is left to CheckNewAddress.
	kube.SetSecretValue(after, "server", kube.SecretValue(live, "server"))
	return after
}
