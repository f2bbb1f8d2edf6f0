package argocd

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// keepsNames reports whether next is sure to generate each Application that live does, whatever the clusters are.
func keepsNames(live, next *kube.Object) bool {
	sameSyntax := kube.Bool(live.Object, "spec", "goTemplate") == kube.Bool(next.Object, "spec", "goTemplate") &&
		kube.Bool(live.Object, "spec", "applyNestedSelectors") == kube.Bool(next.Object, "spec", "applyNestedSelectors")
	return sameSyntax && slices.Equal(nameTemplate(live), nameTemplate(next)) &&
		onlyGains(namingGenerators(live), namingGenerators(next), true)
}

// namingGenerators returns a set's generators without the parts that no name depends on.
func namingGenerators(set *kube.Object) any {
	generators := runtime.DeepCopyJSONValue(kube.Value(set.Object, "spec", "generators"))
	inputs := readsIn(nameTemplate(set))
	var elements, values []kube.Fields
	var trim func(parent kube.Fields)
	trim = func(parent kube.Fields) {
		for _, generator := range kube.Maps(parent, "generators") {
			inputs = append(inputs, selectorKeys(kube.Map(generator, "selector"))...)
			for kind := range generator {
				fields := kube.Map(generator, kind)
				if name := kube.String(fields, "template", "metadata", "name"); name != "" {
					fields["template"] = name
				} else {
					delete(fields, "template")
				}
				// Argo CD's API shows an empty selector where there is none.
				if len(kube.Map(fields, "selector")) == 0 {
					delete(fields, "selector")
				}
				inputs = append(inputs, kube.Strings(fields, "mergeKeys")...)
				elements = append(elements, kube.Maps(fields, "elements")...)
				if kind == "clusters" {
					values = append(values, kube.Map(fields, "values"))
				}
				trim(fields)
			}
		}
	}
	trim(kube.Fields{"generators": generators})
	inputs = append(inputs, readsIn(generators)...)
	for _, element := range elements {
		maps.DeleteFunc(element, func(key string, _ any) bool { return !inputs.touches(key) })
	}
	for _, given := range values {
		maps.DeleteFunc(given, func(key string, _ any) bool { return !Parameter{Group: "values", Key: key}.isIn(inputs) })
	}
	return generators
}

// onlyGains reports whether two generators are the same, apart from elements that are added to a list, with mayGain.
// In a merge a new element can rename an Application.
func onlyGains(before, after any, mayGain bool) bool {
	switch was := before.(type) {
	case []any:
		is, _ := after.([]any)
		return slices.EqualFunc(was, is, func(a, b any) bool { return onlyGains(a, b, mayGain) })
	case kube.Fields:
		is, isMap := after.(kube.Fields)
		for key := range was {
			kept := onlyGains(was[key], is[key], mayGain && key != "merge")
			if key == "elements" && mayGain {
				kept = !slices.ContainsFunc(kube.Maps(was, key), func(element kube.Fields) bool {
					return !slices.ContainsFunc(kube.Maps(is, key), func(other kube.Fields) bool { return reflect.DeepEqual(element, other) })
				})
			}
			if !kept {
				return false
			}
		}
		return isMap && len(was) == len(is)
	}
	return reflect.DeepEqual(before, after)
}
