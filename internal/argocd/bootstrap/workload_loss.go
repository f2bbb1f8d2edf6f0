package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// refuseWorkloadLoss fails if changing a registration would make an ApplicationSet delete workloads.
func (r Registrar) refuseWorkloadLoss(ctx context.Context, before, after *kube.Object, change string) error {
	toDelete, err := r.appsToBeDeleted(ctx, before, after)
	return cmp.Or(err, workloadLoss(toDelete, change))
}

func workloadLoss(toDelete []*kube.Object, change string) error {
	if len(toDelete) == 0 {
		return nil
	}
	lines := kube.MapSlice(toDelete, func(app *kube.Object) string {
		return fmt.Sprintf("  Application %s, of ApplicationSet %s", app.GetName(), metav1.GetControllerOf(app).Name)
	})
	return fmt.Errorf("%s would make Argo CD delete these Applications and their workloads:\n\n%s\n\n"+
		`To keep the workloads, set preserveResourcesOnDeletion in the ApplicationSet first. To let them go, set on_destroy = "delete_workloads"`,
		change, strings.Join(lines, "\n"))
}

// appsToBeDeleted lists the Applications that would be deleted with their workloads if the registration
// before became after. A nil after is a registration that no set can see.
func (r Registrar) appsToBeDeleted(ctx context.Context, before, after *kube.Object) ([]*kube.Object, error) {
	view := r.clusters.Snapshot()
	sets, err := r.hub.Sets(ctx, view)
	if err != nil {
		return nil, err
	}
	var toDelete []*kube.Object
	for _, set := range sets {
		if !dropsApplications(set, before, after) {
			continue
		}
		apps, err := r.hub.Applications(ctx, view)
		if err != nil {
			return nil, err
		}
		toDelete = append(toDelete, cascading(madeOnBehalfOf(before, set, apps))...)
	}
	return toDelete, nil
}

func dropsApplications(set, before, after *kube.Object) bool {
	return mayDelete(set) && argocd.Selects(set, before) && (after == nil || !argocd.Selects(set, after) || renames(set, before, after))
}

func mayDelete(set *kube.Object) bool {
	policy := kube.String(set.Object, "spec", "syncPolicy", "applicationsSync")
	return policy != "create-only" && policy != "create-update"
}

func cascading(apps []*kube.Object) []*kube.Object {
	return slices.DeleteFunc(apps, func(app *kube.Object) bool { return !argocd.DeletesWorkloads(app) })
}

// madeOnBehalfOf picks the Applications that set has made for the cluster of secret. Where all go
// to one fixed destination only their names can tell, and failing that any of them may be meant.
func madeOnBehalfOf(secret, set *kube.Object, apps []*kube.Object) []*kube.Object {
	apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return !metav1.IsControlledBy(app, set) })
	destination := kube.Map(set.Object, "spec", "template", "spec", "destination")
	if strings.Contains(kube.String(destination, "server")+kube.String(destination, "name"), "{{") {
		return slices.DeleteFunc(apps, func(app *kube.Object) bool { return !argocd.AimedAt(app, secret) })
	}
	name := argocd.NormalizeName(kube.SecretValue(secret, "name"))
	if named := slices.DeleteFunc(slices.Clone(apps), func(app *kube.Object) bool { return !strings.Contains(app.GetName(), name) }); len(named) > 0 {
		return named
	}
	return apps
}

// renames reports whether something changes that decides which Applications set makes for a
// cluster. A set deletes the Application with the old name.
func renames(set, before, after *kube.Object) bool {
	inputs := nameInputs(set, before)
	if inputs != nameInputs(set, after) || (strings.Contains(inputs, "name") && kube.SecretValue(before, "name") != kube.SecretValue(after, "name")) {
		return true
	}
	for field, pair := range map[string][2]map[string]string{
		"labels":      {before.GetLabels(), after.GetLabels()},
		"annotations": {before.GetAnnotations(), after.GetAnnotations()},
	} {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(pair[0])), maps.Keys(pair[1]))
		if strings.Contains(inputs, "metadata."+field) && slices.ContainsFunc(keys,
			func(key string) bool { return pair[0][key] != pair[1][key] && mentions(inputs, key) }) {
			return true
		}
	}
	return false
}

// mentions finds key as a whole field of a parameter, in either template syntax.
func mentions(text, key string) bool {
	return regexp.MustCompile(`[."]` + regexp.QuoteMeta(key) + `($|[^\w/-])`).MatchString(text)
}

// nameInputs is the text of every parameter and filter that the names depend on, for one cluster.
func nameInputs(set, secret *kube.Object) string {
	_, inputs, _ := strings.Cut(kube.String(set.Object, "spec", "template", "metadata", "name"), "{{")
	for _, g := range argocd.AllClusterGenerators(set) {
		if !g.Matches(secret) {
			continue
		}
		inputs += g.Filter
		for _, key := range slices.Sorted(maps.Keys(g.Values)) {
			if strings.Contains(inputs, "values") && mentions(inputs, key) {
				inputs += " " + g.Values[key]
			}
		}
	}
	return inputs
}
