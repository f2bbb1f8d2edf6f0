package argocd

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The values of the secret-type label for a repository, and for credentials that serve a URL prefix.
const (
	RepositoryType = "repository"
	templateType   = "repo-creds"
)

// Repository is the part of a repository Secret that is not secret.
type Repository struct {
	Name, URL, Type, Project        string
	Template                        bool
	Insecure, EnableOCI, EnableLFS  bool
	Proxy, Username                 string
	GitHubAppID, GitHubInstallation int64
	GitHubURL                       string
}

// RepositoryCredentials is the secret part of a repository Secret.
type RepositoryCredentials struct {
	Password, SSHPrivateKey, GitHubAppKey, ClientCertificate, ClientKey string
}

func (r Repository) secretType() string {
	if r.Template {
		return templateType
	}
	return RepositoryType
}

// Secret returns the declared fields, without credentials.
func (r Repository) Secret(namespace string) *kube.Object {
	secret := kube.Secret.Named(namespace, r.Name).New()
	secret.SetLabels(map[string]string{kinds.SecretTypeLabel: r.secretType()})
	for key, value := range map[string]string{
		"url": r.URL, "type": r.Type, "project": r.Project, "proxy": r.Proxy, "username": r.Username, "githubAppEnterpriseBaseUrl": r.GitHubURL,
	} {
		kube.SetSecretValue(secret, key, value)
	}
	for key, on := range map[string]bool{"insecure": r.Insecure, "enableOCI": r.EnableOCI, "enableLfs": r.EnableLFS} {
		if on {
			kube.SetSecretValue(secret, key, "true")
		}
	}
	if r.GitHubAppID != 0 {
		kube.SetSecretValue(secret, "githubAppID", strconv.FormatInt(r.GitHubAppID, 10))
		kube.SetSecretValue(secret, "githubAppInstallationID", strconv.FormatInt(r.GitHubInstallation, 10))
	}
	return secret
}

// ReadRepository is the inverse of Secret.
func ReadRepository(secret *kube.Object) Repository {
	value := func(key string) string { return kube.SecretValue(secret, key) }
	r := Repository{
		Name: secret.GetName(), URL: value("url"), Type: value("type"), Project: value("project"),
		Template: secret.GetLabels()[kinds.SecretTypeLabel] == templateType,
		Insecure: value("insecure") == "true", EnableOCI: value("enableOCI") == "true", EnableLFS: value("enableLfs") == "true",
		Proxy: value("proxy"), Username: value("username"), GitHubURL: value("githubAppEnterpriseBaseUrl"),
	}
	// A number that does not parse reads as absent, and so as drift.
	r.GitHubAppID, _ = strconv.ParseInt(value("githubAppID"), 10, 64)
	r.GitHubInstallation, _ = strconv.ParseInt(value("githubAppInstallationID"), 10, 64)
	return r
}

func (c RepositoryCredentials) values() map[string]string {
	// SSH refuses a key with CRLF or with no final newline, and file() easily gives either.
	key := func(pem string) string {
		if pem == "" {
			return ""
		}
		return kube.CleanText(pem) + "\n"
	}
	return map[string]string{
		"password": strings.TrimRight(c.Password, "\r\n"), "sshPrivateKey": key(c.SSHPrivateKey), "githubAppPrivateKey": key(c.GitHubAppKey),
		"tlsClientCertData": key(c.ClientCertificate), "tlsClientCertKey": key(c.ClientKey),
	}
}

// AddTo writes the credentials to a repository's Secret. It also writes the name that Helm knows the repository by.
func (c RepositoryCredentials) AddTo(secret *kube.Object) {
	kube.SetSecretValue(secret, "name", secret.GetName())
	for key, value := range c.values() {
		kube.SetSecretValue(secret, key, value)
	}
}

// DifferFrom reports whether live lacks a credential that is given, or holds one that we wrote and that is no longer given.
func (c RepositoryCredentials) DifferFrom(live *kube.Object) bool {
	ours := kube.FieldsOwnedBy(live, kube.FieldManager)
	for key, value := range c.values() {
		if value != kube.SecretValue(live, key) && (value != "" || ours.Has(fieldpath.MakePathOrDie("data", key))) {
			return true
		}
	}
	return false
}

// RefuseDuplicateRepository fails if another Secret has r's URL and project, as Argo CD would pick one of them at random.
func (h Hub) RefuseDuplicateRepository(ctx context.Context, r Repository) error {
	secrets, err := h.list(ctx, h.Clusters.Snapshot(), kube.Query{Type: kube.Secret, Labels: kinds.SecretTypeLabel + "=" + r.secretType()})
	if err != nil {
		return err
	}
	normalised := func(url string) string { return strings.TrimSuffix(strings.ToLower(url), ".git") }
	for _, secret := range secrets {
		other := ReadRepository(secret)
		sameScope := r.Template || other.Project == r.Project // A template's project is ignored.
		if other.Name != r.Name && sameScope && normalised(other.URL) == normalised(r.URL) {
			return fmt.Errorf("the hub already has %s, as %q: import it under that name, or delete it", r.URL, other.Name)
		}
	}
	return nil
}
