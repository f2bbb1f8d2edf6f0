package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// ApplicationSet is the declared part of an ApplicationSet. The tags are the fields of its spec.
type ApplicationSet struct {
	Name                string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	Finalizers          []string          `json:"-"`
	// A set has either ClusterGenerators or Generators, which may be of any kind.
	ClusterGenerators []Generator   `json:"-"`
	Generators        []any         `json:"-"`
	Template          Application   `json:"-"`
	Rollout           []RolloutStep `json:"-"`
	Extra             kube.Fields   `json:"-"`

	GoTemplate        bool     `json:"goTemplate"`
	GoTemplateOptions []string `json:"goTemplateOptions,omitempty"`
	TemplatePatch     string   `json:"templatePatch,omitempty"`
	SetSyncPolicy     `json:"syncPolicy"`
}

// SetSyncPolicy is what an ApplicationSet may do to its Applications.
type SetSyncPolicy struct {
	PreserveResources bool   `json:"preserveResourcesOnDeletion"`
	ApplicationsSync  string `json:"applicationsSync,omitempty"`
}

// FitsArguments is false for a value that only extra can hold.
func (p SetSyncPolicy) FitsArguments() bool {
	return p.ApplicationsSync == "" || slices.Contains(SetPolicies, p.ApplicationsSync)
}

// SetPolicies are the values of ApplicationsSync.
var SetPolicies = []string{"create-only", "create-update", "create-delete", "sync"}

// Generator is a cluster generator: it makes an Application for each cluster that it selects. Selector is in kubectl's syntax.
type Generator struct {
	Selector string            `json:"-"`
	Values   map[string]string `json:"values,omitempty"`
}

// Object returns the declared fields only.
func (s ApplicationSet) Object(namespace string) *kube.Object {
	obj := kinds.ApplicationSet.Named(namespace, s.Name).New()
	kube.SetMetadata(obj, s.Labels, s.Annotations)
	kube.SetList(obj.Object, s.Finalizers, "metadata", "finalizers")
	obj.Object["spec"] = specs.Joined(s.specOfArguments(), s.Extra)
	return obj
}

func (s ApplicationSet) specOfArguments() kube.Fields {
	template := s.Template.Object("")
	if s.Template.Name == "" {
		delete(kube.Map(template.Object, "metadata"), "name")
	}
	spec := kube.Encode(s)
	spec["template"] = kube.Fields{"metadata": specs.Joined(kube.Fields{}, kube.Map(template.Object, "metadata")), "spec": template.Object["spec"]}
	kube.SetList(spec, kube.MapSlice(s.ClusterGenerators, Generator.fields), "generators")
	if s.Generators != nil {
		specs.Joined(spec, kube.Fields{"generators": s.Generators})
	}
	if len(s.Rollout) > 0 {
		spec["strategy"] = rollingSync(s.Rollout)
	}
	return spec
}

// Check fails if a field is given twice, or if one in an Extra would override an argument.
func (s ApplicationSet) Check() error {
	if kube.Value(s.Extra, "template", "spec") != nil {
		return errors.New("extra sets template.spec: give those fields in the extra of the template block")
	}
	return cmp.Or(s.Template.Check("template."), specs.CheckExtra(s.specOfArguments(), s.Extra, "extra"))
}

func (g Generator) fields() kube.Fields {
	generator := kube.Encode(g)
	// The schema refuses a selector that SelectorFields cannot convert.
	if selector, _ := kube.SelectorFields(g.Selector); len(selector) > 0 {
		generator["selector"] = selector
	}
	return kube.Fields{"clusters": generator}
}

