package crossplane

import (
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Control is how much Crossplane may do to the cloud resource.
type Control string

// The levels of Control.
const (
	Observe Control = "observe"
	Update  Control = "update"
	Full    Control = "full"
)

// Controls lists the levels, the lowest first.
var Controls = []Control{Observe, Update, Full}

// Crossplane's management actions.
const (
	mayObserve        = "Observe"
	mayCreate         = "Create"
	mayUpdate         = "Update"
	mayDelete         = "Delete"
	mayLateInitialize = "LateInitialize"
	mayDoAnything     = "*"
)

// Exceeds reports whether c allows more than other.
func (c Control) Exceeds(other Control) bool {
	return slices.Index(Controls, c) > slices.Index(Controls, other)
}

// Policies is the level as spec.managementPolicies. None has LateInitialize, which would edit the spec.
func (c Control) Policies() []string {
	switch c {
	case Update:
		return []string{mayObserve, mayUpdate}
	case Full:
		return []string{mayObserve, mayCreate, mayUpdate, mayDelete}
	default:
		return []string{mayObserve}
	}
}

// ControlOf returns the lowest level that allows all that obj's policies do. exact is false if that level has other policies.
func ControlOf(obj *kube.Object) (control Control, exact bool) {
	control = Observe
	switch {
	case allows(obj, mayCreate), allows(obj, mayDelete):
		control = Full
	case allows(obj, mayUpdate):
		control = Update
	}
	return control, sameSet(policiesOf(obj), control.Policies()) && DeletesResource(obj) == (control == Full)
}

// MayUpdate reports whether obj's policies let Crossplane change the cloud resource.
func MayUpdate(obj *kube.Object) bool { return allows(obj, mayUpdate) }

// policiesOf gives Crossplane's default for an object that names none. An empty list is a pause.
func policiesOf(obj *kube.Object) []string {
	if kube.Value(obj.Object, "spec", "managementPolicies") == nil {
		return []string{mayDoAnything}
	}
	return kube.Strings(obj.Object, "spec", "managementPolicies")
}

func allows(obj *kube.Object, action string) bool {
	policies := policiesOf(obj)
	return slices.Contains(policies, action) || slices.Contains(policies, mayDoAnything)
}

// DeletesResource reports whether deleting obj deletes the cloud resource. Orphan overrules "*", but not an explicit Delete.
func DeletesResource(obj *kube.Object) bool {
	orphans := kube.String(obj.Object, "spec", "deletionPolicy") == "Orphan"
	return slices.Contains(policiesOf(obj), mayDelete) || (allows(obj, mayDelete) && !orphans)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
