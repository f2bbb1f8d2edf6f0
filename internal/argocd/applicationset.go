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
type ApplicationSet struct {
	Name                string
	Labels, Annotations map[string]string
	GoTemplate          bool
	GoTemplateOptions   []string
	Generators          []Generator
	Template            Application
	PreserveResources   bool
	ApplicationsSync    string
}

// Generator is a cluster generator. Selector is in kubectl's syntax.
type Generator struct {
	Selector string
	Values   map[string]string
}

// Object holds the declared fields only.
func (s ApplicationSet) Object(namespace string) *kube.Object {
	obj := kinds.ApplicationSet.Named(namespace, s.Name).New()
	kube.SetMetadata(obj, s.Labels, s.Annotations)
	template := s.Template.Object("").Object
	spec := kube.Fields{
		"template":   kube.Fields{"metadata": template["metadata"], "spec": template["spec"]},
		"goTemplate": s.GoTemplate,
		"syncPolicy": kube.Fields{"preserveResourcesOnDeletion": s.PreserveResources},
	}
	obj.Object["spec"] = spec
	kube.SetList(spec, s.GoTemplateOptions, "goTemplateOptions")
	kube.SetList(spec, kube.MapSlice(s.Generators, Generator.fields), "generators")
	kube.SetNonZero(spec, s.ApplicationsSync, "syncPolicy", "applicationsSync")
	return obj
}

func (g Generator) fields() kube.Fields {
	generator := kube.Fields{}
	// The schema has checked the selector.
	if selector, _ := kube.SelectorFields(g.Selector); len(selector) > 0 {
		generator["selector"] = selector
	}
	kube.SetStringMap(generator, g.Values, "values")
	return kube.Fields{"clusters": generator}
}

// ErrOtherGenerator means that a set has a generator that ApplicationSet cannot hold.
var ErrOtherGenerator = errors.New("it has a generator other than a plain cluster generator, which an update through this type would drop")

// ReadApplicationSet is the inverse of Object. With ErrOtherGenerator it still returns the rest.
func ReadApplicationSet(obj *kube.Object) (s ApplicationSet, err error) {
	spec := kube.Map(obj.Object, "spec")
	s = ApplicationSet{
		Name: obj.GetName(), Labels: obj.GetLabels(), Annotations: obj.GetAnnotations(),
		GoTemplate: kube.Bool(spec, "goTemplate"), GoTemplateOptions: kube.Strings(spec, "goTemplateOptions"),
		Template:          ReadApplication(&kube.Object{Object: kube.Map(spec, "template")}),
		PreserveResources: kube.Bool(spec, "syncPolicy", "preserveResourcesOnDeletion"), ApplicationsSync: kube.String(spec, "syncPolicy", "applicationsSync"),
	}
	for _, generator := range kube.Maps(spec, "generators") {
		selector, bad := kube.SelectorOf(kube.Map(generator, "clusters", "selector"))
		if bad != nil || !slices.Equal(slices.Collect(maps.Keys(generator)), []string{"clusters"}) {
			err = ErrOtherGenerator
			continue
		}
		s.Generators = append(s.Generators, Generator{selector.String(), kube.StringMap(generator, "clusters", "values")})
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
	text := fmt.Sprint(s.Template.Object("").Object["metadata"], s.Template.Destination, kube.MapSlice(s.Template.Sources, func(s Source) string { return s.Path + " " + s.Revision }))
	if found := bareParameter.FindStringSubmatch(text); s.GoTemplate && found != nil {
		return fmt.Errorf("with go_template, write {{.%s}} in place of %s", found[1], found[0])
	}
	if found := dottedParameter.FindString(text); !s.GoTemplate && found != "" {
		return fmt.Errorf("%s}} is Go template syntax: set go_template = true, or drop the dot", found)
	}
	return nil
}
