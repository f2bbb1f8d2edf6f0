package argocd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ClusterGenerator is one cluster generator of an ApplicationSet.
type ClusterGenerator struct {
	Selector labels.Selector
	Values   map[string]string
	// filter is the text of the post-selectors and merge keys that its results must pass. It names parameters without braces.
	filter string
	// context is the text of the generators that it is combined with, and of the names that generators' own templates give.
	context string
	// direct is set if each match is sure to yield an Application: nothing combines or filters it.
	direct bool
	// overrides is set for a later generator of a merge, which adds values and never a cluster.
	overrides bool
}

// Matches reports whether the generator selects a cluster Secret.
func (g ClusterGenerator) Matches(secret *kube.Object) bool {
	if secret.GetName() == "" {
		return g.Selector.Empty() // Any selector at all leaves out the ImplicitRegistration.
	}
	return g.Selector.Matches(labels.Set(secret.GetLabels()))
}

// AllClusterGenerators finds a set's cluster generators, those inside a matrix or a merge included.
func AllClusterGenerators(set *kube.Object) []ClusterGenerator {
	return findGenerators(kube.Maps(set.Object, "spec", "generators"), ClusterGenerator{direct: true})
}

// ClusterGenerators leaves out the generators that only add values to a merge.
func ClusterGenerators(set *kube.Object) []ClusterGenerator {
	return slices.DeleteFunc(AllClusterGenerators(set), func(g ClusterGenerator) bool { return g.overrides })
}

func findGenerators(generators []kube.Fields, around ClusterGenerator) []ClusterGenerator {
	var found []ClusterGenerator
	for _, generator := range generators {
		g := around
		if filter := generator["selector"]; filter != nil {
			g.filter += fmt.Sprintln(filter)
			g.direct = false
		}
		for _, kind := range []string{"clusters", "matrix", "merge"} {
			if template := kube.Map(generator, kind, "template"); template != nil {
				g.context += kube.String(template, "metadata", "name")
				g.direct = g.direct && destinationOf(template) == ""
			}
		}
		found = append(found, inMatrix(kube.Maps(generator, "matrix", "generators"), g)...)
		found = append(found, inMerge(kube.Map(generator, "merge"), g)...)
		if fields := kube.Map(generator, "clusters"); fields != nil {
			found = append(found, g.with(fields))
		}
	}
	return found
}

func inMatrix(children []kube.Fields, around ClusterGenerator) []ClusterGenerator {
	var found []ClusterGenerator
	around.direct = false
	for i, child := range children {
		g := around
		g.context += fmt.Sprintln(children[:i], children[i+1:])
		found = append(found, findGenerators([]kube.Fields{child}, g)...)
	}
	return found
}

func inMerge(merge kube.Fields, around ClusterGenerator) []ClusterGenerator {
	var found []ClusterGenerator
	around.direct = false
	// Generators that merge on the server go on doing so at any URL.
	around.filter += fmt.Sprintln(slices.DeleteFunc(kube.Strings(merge, "mergeKeys"), func(key string) bool { return key == "server" }))
	for _, child := range kube.Maps(merge, "generators") {
		found = append(found, findGenerators([]kube.Fields{child}, around)...)
		around.overrides = true
	}
	return found
}

// with completes g from the fields of a cluster generator.
func (g ClusterGenerator) with(fields kube.Fields) ClusterGenerator {
	g.Values = kube.StringMap(fields, "values")
	g.direct = g.direct && !kube.Bool(fields, "flatList")
	selector, err := kube.SelectorOf(kube.Map(fields, "selector"))
	if err == nil {
		g.Selector = selector
		return g
	}
	// A templated selector could match any cluster, and whether it does depends on each label that it names.
	g.Selector = labels.Everything()
	g.direct = false
	keys := slices.Sorted(maps.Keys(kube.Map(fields, "selector", "matchLabels")))
	for _, expression := range kube.Maps(fields, "selector", "matchExpressions") {
		keys = append(keys, kube.String(expression, "key"))
	}
	for _, key := range keys {
		if strings.Contains(key, "{{") {
			g.filter += "(metadata.labels)\n"
		} else {
			g.filter += "metadata.labels." + key + "\n"
		}
	}
	return g
}

// Selects reports whether one of a set's cluster generators matches a cluster Secret.
func Selects(set, secret *kube.Object) bool {
	return slices.ContainsFunc(ClusterGenerators(set), func(g ClusterGenerator) bool { return g.Matches(secret) })
}

// MustGenerate reports whether set is certain to make an Application aimed at the cluster of secret.
func MustGenerate(set, secret *kube.Object) bool {
	return deploysToSelected(set) &&
		slices.ContainsFunc(ClusterGenerators(set), func(g ClusterGenerator) bool { return g.direct && g.Matches(secret) })
}

// deploysToSelected reports whether each Application of a set is sure to be aimed at the cluster that it was made for.
func deploysToSelected(set *kube.Object) bool {
	spec := kube.Map(set.Object, "spec")
	destination := plainSyntax(destinationOf(kube.Map(spec, "template")))
	return (destination == "{{server}}" || destination == "{{name}}") &&
		!maySetCluster(kube.String(spec, "templatePatch")) && !redirects(spec["generators"])
}

// controlLine is a line of a Go template that prints nothing.
var controlLine = regexp.MustCompile(`(?m)^\s*\{\{-?\s*(if|else|end|range|with)\b[^{}]*\}\}\s*$`)

