package argocd

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Application is the declared part of an Application, or of an ApplicationSet's template.
type Application struct {
	Name                string
	Labels, Annotations map[string]string
	Project             string
	Sources             []Source
	Destination         Destination
	Automated           *Automated
	SyncOptions         []string
	Retry               *Retry
	IgnoreDifferences   []IgnoreDifference
}

// Destination has a Server or a Name.
type Destination struct{ Server, Name, Namespace string }

// Automated turns on automated sync.
type Automated struct{ Prune, SelfHeal, AllowEmpty bool }

// Retry is how a failed sync is tried again.
type Retry struct {
	Limit, Factor         int64
	Duration, MaxDuration string
}

// IgnoreDifference names fields that do not make an object OutOfSync.
type IgnoreDifference struct {
	Group                 string   `json:"group,omitempty"`
	Kind                  string   `json:"kind"`
	Namespace             string   `json:"namespace,omitempty"`
	Name                  string   `json:"name,omitempty"`
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// Object holds the declared fields only, in the form that Argo CD would normalise them to.
func (a Application) Object(namespace string) *kube.Object {
	obj := kinds.Application.Named(namespace, a.Name).New()
	kube.SetMetadata(obj, a.Labels, a.Annotations)
	spec := kube.Fields{"project": a.Project, "destination": kube.Fields{}}
	obj.Object["spec"] = spec
	if len(a.Sources) == 1 {
		spec["source"] = a.Sources[0].fields()
	} else {
		kube.SetList(spec, kube.MapSlice(a.Sources, Source.fields), "sources")
	}
	kube.SetNonZero(spec, a.Destination.Server, "destination", "server")
	kube.SetNonZero(spec, a.Destination.Name, "destination", "name")
	kube.SetNonZero(spec, a.Destination.Namespace, "destination", "namespace")
	if auto := a.Automated; auto != nil {
		// Written even when false, so that turning one on by hand is drift.
		kube.Set(spec, kube.Fields{"prune": auto.Prune, "selfHeal": auto.SelfHeal, "allowEmpty": auto.AllowEmpty}, "syncPolicy", "automated")
	}
	kube.SetList(spec, a.SyncOptions, "syncPolicy", "syncOptions")
	if retry := a.Retry; retry != nil {
		kube.Set(spec, retry.Limit, "syncPolicy", "retry", "limit")
		kube.SetNonZero(spec, retry.Duration, "syncPolicy", "retry", "backoff", "duration")
		kube.SetNonZero(spec, retry.Factor, "syncPolicy", "retry", "backoff", "factor")
		kube.SetNonZero(spec, retry.MaxDuration, "syncPolicy", "retry", "backoff", "maxDuration")
	}
	kube.SetList(spec, kube.MapSlice(a.IgnoreDifferences, IgnoreDifference.Fields), "ignoreDifferences")
	return obj
}

// ReadApplication is the inverse of Object.
func ReadApplication(obj *kube.Object) Application {
	spec := kube.Map(obj.Object, "spec")
	destination, policy := kube.Map(spec, "destination"), kube.Map(spec, "syncPolicy")
	a := Application{
		Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations(),
		Project:           kube.String(spec, "project"),
		Sources:           kube.MapSlice(kube.Maps(spec, "sources"), readSource),
		Destination:       Destination{kube.String(destination, "server"), kube.String(destination, "name"), kube.String(destination, "namespace")},
		SyncOptions:       kube.Strings(policy, "syncOptions"),
		IgnoreDifferences: kube.MapSlice(kube.Maps(spec, "ignoreDifferences"), readIgnoreDifference),
	}
	if source := kube.Map(spec, "source"); source != nil && len(a.Sources) == 0 {
		a.Sources = []Source{readSource(source)}
	}
	if auto := kube.Map(policy, "automated"); auto != nil && auto["enabled"] != false {
		a.Automated = &Automated{kube.Bool(auto, "prune"), kube.Bool(auto, "selfHeal"), kube.Bool(auto, "allowEmpty")}
	}
	if retry := kube.Map(policy, "retry"); retry != nil {
		a.Retry = &Retry{
			Limit: kube.Int(retry, "limit"), Factor: kube.Int(retry, "backoff", "factor"),
			Duration: kube.String(retry, "backoff", "duration"), MaxDuration: kube.String(retry, "backoff", "maxDuration"),
		}
	}
	return a
}

func (d IgnoreDifference) Fields() kube.Fields {
	fields := kube.Fields{}
	kube.SetNonZero(fields, d.Group, "group")
	kube.SetNonZero(fields, d.Kind, "kind")
	kube.SetNonZero(fields, d.Namespace, "namespace")
	kube.SetNonZero(fields, d.Name, "name")
	kube.SetList(fields, d.JSONPointers, "jsonPointers")
	kube.SetList(fields, d.JQPathExpressions, "jqPathExpressions")
	kube.SetList(fields, d.ManagedFieldsManagers, "managedFieldsManagers")
	return fields
}

func readIgnoreDifference(f kube.Fields) IgnoreDifference {
	return IgnoreDifference{
		Group: kube.String(f, "group"), Kind: kube.String(f, "kind"), Namespace: kube.String(f, "namespace"), Name: kube.String(f, "name"),
		JSONPointers: kube.Strings(f, "jsonPointers"), JQPathExpressions: kube.Strings(f, "jqPathExpressions"),
		ManagedFieldsManagers: kube.Strings(f, "managedFieldsManagers"),
	}
}
