package argocd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// DefaultProject is that of an Application that names none.
const DefaultProject = "default"

// Application is the declared part of an Application, or of an ApplicationSet's template. The tags are the fields of its spec.
type Application struct {
	Name                string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	Finalizers          []string          `json:"-"`
	Sources             []Source          `json:"-"`
	// SourceList writes a single source as a list, which Argo CD treats as it does several.
	SourceList bool        `json:"-"`
	Extra      kube.Fields `json:"-"`

	Project           string      `json:"project"`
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

// FitsArguments is false for a value that only extra can hold.
func (d Destination) FitsArguments() bool { return (d.Server == "") != (d.Name == "") }

// SyncPolicy is when and how an Application is synced.
type SyncPolicy struct {
	Automated   *Automated  `json:"automated,omitempty"`
	SyncOptions SyncOptions `json:"syncOptions,omitempty"`
	Retry       *Retry      `json:"retry,omitempty"`
}

// IsZero keeps an empty policy out of the manifest.
func (p SyncPolicy) IsZero() bool { return kube.EncodesEmpty(p) }

// SyncOptions each have the form Name=value.
type SyncOptions []string

// FitsArguments is false for a value that only extra can hold.
func (o SyncOptions) FitsArguments() bool {
	return !slices.ContainsFunc(o, func(option string) bool { return !strings.Contains(option, "=") })
}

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

// FitsArguments is false for a value that only extra can hold.
func (r Retry) FitsArguments() bool { return r.Limit >= -1 }

// Backoff is the pause between the attempts of a sync.
type Backoff struct {
	Duration    string `json:"duration,omitempty"`
	Factor      *int64 `json:"factor,omitempty"`
	MaxDuration string `json:"maxDuration,omitempty"`
}

// FitsArguments is false for a value that only extra can hold.
func (b Backoff) FitsArguments() bool {
	return (b.Factor == nil || *b.Factor >= 1) && isDuration(cmp.Or(b.Duration, "0s")) && isDuration(cmp.Or(b.MaxDuration, "0s"))
}

func isDuration(text string) bool {
	duration, err := time.ParseDuration(text)
	return err == nil && duration >= 0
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

// FitsArguments is false for a value that only extra can hold.
func (d IgnoreDifference) FitsArguments() bool { return d.Kind != "" }

// Object returns the declared fields only, in the form that Argo CD would normalise them to.
func (a Application) Object(namespace string) *kube.Object {
	obj := kinds.Application.Named(namespace, a.Name).New()
	kube.SetMetadata(obj, a.Labels, a.Annotations)
	kube.SetList(obj.Object, a.Finalizers, "metadata", "finalizers")
	obj.Object["spec"] = specs.Joined(a.specOfArguments(), a.Extra)
	return obj
}

func (a Application) specOfArguments() kube.Fields {
	spec := kube.Encode(a)
	if len(a.Sources) == 1 && !a.SourceList {
		spec["source"] = a.Sources[0].fields()
	} else {
		kube.SetList(spec, kube.MapSlice(a.Sources, Source.fields), "sources")
	}
	return spec
}

// Check fails if a field is given twice, or if one in an Extra would override an argument. block is "" or
// names the block that holds the arguments, with a final dot.
func (a Application) Check(block string) error {
	for i, source := range a.Sources {
		if err := specs.CheckExtra(kube.Encode(source), source.Extra, fmt.Sprintf("%ssource[%d].extra", block, i)); err != nil {
			return err
		}
	}
	own := a.specOfArguments()
	if err := specs.CheckExtra(own, a.Extra, block+"extra"); err != nil {
		return err
	}
	whole := specs.Joined(own, a.Extra)
	a.Sources = kube.MapSlice(a.Sources, func(source Source) Source {
		source.Extra = nil
		return source
	})
	if found := overrides(a.specOfArguments(), whole); len(found) > 0 {
		return fmt.Errorf("%sextra sets %s, so Argo CD would ignore %s: remove one of the two", block, found[0].field, found[0].ignored)
	}
	return nil
}

// ReadApplication returns what Argo CD acts on, as far as the struct has fields for it. It fills no Extra.
func ReadApplication(obj *kube.Object) Application {
	spec := kube.Map(obj.Object, "spec")
	a := kube.Decode[Application](spec)
	a.Name, a.Labels, a.Annotations = obj.GetName(), obj.GetLabels(), obj.GetAnnotations()
	a.Sources = kube.MapSlice(SourcesOf(spec), kube.Decode[Source])
	if isSwitchedOff(spec) {
		a.Automated = nil
	}
	return a
}

// SourcesOf returns the sources that count. Argo CD ignores source where there is a list, even one of a single item.
func SourcesOf(spec kube.Fields) []kube.Fields {
	list := kube.Maps(spec, "sources")
	if source := kube.Map(spec, "source"); source != nil && len(list) == 0 {
		return []kube.Fields{source}
	}
	return list
}

// isSwitchedOff reports whether automated sync is configured but off, which is how the UI turns it off.
func isSwitchedOff(spec kube.Fields) bool {
	return kube.Value(spec, "syncPolicy", "automated", "enabled") == false
}
