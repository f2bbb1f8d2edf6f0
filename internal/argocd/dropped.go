package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// refuseDropped is the CheckWritten of Argo CD's kinds. Argo CD's API accepts a field that it does not know, and drops it.
func refuseDropped(sent, stored *kube.Object) error {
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
