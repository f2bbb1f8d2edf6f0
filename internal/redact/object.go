package redact

import (
	"encoding/base64"
	"reflect"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Drift returns observed without the credentials that declared lacks. observed holds some fields of live.
func Drift(declared, observed, live *kube.Object) *kube.Object {
	var r Redactor
	mapStrings(declared, func(name, value string) string {
		r.Keep(name, value)
		return value
	})
	hidden := mapStrings(observed, r.Field)
	for key, value := range observed.GetAnnotations() {
		if value != kube.Annotation(declared, key) && isCopy(live, key, value) {
			kube.Annotate(hidden, key, Placeholder)
		}
	}
	return hidden
}

// Restore undoes Drift: it returns stored with live's value in each field where stored has that value hidden.
// A write needs this to see that such a field is still as the plan showed it.
func Restore(stored, live *kube.Object) *kube.Object {
	restored := stored.DeepCopy()
	restore(restored.Object, Drift(stored, live, live).Object, live.Object)
	return restored
}

func restore(stored, hidden, live kube.Fields) {
	for key, value := range stored {
		if reflect.DeepEqual(value, hidden[key]) {
			stored[key] = live[key]
		} else if nested, isMap := value.(kube.Fields); isMap {
			restore(nested, kube.Map(hidden, key), kube.Map(live, key))
		}
	}
}

// mapStrings returns a copy of obj in which edit has replaced each string. It sees a Secret's data decoded.
func mapStrings(obj *kube.Object, edit func(name, value string) string) *kube.Object {
	edited := obj.DeepCopy()
	editStrings("", edited.Object, edit)
	if kube.RefOf(obj).Type != kube.Secret {
		return edited
	}
	for key := range kube.Map(obj.Object, "data") {
		value := kube.SecretValue(obj, key)
		if changed := edit(key, value); changed != value {
			kube.Set(edited.Object, base64.StdEncoding.EncodeToString([]byte(changed)), "data", key)
		}
	}
	return edited
}

func editStrings(name string, value any, edit func(name, value string) string) any {
	switch typed := value.(type) {
	case string:
		return edit(name, typed)
	case kube.Fields:
		for key, field := range typed {
			typed[key] = editStrings(key, field, edit)
		}
	case []any:
		for i, item := range typed {
			typed[i] = editStrings(name, item, edit)
		}
	}
	return value
}