// SplitApplicationSet is the inverse of Object. A field that earlier has in an Extra or in Generators stays there.
func SplitApplicationSet(obj *kube.Object, earlier ApplicationSet) ApplicationSet {
	spec := kube.Map(obj.Object, "spec")
	s, extra := specs.Split[ApplicationSet](spec, earlier.Extra)
	s.Name, s.Labels, s.Annotations, s.Finalizers = obj.GetName(), obj.GetLabels(), obj.GetAnnotations(), obj.GetFinalizers()
	s.Extra = extra

	template := specs.Joined(kube.Fields{}, kube.Map(spec, "template"))
	metadata, otherMetadata := specs.Split[templateMetadata](kube.Map(template, "metadata"), kube.Map(earlier.Extra, "template", "metadata"))
	s.Template = SplitApplication(&kube.Object{Object: kube.Fields{"metadata": kube.Encode(metadata), "spec": template["spec"]}}, earlier.Template)
	delete(template, "spec")
	if template["metadata"] = otherMetadata; len(otherMetadata) == 0 {
		delete(template, "metadata")
	}
	if s.Extra["template"] = template; len(template) == 0 {
		delete(s.Extra, "template")
	}

	generators := kube.MapSlice(kube.Maps(spec, "generators"), withoutFiller)
	complete := s.Template.Name != "" && len(s.Template.Sources) > 0 && s.Template.Destination != Destination{}
	if s.ClusterGenerators = clusterGenerators(generators); s.ClusterGenerators == nil || earlier.Generators != nil || !complete {
		s.ClusterGenerators = nil
		s.Generators = append([]any{}, kube.MapSlice(generators, func(generator kube.Fields) any { return generator })...)
	}
	delete(s.Extra, "generators")

	if steps := rolloutSteps(kube.Map(spec, "strategy")); steps != nil && kube.Value(earlier.Extra, "strategy", "rollingSync") == nil {
		s.Rollout = steps
		s.Extra["strategy"] = specs.Without(specs.Without(kube.Map(spec, "strategy"), "type"), "rollingSync")
		if len(kube.Map(s.Extra, "strategy")) == 0 {
			delete(s.Extra, "strategy")
		}
	}
	return s
}

type templateMetadata struct {
	Name        string            `json:"name,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Finalizers  []string          `json:"finalizers,omitempty"`
}

// filler holds the empty fields that Argo CD adds to a generator each time that it writes a set.
var filler = kube.Fields{
	"selector": kube.Fields{}, "labelSelector": kube.Fields{}, "input": kube.Fields{},
	"template": kube.Fields{"metadata": kube.Fields{}, "spec": kube.Fields{"destination": kube.Fields{}, "project": ""}},
}

func withoutFiller(generator kube.Fields) kube.Fields {
	generator = specs.Joined(kube.Fields{}, generator)
	for kind := range generator {
		settings := kube.Map(generator, kind)
		maps.DeleteFunc(settings, func(key string, value any) bool { return value == nil || reflect.DeepEqual(value, filler[key]) })
		if settings != nil {
			kube.SetList(settings, kube.MapSlice(kube.Maps(settings, "generators"), withoutFiller), "generators")
		}
	}
	return generator
}

// clusterGenerators returns nil unless Generator gives back each of generators exactly.
func clusterGenerators(generators []kube.Fields) (all []Generator) {
	for _, fields := range generators {
		selector, err := kube.SelectorOf(kube.Map(fields, "clusters", "selector"))
		if err != nil {
			return nil
		}
		generator := kube.Decode[Generator](kube.Map(fields, "clusters"))
		if generator.Selector = selector.String(); !reflect.DeepEqual(generator.fields(), fields) {
			return nil
		}
		all = append(all, generator)
	}
	return all
}

var (
	dottedParameter = regexp.MustCompile(`\{\{-?\s*\.[\w.]+`)
	bareParameter   = regexp.MustCompile(`\{\{\s*(name|nameNormalized|server|project|values\.[^\s}]+|metadata\.[^\s}]+)\s*\}\}`)
)

// CheckSyntax finds parameters written for the other template syntax, which Argo CD would leave in
// place as text or fail on.
func (s ApplicationSet) CheckSyntax() error {
	locations := kube.MapSlice(s.Template.Sources, func(source Source) string { return source.Path + " " + source.Revision })
	text := fmt.Sprint(s.Template.Object("").Object["metadata"], s.Template.Destination, locations)
	if found := bareParameter.FindStringSubmatch(text); s.GoTemplate && found != nil {
		return fmt.Errorf("with go_template, write {{.%s}} in place of %s", found[1], found[0])
	}
	if found := dottedParameter.FindString(text); !s.GoTemplate && found != "" {
		return fmt.Errorf("%s}} is Go template syntax: set go_template = true, or drop the dot", found)
	}
	return nil
}
