package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Selection is a set together with one cluster Secret, either of which may be about to change.
type Selection struct{ Set, Secret *kube.Object }

// MayDrop reports whether the set may delete an Application that it made under before, once after holds. A set
// deletes each Application whose name it no longer generates. Templates are not rendered, so a change to
// anything that the names could depend on counts. A nil after.Secret is a cluster that is no longer registered.
func MayDrop(before, after Selection) bool {
	was := before.naming()
	if len(was.sources) == 0 && len(was.overrides) == 0 {
		// A cluster that starts to override what another generator gives can rename that one's Applications.
		return after.Secret != nil && after.naming().overridesMore
	}
	if after.Secret == nil {
		return true
	}
	now := after.naming()
	lost := slices.ContainsFunc(was.sources, func(source string) bool { return !slices.Contains(now.sources, source) })
	return lost || !slices.Equal(was.overrides, now.overrides) ||
		slices.ContainsFunc(ChangedParameters(before.Secret, after.Secret), func(p Parameter) bool { return p.isIn(was.inputs) })
}

// naming is all that decides which names a set generates for one cluster.
type naming struct {
	// sources has the text behind the names of each generator that selects the cluster, and overrides that
	// of each one that a merge lays over them.
	sources, overrides []string
	overridesMore      bool
	// inputs is what that text reads.
	inputs reads
}

// nameTemplate is the text from which a set renders names, unless a generator has its own.
func nameTemplate(set *kube.Object) []any {
	parts := []any{kube.String(set.Object, "spec", "template", "metadata", "name")}
	if patch := kube.String(set.Object, "spec", "templatePatch"); maySetName(patch) {
		parts = append(parts, patch)
	}
	return parts
}

// meaningOf is the same for two texts that render alike, each in the syntax of its set.
func meaningOf(set *kube.Object, parts ...any) string {
	if kube.Bool(set.Object, "spec", "goTemplate") {
		return plainSyntax(fmt.Sprint(parts...))
	}
	return strings.ReplaceAll(fmt.Sprint(parts...), " ", "")
}

func (s Selection) naming() naming {
	name := nameTemplate(s.Set)
	selected := Selects(s.Set, s.Secret)
	matching := slices.DeleteFunc(AllClusterGenerators(s.Set), func(g ClusterGenerator) bool {
		return !g.Matches(s.Secret) || (!selected && !g.overridesMore)
	})
	readers := readsIn(name)
	for _, g := range matching {
		readers = append(readers, g.inputs...)
	}
	n := naming{inputs: slices.Clone(readers)}
	for _, g := range matching {
		var values string
		for _, key := range slices.Sorted(maps.Keys(g.Values)) {
			if (Parameter{Group: "values", Key: key}).isIn(readers) {
				values += key + "=" + g.Values[key] + "\n"
				n.inputs = append(n.inputs, readsIn(g.Values[key])...)
			}
		}
		switch text := meaningOf(s.Set, name, g.context, values); {
		case !g.overrides:
			n.sources = append(n.sources, text)
		case values != "" || g.overridesMore:
			n.overrides = append(n.overrides, text)
			n.overridesMore = n.overridesMore || g.overridesMore
		}
	}
	return n
}

// Parameter is one thing that a cluster generator hands to templates.
type Parameter struct {
	// Group is "labels", "annotations" or "values", and is empty for a field such as the cluster's name.
	Group, Key string
}

func (p Parameter) String() string {
	if p.Group == "" {
		return "the " + p.Key
	}
	return fmt.Sprintf("the %s %q", strings.TrimSuffix(p.Group, "s"), p.Key)
}

// In reports whether a cluster Secret has the parameter.
func (p Parameter) In(secret *kube.Object) bool {
	return p.Group == "" || kube.Value(secret.Object, "metadata", p.Group, p.Key) != nil
}

// ChangedParameters lists what differs between two forms of a cluster Secret, apart from the provider's own marks.
func ChangedParameters(before, after *kube.Object) []Parameter {
	var changed []Parameter
	for _, key := range []string{"name", "project", "server"} {
		if strings.TrimRight(kube.SecretValue(before, key), "/") != strings.TrimRight(kube.SecretValue(after, key), "/") {
			changed = append(changed, Parameter{Key: key})
		}
	}
	for _, group := range []string{"labels", "annotations"} {
		was := kube.Map(before.Object, "metadata", group)
		now := kube.Map(after.Object, "metadata", group)
		for _, key := range slices.Sorted(maps.Keys(kube.MergePatch(was, now))) {
			if was[key] != now[key] && !strings.HasPrefix(key, lifecycle.MarkPrefix) {
				changed = append(changed, Parameter{Group: group, Key: key})
			}
		}
	}
	return changed
}

// ReadBy reports whether a set may read the parameter: in a template, a templatePatch, a post-selector or a merge key.
func (p Parameter) ReadBy(set *kube.Object) bool {
	return p.isIn(readsIn(set.Object["spec"])) ||
		slices.ContainsFunc(AllClusterGenerators(set), func(g ClusterGenerator) bool { return p.isIn(g.inputs) })
}

// NamedBy reports whether a set reads the parameter by name, and not only as part of a map.
func (p Parameter) NamedBy(set *kube.Object) bool {
	spec := set.Object["spec"]
	return (p.isIn(readsIn(spec)) && strings.Contains(strings.Join(templateAction.FindAllString(fmt.Sprint(spec), -1), ""), p.Key)) ||
		slices.ContainsFunc(AllClusterGenerators(set), func(g ClusterGenerator) bool {
			return slices.Contains(g.inputs, "metadata."+p.Group+"."+p.Key)
		})
}

// Steers reports whether the parameter is a label that makes a generator of set select only one of two cluster Secrets.
func (p Parameter) Steers(set, one, other *kube.Object) bool {
	return p.Group == "labels" && slices.ContainsFunc(AllClusterGenerators(set), func(g ClusterGenerator) bool {
		requirements, _ := g.Selector.Requirements()
		return g.Matches(one) != g.Matches(other) && slices.ContainsFunc(requirements, func(r labels.Requirement) bool {
			return r.Key() == p.Key && r.Matches(labels.Set(one.GetLabels())) != r.Matches(labels.Set(other.GetLabels()))
		})
	})
}

// Uses reports whether a cluster Secret has a part in what a set generates.
func Uses(set, secret *kube.Object) bool {
	return slices.ContainsFunc(AllClusterGenerators(set), func(g ClusterGenerator) bool {
		return g.Matches(secret) && (!g.overrides || g.overridesMore)
	})
}

func (p Parameter) isIn(r reads) bool {
	switch {
	case r.touches("clusters"): // A flatList hands over each cluster whole.
		return true
	case p.Group == "":
		return r.touches(p.Key) || r.touches(p.Key+"Normalized")
	case p.Group == "values":
		return r.touches("values." + p.Key)
	}
	return r.touches("metadata." + p.Group + "." + p.Key)
}
