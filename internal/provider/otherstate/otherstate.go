// Package otherstate reads which object a resource of another type stands for, from that resource's state.
// It returns no value of a Secret, and its errors quote no value.
package otherstate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Resource is the source of a moved block.
type Resource struct {
	// Ref has no name for a cluster or a repository of the argocd provider, which does not know its Secret.
	kube.Ref
	// UID is empty if the state has none.
	UID string
	// Managers are the field managers that the provider writes as.
	Managers []string
	// ClusterName and Server are those of a cluster Secret.
	ClusterName, Server string
	// IsCluster is set for an argocd_cluster, and for a Secret that is labelled as a cluster.
	IsCluster bool
	// Repository is set for a repository or a credential template.
	Repository *Repository
	// Declared is the manifest, if the state has one and it is no Secret.
	Declared *kube.Object
	// Own is set for a type of this provider.
	Own *Own
}

// Repository is what Argo CD finds a repository by. The URL is empty for a Secret whose data is not in state.
type Repository struct {
	URL, Project string
	Template     bool
}

const (
	// The SDK-based resources name no manager, so the API server takes one from their user agent.
	sdkManager    = "HashiCorp"
	argoCDManager = "argocd-server"
)

var readers = map[string]func(state kube.Fields) Resource{
	"kubernetes_manifest":           kubernetesManifest,
	"kubectl_manifest":              kubectlManifest,
	"kubernetes_secret":             kubernetesSecret,
	"kubernetes_secret_v1":          kubernetesSecret,
	"argocd_cluster":                argoCDCluster,
	"argocd_application":            argoCDObject(kinds.Application),
	"argocd_application_set":        argoCDObject(kinds.ApplicationSet),
	"argocd_project":                argoCDObject(kinds.AppProject),
	"argocd_repository":             argoCDRepository,
	"argocd_repository_credentials": argoCDTemplate,

	"idp_object":                 anyObject,
	"idp_argocd_application":     typedObject,
	"idp_argocd_application_set": typedObject,
	"idp_argocd_project":         typedObject,
	"idp_fleet_cluster":          typedObject,
	"idp_fleet_git_repo":         typedObject,
	"idp_spaces_control_plane":   typedObject,
	"spaces_control_plane":       typedObject,
	"idp_spaces_group":           typedObject,
	"idp_spaces_role_binding":    typedObject,
}

// Knows reports whether Read understands a type.
func Knows(typeName string) bool { return readers[typeName] != nil }

// Read parses the JSON of a resource's attributes.
func Read(typeName string, stateJSON []byte) (Resource, error) {
	var state kube.Fields
	if !Knows(typeName) || json.Unmarshal(stateJSON, &state) != nil {
		return Resource{}, fmt.Errorf("the state of this %s cannot be read", typeName)
	}
	r := readers[typeName](state)
	if r.Kind == "" || cmp.Or(r.Name, r.url()) == "" {
		return Resource{}, errors.New("its state does not name an object: apply once with the old resource, or use import in place of moved")
	}
	if redact.URL(r.url()) != r.url() || redact.Text(r.ClusterName) != r.ClusterName {
		return Resource{}, errors.New("its URL holds a credential, which would be stored in state: " +
			"take the credential out of the URL and apply that with the old provider, then move it")
	}
	return r, nil
}

// url is that of a cluster or a repository.
func (r Resource) url() string {
	if r.Repository != nil {
		return r.Repository.URL
	}
	return r.Server
}

// block reads a nested block, which is a list of one in the SDK and may be an object in the framework.
func block(state kube.Fields, name string) kube.Fields {
	if list := kube.Maps(state, name); len(list) > 0 {
		return list[0]
	}
	return kube.Map(state, name)
}

func fromManifest(manifest kube.Fields, managers ...string) Resource {
	obj := &kube.Object{Object: manifest}
	value := func(key string) string {
		return cmp.Or(kube.String(manifest, "stringData", key), kube.SecretValue(obj, key))
	}
	r := Resource{Ref: kube.RefOf(obj), UID: string(obj.GetUID()), Managers: managers}
	if r.Type != kube.Secret {
		r.Declared = obj
		return r
	}
	switch secretType := kube.String(manifest, "metadata", "labels", kinds.SecretTypeLabel); secretType {
	case "cluster":
		r.IsCluster, r.ClusterName, r.Server = true, value("name"), value("server")
	case "repository", "repo-creds":
		r.Repository = &Repository{URL: value("url"), Project: value("project"), Template: secretType != "repository"}
	}
	return r
}

func kubernetesManifest(state kube.Fields) Resource {
	// A dynamic value is stored beside its type.
	r := fromManifest(kube.Map(state, "manifest", "value"), cmp.Or(kube.String(block(state, "field_manager"), "name"), "Terraform"))
	r.UID = kube.String(state, "object", "value", "metadata", "uid") // One in the manifest was pasted, and may be any object's.
	return r
}

func kubectlManifest(state kube.Fields) Resource {
	objects, _ := kube.ParseDocuments(kube.String(state, "yaml_body"))
	if len(objects) == 0 {
		return Resource{}
	}
	r := fromManifest(objects[0].Object, cmp.Or(kube.String(state, "field_manager"), "kubectl"), "kubectl-client-side-apply", sdkManager)
	r.Namespace = cmp.Or(kube.String(state, "override_namespace"), r.Namespace, kube.String(state, "namespace"))
	objects[0].SetNamespace(r.Namespace)
	r.UID = cmp.Or(kube.String(state, "live_uid"), kube.String(state, "uid"))
	return r
}

func kubernetesSecret(state kube.Fields) Resource {
	return fromManifest(kube.Fields{"apiVersion": "v1", "kind": "Secret", "metadata": block(state, "metadata"), "stringData": state["data"]}, sdkManager)
}

func argoCDCluster(state kube.Fields) Resource {
	return Resource{
		Ref: kube.Ref{Type: kube.Secret}, Managers: []string{argoCDManager},
		IsCluster: true, ClusterName: kube.String(state, "name"), Server: kube.String(state, "server"),
	}
}

func argoCDRepository(state kube.Fields) Resource {
	repository := &Repository{URL: kube.String(state, "repo"), Project: kube.String(state, "project")}
	return Resource{Ref: kube.Ref{Type: kube.Secret}, Managers: []string{argoCDManager}, Repository: repository}
}

func argoCDTemplate(state kube.Fields) Resource {
	template := &Repository{URL: kube.String(state, "url"), Template: true}
	return Resource{Ref: kube.Ref{Type: kube.Secret}, Managers: []string{argoCDManager}, Repository: template}
}

func argoCDObject(kind kube.Type) func(kube.Fields) Resource {
	return func(state kube.Fields) Resource {
		metadata := block(state, "metadata")
		ref := kind.Named(kube.String(metadata, "namespace"), kube.String(metadata, "name"))
		return Resource{Ref: ref, UID: kube.String(metadata, "uid"), Managers: []string{argoCDManager}}
	}
}
