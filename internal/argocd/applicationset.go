package argocd

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ApplicationSet is the declared part of an ApplicationSet whose generators are all cluster generators.
// The tags are the fields of its spec.
type ApplicationSet struct {
	Name                string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`
	Generators          []Generator       `json:"-"`
	Template            Application       `json:"-"`

	GoTemplate        bool     `json:"goTemplate"`
	GoTemplateOptions []string `json:"goTemplateOptions,omitempty"`
	SetSyncPolicy     `json:"syncPolicy"`
}

// SetSyncPolicy is what an ApplicationSet may do to its Applications.
type SetSyncPolicy struct {
	PreserveResources bool   `json:"preserveResourcesOnDeletion"`
	ApplicationsSync  string `json:"applicationsSync,omitempty"`
}

// Generator is a cluster generator. Selector is in kubectl's syntax.
type Generator struct {
	Selector string            `json:"-"`
	Values   map[string]string `json:"values,omitempty"`
}

// Object returns the declared fields only.
func (s ApplicationSet) Object(namespace string) *kube.Object {
	obj := kinds.ApplicationSet.Named(namespace, s.Name).New()
	kube.SetMetadata(obj, s.Labels, s.Annotations)
	template := s.Template.Object("").Object
	spec := kube.Encode(s)
	spec["template"] = kube.Fields{"metadata": template["metadata"], "spec": template["spec"]}
	kube.SetList(spec, kube.MapSlice(s.Generators, Generator.fields), "generators")
	obj.Object["spec"] = spec
	return obj
}

func (g Generator) fields() kube.Fields {
	generator := kube.Encode(g)
	// The schema refuses a selector that SelectorFields cannot convert.
	if selector, _ := kube.SelectorFields(g.Selector); len(selector) > 0 {
		generator["selector"] = selector
	}
	return kube.Fields{"clusters": generator}
}

// ErrOtherGenerator means that a set has a generator that ApplicationSet cannot hold.
var ErrOtherGenerator = errors.New("it has a generator other than a plain cluster generator, which an update through this type would drop")

// ReadApplicationSet is the inverse of Object. With ErrOtherGenerator it still returns the rest.
func ReadApplicationSet(obj *kube.Object) (s ApplicationSet, err error) {
	spec := kube.Map(obj.Object, "spec")
	s = kube.Decode[ApplicationSet](spec)
	s.Name = obj.GetName()
	s.Labels = obj.GetLabels()
	s.Annotations = obj.GetAnnotations()
	s.Template = ReadApplication(&kube.Object{Object: kube.Map(spec, "template")})
	for _, fields := range kube.Maps(spec, "generators") {
		selector, selectorErr := kube.SelectorOf(kube.Map(fields, "clusters", "selector"))
		if selectorErr != nil || !slices.Equal(slices.Collect(maps.Keys(fields)), []string{"clusters"}) {
			err = ErrOtherGenerator
			continue
		}
		generator := kube.Decode[Generator](kube.Map(fields, "clusters"))
		generator.Selector = selector.String()
		s.Generators = append(s.Generators, generator)
	}
	return s, err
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
