package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// ParseAPIVersion parses an apiVersion, and refuses one that no API server could serve.
func ParseAPIVersion(apiVersion string) (schema.GroupVersion, error) {
	gv, err := schema.ParseGroupVersion(apiVersion)
	badGroup := gv.Group != "" && len(validation.IsDNS1123Subdomain(gv.Group)) > 0
	if err != nil || badGroup || len(validation.IsDNS1035Label(gv.Version)) > 0 {
		return gv, fmt.Errorf(`%q is not an API version: write it as in a manifest, such as "v1" or "apps/v1"`, apiVersion)
	}
	// These are the only named groups without a dot. A CRD's group must have one.
	dotless := []string{"apps", "autoscaling", "batch", "policy"}
	if gv.Group != "" && !strings.Contains(gv.Group, ".") && !slices.Contains(dotless, gv.Group) {
		return gv, fmt.Errorf("no API group is called %q: write one of %q, or a group's full name", gv.Group, dotless)
	}
	return gv, nil
}

// servedKind is what discovery tells about one kind.
type servedKind struct {
	Type
	plural     string
	namespaced bool
	// groupKinds are all kinds in this version of the API.
	groupKinds []string
}

func (c *Client) collectionOf(ctx context.Context, t Type, namespace string) (collection, error) {
	gv, err := ParseAPIVersion(t.APIVersion)
	if err != nil {
		return collection{}, err
	}
	found, err := c.discoverCached(ctx, gv, t)
	if !found.namespaced {
		namespace = ""
	}
	return collection{found, namespace}, err
}

// discoverCached remembers only kinds that were found, because a missing CRD may be installed later.
func (c *Client) discoverCached(ctx context.Context, gv schema.GroupVersion, t Type) (servedKind, error) {
	cached, _ := c.kinds.Load(t)
	if found, ok := cached.(servedKind); ok {
		return found, nil
	}
	shared := c.discovering.DoChan(t.APIVersion+" "+t.Kind, func() (any, error) {
		// Other callers may be waiting for this request, so the first caller's cancellation must not end it.
		found, err := c.discover(context.WithoutCancel(ctx), gv, t)
		if err == nil {
			c.kinds.Store(t, found)
		}
		return found, err
	})
	select {
	case <-ctx.Done():
		return servedKind{}, fmt.Errorf("the API %s has not answered a request for its kinds: %w", gv, ctx.Err())
	case result := <-shared:
		found, _ := result.Val.(servedKind)
		return found, result.Err
	}
}

func apiRoot(group string) string {
	if group == "" {
		return "/api"
	}
	return "/apis"
}

// discover asks about one group only: a control plane can serve hundreds, and any of them can hang.
func (c *Client) discover(ctx context.Context, gv schema.GroupVersion, t Type) (servedKind, error) {
	served, err := c.getVersion(ctx, gv.String())
	if Classify(err) == NotYet && gv.Group != "" {
		if group, groupErr := c.getGroup(ctx, gv.Group); groupErr == nil && group.PreferredVersion.Version != gv.Version {
			err = NotYetf("the cluster serves %s, and not %s", group.PreferredVersion.GroupVersion, gv)
		}
	}
	if err != nil {
		return servedKind{}, err
	}
	// A name with a slash is a subresource, such as deployments/status, which can have its parent's kind.
	resources := slices.DeleteFunc(served.APIResources, func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") })
	kinds := MapSlice(resources, func(r metav1.APIResource) string { return r.Kind })
	if i := slices.Index(kinds, t.Kind); i >= 0 {
		return servedKind{Type: t, plural: resources[i].Name, namespaced: resources[i].Namespaced, groupKinds: kinds}, nil
	}
	return servedKind{}, missingKindError{missingKind(gv, t.Kind, resources)}
}

// missingKindError marks the API server's word that one version of an API lacks a kind.
type missingKindError struct{ error }

func (e missingKindError) Unwrap() error { return e.error }

func missingKind(gv schema.GroupVersion, kind string, resources []metav1.APIResource) error {
	const maxListed = 20
	var kinds []string
	for _, r := range resources {
		if lower := strings.ToLower(kind); lower == strings.ToLower(r.Kind) || lower == r.Name || slices.Contains(r.ShortNames, lower) {
			return fmt.Errorf("the API %s has no kind %q: write %q", gv, kind, r.Kind)
		}
		kinds = append(kinds, r.Kind)
	}
	slices.Sort(kinds)
	if len(kinds) > maxListed {
		kinds = append(kinds[:maxListed], "...")
	}
	reason := fmt.Sprintf("the API %s has no kind %q; it has %s", gv, kind, strings.Join(kinds, ", "))
	if !strings.Contains(gv.Group, ".") {
		// A CRD's group must hold a dot, so this group can never gain the kind.
		return errors.New(reason)
	}
	return &NotYetError{Reason: reason}
}

// Serves implements Store.
func (c *Client) Serves(ctx context.Context, t Type) error {
	_, err := c.collectionOf(ctx, t, "")
	return err
}

// ServedAs implements Store.
func (c *Client) ServedAs(ctx context.Context, t Type) (Type, error) {
	group, err := c.getGroup(ctx, t.GroupKind().Group)
	if err != nil {
		return Type{}, err
	}
	for _, version := range group.Versions {
		other := Type{version.GroupVersion, t.Kind}
		err := c.Serves(ctx, other)
		if _, missing := errors.AsType[missingKindError](err); !missing && Classify(err) != NotYet {
			return other, err
		}
	}
	return Type{}, NotYetf("no version of the API %s has the kind %q", group.Name, t.Kind)
}

func (c *Client) getVersion(ctx context.Context, apiVersion string) (metav1.APIResourceList, error) {
	root := apiRoot(Type{APIVersion: apiVersion}.GroupKind().Group)
	return getDiscovery(ctx, c, root, apiVersion, func(list metav1.APIResourceList) string { return list.GroupVersion })
}

func (c *Client) getGroup(ctx context.Context, name string) (metav1.APIGroup, error) {
	if name == "" {
		// The core API has one version, and no document of this form.
		return metav1.APIGroup{Name: "v1", Versions: []metav1.GroupVersionForDiscovery{{GroupVersion: "v1", Version: "v1"}}}, nil
	}
	return getDiscovery(ctx, c, "/apis", name, func(group metav1.APIGroup) string { return group.Name })
}

// getDiscovery reads the discovery document of an API. describes tells which API a document is about.
func getDiscovery[T any](ctx context.Context, c *Client, root, api string, describes func(T) string) (T, error) {
	document, err := retry(ctx, func(ctx context.Context) (document T, err error) {
		body, err := send(ctx, c.rest.Get().AbsPath(root, api).SetHeader("Accept", "application/json"))
		switch {
		case is404(err):
			err = NotYetf("the cluster does not serve the API %s; check the connection, and that its CRDs are installed", api)
		case err != nil:
			err = fmt.Errorf("asking the API %s for its kinds: %w", api, err)
		case json.Unmarshal(body, &document) != nil || describes(document) != api:
			err = unexpectedAnswer(describeAnswer(body), "the discovery document of the API "+api)
		}
		return document, err
	})
	return document, c.explained(err)
}

// DefinitionOf names the CRD of a type. The plural is a guess, which is right for nearly every kind.
func DefinitionOf(t Type) Ref {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(t.APIVersion, t.Kind))
	return CustomResourceDefinition.Named("", plural.GroupResource().String())
}
