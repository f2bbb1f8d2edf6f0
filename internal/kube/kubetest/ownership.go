package kubetest

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// mergeSchema makes every list atomic, as in Argo CD's CRDs, except the two that every kind's metadata merges by item.
const mergeSchema = `types:
- name: object
  map:
    fields: [{name: metadata, type: {namedType: metadata}}]
    elementType: {namedType: deduced}
- name: metadata
  map:
    fields:
    - {name: labels, type: {map: {elementType: {scalar: string}}}}
    - {name: annotations, type: {map: {elementType: {scalar: string}}}}
    - {name: finalizers, type: {list: {elementType: {scalar: string}, elementRelationship: associative}}}
    - {name: ownerReferences, type: {list: {elementType: {namedType: owner}, elementRelationship: associative, keys: [uid]}}}
    elementType: {namedType: deduced}
- name: owner
  map:
    fields: [{name: uid, type: {scalar: string}}]
    elementType: {namedType: atomic}
    elementRelationship: atomic
- name: atomic
  scalar: untyped
  list: {elementType: {namedType: atomic}, elementRelationship: atomic}
  map: {elementType: {namedType: atomic}, elementRelationship: atomic}
- name: deduced
  scalar: untyped
  list: {elementType: {namedType: atomic}, elementRelationship: atomic}
  map: {elementType: {namedType: deduced}, elementRelationship: separable}
`

var objectType = func() typed.ParseableType {
	parser, err := typed.NewParser(mergeSchema)
	if err != nil {
		panic(err)
	}
	return parser.Type("object")
}()

// schemaless gives the API server's field manager what it needs to handle unstructured objects.
type schemaless struct {
	managedfields.TypeConverter
	runtime.ObjectConvertor
}

func (schemaless) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	return objectType.FromUnstructured(asObject(obj).Object, options...)
}

func (schemaless) ConvertToVersion(obj runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	current := obj.GetObjectKind().GroupVersionKind()
	wanted, ok := target.KindForGroupVersionKinds([]schema.GroupVersionKind{current})
	if !ok || wanted == current {
		return obj, nil
	}
	return inVersion(asObject(obj), kube.Type{APIVersion: wanted.GroupVersion().String()}), nil
}

func (schemaless) Default(runtime.Object) {}

func (schemaless) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	obj := &kube.Object{}
	obj.SetGroupVersionKind(kind)
	return obj, nil
}

func fieldManager(obj *kube.Object) (*managedfields.FieldManager, error) {
	kind := obj.GroupVersionKind()
	s := schemaless{TypeConverter: managedfields.NewDeducedTypeConverter()}
	return managedfields.NewDefaultCRDFieldManager(s, s, s, s, kind, kind.GroupVersion(), "", nil)
}

// mergeApply is a forced server-side apply.
func mergeApply(live, applied *kube.Object, manager string) (*kube.Object, error) {
	fields, err := fieldManager(live)
	if err != nil {
		return nil, err
	}
	merged, err := fields.Apply(live, applied, manager, true)
	if err != nil {
		return nil, err
	}
	return asObject(merged).DeepCopy(), nil
}

// recordUpdate gives manager the fields in which next differs from live.
func recordUpdate(live, next *kube.Object, manager string) (*kube.Object, error) {
	fields, err := fieldManager(live)
	if err != nil {
		return nil, err
	}
	updated, err := fields.Update(live, next, manager)
	if err != nil {
		return nil, err
	}
	return asObject(updated), nil
}

func asObject(obj runtime.Object) *kube.Object {
	object, ok := obj.(*kube.Object)
	if !ok {
		panic(fmt.Sprintf("kubetest: %T is not unstructured", obj))
	}
	return object
}
