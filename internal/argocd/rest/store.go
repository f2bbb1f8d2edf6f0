package rest

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// collections maps each kind that the API serves as a Kubernetes object to its path, which is also its RBAC resource.
var collections = map[string]string{"Application": "applications", "ApplicationSet": "applicationsets", "AppProject": "projects"}

// withType sets apiVersion and kind, which the API leaves out of its responses.
func withType(t kube.Type, fields kube.Fields) *kube.Object {
	fields["apiVersion"] = t.APIVersion
	fields["kind"] = t.Kind
	return &kube.Object{Object: fields}
}

// escapeSegment escapes text as one path segment. The server decodes it as a query, where + means a space.
func escapeSegment(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

func pathOf(ref kube.Ref, suffix string, query url.Values) string {
	if query == nil {
		query = url.Values{}
	}
	switch ref.Type {
	case kinds.Application:
		query.Set("appNamespace", ref.Namespace)
	case kinds.ApplicationSet:
		query.Set("appsetNamespace", ref.Namespace)
	}
	path := "/api/v1/" + collections[ref.Kind]
	if ref.Name != "" {
		path += "/" + escapeSegment(ref.Name)
	}
	return path + suffix + "?" + query.Encode()
}

// Get implements kube.Store.
func (c *Client) Get(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	if ref.Type == kube.Secret {
		return c.getSecret(ctx, ref)
	}
	if err := Transport.RequireKind(ref.Kind); err != nil {
		return nil, err
	}
	obj, err := c.object(ctx, ref, http.MethodGet, pathOf(ref, "", nil), nil)
	if kube.Classify(err) != kube.Forbidden || ref.Type != kinds.Application {
		return obj, err
	}
	// Argo CD answers 403 for a missing Application, even to an administrator. A list shows whether it exists.
	listed, err := c.objects(ctx, ref.Type, pathOf(ref.Named(ref.Namespace, ""), "", url.Values{"name": {ref.Name}}))
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(listed, func(app *kube.Object) bool { return isObject(app.Object, ref) }); i >= 0 {
		return listed[i], nil // The list is cached and may be stale. The next read corrects that.
	}
	if err := c.requireGet(ctx, collections[ref.Kind], ref.Name+" exists"); err != nil {
		return nil, err
	}
	return nil, kube.NotFound(ref)
}

// requireGet fails if the account may not read a resource. Lists leave out what the account may not
// read, so only with this right does an empty list answer the question.
func (c *Client) requireGet(ctx context.Context, resource, question string) error {
	allowed, err := c.Allowed(ctx, "get", "", resource, "")
	if err != nil || allowed {
		return err
	}
	const message = "Argo CD's policy does not let this account get %[1]s, so it cannot tell whether %[2]s: " +
		"allow it `%[1]s, get` in argocd-rbac-cm"
	return kube.StatusError(http.StatusForbidden, fmt.Sprintf(message, resource, question))
}

// Allowed asks whether Argo CD's policy lets us act on a resource, everywhere or in a project that we can see.
func (c *Client) Allowed(ctx context.Context, action, _, resource, _ string) (bool, error) {
	ask := func(project string) (bool, error) {
		answer, err := c.call(ctx, http.MethodGet, "/api/v1/account/can-i/"+resource+"/"+action+"/"+escapeSegment(project)+"/*", nil)
		value := kube.String(answer, "value")
		if err == nil && value != "yes" && value != "no" {
			err = c.unexpected("a yes or a no about a permission")
		}
		return value == "yes", err
	}
	if allowed, err := ask("*"); allowed || err != nil {
		return allowed, err
	}
	projects, err := c.objects(ctx, kinds.AppProject, "/api/v1/projects")
	for _, project := range projects {
		if allowed, err := ask(project.GetName()); allowed || err != nil {
			return allowed, err
		}
	}
	return false, err
}

// Watch implements kube.Store.
func (*Client) Watch(context.Context, kube.Query, string) (watch.Interface, error) {
	return nil, notServed("A watch")
}

// Apply implements kube.Store.
func (*Client) Apply(context.Context, *kube.Object) (*kube.Object, error) {
	return nil, notServed("Server-side apply")
}

// Create implements kube.Store. It turns validation off, so that a broken source shows in the
// object's status, as it does over Kubernetes.
func (c *Client) Create(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	switch ref := kube.RefOf(obj); ref.Type {
	case kube.Secret:
		return c.writeSecret(ctx, obj, nil)
	case kinds.Application, kinds.ApplicationSet:
		return c.object(ctx, ref, http.MethodPost, "/api/v1/"+collections[ref.Kind]+"?validate=false", obj.Object)
	case kinds.AppProject:
		return c.createProject(ctx, obj)
	default:
		return nil, notServed("Writing a " + ref.Kind)
	}
}

// Patch implements kube.Store by reading, merging and writing. Only a project's update has a precondition.
// For other kinds, a change that someone else makes between the read and the write can be lost.
func (c *Client) Patch(ctx context.Context, ref kube.Ref, patch kube.Fields) (*kube.Object, error) {
	if ref.Type == kube.Secret && argocd.IsRESTRepositoryName(ref.Name) {
		return c.patchRepository(ctx, ref, patch)
	}
	live, err := c.Get(ctx, ref)
	if err != nil {
		return nil, err
	}
	if uid := kube.String(patch, "metadata", "uid"); uid != "" && uid != string(live.GetUID()) {
		return nil, kube.StatusError(http.StatusConflict, ref.String()+" has been replaced")
	}
	switch ref.Type {
	case kube.Secret:
		return c.writeSecret(ctx, &kube.Object{Object: kube.MergePatch(live.Object, patch)}, live)
	case kinds.Application:
		return c.patchApplication(ctx, live, patch)
	case kinds.ApplicationSet:
		return c.patchApplicationSet(ctx, live, patch)
	case kinds.AppProject:
		return c.patchProject(ctx, live, patch)
	default:
		return nil, notServed("Writing a " + ref.Kind)
	}
}

// Delete implements kube.Store.
func (c *Client) Delete(ctx context.Context, ref kube.Ref, uid types.UID) error {
	live, err := c.Get(ctx, ref)
	switch {
	case err != nil:
		return err
	case live.GetUID() != uid:
		return kube.StatusError(http.StatusConflict, ref.String()+" has been replaced")
	case ref.Type == kube.Secret:
		return c.deleteSecret(ctx, live)
	case ref.Type == kinds.Application:
		return c.DeleteApplication(ctx, live, false)
	}
	return c.remove(ctx, ref, pathOf(ref, "", nil))
}

// remove sends a DELETE. A failure is ignored if the object is gone, as when a retry follows a lost response.
func (c *Client) remove(ctx context.Context, ref kube.Ref, path string) error {
	answer, err := c.call(ctx, http.MethodDelete, path, nil)
	if err == nil && !isDeleteAnswer(answer) {
		err = c.unexpected("the deletion of " + ref.String())
	}
	if err != nil {
		if _, getErr := c.Get(ctx, ref); kube.Classify(getErr) == kube.Gone {
			return nil
		}
	}
	return err
}