// maySetCluster reports whether a templatePatch has a destination that is more than plainly a namespace.
func maySetCluster(patch string) bool {
	if !strings.Contains(patch, "destination") {
		return false
	}
	plain := templateAction.ReplaceAllString(controlLine.ReplaceAllString(patch, ""), "computed")
	var fields kube.Fields
	// A strict parse fails on a key that two branches both write, where a lax one would hide the first.
	if yaml.UnmarshalStrict([]byte(plain), &fields) != nil {
		return true
	}
	return !slices.Equal(slices.Collect(maps.Keys(kube.Map(fields, "spec", "destination"))), []string{"namespace"})
}

// redirects reports whether a generator has a template that names a cluster. Argo CD's API shows an empty one on each.
func redirects(value any) bool {
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, redirects)
	case kube.Fields:
		return destinationOf(kube.Map(value, "template")) != "" || slices.ContainsFunc(slices.Collect(maps.Values(value)), redirects)
	}
	return false
}

func destinationOf(template kube.Fields) string {
	destination := kube.Map(template, "spec", "destination")
	return cmp.Or(kube.String(destination, "server"), kube.String(destination, "name"))
}

// plainSyntax makes the two syntaxes of a plain parameter comparable.
func plainSyntax(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, " ", ""), "{{.", "{{")
}

// MadeFor picks from a set's Applications those that it may have made for the cluster of secret. Where they can
// be aimed at another cluster only their names can tell, and failing that any of them may be meant.
func MadeFor(secret, set *kube.Object, apps []*kube.Object) []*kube.Object {
	name := regexp.MustCompile(`\b` + regexp.QuoteMeta(NormalizeName(kube.SecretValue(secret, "name"))) + `\b`)
	destination := destinationOf(kube.Map(set.Object, "spec", "template"))
	byDestination := deploysToSelected(set)
	fixed := destination != "" && !strings.Contains(destination, "{{")
	made := slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool {
		aimed := !fixed && AimedAt(app, secret)
		return !aimed && (byDestination || !name.MatchString(app.GetName()))
	})
	if len(made) == 0 && !byDestination {
		return apps
	}
	return made
}

// OnlyFromClusters reports whether each Application of a set is made for, and aimed at, a cluster that it selects.
func OnlyFromClusters(set *kube.Object) bool {
	return deploysToSelected(set) && !slices.ContainsFunc(kube.Maps(set.Object, "spec", "generators"), func(generator kube.Fields) bool {
		found := findGenerators([]kube.Fields{generator}, ClusterGenerator{})
		return !slices.ContainsFunc(found, func(g ClusterGenerator) bool { return !g.overrides })
	})
}

// Lists reports whether a set names the cluster of secret outright, as the element of a list generator does.
func Lists(set, secret *kube.Object) bool {
	var names func(value any) bool
	names = func(value any) bool {
		switch value := value.(type) {
		case string:
			return value == kube.SecretValue(secret, "name") || strings.TrimRight(value, "/") == ServerOf(secret)
		case []any:
			return slices.ContainsFunc(value, names)
		case kube.Fields:
			// A label's value in a selector often equals a cluster's name.
			return slices.ContainsFunc(slices.Collect(maps.Keys(value)), func(key string) bool { return key != "selector" && names(value[key]) })
		}
		return false
	}
	return names(kube.Value(set.Object, "spec", "generators")) || names(destinationOf(kube.Map(set.Object, "spec", "template")))
}

// AimedAt reports whether an Application deploys to the cluster of a Secret.
func AimedAt(app, secret *kube.Object) bool {
	destination := kube.Map(app.Object, "spec", "destination")
	if server := kube.String(destination, "server"); server != "" {
		return strings.TrimRight(server, "/") == ServerOf(secret)
	}
	return kube.String(destination, "name") == kube.SecretValue(secret, "name")
}

// Selectors returns those of a set's cluster generators.
func Selectors(set *kube.Object) []labels.Selector {
	return kube.MapSlice(ClusterGenerators(set), func(g ClusterGenerator) labels.Selector { return g.Selector })
}

// Applications lists the hub's Applications.
func (h Hub) Applications(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	return h.list(ctx, view, kube.Query{Type: kinds.Application})
}

// Sets lists the ApplicationSets in Argo CD's namespace, for advice. A guard or a wait needs a SetScope.
func (h Hub) Sets(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	sets, err := h.list(ctx, view, kube.Query{Type: kinds.ApplicationSet})
	if kube.Classify(err) == kube.NotYet {
		return nil, nil
	}
	return sets, err
}

// Generated lists the Applications that set has made for the cluster of secret.
func (h Hub) Generated(ctx context.Context, view clusters.View, set, secret *kube.Object) ([]*kube.Object, error) {
	apps, err := h.ApplicationsOf(ctx, view, set)
	return slices.DeleteFunc(apps, func(app *kube.Object) bool { return !AimedAt(app, secret) }), err
}

// ImplicitRegistration stands for the hub itself, which Argo CD knows without a Secret.
func ImplicitRegistration() *kube.Object {
	secret := kube.Secret.Named("", "").New()
	kube.SetSecretValue(secret, "name", kinds.InClusterName)
	kube.SetSecretValue(secret, "server", kinds.InClusterServer)
	return secret
}
