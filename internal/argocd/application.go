package argocd

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Application is the declared part of an Application, or of an ApplicationSet's template. The tags are the fields of its spec.
type Application struct {
	Name                string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`

	Project           string      `json:"project"`
	Sources           []Source    `json:"sources,omitempty"`
	Destination       Destination `json:"destination"`
	SyncPolicy        `json:"syncPolicy,omitzero"`
	IgnoreDifferences []IgnoreDifference `json:"ignoreDifferences,omitempty"`
}

// Destination is where an Application deploys. It has either a Server or a Name.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// SyncPolicy is when and how an Application is synced.
type SyncPolicy struct {
	Automated   *Automated `json:"automated,omitempty"`
	SyncOptions []string   `json:"syncOptions,omitempty"`
	Retry       *Retry     `json:"retry,omitempty"`
}

// IsZero keeps an empty policy out of the manifest.
func (p SyncPolicy) IsZero() bool { return kube.EncodesEmpty(p) }

// Automated turns on automated sync. Its fields are written even when false, so that turning one on by hand is drift.
type Automated struct {
	Prune      bool `json:"prune"`
	SelfHeal   bool `json:"selfHeal"`
	AllowEmpty bool `json:"allowEmpty"`
}

// Retry is how a failed sync is tried again.
type Retry struct {
	Limit   int64   `json:"limit"`
	Backoff Backoff `json:"backoff,omitzero"`
}

// Backoff is the pause between the attempts of a sync.
type Backoff struct {
	Duration    string `json:"duration,omitempty"`
	Factor      int64  `json:"factor,omitempty"`
	MaxDuration string `json:"maxDuration,omitempty"`
}

// IgnoreDifference names fields that do not make an object OutOfSync.
// Its JSON is also part of the settings record, which is a released format.
type IgnoreDifference struct {
	Group                 string   `json:"group,omitempty"`
	Kind                  string   `json:"kind,omitempty"`
	Namespace             string   `json:"namespace,omitempty"`
	Name                  string   `json:"name,omitempty"`
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// Object returns the declared fields only, in the form that Argo CD would normalise them to.
func (a Application) Object(namespace string) *kube.Object {
	obj := kinds.Application.Named(namespace, a.Name).New()
	kube.SetMetadata(obj, a.Labels, a.Annotations)
	spec := kube.Encode(a)
	if len(a.Sources) == 1 {
		delete(spec, "sources")
		spec["source"] = kube.Encode(a.Sources[0])
	}
	obj.Object["spec"] = spec
	return obj
}

// ReadApplication is the inverse of Object.
func ReadApplication(obj *kube.Object) Application {
	spec := kube.Map(obj.Object, "spec")
	a := kube.Decode[Application](spec)
	a.Name = obj.GetName()
	a.Labels = obj.GetLabels()
	a.Annotations = obj.GetAnnotations()
	if source := kube.Map(spec, "source"); source != nil && len(a.Sources) == 0 {
		a.Sources = []Source{kube.Decode[Source](source)}
	}
	if kube.Value(spec, "syncPolicy", "automated", "enabled") == false {
		a.Automated = nil
	}
	return a
}
