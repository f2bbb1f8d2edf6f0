package rest

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The API shows clusters and repositories, not their Secrets. This package makes Secrets of them,
// which lack what the API withholds: credentials, UIDs, and a repository's labels and annotations.

func (c *Client) getSecret(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	list := func(ctx context.Context) ([]*kube.Object, error) {
		return c.repositories(ctx, repositoryAPIFor(ref.Name), ref.Name)
	}
	if argocd.IsRESTSecretName(ref.Name) {
		if secret, err := c.knownCluster(ctx, ref.Name); secret != nil || err != nil {
			return secret, err
		}
		list = c.clusters
	}
	secrets, err := list(ctx)
	if err != nil {
		return nil, err
	}
	if secret := named(secrets, ref.Name); secret != nil {
		return secret, nil
	}
	return nil, kube.NotFound(ref)
}

func named(secrets []*kube.Object, name string) *kube.Object {
	if i := slices.IndexFunc(secrets, func(secret *kube.Object) bool { return secret.GetName() == name }); i >= 0 {
		return secrets[i]
	}
	return nil
}

// allEntries lists every cluster or every repository. An empty list of these holds nothing that only
// Argo CD could have sent, so it is believed only if the account may read them and a second list agrees.
func (c *Client) allEntries(ctx context.Context, path, resource, identity string) ([]kube.Fields, error) {
	items, err := c.entries(ctx, path, resource, identity)
	if err != nil || len(items) > 0 {
		return items, err
	}
	if err := c.requireGet(ctx, resource, "there are any"); err != nil {
		return nil, err
	}
	return c.entries(ctx, path, resource, identity)
}

func (c *Client) listSecrets(ctx context.Context, selector labels.Selector, byFields fields.Selector) ([]*kube.Object, error) {
	if name, one := byFields.RequiresExactMatch("metadata.name"); one {
		secret, err := c.getSecret(ctx, kube.Secret.Named(c.namespace, name))
		if kube.Classify(err) == kube.Gone {
			return nil, nil
		}
		return []*kube.Object{secret}, err
	}
	switch kind, _ := selector.RequiresExactMatch(kinds.SecretTypeLabel); kind {
	case "cluster":
		return c.clusters(ctx)
	case argocd.RepositoryType:
		return c.repositories(ctx, repositoriesAPI, "")
	case argocd.TemplateType:
		return c.repositories(ctx, templatesAPI, "")
	}
	clusters, err := c.clusters(ctx)
	if err != nil {
		return nil, err
	}
	repositories, err := c.repositories(ctx, repositoriesAPI, "")
	return append(clusters, repositories...), err
}

// writeSecret creates a cluster or a repository if live is nil, and updates a cluster otherwise.
func (c *Client) writeSecret(ctx context.Context, secret, live *kube.Object) (*kube.Object, error) {
	switch {
	case isCluster(secret):
		return c.writeCluster(ctx, secret, live)
	case argocd.IsRESTRepositoryName(secret.GetName()):
		return c.createRepository(ctx, secret)
	}
	return nil, notServed("This Secret")
}

func (c *Client) deleteSecret(ctx context.Context, secret *kube.Object) error {
	if !isCluster(secret) {
		return c.deleteRepository(ctx, secret)
	}
	return c.remove(ctx, kube.RefOf(secret), clustersPath+"/"+escapeSegment(argocd.ServerOf(secret)))
}
