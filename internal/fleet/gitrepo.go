package fleet

import (
	"encoding/base64"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// GitRepo is the declared part of a GitRepo. The tags are the fields of its spec.
type GitRepo struct {
	Namespace, Name     string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	Targets             []Target          `json:"-"`
	PollingInterval     time.Duration     `json:"-"`
	// CA is PEM.
	CA    string      `json:"-"`
	Extra kube.Fields `json:"-"`

	URL                 string       `json:"repo"`
	Branch              string       `json:"branch,omitempty"`
	Revision            string       `json:"revision,omitempty"`
	Paths               []string     `json:"paths,omitempty"`
	TargetNamespace     string       `json:"targetNamespace,omitempty"`
	ServiceAccount      string       `json:"serviceAccount,omitempty"`
	ClientSecret        string       `json:"clientSecretName,omitempty"`
	HelmSecret          string       `json:"helmSecretName,omitempty"`
	HelmRepoURLRegex    string       `json:"helmRepoURLRegex,omitempty"`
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

// FitsArguments is false for a value that only extra can hold.
func (c CorrectDrift) FitsArguments() bool { return c.Enabled || !c.Force }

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
	obj.Object["spec"] = specs.Joined(r.specOfArguments(), r.Extra)
	return obj
}

// CheckExtra fails if Extra sets a field that an argument sets too.
func (r GitRepo) CheckExtra() error { return specs.CheckExtra(r.specOfArguments(), r.Extra, "extra") }

func (r GitRepo) specOfArguments() kube.Fields {
	spec := kube.Encode(r)
	kube.SetNonZero(spec, base64.StdEncoding.EncodeToString([]byte(r.CA)), "caBundle")
	if r.PollingInterval != 0 {
		// Fleet rewrites any other spelling to this one, which would show as drift.
		spec["pollingInterval"] = r.PollingInterval.String()
	}
	kube.SetList(spec, kube.MapSlice(r.Targets, Target.fields), "targets")
	return spec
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

// SplitGitRepo is the inverse of Object. What no argument can hold exactly goes to Extra, and the fields of earlierExtra stay there.
func SplitGitRepo(obj *kube.Object, earlierExtra kube.Fields) GitRepo {
	spec := kube.Map(obj.Object, "spec")
	leave := specs.Leaving(earlierExtra)
	_, badRegex := regexp.Compile(kube.String(spec, "helmRepoURLRegex"))
	for field, unfit := range map[string]bool{
		"branch":              kube.String(spec, "branch") != "" && kube.String(spec, "revision") != "" && leave["revision"] == nil,
		"forceSyncGeneration": kube.Int(spec, "forceSyncGeneration") < 0,
		"helmRepoURLRegex":    badRegex != nil,
	} {
		if unfit {
			leave[field] = true
		}
	}
	r, extra := specs.Split[GitRepo](spec, leave)
	r.Namespace, r.Name, r.Labels, r.Annotations, r.Extra = obj.GetNamespace(), obj.GetName(), obj.GetLabels(), obj.GetAnnotations(), extra
	take := func(field string, fits bool) bool {
		if fits = fits && leave[field] == nil; fits {
			delete(extra, field)
		}
		return fits
	}
	if interval, _ := time.ParseDuration(kube.String(spec, "pollingInterval")); take("pollingInterval", interval > 0) {
		r.PollingInterval = interval
	}
	if ca, _ := kube.CleanPEM("", kube.String(spec, "caBundle")); take("caBundle", base64.StdEncoding.EncodeToString(ca) == kube.String(spec, "caBundle")) {
		r.CA = string(ca)
	}
	if targets := kube.Maps(spec, "targets"); take("targets", !slices.ContainsFunc(targets, isUnfitTarget)) {
		r.Targets = kube.MapSlice(targets, readTarget)
	}
	return r
}

// isUnfitTarget is true for a target that has no criterion, or that would not be written as it is.
func isUnfitTarget(fields kube.Fields) bool {
	fields = maps.Clone(fields)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil || value == "" })
	t := readTarget(fields)
	return t == Target{Name: t.Name} || !reflect.DeepEqual(t.fields(), fields)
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
