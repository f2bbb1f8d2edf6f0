package readiness

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gobwas/glob"
	"github.com/robfig/cron/v3"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Frozen reports whether the sync windows of an Application's project forbid an automated sync now.
func Frozen(ctx context.Context, view clusters.View, cluster string, app *kube.Object) (bool, error) {
	project, err := view.Get(ctx, clusters.Ref{Cluster: cluster, Ref: kinds.AppProject.Named(controllerNamespace(app), projectOf(app))})
	if err != nil {
		return false, err
	}
	return windowsForbid(kube.Maps(project.Object, "spec", "syncWindows"), app, time.Now()), nil
}

func projectOf(app *kube.Object) string {
	return cmp.Or(kube.String(app.Object, "spec", "project"), "default")
}

// windowsForbid follows Argo CD: an open deny window wins, and if there are allow windows, one must be open.
func windowsForbid(windows []kube.Fields, app *kube.Object, now time.Time) bool {
	var hasAllow, allowed bool
	for _, window := range windows {
		if !windowCovers(window, app) {
			continue
		}
		open, err := windowIsOpen(window, now)
		allows := kube.String(window, "kind") == "allow"
		if err != nil || (open && !allows) {
			return true // Argo CD also syncs nothing under a window that it cannot parse.
		}
		hasAllow = hasAllow || allows
		allowed = allowed || open
	}
	return hasAllow && !allowed
}

func windowCovers(window kube.Fields, app *kube.Object) bool {
	destination := kube.Map(app.Object, "spec", "destination")
	var matches []bool
	for field, values := range map[string][]string{
		"applications": {app.GetName()},
		"namespaces":   {kube.String(destination, "namespace")},
		"clusters":     {kube.String(destination, "name"), kube.String(destination, "server")},
	} {
		if patterns := kube.Strings(window, field); len(patterns) > 0 {
			matches = append(matches, matchesAny(patterns, values))
		}
	}
	return slices.Contains(matches, true) && (!kube.Bool(window, "andOperator") || !slices.Contains(matches, false))
}

func matchesAny(patterns, values []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		compiled, err := glob.Compile(pattern)
		return err == nil && slices.ContainsFunc(values, compiled.Match)
	})
}

func windowIsOpen(window kube.Fields, now time.Time) (bool, error) {
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(kube.String(window, "schedule"))
	if err != nil {
		return false, err
	}
	duration, err := time.ParseDuration(kube.String(window, "duration"))
	if err != nil {
		return false, err
	}
	zone, err := time.LoadLocation(kube.String(window, "timeZone"))
	if err != nil {
		zone = time.UTC // As in Argo CD.
	}
	return schedule.Next(now.In(zone).Add(-duration)).Before(now), nil
}
