package rest

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The API finds a repository by its URL and project, and a credential template by its URL. A name is
// optional and need not be unique. So each is shown under the name that Argo CD derives from that key.

// repositoryAPI is the part of the API for repositories, or the one for credential templates.
type repositoryAPI struct{ secretType, path, urlField string }

var (
	repositoriesAPI = repositoryAPI{argocd.RepositoryType, "/api/v1/repositories", "repo"}
	templatesAPI    = repositoryAPI{argocd.TemplateType, "/api/v1/repocreds", "url"}
)

func repositoryAPIFor(secretName string) repositoryAPI {
	if argocd.IsRESTTemplateName(secretName) {
		return templatesAPI
	}
	return repositoriesAPI
}

func (api repositoryAPI) secretName(item kube.Fields) string {
	return argocd.Repository{
		URL: kube.String(item, api.urlField), Project: kube.String(item, "project"), Template: api == templatesAPI,
	}.RESTName()
}

// repositoryEntries lists the items of one of these APIs, or only those seen as secretName if that is set.
func (c *Client) repositoryEntries(ctx context.Context, api repositoryAPI, secretName string) ([]kube.Fields, error) {
	if item := c.knownRepository(ctx, secretName); item != nil {
		return []kube.Fields{ownFields(item)}, nil
	}
	items, err := c.allEntries(ctx, api.path, "repositories", api.urlField)
	if api == repositoriesAPI {
		for _, item := range items {
			c.repositoryPaths.Store(api.secretName(item), api.pathOf(kube.String(item, api.urlField), kube.String(item, "project")))
		}
	}
	items = slices.DeleteFunc(items, func(item kube.Fields) bool { return secretName != "" && api.secretName(item) != secretName })
	return kube.MapSlice(items, ownFields), err
}

// knownRepository asks for one repository that an earlier list has shown, and returns nil if that does not find it. Only a list
// can then tell, as Argo CD answers with a 403, or with the same URL in another project. It has no such read for a template.
func (c *Client) knownRepository(ctx context.Context, secretName string) kube.Fields {
	stored, _ := c.repositoryPaths.Load(secretName)
	path, known := stored.(string)
	if !known {
		return nil
	}
	item, err := c.call(kube.WithSingleRetry(ctx), http.MethodGet, path, nil)
	if err != nil || repositoriesAPI.secretName(item) != secretName {
		return nil
	}
	return item
}

// ownFields removes from item what a write must not send back.
func ownFields(item kube.Fields) kube.Fields {
	delete(item, "connectionState")
	// Some versions show the username, even a template's. Written back alone, it would count as the whole credential.
	delete(item, "username")
	if kube.Bool(item, argocd.InheritsKey) {
		for _, key := range []string{"githubAppID", "githubAppInstallationID", "githubAppEnterpriseBaseUrl", "useAzureWorkloadIdentity"} {
			delete(item, key)
		}
	}
	return item
}

func (c *Client) repositories(ctx context.Context, api repositoryAPI, secretName string) ([]*kube.Object, error) {
	items, err := c.repositoryEntries(ctx, api, secretName)
	return kube.MapSlice(items, func(item kube.Fields) *kube.Object { return c.repositorySecret(api, item) }), err
}

func (c *Client) repositorySecret(api repositoryAPI, item kube.Fields) *kube.Object {
	secret := kube.Secret.Named(c.namespace, api.secretName(item)).New()
	secret.SetLabels(map[string]string{kinds.SecretTypeLabel: api.secretType})
	for key, value := range item {
		if key == api.urlField {
			key = "url"
		}
		kube.SetSecretValue(secret, key, fmt.Sprint(value))
	}
	return secret
}

// fieldsOf turns the data of a Secret, or of a patch for one, into a merge patch for an item.
func (api repositoryAPI) fieldsOf(secret *kube.Object) kube.Fields {
	fields := kube.Fields{}
	for key, value := range kube.Map(secret.Object, "data") {
		switch text := kube.SecretValue(secret, key); {
		case value == nil:
			fields[key] = nil
		case key == "url":
			fields[api.urlField] = text
		case key == "githubAppID", key == "githubAppInstallationID":
			fields[key], _ = strconv.ParseInt(text, 10, 64)
		case key == "insecure", key == "enableOCI", key == "enableLfs":
			fields[key] = text == "true"
		default:
			fields[key] = text
		}
	}
	return fields
}

