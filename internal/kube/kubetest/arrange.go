package kubetest

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The methods in this file act as someone other than the provider. They skip the log, the hooks and NoApply.

// OtherManager is the field manager of Put and Edit.
const OtherManager = "someone-else"

// Parse reads one object, or a patch, from YAML.
func Parse(t testing.TB, yaml string) *kube.Object {
	t.Helper()
	objects, err := kube.ParseDocuments(yaml)
	if err != nil || len(objects) != 1 {
		t.Fatalf("found %d objects and the error %v in:\n%s", len(objects), err, yaml)
	}
	return objects[0]
}

// Put applies an object from YAML as OtherManager. It adds the object's kind and namespace if they are missing.
func (s *Store) Put(yaml string) *kube.Object {
	s.t.Helper()
	return s.PutAs(OtherManager, Parse(s.t, yaml))
}

// PutAs is Put for any field manager.
func (s *Store) PutAs(manager string, obj *kube.Object) *kube.Object {
	s.t.Helper()
	ref := kube.RefOf(obj)
	if ref.Namespace != "" {
		s.AddNamespace(ref.Namespace)
	}
	return s.arrange(ref, func() (*kube.Object, error) {
		if _, ok := s.served[ref.Type]; !ok {
			s.served[ref.Type] = Kind{Type: ref.Type, ClusterScoped: ref.Namespace == ""}
		}
		return s.apply(ref, obj, manager)
	})
}

// AddNamespace creates a namespace unless it exists.
func (s *Store) AddNamespace(name string) {
	s.t.Helper()
	if ref := kube.Namespace.Named("", name); s.Object(ref) == nil {
		s.PutAs(OtherManager, ref.New())
	}
}

// Edit sends a merge patch, written in YAML, as OtherManager.
func (s *Store) Edit(ref kube.Ref, patch string) *kube.Object {
	s.t.Helper()
	return s.EditAs(OtherManager, ref, patch)
}

// EditAs is Edit for any field manager.
func (s *Store) EditAs(manager string, ref kube.Ref, patch string) *kube.Object {
	s.t.Helper()
	fields := Parse(s.t, patch).Object
	return s.arrange(ref, func() (*kube.Object, error) { return s.patch(ref, fields, manager) })
}

// Remove deletes an object. One that has finalizers stays until an Edit removes them.
func (s *Store) Remove(ref kube.Ref) {
	s.t.Helper()
	s.arrange(ref, func() (*kube.Object, error) {
		obj, err := s.existing(ref)
		if err != nil {
			return nil, err
		}
		return s.delete(ref, obj.GetUID())
	})
}

// Object returns a copy of a stored object, or nil if there is none.
func (s *Store) Object(ref kube.Ref) *kube.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.objects[keyOf(ref)].DeepCopy()
}

func (s *Store) arrange(ref kube.Ref, write func() (*kube.Object, error)) *kube.Object {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	obj, err := write()
	if err != nil {
		s.t.Fatalf("arranging %s: %v", ref, err)
	}
	return obj.DeepCopy()
}
