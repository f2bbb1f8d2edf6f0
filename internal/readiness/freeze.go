package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gobwas/glob"
	"github.com/robfig/cron/v3"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const heldByWindow = "held by a sync window"

// Frozen reports whether the sync windows of an Application's project forbid an automated sync now.
func Frozen(ctx context.Context, view clusters.View, cluster string, app *kube.Object) (bool, error) {
	windows, err := windowsOf(ctx, view, cluster, app)
	return windowsForbid(windows, app, time.Now()), err
}

func windowsOf(ctx context.Context, view clusters.View, cluster string, app *kube.Object) ([]kube.Fields, error) {
	project, err := view.Get(ctx, clusters.Ref{Cluster: cluster, Ref: kinds.AppProject.Named(controllerNamespace(app), ProjectOf(app))})
	if err != nil {
		return nil, err
	}
	return kube.Maps(project.Object, "spec", "syncWindows"), nil
}

// ProjectOf names an Application's project.
func ProjectOf(app *kube.Object) string {
	return cmp.Or(kube.String(app.Object, "spec", "project"), "default")
}

// judgeWindows names the windows that hold back an Application's automated sync, which its status does not show.
// If they allow no sync at all before the wait's timeout, there is no point in waiting for it.
func (w *walk) judgeWindows(app *Node) {
	if app.Reason != "OutOfSync" || app.Grace > 0 || !syncsItself(app.Object) {
		return
	}
	// The windows only explain a verdict that is pending anyway, so an error reading them changes nothing.
	windows, _ := windowsOf(w.ctx, w.view, app.Ref.Cluster, app.Object)
	now := time.Now()
	forbidding := forbiddingWindows(windows, app.Object, now)
	if len(forbidding) == 0 {
		return
	}
	app.Verdict = Waiting(heldByWindow, describeWindows(forbidding, app.Object)).
		WithHint("Apply again once the project's sync windows allow it, or raise the timeout to wait until then.")
	app.PollAt(now.Truncate(time.Minute).Add(time.Minute + time.Second))
	personMaySync := !slices.ContainsFunc(forbidding, func(window kube.Fields) bool { return !kube.Bool(window, "manualSync") })
	if deadline, limited := w.ctx.Deadline(); limited && !personMaySync && forbiddenUntil(windows, app.Object, now, deadline) {
		app.Verdict = app.FailAfter(ShortGrace)
	}
}

// forbiddenUntil samples each minute, which is as fine as a schedule gets. It gives up on a wait of more than a day.
func forbiddenUntil(windows []kube.Fields, app *kube.Object, now, deadline time.Time) bool {
	if deadline.Sub(now) > 24*time.Hour {
		return false
	}
	for at := now; at.Before(deadline); at = at.Add(time.Minute) {
		if !windowsForbid(windows, app, at) {
			return false
		}
	}
	return windowsForbid(windows, app, deadline)
}

func windowsForbid(windows []kube.Fields, app *kube.Object, now time.Time) bool {
	return len(forbiddingWindows(windows, app, now)) > 0
}

// forbiddingWindows follows Argo CD: an open deny window wins, and if there are allow windows, one must be open.
func forbiddingWindows(windows []kube.Fields, app *kube.Object, now time.Time) []kube.Fields {
	var denying, closed []kube.Fields
	allowed := false
	for _, window := range windows {
		if !windowCovers(window, app) {
			continue
		}
		open, err := windowIsOpen(window, now)
		switch allows := kube.String(window, "kind") == "allow"; {
		case err != nil, open && !allows: // Argo CD also syncs nothing under a window that it cannot parse.
			denying = append(denying, window)
		case open:
			allowed = true
		case allows:
			closed = append(closed, window)
		}
	}
	if len(denying) > 0 || allowed {
		return denying
	}
	return closed
}

func describeWindows(forbidding []kube.Fields, app *kube.Object) string {
	var each []string
	for _, window := range forbidding {
		state := "is open"
		if _, err := windowIsOpen(window, time.Now()); err != nil {
			state = "cannot be parsed"
		} else if kube.String(window, "kind") == "allow" {
			state = "is closed"
		}
		each = append(each, fmt.Sprintf("the %s window %q (%s, for %s) %s", kube.String(window, "kind"), kube.String(window, "schedule"),
			cmp.Or(kube.String(window, "timeZone"), "UTC"), kube.String(window, "duration"), state))
	}
	return oneLine(fmt.Sprintf("in project %q, %s", ProjectOf(app), strings.Join(kube.Capped(each, 3), ", ")))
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
	schedule, err := ParseSchedule(kube.String(window, "schedule"))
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

// ParseSchedule reads the schedule of a sync window.
func ParseSchedule(text string) (cron.Schedule, error) {
	// The parser panics on a time zone with nothing after it.
	if !strings.Contains(text, " ") {
		return nil, fmt.Errorf(`%q is not a cron schedule of five fields, such as "0 22 * * 1-5"`, text)
	}
	schedule, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(text)
	if err != nil {
		return nil, fmt.Errorf(`this is not a cron schedule of five fields, such as "0 22 * * 1-5": %w`, err)
	}
	return schedule, nil
}
