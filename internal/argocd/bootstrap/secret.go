package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

// secretTarget says which Secret a write goes to.
type secretTarget struct {
	ref    clusters.Ref
	server string
	// prior is set for an update of the Secret in state.
	prior *lifecycle.Managed
	// existing is the Secret that has served the registration so far, under ref or under another name. It may be nil.
	existing *kube.Object
}

// applySecret creates or updates the cluster Secret, with the account that it logs in with. old is the
// Secret that prior stands for, or nil. It fills done after an error too.
func (r Registrar) applySecret(ctx context.Context, view clusters.View, spec Spec, prior *State, old *kube.Object, done *Registered) error {
	target, err := r.chooseSecret(ctx, view, spec, prior, old)
	if err != nil {
		return err
	}
	if err := r.CheckNewAddress(ctx, spec, target.existing, target.server); err != nil {
		return err
	}
	if err := r.CheckRoute(ctx, view, spec, target.existing); err != nil {
		return err
	}
	if err := r.takeInventory(ctx, spec, prior, target, done); err != nil {
		return err
	}
	declared := spec.Secret(target.ref.Ref)
	kube.SetSecretValue(declared, "server", target.server)
	kube.Annotate(declared, inventoryMark, done.made.String())
	// If the write fails, this is what a tainted create saves to state.
	done.Secret = cmp.Or(target.existing, declared)
	applied, err := r.writeSecret(ctx, view, spec, prior, target, declared, done)
	switch {
	case err == nil:
		done.Secret = applied.Object
		done.Written = append(done.Written, applied)
		done.replacesEarlier = done.replacesEarlier || target.existing != nil
	case target.existing == nil:
		r.rollBackAccount(ctx, spec, target, done)
	default:
		done.left = append(done.left, lifecycle.Applied{Cluster: clusters.ArgoCD, Object: target.existing})
	}
	return err
}

func (r Registrar) writeSecret(
	ctx context.Context, view clusters.View, spec Spec, prior *State, target secretTarget, declared *kube.Object, done *Registered,
) (lifecycle.Applied, error) {
	change := lifecycle.Change{Desired: lifecycle.Managed{Cluster: target.ref.Cluster, Declared: declared}, Prior: target.prior}
	change.FoundAbsent = target.existing == nil
	if prior != nil {
		change.MovedFrom = prior.MovedFrom
	}
	if spec.Credentials.Source == FromExisting {
		keepAccess(declared, target.existing)
		return r.lifecycle.Apply(ctx, change)
	}
	for _, use := range done.wanted.Accounts {
		joined, err := r.provideAccount(ctx, use, spec.Name)
		done.left = append(done.left, joined...)
		if err != nil {
			return lifecycle.Applied{}, err
		}
	}
	access, err := r.Access(ctx, view, spec)
	if err != nil {
		return lifecycle.Applied{}, err
	}
	r.writeAccess(access, declared, target.existing)
	return r.lifecycle.Apply(ctx, change)
}

// chooseSecret makes every check that can refuse the write, before anything is written.
func (r Registrar) chooseSecret(ctx context.Context, view clusters.View, spec Spec, prior *State, old *kube.Object) (secretTarget, error) {
	route, err := r.route(ctx, view, spec)
	if err != nil {
		return secretTarget{}, err
	}
	// The name comes from Argo CD's name for the cluster, as ours need not be unique on a shared hub.
	target := secretTarget{ref: r.hub.SecretRef(uniqueName("cluster", spec.Name), route.Server), server: route.Server}
	if old != nil && !prior.External {
		if err := r.CheckChange(ctx, spec, *prior); err != nil {
			return target, err
		}
		target.existing = old
		// Where the URL decides the Secret's name, a new URL needs a new Secret.
		if r.hub.SecretRef(old.GetName(), route.Server).Name == old.GetName() {
			target.ref.Name = old.GetName()
			target.prior = new(r.managedSecret(*prior))
		}
	}
	// An update that keeps its name and URL adds no duplicate, and must not be held up by another's.
	if target.prior != nil && spec.Name == kube.SecretValue(old, "name") && route.Server == argocd.ServerOf(old) {
		return target, nil
	}
	unfinished, err := r.reserve(ctx, spec, target)
	if err != nil || target.prior != nil {
		return target, err
	}
	if unfinished != nil {
		target.ref = r.hub.SecretRef(unfinished.GetName(), route.Server)
	} else if unfinished, err = r.unfinishedAt(ctx, target.ref, prior != nil); err != nil {
		return target, err
	}
	if target.existing != nil {
		return target, nil
	}
	if unfinished == nil {
		return target, r.checkFirst(ctx, spec, target)
	}
	target.existing = unfinished
	return target, r.checkResumed(ctx, spec, unfinished)
}

