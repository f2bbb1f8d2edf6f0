package kubetest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Kind is a type that a Store serves. Two versions of one kind share their objects.
type Kind struct {
	kube.Type
	ClusterScoped bool
	Categories    []string
	// Plural is only for the catalog.
	Plural string
}

var builtIn = []Kind{
	{Type: kube.Namespace, ClusterScoped: true},
	{Type: kube.Secret},
	{Type: kube.ConfigMap},
	{Type: kube.Type{APIVersion: "v1", Kind: "Event"}},
	{Type: kube.Type{APIVersion: "v1", Kind: "ServiceAccount"}},
	{Type: kube.Type{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRole"}, ClusterScoped: true},
	{Type: kube.Type{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "ClusterRoleBinding"}, ClusterScoped: true},
	{Type: kube.Type{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}, ClusterScoped: true},
}

// Serve installs kinds.
func (s *Store) Serve(kinds ...Kind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, kind := range kinds {
		s.served[kind.Type] = kind
	}
}

// StopServing withdraws one version of a kind. Its objects stay.
func (s *Store) StopServing(t kube.Type) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.served, t)
}

// Serves implements kube.Store.
func (s *Store) Serves(ctx context.Context, t kube.Type) error {
	return s.handle(ctx, Request{Verb: Discover, Ref: t.Named("", "")}, func() error {
		_, err := s.kind(t)
		return err
	})
}

// ServedAs implements kube.Store.
func (s *Store) ServedAs(ctx context.Context, t kube.Type) (kube.Type, error) {
	found, err := s.discover(ctx, t, func(kind Kind) bool { return kind.GroupKind() == t.GroupKind() })
	if err != nil {
		return kube.Type{}, err
	}
	if len(found) == 0 {
		return kube.Type{}, kube.NotYetf("no version of the API %s has the kind %q", t.GroupKind().Group, t.Kind)
	}
	return found[0], nil
}

// Catalog implements kube.Store.
func (s *Store) Catalog(ctx context.Context) (kube.Catalog, error) {
	types, err := s.discover(ctx, kube.Type{}, func(Kind) bool { return true })
	s.mu.Lock()
	defer s.mu.Unlock()
	return kube.Catalog{Silent: s.Silent, Kinds: kube.MapSlice(types, func(t kube.Type) kube.CatalogKind {
		return kube.CatalogKind{Type: t, Namespaced: !s.served[t].ClusterScoped, Categories: s.served[t].Categories, Plural: s.served[t].Plural}
	})}, err
}

// discover returns one version of each kind that matches.
func (s *Store) discover(ctx context.Context, about kube.Type, matches func(Kind) bool) ([]kube.Type, error) {
	var found []kube.Type
	err := s.handle(ctx, Request{Verb: Discover, Ref: about.Named("", "")}, func() error {
		for kind := range maps.Values(s.served) {
			if matches(kind) {
				found = append(found, kind.Type)
			}
		}
		return nil
	})
	slices.SortFunc(found, func(a, b kube.Type) int {
		return cmp.Compare(a.Kind+" "+a.APIVersion, b.Kind+" "+b.APIVersion)
	})
	return slices.CompactFunc(found, func(a, b kube.Type) bool { return a.GroupKind() == b.GroupKind() }), err
}

func (s *Store) kind(t kube.Type) (Kind, error) {
	kind, ok := s.served[t]
	if !ok {
		return kind, kube.NotYetf("the API %s has no kind %q", t.APIVersion, t.Kind)
	}
	return kind, nil
}

// scoped drops the namespace of a cluster-scoped kind, and demands one of any other.
func (s *Store) scoped(ref kube.Ref) (kube.Ref, error) {
	kind, err := s.kind(ref.Type)
	switch {
	case err != nil:
		return ref, err
	case kind.ClusterScoped:
		ref.Namespace = ""
	case ref.Namespace == "":
		return ref, fmt.Errorf("%s is %w: give the namespace of %q", ref.Kind, kube.ErrNamespaced, ref.Name)
	}
	return ref, nil
}
