package argocd

import (
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The values of the secret-type label for a repository, and for credentials that serve a URL prefix.
const (
	RepositoryType = "repository"
	TemplateType   = "repo-creds"
)

// InheritsKey is set, in a repository Secret that was read through Argo CD's API, if the repository has
// no credential of its own and uses a template's.
const InheritsKey = "inheritedCreds"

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
		return TemplateType
	}
	return RepositoryType
}

// ShownByAPI returns the part of r that Argo CD's API shows, under the name that it is seen by there.
func (r Repository) ShownByAPI() Repository {
	if r.Template {
		r = Repository{URL: r.URL, Template: true}
	}
	r.Name = r.RESTName()
	r.Username = ""
	return r
}

// OwnName is the name in a repository Secret's data, by which a Helm chart's dependency may refer to it. It may be empty.
func OwnName(secret *kube.Object) string { return kube.SecretValue(secret, "name") }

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
	isOn := func(key string) bool {
		on, _ := strconv.ParseBool(value(key))
		return on
	}
	r := Repository{
		Name: secret.GetName(), URL: value("url"), Type: value("type"), Project: value("project"),
		Template: secret.GetLabels()[kinds.SecretTypeLabel] == TemplateType,
		Insecure: isOn("insecure"), EnableOCI: isOn("enableOCI"), EnableLFS: isOn("enableLfs"),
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

// AddTo writes the credentials to a repository's Secret.
func (c RepositoryCredentials) AddTo(secret *kube.Object) {
	for key, value := range c.values() {
		kube.SetSecretValue(secret, key, value)
	}
}

// DifferFrom reports whether live has another value for a credential that is given.
func (c RepositoryCredentials) DifferFrom(live *kube.Object) bool {
	for key, value := range c.values() {
		if value != "" && value != kube.SecretValue(live, key) {
			return true
		}
	}
	return false
}

// Dropped reports whether live holds a credential that this provider wrote and that is no longer given.
func (c RepositoryCredentials) Dropped(live *kube.Object) bool {
	for key, value := range c.values() {
		if value == "" && kube.SecretValue(live, key) != "" && !holdsForOthers(live, key) {
			return true
		}
	}
	return false
}

// HasGitHubAppKeyOfOthers reports whether live holds a GitHub App's key that no write of ours would remove.
func HasGitHubAppKeyOfOthers(live *kube.Object) bool {
	return holdsForOthers(live, "githubAppPrivateKey")
}

// OutrankedIn names a credential that live would keep after a write of c, and that Argo CD would use in place of c's.
func (c RepositoryCredentials) OutrankedIn(live *kube.Object) string {
	given, kept := c.values(), ""
	for _, key := range []string{"password", "bearerToken", "sshPrivateKey", "githubAppPrivateKey"} {
		if given[key] != "" {
			return kept
		}
		if kept == "" && holdsForOthers(live, key) {
			kept = key
		}
	}
	return ""
}

func holdsForOthers(live *kube.Object, key string) bool {
	return kube.SecretValue(live, key) != "" && !kube.FieldsOwnedBy(live, kube.FieldManager).Has(fieldpath.MakePathOrDie("data", key))
}
