package cascade

import (
	"context"
	"errors"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// instances is the survey of a CRD. Every object of its kind is guarded.
func instances(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) (contents, error) {
	var found contents
	crd := d.Live.Object
	if kube.Condition(d.Live, "Established")["status"] != "True" {
		return found, nil // It has never had an object, and its kind may be another CRD's.
	}
	versions := kube.Maps(crd, "spec", "versions")
	// The stored version is read without a conversion webhook, which may have been uninstalled by now.
	at := slices.IndexFunc(versions, func(v kube.Fields) bool { return kube.Bool(v, "served") && kube.Bool(v, "storage") })
	if at < 0 {
		at = slices.IndexFunc(versions, func(v kube.Fields) bool { return kube.Bool(v, "served") })
	}
	if at < 0 {
		return found, errors.New("it serves no version in which to list its objects")
	}
	store, err := m.Clusters.Store(ctx, d.Cluster)
	if err != nil {
		return found, err
	}
	defined := kube.Type{
		APIVersion: kube.String(crd, "spec", "group") + "/" + kube.String(versions[at], "name"),
		Kind:       kube.String(crd, "status", "acceptedNames", "kind"),
	}
	err = found.add(kube.ListKinds(ctx, store, []kube.Type{defined}, ""), func(_ kube.Type, obj *kube.Object) {
		found.guarded = append(found.guarded, item{Object: obj})
	})
	return found, err
}
