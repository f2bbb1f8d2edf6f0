package gitops

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Index tells what tracks each of many objects from one list of the hub's Applications, with no further request.
// The zero Index stands for a hub that could not be asked.
type Index struct {
	// listers holds, for each resource, the values of the tracking label that name an Application which lists it.
	listers map[trackingID][]string
	// dropped holds the resources that have left the source of the Application whose tracking they still have.
	dropped map[trackingID]bool
}

// NewIndex indexes what apps have in Git.
func NewIndex(hubNamespace string, apps []*kube.Object) Index {
	x := Index{listers: map[trackingID][]string{}, dropped: map[trackingID]bool{}}
	for _, app := range apps {
		instance := app.GetName()
		if app.GetNamespace() != hubNamespace {
			instance = app.GetNamespace() + "_" + instance
		}
		// An Application that cannot read Git reports all its objects as fit to prune, and its sync status as Unknown.
		compared := kube.String(app.Object, "status", "sync", "status") == "OutOfSync"
		for _, r := range kube.Maps(app.Object, "status", "resources") {
			named, unnamed := listedID(r), listedID(r)
			unnamed.name = ""
			if compared && kube.Bool(r, "requiresPruning") {
				named.app = instance
				x.dropped[named] = true
				continue
			}
			x.listers[unnamed] = append(x.listers[unnamed], instance) // For TrackerOfUnnamed.
			x.listers[named] = append(x.listers[named], instance)
		}
	}
	return x
}

// TrackerOf names the GitOps tool that tracks obj, or is "" or lifecycle.UnconfirmedTracker.
func (x Index) TrackerOf(obj *kube.Object) string {
	switch id, ok := ownTrackingID(obj); {
	case ok:
		return x.byAnnotation(obj, id)
	case trackedByFleet(obj):
		return fleetTool(obj)
	case len(obj.GetManagedFields()) > 0 && !HasArgoCDFields(obj):
		return ""
	case x.listers == nil && (appliedClientSide(obj) || appliedServerSide(obj)):
		return lifecycle.UnconfirmedTracker
	}
	return x.byLabel(obj, obj.GetName())
}

// TrackerOfUnnamed is TrackerOf for a cluster Secret that was read through Argo CD's API, which hides its name.
func (x Index) TrackerOfUnnamed(obj *kube.Object) string {
	id, ok := parseTrackingID(kube.Annotation(obj, kinds.TrackingIDAnnotation))
	if ok && id.kind == obj.GetKind() && id.namespace == obj.GetNamespace() {
		return x.byAnnotation(obj, id)
	}
	if trackedByFleet(obj) {
		return x.TrackerOf(obj)
	}
	return x.byLabel(obj, "")
}

// byAnnotation believes the annotation unless its Application says otherwise, as that may be another Argo CD's.
func (x Index) byAnnotation(obj *kube.Object, id trackingID) string {
	if id.namespace = obj.GetNamespace(); x.dropped[id] {
		return ""
	}
	return applicationTool(id.app)
}

func (x Index) byLabel(obj *kube.Object, name string) string {
	id := trackingID{group: obj.GroupVersionKind().Group, kind: obj.GetKind(), namespace: obj.GetNamespace(), name: name}
	values := slices.Collect(maps.Values(obj.GetLabels()))
	for _, instance := range x.listers[id] {
		if slices.Contains(values, instance) {
			return applicationTool(instance)
		}
	}
	return ""
}

// OwnerIsFromGit reports whether Argo CD has written obj's owner mark, as it does when a live object was copied into Git.
func OwnerIsFromGit(obj *kube.Object) bool {
	applied := kube.FieldsOwnedBy(obj, kinds.ArgoCDFieldManager)
	return applied.Has(fieldpath.MakePathOrDie("metadata", "annotations", lifecycle.OwnerMark)) ||
		applied.Has(fieldpath.MakePathOrDie("metadata", "labels", lifecycle.OwnerMark))
}
