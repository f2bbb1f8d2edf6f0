package readiness

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// ProgressiveSyncsHint is the next step where the ApplicationSet controller ignores a RollingSync strategy.
const ProgressiveSyncsHint = `Set applicationsetcontroller.enable.progressive.syncs to "true" in the ConfigMap argocd-cmd-params-cm, ` +
	"and restart argocd-applicationset-controller."

// Rollout is the RollingSync strategy of an ApplicationSet, and how far the controller has come with it.
// The controller takes automated sync off the Applications, and syncs them itself, step by step.
type Rollout struct {
	set   *kube.Object
	steps []kube.Fields
	// progress has the controller's word for each Application: Waiting, Pending, Progressing or Healthy.
	progress map[string]string
}

// RolloutOf reads the rollout of a set. One without a RollingSync strategy has no steps.
func RolloutOf(set *kube.Object) Rollout {
	r := Rollout{set: set, progress: map[string]string{}}
	if strategy := kube.Map(set.Object, "spec", "strategy"); strategy["type"] == "RollingSync" {
		r.steps = kube.Maps(strategy, "rollingSync", "steps")
	}
	for _, entry := range kube.Maps(set.Object, "status", "applicationStatus") {
		r.progress[kube.String(entry, "application")] = kube.String(entry, "status")
	}
	return r
}

// Declared reports whether the set asks for a rollout.
func (r Rollout) Declared() bool { return len(r.steps) > 0 }

// Started reports whether the controller follows the steps. One without progressive syncs never does.
func (r Rollout) Started() bool { return r.Declared() && len(r.progress) > 0 }

// Ignored reports whether app shows that the controller leaves the steps aside, and lets each Application sync itself.
// Argo CD 2.14 keeps its last record of a rollout when progressive syncs are turned off.
func (r Rollout) Ignored(app *kube.Object) bool {
	return r.Declared() && r.progress[app.GetName()] != "Healthy" && syncsItself(app)
}

// StepOf counts from 0, and puts an Application that no step selects after the last one. It goes by the labels,
// because the step in the set's status is not updated when the steps change.
func (r Rollout) StepOf(app *kube.Object) int {
	if at := slices.IndexFunc(r.steps, func(step kube.Fields) bool { return stepSelects(step, app) }); at >= 0 {
		return at
	}
	return len(r.steps)
}

func stepSelects(step kube.Fields, app *kube.Object) bool {
	return !slices.ContainsFunc(kube.Maps(step, "matchExpressions"), func(expression kube.Fields) bool {
		operator := kube.String(expression, "operator")
		value, labelled := app.GetLabels()[kube.String(expression, "key")]
		if !labelled {
			return operator == "In"
		}
		if slices.Contains(kube.Strings(expression, "values"), value) {
			return operator != "In"
		}
		return operator != "NotIn"
	})
}

// inSteps groups apps by StepOf.
func (r Rollout) inSteps(apps []*kube.Object) [][]*kube.Object {
	groups := make([][]*kube.Object, len(r.steps)+1)
	for _, app := range apps {
		step := r.StepOf(app)
		groups[step] = append(groups[step], app)
	}
	return groups
}

// maxUpdate is how many of a step's size Applications the controller syncs at once.
func (r Rollout) maxUpdate(step, size int) int {
	if step == len(r.steps) {
		return 0
	}
	value := r.steps[step]["maxUpdate"]
	if value == nil {
		return size
	}
	limit := intstr.FromString(fmt.Sprint(value))
	if _, isText := value.(string); !isText {
		limit = intstr.Parse(limit.StrVal)
	}
	// The controller also takes a malformed limit for 0, and then rounds any text but "0%" up to 1.
	count, _ := intstr.GetScaledValueFromIntOrPercent(&limit, size, false)
	if limit.Type == intstr.String && limit.StrVal != "0%" {
		return max(count, 1)
	}
	return count
}

// AwaitsPerson reports whether app, one of the set's apps, stays out of sync until someone syncs it or an earlier one.
func (r Rollout) AwaitsPerson(app *kube.Object, apps []*kube.Object) bool {
	if !awaitsSync(app) || syncsItself(app) {
		return false
	}
	return !r.Started() || slices.ContainsFunc(apps, func(other *kube.Object) bool {
		step := r.StepOf(other)
		inTheWay := other.GetName() == app.GetName() || step < r.StepOf(app)
		return inTheWay && awaitsSync(other) && r.maxUpdate(step, 1) == 0
	})
}

func syncsItself(app *kube.Object) bool {
	return isEnabled(kube.Map(app.Object, "spec", "syncPolicy", "automated"))
}

// awaitsSync reports whether an Application differs from its source, and no sync is under way.
func awaitsSync(app *kube.Object) bool {
	return outdated(app) && app.Object["operation"] == nil && lastPhase(app) != "Running" && lastPhase(app) != "Terminating"
}

func outdated(app *kube.Object) bool {
	return app.GetDeletionTimestamp() == nil && Compared(app) && kube.String(app.Object, "status", "sync", "status") == "OutOfSync"
}

func lastPhase(app *kube.Object) string {
	return kube.String(app.Object, "status", "operationState", "phase")
}

// stranded reports whether the controller will never count a ready Application as healthy. It wants a sync that
// has succeeded, and starts none for an Application that is in sync. Nor does it accept a suspension.
func (r Rollout) stranded(app *kube.Object) bool {
	phase, progress := lastPhase(app), r.progress[app.GetName()]
	neverSucceeded := phase == "Failed" || phase == "Error" || (phase == "" && progress == "Pending")
	return Judge(app).State == Ready && (neverSucceeded || reportsSuspended(app))
}

func reportsSuspended(app *kube.Object) bool {
	return kube.String(app.Object, "status", "health", "status") == suspendedHealth
}

// pruning stands in for the automated block that the controller has taken off, and still reads prune from.
func (r Rollout) pruning() kube.Fields {
	spec := kube.Map(r.set.Object, "spec")
	elsewhere := strings.Contains(fmt.Sprint(spec["generators"], spec["templatePatch"]), "prune")
	return kube.Fields{"prune": elsewhere || kube.Bool(spec, "template", "spec", "syncPolicy", "automated", "prune")}
}
