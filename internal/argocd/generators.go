package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ClusterGenerator is one generator of an ApplicationSet that reads cluster Secrets.
type ClusterGenerator struct {
	Selector labels.Selector
	Values   map[string]string
	// context is the text of all else that decides its Applications' names: post-selectors, merge keys, the generators that
	// it is combined with, and the names that generators' own templates give. inputs is what those read from a cluster.
	context string
	inputs  reads
	// direct is set if each match is sure to yield an Application: nothing combines or filters it.
	direct bool
	// overrides is set for a later generator of a merge, which adds values and never a cluster.
	overrides bool
	// overridesMore is set if that is more than to lay its values over the same cluster.
	overridesMore bool
	// shadowed lists those of clusterKeys for which another generator's value wins.
	shadowed []string
}

// clusterKeys are the parameters that identify a cluster.
var clusterKeys = []string{"name", "server"}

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
		if filter := kube.Map(generator, "selector"); filter != nil {
			g = g.dependingOn(filter, selectorKeys(filter))
			g.direct = false
		}
		for _, kind := range []string{"clusters", "clusterDecisionResource", "matrix", "merge"} {
			template := kube.Map(generator, kind, "template")
			if name := kube.String(template, "metadata", "name"); name != "" {
				g = g.dependingOn(name, readsIn(name))
			}
			g.direct = g.direct && destinationOf(template) == ""
		}
		found = append(found, inMatrix(kube.Maps(generator, "matrix", "generators"), g)...)
		found = append(found, inMerge(kube.Map(generator, "merge"), g)...)
		if fields := kube.Map(generator, "clusters"); fields != nil {
			found = append(found, g.with(fields))
		}
		if fields := kube.Map(generator, "clusterDecisionResource"); fields != nil {
			// Another object chooses among all clusters, by their names.
			g.direct = false
			found = append(found, g.dependingOn(fields, reads{"name"}).with(fields))
		}
	}
	return found
}

func (g ClusterGenerator) dependingOn(part any, inputs reads) ClusterGenerator {
	g.context += fmt.Sprintln(part)
	g.inputs = slices.Concat(g.inputs, inputs)
	return g
}

func selectorKeys(selector kube.Fields) []string {
	keys := slices.Collect(maps.Keys(kube.Map(selector, "matchLabels")))
	for _, expression := range kube.Maps(selector, "matchExpressions") {
		keys = append(keys, kube.String(expression, "key"))
	}
	return keys
}

// inMatrix is for generators of which the second may read the first's parameters, and the first's win.
func inMatrix(children []kube.Fields, around ClusterGenerator) []ClusterGenerator {
	var found []ClusterGenerator
	around.direct = false
	around.overridesMore = around.overrides
	for i, child := range children {
		g := around
		for _, other := range slices.Concat(children[:i], children[i+1:]) {
			g = g.dependingOn(other, readsIn(other))
		}
		found = append(found, findGenerators([]kube.Fields{child}, g)...)
		around.shadowed = slices.Concat(around.shadowed, clusterKeysFrom(child))
	}
	return found
}

// inMerge is for generators that are laid over the first one's results, where the merge keys agree.
func inMerge(merge kube.Fields, around ClusterGenerator) []ClusterGenerator {
	children := kube.Maps(merge, "generators")
	keys := kube.Strings(merge, "mergeKeys")
	sameCluster := slices.Contains(keys, "name") || slices.Contains(keys, "server")
	around.direct = false
	// Cluster generators that merge on the server go on doing so at any URL.
	around = around.dependingOn(keys, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == "server" }))
	for i, child := range children {
		if child["clusters"] == nil {
			around = around.dependingOn(child, keys)
		}
		if i > 0 && (child["clusters"] == nil || !sameCluster) {
			replaced := slices.DeleteFunc(clusterKeysFrom(child), func(key string) bool { return slices.Contains(keys, key) })
			around.shadowed = slices.Concat(around.shadowed, replaced)
		}
	}
	var found []ClusterGenerator
	for _, child := range children {
		found = append(found, findGenerators([]kube.Fields{child}, around)...)
		around.overrides = true
		around.overridesMore = around.overridesMore || !sameCluster || !startsFromClusters(children[0])
	}
	return found
}

// startsFromClusters reports whether each result of a generator is for a cluster that it selects.
func startsFromClusters(generator kube.Fields) bool {
	found := findGenerators([]kube.Fields{generator}, ClusterGenerator{})
	return slices.ContainsFunc(found, func(g ClusterGenerator) bool { return !g.overrides })
}

// clusterKeysFrom lists those of clusterKeys that a generator is known to give. What a file in Git gives is not known.
func clusterKeysFrom(generator kube.Fields) []string {
	return slices.DeleteFunc(slices.Clone(clusterKeys), func(key string) bool {
		return !anywhereIn(generator, func(fields kube.Fields) bool {
			return fields["clusters"] != nil || fields["clusterDecisionResource"] != nil ||
				slices.ContainsFunc(kube.Maps(fields, "elements"), func(element kube.Fields) bool { return element[key] != nil })
		})
	})
}

// anywhereIn reports whether a map at any depth of value passes the test.
func anywhereIn(value any, test func(kube.Fields) bool) bool {
	inside := func(item any) bool { return anywhereIn(item, test) }
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, inside)
	case kube.Fields:
		return test(value) || slices.ContainsFunc(slices.Collect(maps.Values(value)), inside)
	}
	return false
}

// with completes g from the fields of a cluster generator.
func (g ClusterGenerator) with(fields kube.Fields) ClusterGenerator {
	g.Values = kube.StringMap(fields, "values")
	g.direct = g.direct && !kube.Bool(fields, "flatList")
	declared := kube.Map(fields, "selector")
	selector, err := kube.SelectorOf(declared)
	if err == nil {
		g.Selector = selector
		return g
	}
	// A templated selector could match any cluster, and whether it does depends on each label that it names.
	g.Selector = labels.Everything()
	g.direct = false
	return g.dependingOn(declared, kube.MapSlice(selectorKeys(declared), func(key string) string {
		if strings.Contains(key, "{{") {
			return "metadata.labels"
		}
		return "metadata.labels." + key
	}))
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
	shadowed := slices.ContainsFunc(ClusterGenerators(set), func(g ClusterGenerator) bool {
		return slices.Contains(g.shadowed, strings.Trim(destination, "{}"))
	})
	// Argo CD's API shows an empty template on each generator.
	redirected := anywhereIn(spec["generators"], func(fields kube.Fields) bool { return destinationOf(kube.Map(fields, "template")) != "" })
	return (destination == "{{server}}" || destination == "{{name}}") && !shadowed && !redirected &&
		!maySetCluster(kube.String(spec, "templatePatch"))
}

func destinationOf(template kube.Fields) string {
	destination := kube.Map(template, "spec", "destination")
	return cmp.Or(kube.String(destination, "server"), kube.String(destination, "name"))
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
	return deploysToSelected(set) && !hasOtherSources(set)
}

// hasOtherSources reports whether a set can make an Application for which it has selected no cluster.
func hasOtherSources(set *kube.Object) bool {
	return slices.ContainsFunc(kube.Maps(set.Object, "spec", "generators"), func(g kube.Fields) bool { return !startsFromClusters(g) })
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
