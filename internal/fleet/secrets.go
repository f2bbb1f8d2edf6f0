package fleet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// What follows a GitRepo's name in the names of the Secrets that we write for it.
const (
	basicAuthSuffix = "-basic-auth"
	sshAuthSuffix   = "-ssh-auth"
	helmAuthSuffix  = "-helm-auth"
)

// GitCredentials are a user name with a password, or else an SSH key.
type GitCredentials struct{ Username, Password, SSHPrivateKey, KnownHosts string }

// Secret returns the credentials as a Secret. A Secret's type is immutable, so each type has its own name.
func (c GitCredentials) Secret(namespace, repo string) *kube.Object {
	if c.Username != "" {
		secret := kube.Secret.Named(namespace, repo+basicAuthSuffix).New()
		secret.Object["type"] = "kubernetes.io/basic-auth"
		setLogin(secret, c.Username, c.Password)
		return secret
	}
	secret := kube.Secret.Named(namespace, repo+sshAuthSuffix).New()
	secret.Object["type"] = "kubernetes.io/ssh-auth"
	kube.SetSecretValue(secret, "ssh-privatekey", kube.CleanText(c.SSHPrivateKey)+"\n")
	kube.SetSecretValue(secret, "known_hosts", kube.CleanText(c.KnownHosts))
	return secret
}

// HelmCredentials are for the chart repositories that a GitRepo's folders name. CA is PEM, and may be empty.
type HelmCredentials struct{ Username, Password, CA string }

// Secret returns the credentials as a Secret.
func (c HelmCredentials) Secret(namespace, repo string) *kube.Object {
	secret := kube.Secret.Named(namespace, repo+helmAuthSuffix).New()
	setLogin(secret, c.Username, c.Password)
	kube.SetSecretValue(secret, "cacerts", c.CA)
	return secret
}

func setLogin(secret *kube.Object, username, password string) {
	kube.SetSecretValue(secret, "username", username)
	kube.SetSecretValue(secret, "password", strings.TrimRight(password, "\r\n"))
}

// SecretsOf names the Secrets with credentials that a GitRepo uses. repo may be nil.
func SecretsOf(repo *kube.Object) (names []string) {
	if repo == nil {
		return nil
	}
	for _, field := range []string{"clientSecretName", "helmSecretName"} {
		if name := kube.String(repo.Object, "spec", field); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// AsPrerequisites has Secrets written before their GitRepo, which is declared as repo. Fleet polls as soon as it sees
// a GitRepo, and a poll that fails for want of a Secret stays in the status until the next.
func AsPrerequisites(repo *kube.Object, secrets ...*kube.Object) lifecycle.Prerequisites {
	usedBy := func(stored, secret *kube.Object) bool { return slices.Contains(SecretsOf(stored), secret.GetName()) }
	return lifecycle.Prerequisites{Objects: secrets, UsedBy: usedBy, Misdirects: func(stored, secret *kube.Object) bool {
		return usedBy(stored, secret) && recipientOf(stored, secret) != recipientOf(repo, secret)
	}}
}

var gitHost = regexp.MustCompile(`^(?:\w+://)?(?:[^/@]*@)?([^/:]*)`)

// recipientOf says to whom Fleet sends a GitRepo's Secret.
func recipientOf(repo, secret *kube.Object) string {
	if strings.HasSuffix(secret.GetName(), helmAuthSuffix) {
		return kube.String(repo.Object, "spec", "helmRepoURLRegex")
	}
	return gitHost.FindStringSubmatch(kube.String(repo.Object, "spec", "repo"))[1]
}

// IsOwnSecret reports whether secret is a name that we give to a Secret of a GitRepo.
func IsOwnSecret(repo, secret string) bool {
	return slices.Contains([]string{repo + basicAuthSuffix, repo + sshAuthSuffix, repo + helmAuthSuffix}, secret)
}

// secretHashes are the annotations in which Fleet notes what a GitRepo's Secrets hold. An earlier release imported
// them as the user's, so a configuration may declare one. Fleet puts its own value back after each write.
func secretHashes(repo *kube.Object) (keys []string) {
	for key := range repo.GetAnnotations() {
		if slices.Contains(kinds.FleetSecretHashAnnotations, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func keepSecretHashes(desired, _, live *kube.Object) {
	for _, key := range secretHashes(desired) {
		if live != nil && kube.Annotation(live, key) != "" {
			kube.Annotate(desired, key, kube.Annotation(live, key))
		}
	}
}

func ignoreSecretHashes(declared, live *kube.Object) {
	for _, key := range secretHashes(declared) {
		kube.Annotate(live, key, kube.Annotation(declared, key))
	}
}
