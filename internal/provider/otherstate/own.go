package otherstate

import (
	"cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Own is what the state of one of this provider's types says besides which object it has.
type Own struct {
	Cluster, ManagedBy string
	// Enabled lists those of sharedSwitches that are true.
	Enabled []string
}

// sharedSwitches are the boolean arguments that mean the same in each type that has them.
var sharedSwitches = []string{"deletion_protection", "abandon_managed_resources", "delete_contents", "sensitive"}

// anyObject reads an idp_object. A typed resource may have no argument for some of its fields, and would remove
// those unseen if it kept their ownership.
func anyObject(state kube.Fields) Resource {
	r := typedObject(state)
	r.Managers = append(r.Managers, kube.FieldManager)
	return r
}

// typedObject reads a type that stands for one object. Its field ownership stays, so that a field which the
// plan drops from the manifest really goes.
func typedObject(state kube.Fields) Resource {
	objects, _ := kube.ParseDocuments(cmp.Or(kube.String(state, "manifest"), kube.String(state, "sensitive_manifest")))
	if len(objects) == 0 {
		return Resource{}
	}
	r := fromManifest(objects[0].Object, kube.Strings(state, "inherited_from")...)
	r.UID = kube.String(state, "uid")
	r.Own = &Own{Cluster: kube.String(state, "ref", "cluster"), ManagedBy: kube.String(state, "managed_by")}
	for _, name := range sharedSwitches {
		if kube.Bool(state, name) {
			r.Own.Enabled = append(r.Own.Enabled, name)
		}
	}
	return r
}
