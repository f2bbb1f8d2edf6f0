package bootstrap

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// survey is one reading of the hub's ApplicationSets.
type survey struct {
	hub   argocd.Hub
	scope *argocd.SetScope
	view  clusters.View
	sets  []*kube.Object
	// unlisted is why no set could be listed, where their Applications may still show that it does not matter.
	unlisted error
}

func (r Registrar) survey(ctx context.Context) (*survey, error) {
	s := &survey{hub: r.hub, scope: r.hub.SetScope(ctx), view: r.clusters.Snapshot()}
	var err error
	s.sets, err = s.scope.Sets(ctx, s.view)
	if class := kube.Classify(err); class == kube.NotYet || class == kube.Forbidden {
		s.unlisted = err
	} else if err != nil {
		return nil, err
	}
	s.scope.WarnOfUnseen()
	return s, nil
}

// applications lists those of a set, and none if the set is another Argo CD's.
func (s *survey) applications(ctx context.Context, set *kube.Object) ([]*kube.Object, error) {
	apps, err := s.hub.ApplicationsOf(ctx, s.view, set)
	if kube.Classify(err) == kube.NotYet && s.hub.Lifecycle.KindIsAbsent(ctx, s.hub.Cluster, kinds.Application) {
		return nil, nil
	}
	if err != nil || s.scope.ServedByAnother(set, apps) {
		return nil, err
	}
	return apps, nil
}

func noneSpared(*kube.Object) bool { return false }

// lostBy lists the Applications that a change of a registration may make their sets delete, but for the harmless.
// Those in mayStay have a set that asks not to, which the controller's own policy can overrule.
func (s *survey) lostBy(ctx context.Context, before, after *kube.Object, harmless func(*kube.Object) bool) (toDelete, mayStay []*kube.Object, err error) {
	for _, set := range s.sets {
		if s.scope.NeverDeletes(set) || !drops(set, before, after) {
			continue
		}
		apps, err := s.applications(ctx, set)
		if err != nil {
			return nil, nil, err
		}
		apps = slices.DeleteFunc(argocd.MadeFor(before, set, apps), harmless)
		if s.scope.MayKeepApplications(set) {
			mayStay = append(mayStay, apps...)
		} else {
			toDelete = append(toDelete, apps...)
		}
	}
	return toDelete, mayStay, nil
}

// warnOfLoss stands in for refuseLoss where the user allows workloads to be deleted.
func (s *survey) warnOfLoss(ctx context.Context, before, after *kube.Object, name string) {
	summary := "This change to the registration of " + name + " may delete workloads"
	toDelete, mayStay, err := s.lostBy(ctx, before, after, func(app *kube.Object) bool { return !argocd.DeletesWorkloads(app) })
	if apps := slices.Concat(toDelete, mayStay); len(apps) > 0 {
		s.hub.Lifecycle.Warn(summary, fmt.Sprintf("If their sets no longer generate them, Argo CD deletes these Applications and their workloads:"+
			"\n\n%s\n\n%s", s.hub.ListGenerated(apps), howToKeep(apps)))
	} else if err != nil {
		s.hub.Lifecycle.Warn(summary, fmt.Sprintf("The check failed at %v.", err))
	}
}

// refuseLoss fails if changing a registration may make an ApplicationSet delete workloads that are not spared
// for another reason. A nil after is a registration that no set can see.
func (s *survey) refuseLoss(ctx context.Context, before, after *kube.Object, change string, spared func(app *kube.Object) bool) error {
	harmless := func(app *kube.Object) bool { return !argocd.DeletesWorkloads(app) || spared(app) }
	toDelete, mayStay, err := s.lostBy(ctx, before, after, harmless)
	if err != nil {
		return err
	}
	if len(toDelete) > 0 {
		return fmt.Errorf("%s would make Argo CD delete these Applications and their workloads:\n\n%s\n\n%s "+
			`To let them go, set on_destroy = "delete_workloads"`, change, s.hub.ListGenerated(toDelete), howToKeep(toDelete))
	}
	if err := s.checkUnprovenPolicy(change, mayStay); err != nil {
		return err
	}
	return s.refuseUnknownLoss(ctx, before, change, harmless)
}

