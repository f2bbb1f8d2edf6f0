package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const clustersPath = "/api/v1/clusters"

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
	for _, key := range []string{"proxyUrl", "disableCompression", "awsAuthConfig", "tlsClientConfig"} {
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
		path += "?" + url.Values{"updatedFields": updatedFields(r, live)}.Encode()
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

func isCluster(secret *kube.Object) bool {
	return secret.GetLabels()[kinds.SecretTypeLabel] == "cluster"
}

// updatedFields names what a write of r sets if it leaves the config alone. live may be nil.
func updatedFields(r argocd.Registration, live *kube.Object) []string {
	fields := []string{"labels", "annotations"}
	if live == nil {
		return fields
	}
	before := argocd.ReadRegistration(live)
	for field, same := range map[string]bool{
		"name": r.Name == before.Name, "project": r.Project == before.Project, "namespaces": slices.Equal(r.Namespaces, before.Namespaces),
		"clusterResources": r.ClusterResources == before.ClusterResources, "shard": reflect.DeepEqual(r.Shard, before.Shard),
	} {
		if !same {
			fields = append(fields, field)
		}
	}
	return fields
}
