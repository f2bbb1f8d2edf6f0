package bootstrap

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// concerns reports whether a set may deploy to the cluster: by selecting it, or by naming its URL or its name.
func (w *syncedWait) concerns(ctx context.Context, view clusters.View, set *kube.Object) bool {
	secret := w.registered.Secret
	if argocd.Selects(set, secret) {
		return true
	}
	// Argo CD deploys to the hub without a registration, so one sets off only the sets that select it.
	if argocd.OnlyFromClusters(set) || argocd.ServerOf(secret) == kinds.InClusterServer {
		return false
	}
	apps, err := w.hub.Generated(ctx, view, set, secret)
	if kube.Classify(err) != kube.Forbidden {
		return err != nil || len(apps) > 0 || argocd.Lists(set, secret)
	}
	if argocd.Lists(set, secret) {
		w.doubtf("%s names this cluster, and was not waited for: %v.", kube.RefOf(set), err)
	}
	return false
}

// checkSet returns the nodes for the Applications that set has generated for the cluster, or else one for the set.
func (w *syncedWait) checkSet(ctx context.Context, view clusters.View, set *kube.Object, named bool) []*readiness.Node {
	secret := w.registered.Secret
	node := readiness.Read(clusters.RefOf(clusters.ArgoCD, set), set, nil)
	node.Verdict = readiness.Judge(set)
	all, err := w.hub.AwaitedOf(ctx, view, set)
	apps := slices.DeleteFunc(slices.Clone(all), func(app *kube.Object) bool { return !argocd.AimedAt(app, secret) })
	certain := argocd.MustGenerate(set, secret)
	// Such a set reads nothing from the registration. It only needs one, before it makes the cluster's Applications.
	bystander := !named && !argocd.Selects(set, secret)
	// The Applications alone cannot show that such a set has acted on this registration, so we ask the set.
	mustAsk := (w.registered.replacesEarlier || !certain) && (!bystander || len(apps) == 0 || w.errorNamesCluster(set))
	asked := w.requests[set.GetUID()]
	refused := !asked.refusedAt.IsZero()
	unconfirmed := mustAsk && refused && w.secretMayHaveChanged()
	if unconfirmed && (w.registered.replacesEarlier || len(apps) == 0) {
		w.doubtf("%s could not be asked to generate again, so it was given %s and then judged by the Applications that it had. "+
			"Asking needs the hub's Kubernetes API and the right to patch applicationsets. For a new cluster, naming the set in "+
			"application_sets also makes the wait last until it has an Application.", kube.RefOf(set), settlingTime)
	}
	switch {
	case err != nil:
		node.Verdict = readiness.FromError(err)
	case mustAsk && !asked.answered && !refused:
		node.Verdict = argocd.Refreshing
	case unconfirmed && time.Since(asked.refusedAt) < settlingTime:
		node.Supersede(readiness.Waiting("cannot be asked to generate again, and is given time to", ""))
	case bystander && node.Grace > 0 && !w.errorNamesCluster(set):
		w.doubtPartial(set)
		return w.checkGenerated(ctx, view, set, all, apps, named)
	case mustAsk && node.Grace > 0 && (len(apps) == 0 || !w.failsForAnotherCluster(set)):
		// The set reports an error, so its Applications may be out of date.
		if refused && !argocd.Selects(set, secret) {
			// No registration wakes such a set. It tries again by itself after three minutes.
			node.Verdict = node.FailAfter(readiness.LongGrace)
		}
	case len(apps) > 0 || (!named && !certain):
		return w.checkGenerated(ctx, view, set, all, apps, named)
	case node.State != readiness.Ready:
	case len(argocd.ClusterGenerators(set)) > 0 && !argocd.Selects(set, secret):
		node.Verdict = readiness.Waiting("does not select this cluster", "").FailAfter(readiness.ShortGrace).
			WithHint(fmt.Sprintf("Give the cluster labels that match %q.", argocd.ClusterGenerators(set)[0].Selector))
	default:
		node.Verdict = readiness.Waiting("has generated no Application for this cluster", "")
	}
	return []*readiness.Node{node}
}

