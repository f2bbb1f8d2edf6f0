package bootstrap

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// This file compares our cluster Secret with its successor, which another tool keeps, before ours is deleted.

// checkSuccessor refuses to give our Secret up for one with which Argo CD would deploy something else, or nothing.
func (r Registrar) checkSuccessor(ctx context.Context, spec Spec, ours, external *kube.Object) error {
	if needsConfig(ours) && kube.SecretValue(external, "config") == "" {
		return fmt.Errorf(`%s has no key "config", so Argo CD would have no credential for the cluster. Add one to that Secret. Ours stays until then`,
			kube.RefOf(external))
	}
	c := comparison{ours: ours, external: external, changed: argocd.ChangedParameters(ours, external)}
	if len(c.changed) == 0 && len(c.changedSettings()) == 0 {
		return nil
	}
	s, err := r.survey(ctx)
	if err != nil {
		return err
	}
	if err := c.checkSets(ctx, s); err != nil {
		return err
	}
	if err := c.checkApplications(ctx, s, spec); err != nil {
		return err
	}
	if len(c.obstacles) > 0 {
		return c.refusal(ctx, s)
	}
	// A set follows a new address, unless the names of its Applications depend on that.
	change := fmt.Sprintf("handing over to %s, which differs from our cluster Secret,", kube.RefOf(external))
	if spec.DeleteWorkloads {
		s.warnOfLoss(ctx, ours, external, spec.Name)
	} else if err := s.refuseLoss(ctx, ours, external, change, noneSpared); err != nil {
		return err
	}
	if remarks := c.describe(); len(remarks) > 0 {
		r.lifecycle.Warn("The external registration of "+spec.Name+" differs from ours", fmt.Sprintf(
			"These differences of %s do not stop the hand-over:\n\n%s", kube.RefOf(external), kube.Indented(remarks, argocd.Screenful)))
	}
	return nil
}

// needsConfig is false where Argo CD logs in by itself.
func needsConfig(secret *kube.Object) bool {
	server := argocd.ServerOf(secret)
	return kube.SecretValue(secret, "config") != "" && server != kinds.InClusterServer && !argocd.IsEKSARN(server)
}

// comparison collects what the differences between two Secrets of one cluster mean.
type comparison struct {
	ours, external *kube.Object
	changed        []argocd.Parameter
	// obstacles stop the hand-over, and remarks do not.
	obstacles, remarks []string
}

var serverParameter = argocd.Parameter{Key: "server"}

// difference completes a sentence about p. It quotes no value, as an annotation may hold a copy of the Secret.
func (c *comparison) difference(p argocd.Parameter) string {
	switch {
	case !p.In(c.external):
		return "is missing"
	case !p.In(c.ours):
		return "is new"
	}
	return "has another value"
}

// changedSettings lists the keys that differ among those that no template can read, apart from the credential.
func (c *comparison) changedSettings() []string {
	return slices.DeleteFunc([]string{"namespaces", "clusterResources", "shard"}, func(key string) bool {
		return kube.SecretValue(c.ours, key) == kube.SecretValue(c.external, key)
	})
}

// isIncidental is true for what tools put on every Secret that they write. Only a set that names it is held to read it.
func (c *comparison) isIncidental(p argocd.Parameter) bool {
	return p.Group != "" && (!p.In(c.ours) || lifecycle.UserMetadata(map[string]string{p.Key: ""}) == nil)
}

func (c *comparison) checkSets(ctx context.Context, s *survey) error {
	for _, set := range s.sets {
		obstacles, remarks := c.judgeSet(set, "ApplicationSet "+s.hub.NameOf(set))
		if len(obstacles)+len(remarks) == 0 {
			continue
		}
		apps, err := s.hub.ApplicationsOf(ctx, s.view, set)
		if err != nil {
			return err
		}
		if !s.scope.ServedByAnother(set, apps) {
			c.obstacles, c.remarks = append(c.obstacles, obstacles...), append(c.remarks, remarks...)
		}
	}
	if !slices.ContainsFunc(c.changed, func(p argocd.Parameter) bool { return !c.isIncidental(p) }) {
		return nil
	}
	unseen, err := s.ofUnseenSets(ctx)
	unseen = slices.DeleteFunc(unseen, func(app *kube.Object) bool { return !argocd.AimedAt(app, c.ours) })
	if err == nil && len(unseen) > 0 {
		err = fmt.Errorf("the sets of these Applications could not be read:\n\n%s", s.hub.ListGenerated(unseen))
	}
	if err != nil {
		return fmt.Errorf("%s differs from our cluster Secret, and it is not known what ApplicationSets read: %w\n\n%s",
			kube.RefOf(c.external), err, checkSetAccess)
	}
	return nil
}

