package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/dynamic"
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

func (c *Client) resource(ctx context.Context, t Type, namespace string) (api dynamic.ResourceInterface, namespaced bool, err error) {
	gv, err := ParseAPIVersion(t.APIVersion)
	if err != nil {
		return nil, false, err
	}
	found, err := c.discoverCached(ctx, gv, t)
	if err != nil {
		return nil, false, err
	}
	if !found.Namespaced {
		namespace = ""
	}
	return c.dynamic.Resource(gv.WithResource(found.Name)).Namespace(namespace), found.Namespaced, nil
}

// discoverCached remembers only kinds that were found, because a missing CRD may be installed later.
func (c *Client) discoverCached(ctx context.Context, gv schema.GroupVersion, t Type) (metav1.APIResource, error) {
	cached, _ := c.resources.Load(t)
	if found, ok := cached.(metav1.APIResource); ok {
		return found, nil
	}
	shared := c.discovering.DoChan(t.APIVersion+" "+t.Kind, func() (any, error) {
		// Other callers may be waiting for this request, so the first caller's cancellation must not end it.
		found, err := c.discover(context.WithoutCancel(ctx), gv, t.Kind)
		if err == nil {
			c.resources.Store(t, found)
		}
		return found, err
	})
	select {
	case <-ctx.Done():
		return metav1.APIResource{}, ctx.Err()
	case result := <-shared:
		found, _ := result.Val.(metav1.APIResource)
		return found, result.Err
	}
}

// discover asks about one group only: a control plane can serve hundreds, and any of them can hang.
func (c *Client) discover(ctx context.Context, gv schema.GroupVersion, kind string) (metav1.APIResource, error) {
	root := "/apis"
	if gv.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	if err := c.getJSON(ctx, &served, root, gv.String()); err != nil {
		if Classify(err) == NotYet && gv.Group != "" {
			var group metav1.APIGroup
			if c.getJSON(ctx, &group, root, gv.Group) == nil && group.PreferredVersion.Version != gv.Version {
				err = NotYetf("the cluster serves %s, and not %s", group.PreferredVersion.GroupVersion, gv)
			}
		}
		return metav1.APIResource{}, err
	}
	// A name with a slash is a subresource, such as deployments/status, which can have its parent's kind.
	resources := slices.DeleteFunc(served.APIResources, func(r metav1.APIResource) bool { return strings.Contains(r.Name, "/") })
	if i := slices.IndexFunc(resources, func(r metav1.APIResource) bool { return r.Kind == kind }); i >= 0 {
		return resources[i], nil
	}
	return metav1.APIResource{}, missingKind(gv, kind, resources)
}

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
	_, _, err := c.resource(ctx, t, "")
	return err
}

// ServedAs implements Store.
func (c *Client) ServedAs(ctx context.Context, t Type) (Type, error) {
	var group metav1.APIGroup
	if err := c.getJSON(ctx, &group, "/apis", t.GroupKind().Group); err != nil {
		return Type{}, err
	}
	for _, version := range group.Versions {
		other := Type{version.GroupVersion, t.Kind}
		if err := c.Serves(ctx, other); err == nil || Classify(err) == Transient {
			return other, err
		}
	}
	return Type{}, NotYetf("no version of the API %s has the kind %q", group.Name, t.Kind)
}

// getJSON reads one discovery document.
func (c *Client) getJSON(ctx context.Context, into any, root, api string) error {
	body, err := retry(ctx, func(ctx context.Context) ([]byte, error) {
		result := c.rest.Get().AbsPath(root, api).SetHeader("Accept", "application/json").Do(ctx)
		if hasCode(result.Error(), http.StatusNotFound) {
			return nil, NotYetf("the cluster does not serve the API %s; check the connection, and that its CRDs are installed", api)
		}
		body, _ := result.Raw()
		return body, result.Error()
	})
	if err == nil && json.Unmarshal(body, into) != nil {
		return errors.New("the server's answer is not from a Kubernetes API: check the connection's host")
	}
	return err
}

// DefinitionOf names the CRD of a type. The plural is a guess, which is right for nearly every kind.
func DefinitionOf(t Type) Ref {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(t.APIVersion, t.Kind))
	return CustomResourceDefinition.Named("", plural.GroupResource().String())
}

func hasCode(err error, code int32) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.Status().Code == code
}
