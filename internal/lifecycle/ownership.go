package lifecycle

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ownership holds the managedFields notation of one field: for all managers, for ours and for the rest.
// All are nil for a default that the server has filled in, and inside an atomic value.
type ownership struct{ anyone, us, others kube.Fields }

func ownershipOf(live *kube.Object) ownership {
	return ownership{
		anyone: allManagedFields(live),
		us:     managedFieldsOf(live, func(manager string) bool { return manager == kube.FieldManager }),
		others: managedFieldsOf(live, func(manager string) bool { return manager != kube.FieldManager }),
	}
}

func (o ownership) at(key string) ownership {
	return ownership{kube.Map(o.anyone, key), kube.Map(o.us, key), kube.Map(o.others, key)}
}

// isOthers reports whether an apply that leaves the field out keeps it. To send it would make us
// an owner, and the next apply of its real owner would then meet a conflict.
func (o ownership) isOthers() bool { return o.others != nil && o.us == nil }

// keyOf returns the key under which a list's item is tracked, or "" if the list is atomic.
func (o ownership) keyOf(item any) string {
	fields, _ := item.(kube.Fields)
	for key := range o.anyone {
		var identity kube.Fields
		if text, isKey := strings.CutPrefix(key, "k:"); isKey && json.Unmarshal([]byte(text), &identity) == nil && contains(fields, identity) {
			return key
		}
	}
	return ""
}
