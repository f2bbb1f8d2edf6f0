package fleet

import (
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// GitRepo is the declared part of a GitRepo. The tags are the fields of its spec.
type GitRepo struct {
	Namespace, Name     string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	Targets             []Target          `json:"-"`
	PollingInterval     time.Duration     `json:"-"`

	URL                 string       `json:"repo"`
	Branch              string       `json:"branch,omitempty"`
	Revision            string       `json:"revision,omitempty"`
	Paths               []string     `json:"paths,omitempty"`
	TargetNamespace     string       `json:"targetNamespace,omitempty"`
	ServiceAccount      string       `json:"serviceAccount,omitempty"`
	ClientSecret        string       `json:"clientSecretName,omitempty"`
	Paused              bool         `json:"paused"`
	KeepResources       bool         `json:"keepResources"`
	CorrectDrift        CorrectDrift `json:"correctDrift,omitzero"`
	ForceSyncGeneration int64        `json:"forceSyncGeneration,omitempty"`
}

// CorrectDrift is whether Fleet undoes changes that are made in a cluster.
type CorrectDrift struct {
	Enabled bool `json:"enabled"`
	Force   bool `json:"force"`
}

// IsZero keeps the block out of the manifest unless it is enabled.
func (c CorrectDrift) IsZero() bool { return !c.Enabled }

// Target selects clusters.
type Target struct {
	Name         string `json:"name,omitempty"`
	ClusterName  string `json:"clusterName,omitempty"`
	ClusterGroup string `json:"clusterGroup,omitempty"`
	// The selectors are in kubectl's syntax. An empty one matches everything, and a nil one is left out.
	ClusterSelector, ClusterGroupSelector *string `json:"-"`
}

// Object returns the declared fields only.
func (r GitRepo) Object() *kube.Object {
	obj := kinds.GitRepo.Named(r.Namespace, r.Name).New()
	kube.SetMetadata(obj, r.Labels, r.Annotations)
	spec := kube.Encode(r)
	if r.PollingInterval != 0 {
		// Fleet rewrites any other spelling to this one, which would show as drift.
		spec["pollingInterval"] = r.PollingInterval.String()
	}
	kube.SetList(spec, kube.MapSlice(r.Targets, Target.fields), "targets")
	obj.Object["spec"] = spec
	return obj
}

func (t Target) fields() kube.Fields {
	fields := kube.Encode(t)
	for key, selector := range map[string]*string{"clusterSelector": t.ClusterSelector, "clusterGroupSelector": t.ClusterGroupSelector} {
		if selector != nil {
			// The schema refuses a selector that SelectorFields cannot convert.
			fields[key], _ = kube.SelectorFields(*selector)
		}
	}
	return fields
}

// ReadGitRepo is the inverse of Object.
func ReadGitRepo(obj *kube.Object) GitRepo {
	spec := kube.Map(obj.Object, "spec")
	r := kube.Decode[GitRepo](spec)
	r.Namespace = obj.GetNamespace()
	r.Name = obj.GetName()
	r.Labels = obj.GetLabels()
	r.Annotations = obj.GetAnnotations()
	r.Targets = kube.MapSlice(kube.Maps(spec, "targets"), readTarget)
	// An interval that does not parse reads as absent, and so as drift.
	r.PollingInterval, _ = time.ParseDuration(kube.String(spec, "pollingInterval"))
	return r
}

func readTarget(fields kube.Fields) Target {
	t := kube.Decode[Target](fields)
	t.ClusterSelector = readSelector(fields, "clusterSelector")
	t.ClusterGroupSelector = readSelector(fields, "clusterGroupSelector")
	return t
}

// readSelector returns nil for a selector that is absent or not valid.
func readSelector(target kube.Fields, key string) *string {
	selector, err := kube.SelectorOf(kube.Map(target, key))
	if target[key] == nil || err != nil {
		return nil
	}
	return new(selector.String())
}

// GitCredentials are a user name with a password, or else an SSH key.
type GitCredentials struct{ Username, Password, SSHPrivateKey, KnownHosts string }

// Secret returns the credentials as a Secret. A Secret's type is immutable, so each type has its own name.
func (c GitCredentials) Secret(namespace, repo string) *kube.Object {
	if c.Username != "" {
		secret := kube.Secret.Named(namespace, repo+basicAuthSuffix).New()
		secret.Object["type"] = "kubernetes.io/basic-auth"
		kube.SetSecretValue(secret, "username", c.Username)
		kube.SetSecretValue(secret, "password", strings.TrimRight(c.Password, "\r\n"))
		return secret
	}
	secret := kube.Secret.Named(namespace, repo+sshAuthSuffix).New()
	secret.Object["type"] = "kubernetes.io/ssh-auth"
	kube.SetSecretValue(secret, "ssh-privatekey", kube.CleanText(c.SSHPrivateKey)+"\n")
	kube.SetSecretValue(secret, "known_hosts", kube.CleanText(c.KnownHosts))
	return secret
}

// What follows a GitRepo's name in the name of the Secret that we write for it.
const (
	basicAuthSuffix = "-basic-auth"
	sshAuthSuffix   = "-ssh-auth"
)

// IsOwnSecret reports whether secret is a name that GitCredentials.Secret gives for a GitRepo.
func IsOwnSecret(repo, secret string) bool {
	return secret == repo+basicAuthSuffix || secret == repo+sshAuthSuffix
}
