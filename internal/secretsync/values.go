package secretsync

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// maxSecretBytes is the API server's limit on the values of one Secret.
const maxSecretBytes = 1 << 20

// requiredKeys are those without which the API server refuses a Secret of that type.
var requiredKeys = map[string][]string{
	"kubernetes.io/tls":              {"tls.crt", "tls.key"},
	"kubernetes.io/ssh-auth":         {"ssh-privatekey"},
	"kubernetes.io/dockerconfigjson": {".dockerconfigjson"},
	"kubernetes.io/dockercfg":        {".dockercfg"},
}

// Values are a Secret's values as a configuration gives them. State holds nothing of them, so the
// Secret itself is the record: its data says what they were, and its field ownership which keys were ours.
type Values map[string]string

// CheckNew says why a new Secret of that type could not hold v. It stands in for the dry run, which a Secret does not get.
func (v Values) CheckNew(secretType string) error {
	size := 0
	for _, value := range v {
		size += len(value)
	}
	if size > maxSecretBytes {
		return fmt.Errorf("the values have %d bytes, and a Secret holds at most %d: split them over several", size, maxSecretBytes)
	}
	for _, key := range requiredKeys[secretType] {
		if _, given := v[key]; !given {
			return fmt.Errorf("a Secret of type %s needs the key %q: add it, or choose another type", secretType, key)
		}
	}
	return nil
}

// Fill puts v in a Secret. An empty value is a value too.
func (v Values) Fill(secret *kube.Object) {
	for key, value := range v {
		kube.Set(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
	}
}

// Changes says what a write of v would do to live, by the keys' names alone. It is "" if there is nothing to write.
func (v Values) Changes(live *kube.Object) string {
	ours := keysOwnedBy(live, kube.FieldManager)
	keys := map[string][]string{"removes": v.dropped(live)}
	for _, key := range slices.Sorted(maps.Keys(v)) {
		switch _, present := kube.Map(live.Object, "data")[key]; {
		case !present:
			keys["adds"] = append(keys["adds"], key)
		case kube.SecretValue(live, key) != v[key]:
			keys["changes"] = append(keys["changes"], key)
		case !slices.Contains(ours, key):
			// Without this write, nothing would show that the key was ours when it leaves the configuration.
			keys["takes over"] = append(keys["takes over"], key)
		}
	}
	var changes []string
	for _, verb := range slices.Sorted(maps.Keys(keys)) {
		if len(keys[verb]) > 0 {
			changes = append(changes, fmt.Sprintf("%s %q", verb, keys[verb]))
		}
	}
	return strings.Join(changes, ", ")
}

// SharedRemovals is the merge patch that removes the dropped keys which an apply would leave, because
// another field manager owns them too. That is so after an import.
func (v Values) SharedRemovals(live *kube.Object) kube.Fields {
	patch := kube.Fields{}
	for _, key := range v.dropped(live) {
		if slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Manager != kube.FieldManager && slices.Contains(keysOwnedBy(live, entry.Manager), key)
		}) {
			kube.Set(patch, nil, "data", key)
		}
	}
	return patch
}

// dropped lists the keys of live that the provider wrote and that v lacks.
func (v Values) dropped(live *kube.Object) []string {
	return slices.DeleteFunc(keysOwnedBy(live, kube.FieldManager), func(key string) bool {
		_, given := v[key]
		return given
	})
}

func keysOwnedBy(live *kube.Object, manager string) []string {
	owned := kube.FieldsOwnedBy(live, manager)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kube.Map(live.Object, "data"))), func(key string) bool {
		return !owned.Has(fieldpath.MakePathOrDie("data", key))
	})
}