// checkGenerated judges apps, which are the cluster's among all those of set.
func (w *syncedWait) checkGenerated(
	ctx context.Context, view clusters.View, set *kube.Object, all, apps []*kube.Object, named bool,
) []*readiness.Node {
	rollout := readiness.RolloutOf(set)
	var awaited []*kube.Object
	var manual []string
	for _, app := range apps {
		if !named && rollout.AwaitsPerson(app, all) {
			manual = append(manual, w.hub.NameOf(app))
		} else {
			awaited = append(awaited, app)
			w.applications = append(w.applications, w.hub.NameOf(app))
		}
	}
	unstarted := len(manual) > 0 && rollout.Declared() && !rollout.Started()
	if unstarted {
		// The controller records a rollout only once it has seen the first Application, which may be after we have.
		w.unstartedSince[set.GetUID()] = cmp.Or(w.unstartedSince[set.GetUID()], time.Now())
		if time.Since(w.unstartedSince[set.GetUID()]) < settlingTime {
			node := readiness.Read(clusters.RefOf(clusters.ArgoCD, set), set, nil)
			node.Supersede(readiness.Waiting("has not started its rollout", ""))
			return []*readiness.Node{node}
		}
	}
	if len(manual) > 0 {
		next := "To wait for that, name the set in application_sets. To hear no more of it, name it in skip_application_sets."
		if unstarted {
			next = "Its controller has started no rollout, so progressive syncs seem to be off. " + readiness.ProgressiveSyncsHint
		}
		w.doubtf("%s was not waited for, because these Applications stay out of sync until a person starts a sync: %s. %s",
			kube.RefOf(set), strings.Join(manual, ", "), next)
	}
	if rollout.Declared() && len(awaited) > 0 {
		return []*readiness.Node{w.target(set).CheckRolloutTo(ctx, view, set, all, awaited)}
	}
	return kube.MapSlice(awaited, func(app *kube.Object) *readiness.Node { return w.target(app).Check(ctx, view) })
}

// secretMayHaveChanged is false only if this run has left all that sets read as it was after a finished run.
func (w *syncedWait) secretMayHaveChanged() bool {
	return !slices.ContainsFunc(w.registered.Written, func(applied lifecycle.Applied) bool {
		return applied.Ref().Type == kube.Secret && applied.Before != nil && lifecycle.Settled(applied.Before) &&
			len(argocd.ChangedParameters(applied.Before, applied.Object)) == 0
	})
}

// failsForAnotherCluster reports whether a set's error is an invalid Application that does not name this cluster.
// The set writes the valid ones all the same.
func (w *syncedWait) failsForAnotherCluster(set *kube.Object) bool {
	if errorOf(set)["reason"] != "ApplicationValidationError" || w.errorNamesCluster(set) {
		return false
	}
	w.doubtPartial(set)
	return true
}

func (w *syncedWait) doubtPartial(set *kube.Object) {
	w.doubtf("%s could not make all its Applications, and only those that it has made for this cluster were waited for. "+
		"It reports: %s", kube.RefOf(set), readiness.Judge(set).Text())
}

func (w *syncedWait) errorNamesCluster(set *kube.Object) bool {
	name := kube.SecretValue(w.registered.Secret, "name")
	words := kube.MapSlice([]string{name, argocd.NormalizeName(name), argocd.ServerOf(w.registered.Secret)}, regexp.QuoteMeta)
	return regexp.MustCompile(`\b(` + strings.Join(words, "|") + `)\b`).MatchString(kube.String(errorOf(set), "message"))
}

func errorOf(set *kube.Object) kube.Fields {
	if condition := kube.Condition(set, "ErrorOccurred"); condition["status"] == "True" {
		return condition
	}
	return nil
}
