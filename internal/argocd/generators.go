package argocd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ClusterGenerator is one cluster generator of an ApplicationSet.
type ClusterGenerator struct {
	Selector labels.Selector
	Values   map[string]string
	// Filter is the text of the post-selectors that its results must pass.
	Filter string
	// direct is set if each match is sure to yield an Application: nothing combines or filters it.
	direct bool
	// overrides is set for a later generator of a merge, which adds values and never a cluster.
	overrides bool
}

// Matches reports whether the generator selects a cluster Secret.
func (g ClusterGenerator) Matches(secret *kube.Object) bool {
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
			g.Filter = fmt.Sprint(g.Filter, filter)
			g.direct = false
		}
		nested := ClusterGenerator{Filter: g.Filter, overrides: g.overrides}
		found = append(found, findGenerators(kube.Maps(generator, "matrix", "generators"), nested)...)
		for _, merged := range kube.Maps(generator, "merge", "generators") {
			found = append(found, findGenerators([]kube.Fields{merged}, nested)...)
			nested.overrides = true
		}
		fields := kube.Map(generator, "clusters")
		if fields == nil {
			continue
		}
		var err error
		if g.Selector, err = kube.SelectorOf(kube.Map(fields, "selector")); err != nil {
			g.Selector = labels.Everything() // A templated selector could match any cluster.
		}
		g.Values = kube.StringMap(fields, "values")
		g.direct = g.direct && err == nil && !kube.Bool(fields, "flatList")
		found = append(found, g)
	}
	return found
}

// Selects reports whether one of a set's cluster generators matches a cluster Secret.
func Selects(set, secret *kube.Object) bool {
	return slices.ContainsFunc(ClusterGenerators(set), func(g ClusterGenerator) bool { return g.Matches(secret) })
}

// MustGenerate reports whether set is certain to make an Application aimed at the cluster of secret.
func MustGenerate(set, secret *kube.Object) bool {
	destination := kube.Map(set.Object, "spec", "template", "spec", "destination")
	bare := strings.NewReplacer(" ", "", "{{.", "{{")
	aimed := bare.Replace(kube.String(destination, "server")) == "{{server}}" || bare.Replace(kube.String(destination, "name")) == "{{name}}"
	return aimed && slices.ContainsFunc(ClusterGenerators(set), func(g ClusterGenerator) bool { return g.direct && g.Matches(secret) })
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

// Sets lists the hub's ApplicationSets. A hub without that CRD has none.
func (h Hub) Sets(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	sets, err := h.list(ctx, view, kube.Query{Type: kinds.ApplicationSet})
	if kube.Classify(err) == kube.NotYet {
		return nil, nil
	}
	return sets, err
}

// Generated lists the Applications that set has made for the cluster of secret.
func (h Hub) Generated(ctx context.Context, view clusters.View, set, secret *kube.Object) ([]*kube.Object, error) {
	apps, err := h.Applications(ctx, view)
	return slices.DeleteFunc(apps, func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set) || !AimedAt(app, secret) }), err
}

// implicitRegistration stands for the hub itself, which Argo CD knows without a Secret.
func implicitRegistration() *kube.Object {
	secret := kube.Secret.Named("", "").New()
	kube.SetSecretValue(secret, "name", "in-cluster")
	kube.SetSecretValue(secret, "server", kinds.InClusterServer)
	return secret
}