// reserve makes sure that no other registration has the cluster's name or URL, because Argo CD accepts
// two and then breaks. It returns our own unfinished create, if that is under another name than the target.
func (r Registrar) reserve(ctx context.Context, spec Spec, target secretTarget) (*kube.Object, error) {
	if !r.lifecycle.Reservations.ReserveAll(spec.reservationHolder(), "argocd cluster name "+spec.Name, "argocd cluster server "+target.server) {
		return nil, fmt.Errorf("another resource in this configuration also registers the name %q or the URL %s", spec.Name, target.server)
	}
	own := []string{target.ref.Name}
	if target.existing != nil {
		own = append(own, target.existing.GetName())
	}
	others, err := r.hub.CurrentSameNameOrURL(ctx, spec.Name, target.server, own...)
	if err != nil || len(others) == 0 {
		return nil, err
	}
	other := others[0]
	if len(others) == 1 && r.lifecycle.MayResume(other) {
		made, _ := inventoryOn(target.existing)
		// Where the URL decides the Secret's name, an unfinished write for another URL has left another Secret.
		otherURL := !r.hub.Transport().Can(argocd.StoredSecrets) && argocd.ServerOf(other) != target.server
		switch {
		case target.existing == nil && (otherURL || argocd.ServerOf(other) == target.server):
			return other, nil
		case otherURL && slices.Contains(made.Servers, argocd.ServerOf(other)):
			return nil, nil //nolint:nilnil // It is in the inventory, and goes with the other leftovers.
		}
	}
	return nil, fmt.Errorf("the hub already has this cluster's name or URL: %s registers %q at %s. "+
		`If the Spaces plugin or another tool keeps that Secret, set registration = "external". `+
		"If Terraform should keep it, import this resource%s. If it is left over, delete it",
		kube.RefOf(other), kube.SecretValue(other, "name"), argocd.ServerOf(other), afterStateRemoval)
}

const afterStateRemoval = " (if it is in state already, take it out first with `terraform state rm`)"

// unfinishedAt returns our own unfinished create at ref, or nil if the name is free or about to be.
func (r Registrar) unfinishedAt(ctx context.Context, ref clusters.Ref, inState bool) (*kube.Object, error) {
	live, err := r.lifecycle.Read(ctx, ref, "")
	if err != nil || live == nil || live.GetDeletionTimestamp() != nil {
		return nil, err
	}
	if r.lifecycle.MayResume(live) {
		return live, nil
	}
	if inState {
		// An import block does nothing for a resource that is in state.
		return nil, fmt.Errorf("%s on the hub is not the one that this resource wrote. "+
			`If another tool keeps it, set registration = "external". If Terraform should keep it, import this resource%s. `+
			"If it is left over, delete it and run again", ref, afterStateRemoval)
	}
	return nil, lifecycle.NewExistsError(ref, live)
}

// takeInventory works out what the registration has made and is about to make. It saves that at once if
// something would otherwise be written before the Secret that lists it.
func (r Registrar) takeInventory(ctx context.Context, spec Spec, prior *State, target secretTarget, done *Registered) error {
	var err error
	switch {
	case prior != nil:
		done.earlier, err = r.inventoryOf(ctx, *prior, target.existing)
	case target.existing != nil:
		r.noteInRun(resumed(target.existing.GetName()))
		done.earlier, err = r.inventoryOf(ctx, State{Spec: spec, RegisteredAt: argocd.ServerOf(target.existing)}, target.existing)
	}
	if err != nil {
		return err
	}
	if done.wanted, err = r.wantedInventory(ctx, spec, target.server); err != nil {
		return err
	}
	if spec.Credentials.Source == FromExisting {
		done.wanted.Accounts = done.earlier.Accounts // The credential that is kept may be their token.
	}
	if prior != nil && target.existing != nil && target.existing.GetName() != target.ref.Name {
		done.wanted.Replaces = prior.RegisteredAt
	}
	done.made = done.earlier.with(done.wanted)
	if target.existing == nil || (target.existing.GetName() == target.ref.Name && len(done.made.Accounts) == len(done.earlier.Accounts)) {
		return nil
	}
	return r.saveInventory(ctx, target.existing, done.made)
}

// rollBackAccount removes the account of a Secret that could not be written, as no inventory lists it.
// If that fails too, the account stays among the objects that the error names.
func (r Registrar) rollBackAccount(ctx context.Context, spec Spec, target secretTarget, done *Registered) {
	if len(done.left) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	// The write may have arrived although its reply did not.
	live, err := r.lifecycle.Read(ctx, target.ref, "")
	if live != nil && r.lifecycle.MayResume(live) {
		done.Secret = live
		done.left = append(done.left, lifecycle.Applied{Cluster: clusters.ArgoCD, Object: live})
	}
	if err == nil && live == nil && r.releaseAccounts(ctx, spec, done.wanted.Accounts, done.earlier.Accounts) == nil {
		done.left = nil
	}
}

// uniqueName is a readable object name that differs whenever key does, which NormalizeName's does not.
func uniqueName(prefix, key string) string {
	const readable = 40
	name := argocd.NormalizeName(strings.ReplaceAll(key, ".", "-"))
	return argocd.NormalizeName(prefix+"-"+name[:min(len(name), readable)]) + "-" + digest(key)[:8]
}
