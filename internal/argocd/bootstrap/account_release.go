package bootstrap

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// releaseAccounts ends each of uses, other than what keep still needs. own names this registration's Secrets.
func (r Registrar) releaseAccounts(ctx context.Context, spec Spec, uses, keep []accountUse, own ...string) error {
	if spec.AbandonAccount {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(kube.WithSingleRetry(ctx), cleanupTimeout)
		defer cancel()
	}
	for _, group := range byAccount(uses) {
		use := r.reachedAs(spec, group[0])
		ids := kube.MapSlice(group, func(u accountUse) string { return u.User })
		switch err := r.releaseAccount(ctx, use, ids, keep, own); {
		case err == nil:
		case spec.AbandonAccount:
			r.warnAccountLeft(use, fmt.Sprintf("It could not be removed (%v), and abandon_service_account is set.", err))
		default:
			return notReleased(use, err)
		}
	}
	return nil
}

// checkReleasable fails if the cluster of an account does not answer. A destroy asks before it deletes anything:
// the way on is an apply, which would otherwise have to deploy to the dead cluster again.
func (r Registrar) checkReleasable(ctx context.Context, spec Spec, uses []accountUse) error {
	if spec.AbandonAccount || len(uses) == 0 {
		return nil
	}
	use := r.reachedAs(spec, uses[0])
	if _, err := r.lifecycle.Read(ctx, use.tokenRef(), ""); ignoreDeletingPlane(err) != nil {
		return notReleased(use, err)
	}
	return nil
}

// reachedAs follows a configuration that has given the cluster another name since use began.
func (r Registrar) reachedAs(spec Spec, use accountUse) accountUse {
	if r.clusters.Check(use.Cluster) != nil {
		use.Cluster = spec.Cluster
	}
	return use
}

func notReleased(use accountUse, err error) error {
	return fmt.Errorf("removing Argo CD's service account: %w\n\nIf the cluster is gone for good, set abandon_service_account = true "+
		"and apply that first. It takes effect even if the apply fails. %s then stays behind", err, use.tokenSecret())
}

// byAccount groups the uses that differ only in their user.
func byAccount(uses []accountUse) (groups [][]accountUse) {
	for _, use := range uses {
		at := slices.IndexFunc(groups, func(group []accountUse) bool {
			other := group[0]
			other.User = use.User
			return reflect.DeepEqual(other, use)
		})
		if at < 0 {
			groups = append(groups, []accountUse{use})
		} else {
			groups[at] = append(groups[at], use)
		}
	}
	return groups
}

// releaseAccount takes ids off the users of each object, and deletes those that nobody else uses.
func (r Registrar) releaseAccount(ctx context.Context, use accountUse, ids []string, keep []accountUse, own []string) error {
	hub, err := r.hubAddress(ctx)
	if err != nil {
		return err
	}
	var unlisted users
	if len(usersKeeping(keep, use.tokenSecret())) == 0 {
		if unlisted, err = r.unlistedUsers(ctx, use, hub, own); err != nil {
			return ignoreDeletingPlane(err)
		}
	}
	for _, obj := range slices.Backward(use.objects()) {
		ref := clusters.RefOf(use.Cluster, obj)
		staying := usersKeeping(keep, ref.Ref)
		leaving := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(staying, id) })
		if len(leaving) == 0 {
			continue
		}
		remaining, err := r.leaveUsers(ctx, ref, leaving, unlisted, hub)
		if err != nil {
			return ignoreDeletingPlane(err)
		}
		if ref == use.tokenRef() && len(staying) == 0 && len(remaining) > 0 {
			r.warnAccountLeft(use, "It is also used by "+strings.Join(slices.Sorted(maps.Values(remaining)), " and ")+".")
		}
	}
	return nil
}

// ignoreDeletingPlane is for objects that go with their control plane.
func ignoreDeletingPlane(err error) error {
	if clusters.IsPlaneDeleting(err) {
		return nil
	}
	return err
}

func usersKeeping(keep []accountUse, ref kube.Ref) (ids []string) {
	for _, use := range keep {
		if slices.Contains(kube.MapSlice(use.objects(), kube.RefOf), ref) {
			ids = append(ids, use.User)
		}
	}
	return ids
}

// leaveUsers returns the users that remain, having deleted the object if there are none.
func (r Registrar) leaveUsers(ctx context.Context, ref clusters.Ref, leaving []string, unlisted users, hub string) (users, error) {
	var remaining users
	var unused *kube.Object
	err := r.lifecycle.Edit(ctx, ref, "", func(live *kube.Object) kube.Fields {
		remaining = usersOf(live)
		unused = nil
		if len(remaining) == 0 {
			return nil
		}
		maps.DeleteFunc(remaining, func(id, _ string) bool {
			return slices.Contains(leaving, id) || (id == hub && kube.Annotation(live, usedBy) == "")
		})
		maps.Copy(remaining, unlisted)
		patch := kube.Fields{}
		if len(remaining) == 0 {
			unused = live
		} else if !maps.Equal(remaining, usersOf(live)) {
			remaining.writeTo(patch)
		}
		return patch
	})
	if err != nil || unused == nil {
		return remaining, err
	}
	return nil, r.lifecycle.Delete(ctx, ref.Cluster, unused)
}

// unlistedUsers finds a cluster Secret on this hub that holds the account's token without being among
// its users, as one from `argocd cluster add` or from release 0.1 does.
func (r Registrar) unlistedUsers(ctx context.Context, use accountUse, hub string, own []string) (users, error) {
	tokenSecret, err := r.lifecycle.Read(ctx, use.tokenRef(), "")
	if err != nil || tokenSecret == nil || len(usersOf(tokenSecret)) == 0 || !r.hub.Transport().Can(argocd.StoredSecrets) {
		return nil, err
	}
	token := kube.SecretValue(tokenSecret, "token")
	secrets, err := r.hub.Registrations(ctx, r.clusters.Snapshot())
	for _, secret := range secrets {
		if _, listed := inventoryOn(secret); listed || slices.Contains(own, secret.GetName()) {
			continue
		}
		if token != "" && accessIn(secret).config.BearerToken == token && !r.runHas(unregistering(secret.GetName())) {
			return users{hub: unlistedUser(hub)}, nil
		}
	}
	return nil, err
}

func (r Registrar) warnAccountLeft(use accountUse, reason string) {
	r.lifecycle.Warn("Argo CD's service account stays in cluster "+use.Cluster, fmt.Sprintf(
		"The token in %s does not expire, and is not revoked. %s Once nothing needs it, delete that Secret, %s and its role bindings.",
		use.tokenSecret(), reason, use.account()))
}

// HoldsAccount reports whether the cluster still has a token that was made for a registration whose
// Secret is gone. If it cannot tell, it warns.
func (r Registrar) HoldsAccount(ctx context.Context, state State) (bool, error) {
	made, err := r.inventoryOf(ctx, state, nil)
	if err != nil || len(made.Accounts) == 0 {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, cleanupTimeout)
	defer cancel()
	token, err := r.lifecycle.Read(ctx, made.Accounts[0].tokenRef(), "")
	if ignoreDeletingPlane(err) != nil {
		r.warnAccountLeft(made.Accounts[0], fmt.Sprintf("Its registration is gone from the hub, and the cluster could not be asked (%v).", err))
	}
	if token == nil {
		return false, nil
	}
	return slices.ContainsFunc(made.Accounts, func(use accountUse) bool { return usersOf(token)[use.User] != "" }), nil
}
