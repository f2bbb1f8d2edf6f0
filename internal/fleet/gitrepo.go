package fleet

import (
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// GitRepo is the declared part of a GitRepo.
type GitRepo struct {
	Namespace, Name                 string
	Labels, Annotations             map[string]string
	URL, Branch, Revision           string
	Paths                           []string
	Targets                         []Target
	TargetNamespace, ServiceAccount string
	ClientSecret                    string
	PollingInterval                 time.Duration
	Paused, KeepResources           bool
	CorrectDrift, ForceDrift        bool
	ForceSyncGeneration             int64
}

// Target picks clusters. A selector that is set and empty matches all, and one that is nil is no criterion.
type Target struct {
	Name, ClusterName, ClusterGroup       string
	ClusterSelector, ClusterGroupSelector *string
}

// Object holds the declared fields only.
func (r GitRepo) Object() *kube.Object {
	obj := kinds.GitRepo.Named(r.Namespace, r.Name).New()
	kube.SetMetadata(obj, r.Labels, r.Annotations)
	spec := kube.Fields{"repo": r.URL, "paused": r.Paused, "keepResources": r.KeepResources}
	obj.Object["spec"] = spec
	for key, value := range map[string]string{
		"branch": r.Branch, "revision": r.Revision, "targetNamespace": r.TargetNamespace, "serviceAccount": r.ServiceAccount, "clientSecretName": r.ClientSecret,
	} {
		kube.SetNonZero(spec, value, key)
	}
	if r.PollingInterval != 0 {
		spec["pollingInterval"] = r.PollingInterval.String() // As Fleet would rewrite it.
	}
	if r.CorrectDrift {
		spec["correctDrift"] = kube.Fields{"enabled": true, "force": r.ForceDrift}
	}
	kube.SetNonZero(spec, r.ForceSyncGeneration, "forceSyncGeneration")
	kube.SetList(spec, r.Paths, "paths")
	targets := make([]kube.Fields, len(r.Targets))
	for i, target := range r.Targets {
		targets[i] = target.fields()
	}
	kube.SetList(spec, targets, "targets")
	return obj
}

func (t Target) fields() kube.Fields {
	fields := kube.Fields{}
	kube.SetNonZero(fields, t.Name, "name")
	kube.SetNonZero(fields, t.ClusterName, "clusterName")
	kube.SetNonZero(fields, t.ClusterGroup, "clusterGroup")
	for key, selector := range map[string]*string{"clusterSelector": t.ClusterSelector, "clusterGroupSelector": t.ClusterGroupSelector} {
		if selector != nil {
			fields[key], _ = kube.SelectorFields(*selector) // The schema has checked it.
		}
	}
	return fields
}

// ReadGitRepo is the inverse of Object.
func ReadGitRepo(obj *kube.Object) GitRepo {
	spec := kube.Map(obj.Object, "spec")
	r := GitRepo{
		Namespace: obj.GetNamespace(), Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations(),
		URL: kube.String(spec, "repo"), Branch: kube.String(spec, "branch"), Revision: kube.String(spec, "revision"), Paths: kube.Strings(spec, "paths"),
		TargetNamespace: kube.String(spec, "targetNamespace"), ServiceAccount: kube.String(spec, "serviceAccount"), ClientSecret: kube.String(spec, "clientSecretName"),
		Paused: kube.Bool(spec, "paused"), KeepResources: kube.Bool(spec, "keepResources"),
		CorrectDrift: kube.Bool(spec, "correctDrift", "enabled"), ForceDrift: kube.Bool(spec, "correctDrift", "force"),
		ForceSyncGeneration: kube.Int(spec, "forceSyncGeneration"),
	}
	r.PollingInterval, _ = time.ParseDuration(kube.String(spec, "pollingInterval")) // Zero if it is absent.
	for _, target := range kube.Maps(spec, "targets") {
		selector := func(key string) *string {
			if parsed, err := kube.SelectorOf(kube.Map(target, key)); target[key] != nil && err == nil {
				return new(parsed.String())
			}
			return nil
		}
		r.Targets = append(r.Targets, Target{
			Name: kube.String(target, "name"), ClusterName: kube.String(target, "clusterName"), ClusterGroup: kube.String(target, "clusterGroup"),
			ClusterSelector: selector("clusterSelector"), ClusterGroupSelector: selector("clusterGroupSelector"),
		})
	}
	return r
}

// GitCredentials are a user name with a password, or else an SSH key.
type GitCredentials struct{ Username, Password, SSHPrivateKey, KnownHosts string }

// Secret is named after its type, which cannot change.
func (c GitCredentials) Secret(namespace, repo string) *kube.Object {
	if c.Username != "" {
		secret := kube.Secret.Named(namespace, repo+"-basic-auth").New()
		secret.Object["type"] = "kubernetes.io/basic-auth"
		kube.SetSecretValue(secret, "username", c.Username)
		kube.SetSecretValue(secret, "password", strings.TrimRight(c.Password, "\r\n"))
		return secret
	}
	secret := kube.Secret.Named(namespace, repo+"-ssh-auth").New()
	secret.Object["type"] = "kubernetes.io/ssh-auth"
	kube.SetSecretValue(secret, "ssh-privatekey", kube.CleanText(c.SSHPrivateKey)+"\n")
	kube.SetSecretValue(secret, "known_hosts", kube.CleanText(c.KnownHosts))
	return secret
}
