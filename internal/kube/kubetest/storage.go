package kubetest

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The methods in this file need Store.mu. A stored object is never changed, only replaced.

type key struct {
	kind            schema.GroupKind
	namespace, name string
}

func keyOf(ref kube.Ref) key { return key{ref.GroupKind(), ref.Namespace, ref.Name} }

func (s *Store) existing(ref kube.Ref) (*kube.Object, error) {
	if obj := s.objects[keyOf(ref)]; obj != nil {
		return obj, nil
	}
	return nil, kube.NotFound(ref)
}

func (s *Store) post(ref kube.Ref, obj *kube.Object, manager string) (*kube.Object, error) {
	if s.objects[keyOf(ref)] != nil {
		return nil, apierrors.NewAlreadyExists(resourceOf(ref), ref.Name)
	}
	if obj.GetResourceVersion() != "" {
		return nil, apierrors.NewBadRequest("resourceVersion should not be set on objects to be created")
	}
	return s.update(ref, ref.New(), obj, manager)
}

func (s *Store) patch(ref kube.Ref, patch kube.Fields, manager string) (*kube.Object, error) {
	stored, err := s.existing(ref)
	if err != nil {
		return nil, err
	}
	live := inVersion(stored, ref.Type)
	patched := &kube.Object{Object: overWire(kube.MergePatch(live.Object, overWire(patch)))}
	return s.update(ref, live, patched, manager)
}

func (s *Store) update(ref kube.Ref, live, next *kube.Object, manager string) (*kube.Object, error) {
	next, err := recordUpdate(live, next, manager)
	if err != nil {
		return nil, err
	}
	if err := s.admit(ref, next); err != nil {
		return nil, err
	}
	return s.commit(ref, next), nil
}

func (s *Store) apply(ref kube.Ref, obj *kube.Object, manager string) (*kube.Object, error) {
	next, err := s.applied(ref, obj, manager)
	if err != nil {
		return nil, err
	}
	return s.commit(ref, next), nil
}

// applied returns what an apply would store.
func (s *Store) applied(ref kube.Ref, obj *kube.Object, manager string) (*kube.Object, error) {
	live := ref.New()
	if stored := s.objects[keyOf(ref)]; stored != nil {
		live = inVersion(stored, ref.Type)
	} else if obj.GetUID() != "" {
		return nil, conflict(ref, "uid mismatch: the provided object specified a UID, and no existing object was found")
	}
	next, err := mergeApply(live, &kube.Object{Object: overWire(obj.Object)}, manager)
	if err != nil {
		return nil, err
	}
	return next, s.admit(ref, next)
}

// admit checks preconditions, fills in the metadata that the server owns, and validates the rest.
func (s *Store) admit(ref kube.Ref, next *kube.Object) error {
	if s.Mutate != nil {
		s.Mutate(next)
	}
	next.SetNamespace(ref.Namespace)
	for _, name := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		if value := reflect.ValueOf(kube.Value(next.Object, "metadata", name)); !value.IsValid() || value.Len() == 0 {
			delete(kube.Map(next.Object, "metadata"), name)
		}
	}
	if s.NoApply && ref.Type == kube.Namespace && len(next.GetAnnotations()) > 0 {
		return apierrors.NewBadRequest("a group takes no annotations")
	}
	if old := s.objects[keyOf(ref)]; old != nil {
		return admitUpdate(ref, old, next)
	}
	switch namespace := s.objects[keyOf(kube.Namespace.Named("", ref.Namespace))]; {
	case ref.Namespace == "":
	case namespace == nil:
		return apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, ref.Namespace)
	case namespace.GetDeletionTimestamp() != nil:
		return apierrors.NewForbidden(schema.GroupResource{Resource: ref.Kind}, ref.Name, errors.New("the namespace is being terminated"))
	}
	next.SetUID(types.UID(fmt.Sprintf("uid-%d", s.version+1)))
	next.SetCreationTimestamp(metav1.Now())
	next.SetDeletionTimestamp(nil)
	if ref.GroupKind().Group != "" {
		next.SetGeneration(1)
	}
	return validate(ref, next, nil)
}

