package bootstrap

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Several registrations, on one hub or on several, can share a service account. Each of its objects
// lists its users, and the last one to leave deletes it.

const (
	// madeFor marks the objects that we made, with the address of the first hub. Others are used and never changed.
	madeFor = lifecycle.MarkPrefix + "made-for"
	// usedBy holds an object's users as JSON.
	usedBy = lifecycle.MarkPrefix + "used-by"

	// cleanupTimeout bounds the removal of an account where a failure must not hold up the run.
	cleanupTimeout = 15 * time.Second
)

// users maps the id of each registration to a description for people.
type users map[string]string

// usersOf is empty for an object that we did not make. Release 0.1 wrote no list, and there the
// hub's address stands for its registrations.
func usersOf(obj *kube.Object) users {
	listed := users{}
	hub := kube.Annotation(obj, madeFor)
	if hub != "" && (json.Unmarshal([]byte(kube.Annotation(obj, usedBy)), &listed) != nil || len(listed) == 0) {
		return users{hub: unlistedUser(hub)}
	}
	return listed
}

func unlistedUser(hub string) string { return "a registration on the hub " + hub }

func (u users) writeTo(fields kube.Fields) {
	text, _ := json.Marshal(u) //nolint:errchkjson // Strings always encode.
	kube.Set(fields, string(text), "metadata", "annotations", usedBy)
}

// hubAddress is the hub as the made-for mark names it.
func (r Registrar) hubAddress(ctx context.Context) (string, error) {
	endpoint, err := r.clusters.Snapshot().Endpoint(ctx, clusters.ArgoCD)
	return endpoint.Server + " " + r.hub.Namespace, err
}

// userID identifies the registration of server on this hub. The inventory remembers the id that was
// used, so a later change of the hub's address or transport does not lose the account.
func (r Registrar) userID(ctx context.Context, server string) (string, error) {
	hub, err := r.hubAddress(ctx)
	if err != nil {
		return "", err
	}
	if r.hub.Transport().Can(clusters.AnyKind) {
		// Two hubs can take turns behind one address, but they never share a UID.
		settings, err := r.lifecycle.Read(ctx, r.hub.SettingsRef(), "")
		if err != nil && kube.Classify(err) != kube.Forbidden {
			return "", err
		}
		if settings != nil {
			hub = string(settings.GetUID())
		}
	}
	return digest(hub, server)[:16], nil
}

// provideAccount makes what is missing of the service account, joins its users, and waits for its token.
// It returns the objects that list the user, after an error too.
func (r Registrar) provideAccount(ctx context.Context, use accountUse, name string) (joined lifecycle.Written, err error) {
	hub, err := r.hubAddress(ctx)
	if err != nil {
		return nil, err
	}
	user := users{use.User: fmt.Sprintf("%q on the hub %s", name, hub)}
	for _, obj := range use.objects() {
		listed, err := r.joinUsers(ctx, use.Cluster, obj, user, hub)
		if listed {
			joined = append(joined, lifecycle.Applied{Cluster: use.Cluster, Object: obj})
		}
		if kube.Classify(err) == kube.Forbidden {
			return joined, fmt.Errorf("making Argo CD's service account: %w. "+
				"If this identity may not grant all rights, bind an existing role with credentials.cluster_role", err)
		} else if err != nil {
			return joined, fmt.Errorf("making Argo CD's service account: %w", err)
		}
	}
	_, err = r.waiter.Until(ctx, readiness.Target{Ref: use.tokenRef()}.Check)
	return joined, err
}

// joinUsers creates declared, or adds user to it. It reports whether the object now lists the user.
func (r Registrar) joinUsers(ctx context.Context, cluster string, declared *kube.Object, user users, hub string) (bool, error) {
	marked := declared.DeepCopy()
	kube.Annotate(marked, madeFor, hub)
	user.writeTo(marked.Object)
	// An existing object is edited below, where a concurrent change to its users cannot be lost.
	err := r.lifecycle.WriteDependent(ctx, lifecycle.Dependent{
		Cluster: cluster, Desired: marked, UseExisting: true, Ours: func(*kube.Object) bool { return false },
	})
	if err != nil {
		return false, err
	}
	ref := clusters.RefOf(cluster, declared)
	var madeForHub string
	err = r.lifecycle.Edit(ctx, ref, "", func(live *kube.Object) kube.Fields {
		if madeForHub = kube.Annotation(live, madeFor); madeForHub == "" {
			return nil
		}
		return joinPatch(declared, live, user, hub)
	})
	if kube.Classify(err) == kube.Forbidden && madeForHub != "" && madeForHub != hub {
		r.lifecycle.Warn("Another hub may revoke this registration's access", fmt.Sprintf(
			"%s in cluster %q was made for the hub %s, and this identity may not add this registration to its users. "+
				"Grant it patch on that object, or set credentials.service_account_name to an account for this hub alone.",
			ref, cluster, madeForHub))
		return false, nil
	}
	return err != nil || madeForHub != "", err
}

// joinPatch adds user to live, and fixes drift in the declared fields.
func joinPatch(declared, live *kube.Object, user users, hub string) kube.Fields {
	all := usersOf(live)
	maps.Copy(all, user)
	desired := declared.DeepCopy()
	if _, unlisted := all[hub]; len(all) > 2 || (len(all) == 2 && !unlisted) {
		// Accounts of one name in two namespaces share a binding.
		kube.SetList(desired.Object, union(kube.Maps(live.Object, "subjects"), kube.Maps(declared.Object, "subjects")), "subjects")
	}
	patch := kube.Fields{}
	if _, drifted := lifecycle.Observe(desired, live); drifted {
		patch = kube.MergePatch(desired.Object, kube.Fields{"apiVersion": nil, "kind": nil, "metadata": nil})
	}
	if !reflect.DeepEqual(all, usersOf(live)) {
		all.writeTo(patch)
	}
	return patch
}

// releaseAccounts ends each of uses, other than what keep still needs. own names this registration's Secrets.
func (r Registrar) releaseAccounts(ctx context.Context, spec Spec, uses, keep []accountUse, own ...string) error {
	if spec.AbandonAccount {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(kube.WithSingleRetry(ctx), cleanupTimeout)
		defer cancel()
	}
	for _, group := range byAccount(uses) {
		use := group[0]
		if r.clusters.Check(use.Cluster) != nil {
			use.Cluster = spec.Cluster // The configuration has given the cluster another name since.
		}
		ids := kube.MapSlice(group, func(u accountUse) string { return u.User })
		switch err := r.releaseAccount(ctx, use, ids, keep, own); {
		case err == nil:
		case spec.AbandonAccount:
			r.warnAccountLeft(use, fmt.Sprintf("It could not be removed (%v), and abandon_service_account is set.", err))
		default:
			return fmt.Errorf("removing Argo CD's service account: %w\n\n"+
				"If the cluster is gone for good, set abandon_service_account = true and apply that first. %s then stays behind",
				err, use.tokenSecret())
		}
	}
	return nil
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