// checkUnprovenPolicy is for Applications whose sets ask not to delete them, where the controller's own policy is
// unknown. It only warns over Argo CD's API, where no right would let us read that.
func (s *survey) checkUnprovenPolicy(change string, apps []*kube.Object) error {
	if len(apps) == 0 {
		return nil
	}
	risk := fmt.Sprintf("%s may make Argo CD delete these Applications and their workloads:\n\n%s\n\n"+
		"The applicationsSync of their sets forbids that, but a policy of the ApplicationSet controller can overrule it.",
		change, s.hub.ListGenerated(apps))
	if s.hub.Transport().Can(clusters.AnyKind) {
		return fmt.Errorf("%s That policy could not be read: grant the provider's identity get on the ConfigMap %s in namespace %q, "+
			`and check that it exists. %s To go on whatever is deleted, set on_destroy = "delete_workloads"`,
			risk, argocd.ParamsConfigMap, s.hub.Namespace, howToKeep(apps))
	}
	s.hub.Lifecycle.Warn("Cannot confirm that ApplicationSets keep their Applications", fmt.Sprintf(
		"As things stand, %s Argo CD's API does not show that policy: check applicationsetcontroller.policy in the ConfigMap %s. %s",
		risk, argocd.ParamsConfigMap, howToKeep(apps)))
	return nil
}

func drops(set, before, after *kube.Object) bool {
	return argocd.MayDrop(argocd.Selection{Set: set, Secret: before}, argocd.Selection{Set: set, Secret: after})
}

func howToKeep(apps []*kube.Object) string {
	const preserve = "To keep the workloads, set preserveResourcesOnDeletion in the ApplicationSet first."
	if slices.ContainsFunc(apps, argocd.RunsDeleteHooks) {
		return preserve + " Delete hooks run even so, and may uninstall what is kept: take them out of the source first too."
	}
	return preserve
}

const checkSetAccess = "Check that the hub serves Argo CD's kinds, and that the provider's identity may read every ApplicationSet. " +
	"If Argo CD has been uninstalled, the right to list CustomResourceDefinitions lets the provider confirm that"

// ofUnseenSets returns the Applications that show sets which we have not seen. Argo CD's API leaves out those of
// projects that the account may not read, with no error.
func (s *survey) ofUnseenSets(ctx context.Context) ([]*kube.Object, error) {
	if s.unlisted == nil && s.hub.Transport().Can(clusters.KubernetesRBAC) {
		return nil, nil
	}
	return s.scope.OfUnlistedSets(ctx, s.view, s.sets)
}

func (s *survey) refuseUnknownLoss(ctx context.Context, secret *kube.Object, change string, harmless func(app *kube.Object) bool) error {
	const next = checkSetAccess + `. To go on whatever is deleted, set on_destroy = "delete_workloads"`
	apps, err := s.ofUnseenSets(ctx)
	if err != nil {
		return fmt.Errorf("cannot tell whether %s would delete workloads: %w. %s", change, err, next)
	}
	apps = slices.DeleteFunc(apps, func(app *kube.Object) bool {
		return harmless(app) || (s.unlisted == nil && !argocd.AimedAt(app, secret))
	})
	if len(apps) == 0 {
		return nil
	}
	cause := "Argo CD does not show their sets to this account"
	if s.unlisted != nil {
		cause = "their sets could not be read: " + s.unlisted.Error()
	}
	return fmt.Errorf("cannot tell whether %s would make Argo CD delete these Applications and their workloads, because %s\n\n%s\n\n%s",
		change, cause, s.hub.ListGenerated(apps), next)
}

// readByASet describes each of the parameters that a set names for the cluster of secret.
func (s *survey) readByASet(secret *kube.Object, parameters []argocd.Parameter) []string {
	var lines []string
	for _, set := range s.sets {
		if !argocd.Selects(set, secret) {
			continue
		}
		for _, parameter := range parameters {
			if parameter.NamedBy(set) {
				lines = append(lines, fmt.Sprintf("  ApplicationSet %s reads %s", s.hub.NameOf(set), parameter))
			}
		}
	}
	return lines
}

// removedParameters lists the labels and annotations that before has and after lacks.
func removedParameters(before, after *kube.Object) []argocd.Parameter {
	return slices.DeleteFunc(argocd.ChangedParameters(before, after), func(p argocd.Parameter) bool { return p.In(after) })
}
