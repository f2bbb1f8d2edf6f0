package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// tellingEmptyValues are the fields whose false or empty list means the opposite of no value. Argo CD's API drops
// the first if it is older than 3.1, and the second always.
var tellingEmptyValues = []struct {
	path   []string
	remedy string
}{
	{[]string{"syncPolicy", "automated", "enabled"}, "automated sync is on, because this Argo CD has no such switch: remove automated"},
	{[]string{"namespaceResourceWhitelist"}, "every namespaced kind is allowed, because Argo CD drops an empty list: " +
		"give namespaceResourceBlacklist an item with * as its group and its kind"},
}

func lostEmptyValue(declared, live kube.Fields, path []string) bool {
	value := kube.Value(declared, path...)
	return value != nil && kube.IsHollow(value) && kube.Value(live, path...) == nil
}

// forgetLostEmptyValues makes their loss drift. The comparison would take an empty value and none for the same.
func forgetLostEmptyValues(compared, live kube.Fields) {
	for _, field := range tellingEmptyValues {
		if lostEmptyValue(compared, live, field.path) {
			unstructured.RemoveNestedField(compared, field.path...)
		}
	}
}

// refuseDropped is the CheckWritten of Argo CD's kinds. Argo CD's API accepts a field that it does not know, and drops it.
func refuseDropped(sent, stored *kube.Object) error {
	for _, field := range tellingEmptyValues {
		if lostEmptyValue(applicationSpec(sent), applicationSpec(stored), field.path) {
			return fmt.Errorf("the write was accepted without %s, so %s", strings.Join(field.path, "."), field.remedy)
		}
	}
	dropped := droppedFields("spec", kube.Map(sent.Object, "spec"), kube.Map(stored.Object, "spec"))
	if len(dropped) == 0 {
		return nil
	}
	return fmt.Errorf("the write was accepted without %s: correct the spelling, or upgrade to an Argo CD that has that field",
		strings.Join(dropped, ", "))
}

func droppedFields(path string, sent, stored kube.Fields) (dropped []string) {
	for _, key := range slices.Sorted(maps.Keys(sent)) {
		if stored[key] == nil && !kube.IsHollow(sent[key]) {
			dropped = append(dropped, path+"."+key)
			continue
		}
		dropped = append(dropped, droppedFields(path+"."+key, kube.Map(sent, key), kube.Map(stored, key))...)
		items, storedItems := kube.Maps(sent, key), kube.Maps(stored, key)
		for i := range min(len(items), len(storedItems)) {
			dropped = append(dropped, droppedFields(fmt.Sprintf("%s.%s[%d]", path, key, i), items[i], storedItems[i])...)
		}
	}
	return dropped
}