func (c *comparison) judgeSet(set *kube.Object, subject string) (obstacles, remarks []string) {
	if !argocd.Uses(set, c.ours) {
		if argocd.Uses(set, c.external) {
			remarks = append(remarks, subject+" selects that Secret and not ours")
		}
		return nil, remarks
	}
	for _, p := range c.changed {
		reads := fmt.Sprintf("%s reads %s, which %s", subject, p, c.difference(p))
		switch {
		case p.Steers(set, c.ours, c.external):
			obstacles = append(obstacles, fmt.Sprintf("%s selects by %s, which %s", subject, p, c.difference(p)))
		case !p.ReadBy(set):
		case p == serverParameter:
			remarks = append(remarks, reads)
		case !c.isIncidental(p) || p.NamedBy(set):
			obstacles = append(obstacles, reads)
		}
	}
	return obstacles, remarks
}

// checkApplications finds those that would no longer find the cluster, or be allowed to deploy to it.
func (c *comparison) checkApplications(ctx context.Context, s *survey, spec Spec) error {
	if len(c.changedSettings()) == 0 && !slices.ContainsFunc(c.changed, func(p argocd.Parameter) bool { return p.Group == "" }) {
		return nil
	}
	apps, unseen, err := s.scope.ApplicationsFor(ctx, s.view, c.ours)
	if err != nil {
		return err
	}
	if len(unseen) > 0 {
		c.remarks = append(c.remarks, "Applications were not checked in namespaces "+strings.Join(unseen, ", ")+", where they may not be listed")
	}
	before, after := argocd.ReadRegistration(c.ours), argocd.ReadRegistration(c.external)
	for _, app := range apps {
		problem := lostAccess(app, before, after)
		if !argocd.AimedAt(app, c.external) && !c.follows(app, s, spec) {
			key := "name"
			if kube.String(app.Object, "spec", "destination", "server") != "" {
				key = "server"
			}
			problem = "finds the cluster by the " + key + ", which has another value"
		}
		if problem != "" {
			c.obstacles = append(c.obstacles, "Application "+s.hub.NameOf(app)+" "+problem)
		}
	}
	return nil
}

// follows reports whether an Application is aimed anew from the Secret, by its set or by this very write.
func (c *comparison) follows(app *kube.Object, s *survey, spec Spec) bool {
	if owner := metav1.GetControllerOf(app); owner != nil {
		return slices.ContainsFunc(s.sets, func(set *kube.Object) bool { return set.GetUID() == owner.UID && argocd.Selects(set, c.ours) })
	}
	return !spec.ApplicationInGit && kube.Annotation(app, bootstrapOf) == argocd.ServerOf(c.ours)
}

// lostAccess says what before lets an Application do and after does not, or is "".
func lostAccess(app *kube.Object, before, after argocd.Registration) string {
	if project := kube.String(app.Object, "spec", "project"); project == before.Project && project != "" && project != after.Project {
		return fmt.Sprintf("is in project %q, to which only our Secret gives the cluster", project)
	}
	admits := func(r argocd.Registration, namespace string) bool {
		return len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, namespace) || (namespace == "" && r.ClusterResources)
	}
	used := kube.MapSlice(kube.Maps(app.Object, "status", "resources"), func(resource kube.Fields) string { return kube.String(resource, "namespace") })
	if namespace := kube.String(app.Object, "spec", "destination", "namespace"); namespace != "" {
		used = append(used, namespace)
	}
	for _, namespace := range used {
		switch {
		case !admits(before, namespace) || admits(after, namespace):
		case namespace == "":
			return "deploys cluster-scoped objects, and that Secret has namespaces without clusterResources"
		default:
			return fmt.Sprintf("deploys to namespace %q, which that Secret's namespaces leave out", namespace)
		}
	}
	return ""
}

func (c *comparison) refusal(ctx context.Context, s *survey) error {
	atStake := ""
	// The refusal stands whether or not these can be listed.
	if apps, _, _ := s.lostBy(ctx, c.ours, c.external, func(app *kube.Object) bool { return !argocd.DeletesWorkloads(app) }); len(apps) > 0 {
		atStake = "Argo CD would delete these Applications and their workloads:\n\n" + s.hub.ListGenerated(apps) + "\n\n"
	}
	return fmt.Errorf("%s cannot take the place of our cluster Secret, which stays:\n\n%s\n\n%s"+
		`Make that Secret match ours. If a difference is meant, apply it to this resource first, with registration = "provider"`,
		kube.RefOf(c.external), kube.Indented(c.obstacles, argocd.Screenful), atStake)
}

// describe adds to the remarks what the successor lacks or has changed.
func (c *comparison) describe() []string {
	remarks := slices.Clone(c.remarks)
	for _, p := range c.changed {
		if !c.isIncidental(p) {
			remarks = append(remarks, p.String()+" "+c.difference(p))
		}
	}
	for _, key := range c.changedSettings() {
		remarks = append(remarks, fmt.Sprintf("the key %q has another value", key))
	}
	return remarks
}
