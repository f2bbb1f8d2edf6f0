package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/selection"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// deselection takes a cluster out of ApplicationSets' selection while it is still registered, which makes them
// delete their Applications with the workloads.
type deselection struct {
	// labels are the keys to remove from the cluster Secret.
	labels []string
	// toDelete are the Applications that go then, and kept those that would cascade but cannot be made to go.
	toDelete, kept []*kube.Object
}

func (s *survey) planDeselection(ctx context.Context, secret *kube.Object) (deselection, error) {
	var plan deselection
	unseen, err := s.ofUnseenSets(ctx)
	unseen = slices.DeleteFunc(unseen, func(app *kube.Object) bool { return !argocd.AimedAt(app, secret) || !argocd.Cascades(app) })
	if err != nil || (len(unseen) > 0 && s.unlisted != nil) {
		return plan, fmt.Errorf("cannot tell which ApplicationSets deploy to the cluster: %w. %s", cmp.Or(s.unlisted, err), checkSetAccess)
	}
	plan.kept = unseen
	generated := map[*kube.Object][]*kube.Object{}
	for _, set := range s.sets {
		if len(argocd.ClusterGenerators(set)) == 0 {
			continue
		}
		apps, err := s.applications(ctx, set)
		if err != nil {
			return plan, err
		}
		apps = slices.DeleteFunc(apps, func(app *kube.Object) bool { return !argocd.AimedAt(app, secret) || !argocd.DeletesWorkloads(app) })
		generated[set] = apps
		if slices.ContainsFunc(apps, argocd.Cascades) && !s.scope.MayKeepApplications(set) && canDeselect(set, secret) {
			if plan.labels, err = s.labelsToLeave(set, secret, plan.labels); err != nil {
				return plan, err
			}
		}
	}
	after := withoutLabels(secret, plan.labels)
	for _, set := range s.sets {
		// A second try finds the labels gone, and must still wait for what the first one started.
		dropped := !argocd.Selects(set, after) && (argocd.Selects(set, secret) || argocd.OnlyFromClusters(set))
		for _, app := range generated[set] {
			if app.GetDeletionTimestamp() != nil || (dropped && !s.scope.MayKeepApplications(set)) {
				plan.toDelete = append(plan.toDelete, app)
			} else if argocd.Cascades(app) {
				plan.kept = append(plan.kept, app)
			}
		}
	}
	return plan, nil
}

// requiredLabels lists those without which a generator would not match.
func requiredLabels(g argocd.ClusterGenerator) []string {
	var keys []string
	requirements, _ := g.Selector.Requirements()
	for _, r := range requirements {
		positive := slices.Contains([]selection.Operator{selection.Equals, selection.In, selection.Exists}, r.Operator())
		if positive && r.Key() != kinds.SecretTypeLabel {
			keys = append(keys, r.Key())
		}
	}
	return keys
}

func canDeselect(set, secret *kube.Object) bool {
	return !slices.ContainsFunc(argocd.ClusterGenerators(set), func(g argocd.ClusterGenerator) bool {
		return g.Matches(secret) && len(requiredLabels(g)) == 0
	})
}

// labelsToLeave adds to removed one label for each generator of set that still matches without those.
func (s *survey) labelsToLeave(set, secret *kube.Object, removed []string) ([]string, error) {
	for _, g := range argocd.ClusterGenerators(set) {
		if !g.Matches(withoutLabels(secret, removed)) {
			continue
		}
		keys := requiredLabels(g)
		deploying := func(key string) *kube.Object {
			return s.deploysAnew(secret, withoutLabels(secret, append(slices.Clone(removed), key)))
		}
		at := slices.IndexFunc(keys, func(key string) bool { return deploying(key) == nil })
		if at < 0 {
			return nil, fmt.Errorf("to make ApplicationSet %s delete its workloads the label %q has to go, and then ApplicationSet %s "+
				"would deploy something new to the cluster. Give that set a selector that needs the label, as in \"%s,%s notin (...)\", "+
				`or set on_destroy = "keep_workloads"`, s.hub.NameOf(set), keys[0], s.hub.NameOf(deploying(keys[0])), keys[0], keys[0])
		}
		removed = append(removed, keys[at])
	}
	return removed, nil
}

// deploysAnew returns a set that may generate an Application under after that it did not under before, or nil.
func (s *survey) deploysAnew(before, after *kube.Object) *kube.Object {
	for _, set := range s.sets {
		// What is new after a change is what the opposite change would drop.
		if argocd.Selects(set, after) && drops(set, after, before) {
			return set
		}
	}
	return nil
}

func withoutLabels(secret *kube.Object, keys []string) *kube.Object {
	return &kube.Object{Object: kube.MergePatch(secret.Object, labelRemoval(keys))}
}

func labelRemoval(keys []string) kube.Fields {
	patch := kube.Fields{}
	for _, key := range keys {
		kube.Set(patch, nil, "metadata", "labels", key)
	}
	return patch
}
