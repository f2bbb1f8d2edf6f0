package bootstrap

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"time"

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
	err := r.lifecycle.WriteDependent(ctx, lifecycle.Shared(cluster, marked))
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
