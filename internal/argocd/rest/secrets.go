package rest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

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
	list, resource := c.repositories, "repositories"
	if argocd.IsRESTSecretName(ref.Name) {
		list, resource = c.clusters, "clusters"
	}
	secrets, err := list(ctx)
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets {
		if secret.GetName() == ref.Name {
			return secret, nil
		}
	}
	if len(secrets) > 0 {
		return nil, kube.NotFound(ref)
	}
	return nil, c.absent(ctx, ref, resource)
}

func (c *Client) listSecrets(ctx context.Context, selector labels.Selector) ([]*kube.Object, error) {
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
	listed, err := c.call(ctx, http.MethodGet, clustersPath, nil)
	var secrets []*kube.Object
	for _, item := range kube.Maps(listed, "items") {
		// The hub is listed even when it has no Secret.
		implicit := item["server"] == kinds.InClusterServer && item["name"] == kinds.InClusterName &&
			item["labels"] == nil && item["annotations"] == nil
		if !implicit {
			secrets = append(secrets, c.clusterSecret(item))
		}
	}
	return secrets, err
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
	return c.clusterSecret(answer), nil
}

func (c *Client) repositories(ctx context.Context) ([]*kube.Object, error) {
	listed, err := c.call(ctx, http.MethodGet, repositoriesPath, nil)
	var secrets []*kube.Object
	for _, item := range kube.Maps(listed, "items") {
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
	if _, err := c.call(ctx, http.MethodPost, repositoriesPath+"?upsert="+strconv.FormatBool(live != nil), body); err != nil {
		return nil, err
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
