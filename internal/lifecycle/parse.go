package lifecycle

import (
	"errors"
	"fmt"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Limits on a manifest. An API server takes at most 3 MiB, and the deepest CRDs have about 50 levels.
const (
	maxManifestBytes = 3 << 20
	maxManifestDepth = 200
)

// ErrSecretManifest refuses a Secret given as text.
var ErrSecretManifest = errors.New("a Secret's values would be stored in state: give them to idp_secret, whose data_wo is write-only, " +
	"or copy them from a cluster with idp_secret_sync")

// ParseManifest reads one object as a person would save it, and drops what only a server writes.
func ParseManifest(text string) (*kube.Object, error) {
	if len(text) > maxManifestBytes {
		return nil, fmt.Errorf("the manifest has %d bytes, and an API server takes at most %d", len(text), maxManifestBytes)
	}
	obj, err := onlyObjectIn(text)
	if err != nil {
		return nil, err
	}
	switch {
	case kube.RefOf(obj).Type == kube.Secret:
		return nil, ErrSecretManifest
	case obj.IsList() && strings.HasSuffix(obj.GetKind(), "List"):
		return nil, errors.New("this is a list, and must be one object: use idp_objects for several")
	}
	return Declare(obj)
}

// onlyObjectIn stops at a second object, as the limit on what aliases may expand to holds for each document alone.
func onlyObjectIn(text string) (*kube.Object, error) {
	const notOne = "the text holds %d objects, and must hold one: use idp_objects for several"
	var objects []*kube.Object
	documents := kube.SplitDocuments(text)
	for i, document := range documents {
		more, err := document.Objects()
		if err != nil {
			return nil, err
		}
		if objects = append(objects, more...); len(objects) > 1 {
			return nil, fmt.Errorf(notOne, len(objects)+len(documents[i+1:]))
		}
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf(notOne, 0)
	}
	return objects[0], nil
}

// Declare checks an object that a person has written, and drops what only a server writes.
func Declare(obj *kube.Object) (*kube.Object, error) {
	switch {
	case obj.GetAPIVersion() == "" || obj.GetKind() == "" || obj.GetName() == "":
		return nil, errors.New("the manifest needs apiVersion, kind and metadata.name, each as a string")
	case depth(obj.Object) > maxManifestDepth:
		return nil, fmt.Errorf("the manifest is nested more than %d levels deep", maxManifestDepth)
	}
	if _, err := kube.ParseAPIVersion(obj.GetAPIVersion()); err != nil {
		return nil, err
	}
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range kube.Map(obj.Object, "metadata", field) {
			if _, isText := value.(string); !isText {
				return nil, fmt.Errorf("the value of %q in metadata.%s is not a string: put it in quotes", key, field)
			}
		}
	}
	if obj.GetKind() == "ClusterRole" && obj.Object["aggregationRule"] != nil {
		delete(obj.Object, "rules") // A controller fills them, and writing [] would empty the role each time.
	}
	return withoutServerFields(obj, func(key string) bool { return strings.HasPrefix(key, MarkPrefix) || key == kube.LastAppliedAnnotation }), nil
}

// Declarable returns what a person would have written to get live. It cannot tell defaults from choices.
func Declarable(live *kube.Object) *kube.Object {
	obj := withoutServerFields(live, isBookkeeping)
	metadata := kube.Map(obj.Object, "metadata")
	delete(metadata, "finalizers")
	delete(metadata, "ownerReferences")
	return obj
}

// withoutServerFields also drops each field that is null, and the labels and annotations that match.
func withoutServerFields(obj *kube.Object, dropKey func(string) bool) *kube.Object {
	fields := kube.MergePatch(nil, WithoutShield(obj).DeepCopy().Object)
	delete(fields, "status")
	metadata := kube.Map(fields, "metadata")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "selfLink"} {
		delete(metadata, key)
	}
	for _, field := range []string{"labels", "annotations"} {
		entries := kube.Map(metadata, field)
		for key := range entries {
			if dropKey(key) {
				delete(entries, key)
			}
		}
		if len(entries) == 0 {
			delete(metadata, field)
		}
	}
	return &kube.Object{Object: fields}
}

func depth(value any) int {
	deepest := 0
	switch typed := value.(type) {
	case kube.Fields:
		for _, field := range typed {
			deepest = max(deepest, depth(field))
		}
	case []any:
		for _, item := range typed {
			deepest = max(deepest, depth(item))
		}
	}
	return deepest + 1
}
