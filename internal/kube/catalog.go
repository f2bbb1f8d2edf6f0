package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Catalog is every kind of an API whose objects can be listed and deleted, each in its preferred version.
type Catalog struct {
	Kinds []CatalogKind
	// Silent lists the API versions whose own server does not answer, so that their kinds are not known.
	Silent []string
}

// CatalogKind is one kind of a Catalog.
type CatalogKind struct {
	Type
	Namespaced bool
	// Categories are such as Crossplane's "managed".
	Categories []string
	Plural     string
}

// Definition names the kind's CRD, if it has one.
func (k CatalogKind) Definition() Ref {
	return CustomResourceDefinition.Named("", k.Plural+"."+k.GroupKind().Group)
}

// InCategory returns the types that are in a category.
func (c Catalog) InCategory(category string) []Type {
	var found []Type
	for _, kind := range c.Kinds {
		if slices.Contains(kind.Categories, category) {
			found = append(found, kind.Type)
		}
	}
	return found
}

// discoveryIndex is the answer at /apis: an APIGroupDiscoveryList, which is the same in v2 and v2beta1, or from
// a server without aggregated discovery an APIGroupList.
type discoveryIndex struct {
	Kind       string            `json:"kind"`
	Legacy     []metav1.APIGroup `json:"groups"`
	Aggregated []struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		// Versions has the preferred version first.
		Versions []struct {
			Version   string `json:"version"`
			Freshness string `json:"freshness"`
			Resources []struct {
				Resource     string                  `json:"resource"`
				ResponseKind metav1.GroupVersionKind `json:"responseKind"`
				Scope        string                  `json:"scope"`
				Verbs        []string                `json:"verbs"`
				Categories   []string                `json:"categories"`
			} `json:"resources"`
		} `json:"versions"`
	} `json:"items"`
}

// Catalog implements Store.
func (c *Client) Catalog(ctx context.Context) (Catalog, error) {
	index, err := c.discoveryIndex(ctx)
	if err != nil {
		return Catalog{}, fmt.Errorf("listing the cluster's APIs: %w", err)
	}
	b := catalogBuilder{seen: map[schema.GroupKind]bool{}}
	versions := index.undescribed()
	for i := 0; i < len(versions); i++ {
		apiVersion := versions[i]
		err := c.addVersion(ctx, &b, apiVersion)
		if isUnserved(err) {
			if remaining, removed := c.confirmRemoved(ctx, apiVersion); removed {
				// Another version may have taken over its objects.
				versions = append(versions, slices.DeleteFunc(remaining, func(v string) bool { return slices.Contains(versions, v) })...)
				continue
			}
		}
		if err != nil {
			return Catalog{}, fmt.Errorf("listing the kinds of the API %s: %w", apiVersion, err)
		}
	}
	for _, group := range index.Aggregated {
		for _, version := range group.Versions {
			apiVersion := group.Metadata.Name + "/" + version.Version
			if version.Freshness == "Stale" {
				b.Silent = append(b.Silent, apiVersion)
				continue
			}
			for _, r := range version.Resources {
				b.add(CatalogKind{Type{apiVersion, r.ResponseKind.Kind}, r.Scope == "Namespaced", r.Categories, r.Resource}, r.Verbs)
			}
		}
	}
	return b.Catalog, nil
}

func (c *Client) discoveryIndex(ctx context.Context) (discoveryIndex, error) {
	const accept = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
		"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"
	const wanted = "the list of its APIs"
	index, err := retry(ExpectingList(ctx), func(ctx context.Context) (index discoveryIndex, err error) {
		body, err := send(ctx, c.rest.Get().AbsPath("/apis").SetHeader("Accept", accept))
		switch {
		case is404(err):
			err = unexpectedAnswer("a 404", wanted)
		case err == nil && (json.Unmarshal(body, &index) != nil || !index.listsAPIs()):
			err = unexpectedAnswer(describeAnswer(body), wanted)
		}
		return index, err
	})
	return index, c.explained(err)
}

// listsAPIs is false for an empty index, as every API server has some groups.
func (i discoveryIndex) listsAPIs() bool {
	return (i.Kind == "APIGroupDiscoveryList" && len(i.Aggregated) > 0) || (i.Kind == "APIGroupList" && len(i.Legacy) > 0)
}

// undescribed returns the API versions whose kinds the index does not hold.
func (i discoveryIndex) undescribed() []string {
	versions := []string{"v1"}
	for _, group := range i.Legacy {
		versions = append(versions, MapSlice(group.Versions, func(v metav1.GroupVersionForDiscovery) string { return v.GroupVersion })...)
	}
	return versions
}

// addVersion reads the discovery document of one API version.
func (c *Client) addVersion(ctx context.Context, b *catalogBuilder, apiVersion string) error {
	served, err := c.getVersion(ctx, apiVersion)
	if err != nil {
		return err
	}
	for _, r := range served.APIResources {
		if isSubresource := strings.Contains(r.Name, "/"); !isSubresource {
			b.add(CatalogKind{Type{apiVersion, r.Kind}, r.Namespaced, r.Categories, r.Name}, r.Verbs)
		}
	}
	return nil
}

// catalogBuilder keeps the first version of each kind.
type catalogBuilder struct {
	Catalog
	seen map[schema.GroupKind]bool
}

func (b *catalogBuilder) add(kind CatalogKind, verbs []string) {
	if !b.seen[kind.GroupKind()] && slices.Contains(verbs, "list") && slices.Contains(verbs, "delete") {
		b.seen[kind.GroupKind()] = true
		b.Kinds = append(b.Kinds, kind)
	}
}
