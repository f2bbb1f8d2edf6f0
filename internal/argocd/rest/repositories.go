package rest

import (
	"context"
	"fmt"
	"net/http"
	"strconv"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const repositoriesPath = "/api/v1/repositories"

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
