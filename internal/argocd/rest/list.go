package rest

import (
	"context"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ListsNarrowly implements kube.NarrowLister. Argo CD 2.14 and 3.2 filter Applications by name, labels and project,
// and not by owner or destination.
func (*Client) ListsNarrowly(t kube.Type) bool { return t == kinds.Application }

// List implements kube.Store. It returns no resource version, so a wait polls.
func (c *Client) List(ctx context.Context, query kube.Query) (objects []*kube.Object, _ string, err error) {
	byLabels, err := labels.Parse(query.Labels)
	if err != nil {
		return nil, "", err
	}
	byFields, err := fields.ParseSelector(query.Fields)
	switch {
	case err != nil:
	case query.Type == kube.Secret:
		objects, err = c.listSecrets(ctx, byLabels, byFields)
	case collections[query.Kind] != "":
		objects, err = c.listObjects(ctx, query, filtersOf(query, byFields))
	default:
		err = notServed("A " + query.Kind)
	}
	if err != nil {
		return nil, "", err
	}
	return slices.DeleteFunc(objects, func(obj *kube.Object) bool {
		own := fields.Set{"metadata.name": obj.GetName(), kinds.ProjectField: kube.String(obj.Object, "spec", "project")}
		return !byLabels.Matches(labels.Set(obj.GetLabels())) || !byFields.Matches(own)
	}), "", nil
}

// filtersOf returns the part of a query that Argo CD can apply itself.
func filtersOf(query kube.Query, byFields fields.Selector) url.Values {
	filters := url.Values{}
	if query.Labels != "" && query.Type != kinds.AppProject {
		filters.Set("selector", query.Labels)
	}
	for field, parameter := range map[string]string{"metadata.name": "name", kinds.ProjectField: "projects"} {
		if value, exact := byFields.RequiresExactMatch(field); exact && query.Type == kinds.Application {
			filters.Set(parameter, value)
		}
	}
	if query.Namespace == "" {
		filters.Del("name") // Argo CD would stop at the first namespace that has one.
	}
	return filters
}

func (c *Client) listObjects(ctx context.Context, query kube.Query, filters url.Values) ([]*kube.Object, error) {
	all, filtered := query.Named(query.Namespace, ""), len(filters) > 0
	objects, err := c.objects(ctx, query.Type, pathOf(all, "", filters))
	if err != nil || len(objects) > 0 {
		return objects, err
	}
	err = c.requireGet(ctx, collections[query.Kind], "there are any")
	if !filtered || kube.Classify(err) != kube.Forbidden {
		return nil, err
	}
	// A policy that names single objects lets the account get less than a project, and only a list shows that.
	// The API returns just the fields that are asked for, where it can.
	visible, listErr := c.objects(ctx, query.Type, pathOf(all, "", url.Values{"fields": {"metadata.resourceVersion,items.metadata.name"}}))
	if listErr != nil || len(visible) > 0 {
		return nil, listErr
	}
	return nil, err
}