func admitUpdate(ref kube.Ref, old, next *kube.Object) error {
	if version := next.GetResourceVersion(); version != "" && version != old.GetResourceVersion() {
		return conflict(ref, "the object has been modified; please apply your changes to the latest version and try again")
	}
	if next.GetUID() == "" {
		next.SetUID(old.GetUID())
	}
	next.SetResourceVersion(old.GetResourceVersion())
	next.SetCreationTimestamp(old.GetCreationTimestamp())
	next.SetDeletionTimestamp(old.GetDeletionTimestamp())
	next.SetGeneration(old.GetGeneration())
	if old.GetGeneration() > 0 && !reflect.DeepEqual(desiredState(old), desiredState(next)) {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	problems := validation.ValidateObjectMetaAccessorUpdate(next, old, field.NewPath("metadata"))
	if ref.Type == kube.Secret {
		problems = append(problems, validation.ValidateImmutableField(secretType(next), secretType(old), field.NewPath("type"))...)
	}
	immutable := []string{"roleRef"}
	if kube.Bool(old.Object, "immutable") {
		immutable = append(immutable, "data")
	}
	for _, name := range immutable {
		problems = append(problems, validation.ValidateImmutableField(next.Object[name], old.Object[name], field.NewPath(name))...)
	}
	return validate(ref, next, problems)
}

func secretType(secret *kube.Object) string {
	if name := kube.String(secret.Object, "type"); name != "" {
		return name
	}
	return "Opaque"
}

func validate(ref kube.Ref, obj *kube.Object, problems field.ErrorList) error {
	validName := validation.NameIsDNSSubdomain
	if ref.Type == kube.Namespace {
		validName = validation.NameIsDNSLabel
	}
	if ref.GroupKind().Group == "rbac.authorization.k8s.io" {
		validName = func(string, bool) []string { return nil }
	}
	problems = append(problems, validation.ValidateObjectMetaAccessor(obj, ref.Namespace != "", validName, field.NewPath("metadata"))...)
	if len(problems) > 0 {
		return apierrors.NewInvalid(ref.GroupKind(), ref.Name, problems)
	}
	return nil
}

// desiredState is the part of an object whose change raises its generation.
func desiredState(obj *kube.Object) kube.Fields {
	state := maps.Clone(obj.Object)
	for _, name := range []string{"apiVersion", "metadata", "status"} {
		delete(state, name)
	}
	return state
}

func (s *Store) delete(ref kube.Ref, uid types.UID) (*kube.Object, error) {
	old, err := s.existing(ref)
	if err != nil {
		return nil, err
	}
	if old.GetUID() != uid {
		return nil, conflict(ref, fmt.Sprintf("Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, old.GetUID()))
	}
	if old.GetDeletionTimestamp() != nil {
		return old, nil
	}
	next := old.DeepCopy()
	next.SetDeletionTimestamp(new(metav1.Now()))
	if old.GetGeneration() > 0 {
		next.SetGeneration(old.GetGeneration() + 1)
	}
	return s.commit(ref, next), nil
}

// commit stores next, or removes it if its deletion waits for no finalizer. A write that changes nothing gets no new version.
func (s *Store) commit(ref kube.Ref, next *kube.Object) *kube.Object {
	old := s.objects[keyOf(ref)]
	if old != nil && reflect.DeepEqual(old.Object, next.Object) {
		return old
	}
	s.version++
	next.SetResourceVersion(strconv.Itoa(s.version))
	if next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0 {
		delete(s.objects, keyOf(ref))
		s.publish(change{version: s.version, before: old})
	} else {
		s.objects[keyOf(ref)] = next
		s.publish(change{version: s.version, before: old, after: next})
	}
	return next
}

func conflict(ref kube.Ref, reason string) error {
	return apierrors.NewConflict(resourceOf(ref), ref.Name, errors.New(reason))
}

func resourceOf(ref kube.Ref) schema.GroupResource {
	return schema.GroupResource{Group: ref.GroupKind().Group, Resource: strings.ToLower(ref.Kind)}
}

// inVersion copies a stored object for a caller.
func inVersion(obj *kube.Object, t kube.Type) *kube.Object {
	copied := obj.DeepCopy()
	copied.SetAPIVersion(t.APIVersion)
	return copied
}

// overWire copies fields through JSON, so that Go types such as []string arrive as a server would see them.
func overWire(fields kube.Fields) kube.Fields {
	var copied kube.Fields
	body, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(body, &copied)
	}
	if err != nil {
		panic(fmt.Sprintf("kubetest: the request is not JSON: %v", err))
	}
	return copied
}
