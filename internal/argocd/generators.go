package argocd

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// clusterGenerator is one cluster generator of an ApplicationSet.
type clusterGenerator struct {
	selector labels.Selector
	// direct is set if each match is sure to yield an Application: nothing combines or filters it.
	direct bool
}

func clusterGenerators(set *kube.Object) []clusterGenerator {
	return findGenerators(kube.Maps(set.Object, "spec", "generators"), true)
}

func findGenerators(generators []kube.Fields, topLevel bool) []clusterGenerator {
	var found []clusterGenerator
	for _, generator := range generators {
		found = append(found, findGenerators(kube.Maps(generator, "matrix", "generators"), false)...)
		// A merge takes its clusters from its first generator. The others only override values.
		if merged := kube.Maps(generator, "merge", "generators"); len(merged) > 0 {
			found = append(found, findGenerators(merged[:1], false)...)
		}
		fields := kube.Map(generator, "clusters")
		if fields == nil {
			continue
		}
		selector, err := kube.SelectorOf(kube.Map(fields, "selector"))
		if err != nil {
			selector = labels.Everything() // A templated selector could match any cluster.
		}
		plain := err == nil && generator["selector"] == nil && !kube.Bool(fields, "flatList")
		found = append(found, clusterGenerator{selector: selector, direct: topLevel && plain})
	}
	return found
}

// Selects reports whether one of a set's cluster generators matches a cluster Secret.
func Selects(set, secret *kube.Object) bool {
	return slices.ContainsFunc(clusterGenerators(set), func(g clusterGenerator) bool { return g.selector.Matches(labels.Set(secret.GetLabels())) })
}

// mustGenerate reports whether set is certain to make an Application aimed at the cluster of secret.
func mustGenerate(set, secret *kube.Object) bool {
	destination := kube.Map(set.Object, "spec", "template", "spec", "destination")
	bare := strings.NewReplacer(" ", "", "{{.", "{{")
	aimed := bare.Replace(kube.String(destination, "server")) == "{{server}}" || bare.Replace(kube.String(destination, "name")) == "{{name}}"
	return aimed && slices.ContainsFunc(clusterGenerators(set), func(g clusterGenerator) bool {
		return g.direct && g.selector.Matches(labels.Set(secret.GetLabels()))
	})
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
	return mapped(clusterGenerators(set), func(g clusterGenerator) labels.Selector { return g.selector })
}

// Applications lists the hub's Applications.
func (h Hub) Applications(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	return h.list(ctx, view, kube.Query{Type: readiness.Application})
}

// Sets lists the hub's ApplicationSets. A hub without that CRD has none.
func (h Hub) Sets(ctx context.Context, view clusters.View) ([]*kube.Object, error) {
	sets, err := h.list(ctx, view, kube.Query{Type: readiness.ApplicationSet})
	if kube.Classify(err) == kube.NotYet {
		return nil, nil
	}
	return sets, err
}

// generated lists the Applications that set has made for the cluster of secret.
func (h Hub) generated(ctx context.Context, view clusters.View, set, secret *kube.Object) ([]*kube.Object, error) {
	apps, err := h.Applications(ctx, view)
	return slices.DeleteFunc(apps, func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set) || !AimedAt(app, secret) }), err
}

// doomed lists the Applications that would be deleted with their workloads if the registration
// before became after. A nil after is a registration that no set can see.
func (h Hub) doomed(ctx context.Context, before, after *kube.Object) ([]*kube.Object, error) {
	view := h.Clusters.Snapshot()
	sets, err := h.Sets(ctx, view)
	if err != nil {
		return nil, err
	}
	var doomed []*kube.Object
	for _, set := range sets {
		policy := kube.String(set.Object, "spec", "syncPolicy", "applicationsSync")
		if !Selects(set, before) || policy == "create-only" || policy == "create-update" ||
			(after != nil && Selects(set, after) && !renames(set, before, after)) {
			continue
		}
		apps, err := h.generated(ctx, view, set, before)
		if err != nil {
			return nil, err
		}
		doomed = append(doomed, slices.DeleteFunc(apps, func(app *kube.Object) bool { return !slices.ContainsFunc(app.GetFinalizers(), isCascade) })...)
	}
	return doomed, nil
}

// renames reports whether the names of set's Applications depend on something that changes. A set
// deletes the Application with the old name.
func renames(set, before, after *kube.Object) bool {
	template := kube.String(set.Object, "spec", "template", "metadata", "name")
	_, parameters, _ := strings.Cut(template, "{{")
	if strings.Contains(parameters, "name") && kube.SecretValue(before, "name") != kube.SecretValue(after, "name") {
		return true
	}
	for field, pair := range map[string][2]map[string]string{
		"labels":      {before.GetLabels(), after.GetLabels()},
		"annotations": {before.GetAnnotations(), after.GetAnnotations()},
	} {
		for key, value := range pair[0] {
			if pair[1][key] != value && strings.Contains(parameters, "metadata."+field) && strings.Contains(parameters, key) {
				return true
			}
		}
	}
	return false
}

// refuseWorkloadLoss fails if changing a registration would make an ApplicationSet delete workloads.
func (h Hub) refuseWorkloadLoss(ctx context.Context, before, after *kube.Object, change string) error {
	doomed, err := h.doomed(ctx, before, after)
	if err != nil || len(doomed) == 0 {
		return err
	}
	lines := mapped(doomed, func(app *kube.Object) string {
		return fmt.Sprintf("  Application %s, of ApplicationSet %s", app.GetName(), metav1.GetControllerOf(app).Name)
	})
	return fmt.Errorf("%s would make Argo CD delete these Applications and their workloads:\n\n%s\n\n"+
		`To keep the workloads, set preserveResourcesOnDeletion in the ApplicationSet first. To let them go, set on_destroy = "delete_workloads"`,
		change, strings.Join(lines, "\n"))
}