func (c *Client) createRepository(ctx context.Context, secret *kube.Object) (*kube.Object, error) {
	api := repositoryAPIFor(secret.GetName())
	return c.postRepository(ctx, api, api.fieldsOf(secret), false)
}

// patchRepository replaces the whole repository, which is the API's only update. That erases each
// credential that patch does not hold, as no read shows one.
func (c *Client) patchRepository(ctx context.Context, ref kube.Ref, patch kube.Fields) (*kube.Object, error) {
	api := repositoryAPIFor(ref.Name)
	found, err := c.repositoryEntries(ctx, api, ref.Name)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, kube.NotFound(ref)
	case patch["data"] == nil:
		return c.repositorySecret(api, found[0]), nil // The API keeps no labels or annotations.
	}
	live := found[0]
	declared := api.fieldsOf(&kube.Object{Object: patch})
	if kube.Bool(live, argocd.InheritsKey) {
		// The list mixes in the template's settings. Sending them back would stop them from following the template.
		maps.DeleteFunc(live, func(key string, _ any) bool {
			fromTemplate := []string{argocd.InheritsKey, "proxy", "enableOCI", "forceHttpBasicAuth", "insecureOCIForceHttp"}
			return slices.Contains(fromTemplate, key) || (key == "noProxy" && declared["proxy"] == nil)
		})
	}
	body := kube.MergePatch(live, declared)
	// An upsert, unlike a PUT, has Argo CD try a repository's new credential first. A template's PUT would store its URL escaped.
	written, err := c.postRepository(ctx, api, body, true)
	if err != nil || api != templatesAPI {
		return written, err
	}
	return written, c.replaceTwinTemplates(ctx, written, body)
}

// replaceTwinTemplates mends an upsert of a template whose Secret was not made by the API, which adds a second
// template for the same URL. A delete cannot choose between the two, so both go and the new one is made again.
func (c *Client) replaceTwinTemplates(ctx context.Context, template *kube.Object, body kube.Fields) error {
	twins, err := c.repositoryEntries(ctx, templatesAPI, template.GetName())
	if err != nil || len(twins) < 2 {
		return err
	}
	for range twins {
		// One delete too many would take the template of a shorter prefix.
		if _, err := c.call(kube.AtMostOnce(ctx), http.MethodDelete, repositoryPath(template), nil); err != nil {
			return fmt.Errorf("removing the earlier template for the same URL: %w", err)
		}
	}
	_, err = c.postRepository(ctx, templatesAPI, body, true)
	return err
}

func (c *Client) postRepository(ctx context.Context, api repositoryAPI, body kube.Fields, upsert bool) (*kube.Object, error) {
	answer, err := c.call(ctx, http.MethodPost, api.path+"?upsert="+strconv.FormatBool(upsert), body)
	if err != nil {
		return nil, err
	}
	if kube.String(answer, api.urlField) == "" {
		return nil, c.unexpected("the repository that was written")
	}
	return c.getSecret(ctx, kube.Secret.Named(c.namespace, api.secretName(body)))
}

func (api repositoryAPI) pathOf(repoURL, project string) string {
	path := api.path + "/" + escapeSegment(repoURL)
	if api == templatesAPI {
		return path
	}
	return path + "?" + url.Values{"appProject": {project}}.Encode()
}

func repositoryPath(secret *kube.Object) string {
	return repositoryAPIFor(secret.GetName()).pathOf(kube.SecretValue(secret, "url"), kube.SecretValue(secret, "project"))
}

// deleteRepository is not repeated, because Argo CD answers a delete of what is gone by deleting the nearest match:
// the template of a shorter prefix, or the same URL in another project.
func (c *Client) deleteRepository(ctx context.Context, secret *kube.Object) error {
	return c.remove(kube.AtMostOnce(ctx), kube.RefOf(secret), repositoryPath(secret))
}
