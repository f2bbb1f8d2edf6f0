package argocd

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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
		// A merge that starts to override another kind of generator can rename that one's Applications.
		return after.Secret != nil && len(ClusterGenerators(before.Set)) == 0 && len(after.naming().overrides) > 0
	}
	if after.Secret == nil {
		return true
	}
	now := after.naming()
	lost := slices.ContainsFunc(was.sources, func(source string) bool { return !slices.Contains(now.sources, source) })
	return lost || !slices.Equal(was.overrides, now.overrides) ||
		slices.ContainsFunc(ChangedParameters(before.Secret, after.Secret), func(p Parameter) bool { return p.readBy(was.inputs) })
}

// naming is all that decides which names a set generates for one cluster.
type naming struct {
	// sources has the text behind the names of each generator that selects the cluster, and overrides that
	// of each one that a merge lays over them.
	sources, overrides []string
	// inputs holds the parts of that text in which parameters are read.
	inputs string
}

var templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

func actionsIn(text string) string {
	return strings.Join(templateAction.FindAllString(text, -1), "\n") + "\n"
}

func (s Selection) naming() naming {
	spec := kube.Map(s.Set.Object, "spec")
	name := kube.String(spec, "template", "metadata", "name")
	if patch := kube.String(spec, "templatePatch"); maySetName(patch) {
		name += patch
	}
	all := AllClusterGenerators(s.Set)
	matching := slices.DeleteFunc(slices.Clone(all), func(g ClusterGenerator) bool { return !g.Matches(s.Secret) })
	overridesClusters := len(ClusterGenerators(s.Set)) > 0
	if overridesClusters && !Selects(s.Set, s.Secret) {
		return naming{}
	}
	n := naming{inputs: actionsIn(name)}
	for _, g := range matching {
		n.inputs += g.filter + actionsIn(g.context)
	}
	readers := n.inputs
	for _, g := range matching {
		var values string
		for _, key := range slices.Sorted(maps.Keys(g.Values)) {
			if (Parameter{Group: "values", Key: key}).readBy(readers) {
				values += key + "=" + g.Values[key] + "\n"
			}
		}
		n.inputs += actionsIn(values)
		switch {
		case !g.overrides:
			n.sources = append(n.sources, plainSyntax(name+g.filter+g.context+values))
		case values != "" || !overridesClusters:
			n.overrides = append(n.overrides, plainSyntax(values))
		}
	}
	return n
}

var (
	metadataKey = regexp.MustCompile(`\bmetadata["']?\s*:`)
	nameKey     = regexp.MustCompile(`\bname["']?\s*:`)
	specKey     = regexp.MustCompile(`\bspec["']?\s*:`)
)

// maySetName is false only for a templatePatch that plainly writes other fields.
func maySetName(patch string) bool {
	if metadataKey.MatchString(patch) {
		return nameKey.MatchString(patch)
	}
	return patch != "" && !specKey.MatchString(patch)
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

// NamedBy reports whether a set names the parameter in any generator, template or templatePatch.
func (p Parameter) NamedBy(set *kube.Object) bool {
	return p.namedIn(actionsIn(fmt.Sprint(set.Object["spec"])))
}

// readBy reports whether text may read the parameter, in either template syntax.
func (p Parameter) readBy(text string) bool {
	return p.namedIn(text) || everyParameter.MatchString(text) || (p.Group != "" && wholeGroup[p.Group].MatchString(text))
}

func (p Parameter) namedIn(text string) bool {
	if p.Group == "" {
		return regexp.MustCompile(`(^|[\s{(\["':])\$?\.?`+p.Key+`(Normalized)?\b`).MatchString(text) ||
			(strings.Contains(text, "clusters") && strings.Contains(text, "."+p.Key))
	}
	return strings.Contains(text, p.Group) && regexp.MustCompile("[.\"`]"+regexp.QuoteMeta(p.Key)+`($|[^\w/-])`).MatchString(text)
}

// notIndexed follows a map that is ranged over, piped or passed on whole, and not asked for one literal key.
const notIndexed = `(\s*[|)}]|\s+[^"\s])`

var (
	everyParameter = regexp.MustCompile(`\{\{-?\s*(to\w+|range|with)\b[^}"]*\s[.$]\s*[|)}-]|\{\{-?\s*\.\s*\|`)
	wholeGroup     = map[string]*regexp.Regexp{
		"labels":      regexp.MustCompile(`metadata(\.labels)?` + notIndexed),
		"annotations": regexp.MustCompile(`metadata(\.annotations)?` + notIndexed),
		"values":      regexp.MustCompile(`\.values` + notIndexed),
	}
)
