package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The API shows clusters and repositories, not their Secrets. This file makes Secrets of them,
// which lack what the API withholds: credentials, UIDs, and a repository's labels and annotations.

const (
	clustersPath     = "/api/v1/clusters"
	repositoriesPath = "/api/v1/repositories"
)

func (c *Client) getSecret(ctx context.Context, ref kube.Ref) (*kube.Object, error) {
	// A repository's Secret is named after the repository. The plan refuses names that look like a cluster Secret's.
	list := c.repositories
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

// knownCluster asks for one cluster by its URL, and returns nil if that does not find it. A Secret's name
// holds only a hash of the URL, so the first read of a run has to list every cluster.
func (c *Client) knownCluster(ctx context.Context, name string) (*kube.Object, error) {
	stored, _ := c.servers.Load(name)
	server, known := stored.(string)
	if !known {
		return nil, nil //nolint:nilnil // The caller goes on to list every cluster.
	}
	items, err := c.entries(ctx, clustersPath+"?"+url.Values{"server": {server}}.Encode(), "clusters", "server")
	return named(c.clusterSecrets(items), name), err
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
		return c.repositories(ctx)
	}
	clusters, err := c.clusters(ctx)
	if err != nil {
		return nil, err
	}
	repositories, err := c.repositories(ctx)
	return append(clusters, repositories...), err
}

func (c *Client) clusters(ctx context.Context) ([]*kube.Object, error) {
	items, err := c.allEntries(ctx, clustersPath, "clusters", "server")
	return c.clusterSecrets(items), err
}

func (c *Client) clusterSecrets(items []kube.Fields) []*kube.Object {
	var secrets []*kube.Object
	for _, item := range items {
		// The hub is listed even when it has no Secret.
		implicit := item["server"] == kinds.InClusterServer && item["name"] == kinds.InClusterName &&
			item["labels"] == nil && item["annotations"] == nil
		if !implicit {
			secrets = append(secrets, c.clusterSecret(item))
		}
	}
	return secrets
}

func (c *Client) clusterSecret(cluster kube.Fields) *kube.Object {
	r := argocd.Registration{
		Name: kube.String(cluster, "name"), Project: kube.String(cluster, "project"),
		Labels: kube.StringMap(cluster, "labels"), Annotations: kube.StringMap(cluster, "annotations"),
		Namespaces: kube.Strings(cluster, "namespaces"), ClusterResources: kube.Bool(cluster, "clusterResources"),
	}
	if cluster["shard"] != nil {
		r.Shard = new(kube.Int(cluster, "shard"))
	}
	server := kube.String(cluster, "server")
	secret := r.Secret(kube.Secret.Named(c.namespace, argocd.RESTSecretName(server)))
	kube.SetSecretValue(secret, "server", server)
	visible := kube.Fields{}
	for _, key := range []string{"proxyUrl", "disableCompression", "awsAuthConfig"} {
		if value := kube.Value(cluster, "config", key); value != nil {
			visible[key] = value
		}
	}
	if text, err := json.Marshal(visible); err == nil && len(visible) > 0 {
		kube.SetSecretValue(secret, argocd.VisibleConfigKey, string(text))
	}
	c.servers.Store(secret.GetName(), server)
	return secret
}

func (c *Client) writeCluster(ctx context.Context, secret, live *kube.Object) (*kube.Object, error) {
	r := argocd.ReadRegistration(secret)
	server := argocd.ServerOf(secret)
	config := kube.SecretValue(secret, "config")
	userLabels := secret.GetLabels()
	delete(userLabels, kinds.SecretTypeLabel)
	body := kube.Fields{
		"server": server, "name": r.Name, "project": r.Project, "namespaces": r.Namespaces, "clusterResources": r.ClusterResources,
		"shard": r.Shard, "labels": userLabels, "annotations": secret.GetAnnotations(),
	}
	method, path := http.MethodPost, clustersPath
	if live != nil {
		method, path = http.MethodPut, clustersPath+"/"+escapeSegment(server)
	}
	if config == "" {
		// The API never returns the credential, so an update of all fields would erase it.
		path += "?updatedFields=labels&updatedFields=annotations"
	} else {
		body["config"] = json.RawMessage(config)
	}
	answer, err := c.call(ctx, method, path, body)
	if err != nil {
		return nil, err
	}
	if strings.TrimRight(kube.String(answer, "server"), "/") != strings.TrimRight(server, "/") {
		return nil, c.unexpected("the cluster that was written")
	}
	return c.clusterSecret(answer), nil
}

func (c *Client) repositories(ctx context.Context) ([]*kube.Object, error) {
	items, err := c.allEntries(ctx, repositoriesPath, "repositories", "repo")
	var secrets []*kube.Object
	for _, item := range items {
		secret := kube.Secret.Named(c.namespace, kube.String(item, "name")).New()
		secret.SetLabels(map[string]string{kinds.SecretTypeLabel: argocd.RepositoryType})
		kube.SetSecretValue(secret, "url", kube.String(item, "repo"))
		for key, value := range item {
			if _, nested := value.(kube.Fields); !nested && key != "repo" && key != "inheritedCreds" {
				kube.SetSecretValue(secret, key, fmt.Sprint(value))
			}
		}
		secrets = append(secrets, secret)
	}
	return secrets, err
}

func (c *Client) writeRepository(ctx context.Context, secret, live *kube.Object) (*kube.Object, error) {
	body := kube.Fields{}
	for key := range kube.Map(secret.Object, "data") {
		text := kube.SecretValue(secret, key)
		switch key {
		case "url":
			body["repo"] = text
		case "githubAppID", "githubAppInstallationID":
			body[key], _ = strconv.ParseInt(text, 10, 64)
		case "insecure", "enableOCI", "enableLfs", "forceHttpBasicAuth", "insecureIgnoreHostKey":
			body[key] = text == "true"
		default:
			body[key] = text
		}
	}
	// An upsert, unlike a PUT, has Argo CD try the new credential first.
	answer, err := c.call(ctx, http.MethodPost, repositoriesPath+"?upsert="+strconv.FormatBool(live != nil), body)
	if err != nil {
		return nil, err
	}
	if kube.String(answer, "repo") == "" {
		return nil, c.unexpected("the repository that was written")
	}
	return c.getSecret(ctx, kube.RefOf(secret))
}

func isCluster(secret *kube.Object) bool {
	return secret.GetLabels()[kinds.SecretTypeLabel] == "cluster"
}

// writeSecret creates the cluster or repository if live is nil, and updates it otherwise.
func (c *Client) writeSecret(ctx context.Context, secret, live *kube.Object) (*kube.Object, error) {
	switch {
	case isCluster(secret):
		return c.writeCluster(ctx, secret, live)
	case secret.GetLabels()[kinds.SecretTypeLabel] == argocd.RepositoryType:
		return c.writeRepository(ctx, secret, live)
	}
	return nil, notServed("This Secret")
}

func (c *Client) deleteSecret(ctx context.Context, secret *kube.Object) error {
	query := url.Values{"appProject": {kube.SecretValue(secret, "project")}}
	path := repositoriesPath + "/" + escapeSegment(kube.SecretValue(secret, "url")) + "?" + query.Encode()
	if isCluster(secret) {
		path = clustersPath + "/" + escapeSegment(argocd.ServerOf(secret))
	}
	return c.remove(ctx, kube.RefOf(secret), path)
}
