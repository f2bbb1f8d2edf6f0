package gitops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// TrackingOf asks the tool whose marks obj has whether Git still has the object. An object with no marks costs no request.
func (t Tracker) TrackingOf(ctx context.Context, view clusters.View, cluster string, obj *kube.Object) (lifecycle.Tracking, error) {
	switch id, ok := ownTrackingID(obj); {
	case ok:
		// An Application outside Argo CD's namespace is written as <namespace>_<name>.
		namespace, name, qualified := strings.Cut(id.app, "_")
		if !qualified {
			namespace, name = t.HubNamespace, id.app
		}
		app, err := view.Get(ctx, clusters.Ref{Cluster: clusters.ArgoCD, Ref: kinds.Application.Named(namespace, name)})
		if err == nil {
			return trackingBy(app, obj)
		}
		if class := kube.Classify(err); class == kube.Gone || class == kube.NotYet {
			err = nil
		}
		return lifecycle.Tracking{Standing: lifecycle.TrackerMissing, Tool: applicationTool(id.app)}, err
	case trackedByFleet(obj):
		return trackingByFleet(ctx, view, cluster, obj)
	case !HasArgoCDFields(obj):
		return lifecycle.Tracking{}, nil
	}
	app, err := t.labellingApplication(ctx, view, obj, func(app *kube.Object) bool {
		// A CRD has no label to tell its own Application from one that has its namesake in another cluster.
		return entryFor(app, obj) != nil && (!isCRD(obj) || AimOf(ctx, view, app, cluster, obj) != Elsewhere)
	})
	if app == nil {
		return lifecycle.Tracking{}, err
	}
	return trackingBy(app, obj)
}

func trackingBy(app, obj *kube.Object) (lifecycle.Tracking, error) {
	tracking := declaredBy(app)
	status := kube.Map(app.Object, "status")
	compared := slices.Contains([]string{"Synced", "OutOfSync"}, kube.String(status, "sync", "status"))
	switch {
	case Wants(app, obj):
	// An Application that cannot read Git reports all its objects as fit to prune.
	case !compared && !lacksItsFolder(app):
		problem := "it has not compared its source yet"
		if conditions := kube.Maps(status, "conditions"); len(conditions) > 0 {
			problem = kube.String(conditions[0], "message")
		}
		return tracking, kube.NotYetf("%s cannot tell what Git has: %s", tracking.Tool, problem)
	case syncsOlderCommit(app):
		return tracking, kube.NotYetf("%s is still syncing an earlier commit", tracking.Tool)
	case entryFor(app, obj) == nil && !isCRD(obj):
		tracking.Standing = lifecycle.TrackerMissing
	default:
		tracking.Standing = lifecycle.LeftGit
	}
	return tracking, nil
}

// TrackingOnceCompared is how obj will stand with an Application whose source has it, whatever the status says now.
// tracks is false if the marks on obj are not that Application's, or if Argo CD is set to leave its kind alone.
func TrackingOnceCompared(app, obj *kube.Object) (tracking lifecycle.Tracking, tracks bool) {
	id, hasID := ownTrackingID(obj)
	marked := labelledFor(obj, app)
	if hasID {
		marked = id.app == app.GetName() || id.app == app.GetNamespace()+"_"+app.GetName()
	}
	exclusion := fmt.Sprintf("Resource %s/%s %s is excluded in the settings", obj.GroupVersionKind().Group, obj.GetKind(), obj.GetName())
	excluded := slices.ContainsFunc(kube.Maps(app.Object, "status", "conditions"), func(condition kube.Fields) bool {
		return kube.String(condition, "message") == exclusion
	})
	return declaredBy(app), marked && !excluded
}

func declaredBy(app *kube.Object) lifecycle.Tracking {
	return lifecycle.Tracking{Standing: lifecycle.Declared, Tool: applicationTool(app.GetName()), Application: app}
}

// lacksItsFolder is the error of an Application whose last file was removed, as Git keeps no empty folder.
func lacksItsFolder(app *kube.Object) bool {
	return len(kube.Maps(app.Object, "spec", "sources")) <= 1 &&
		slices.ContainsFunc(kube.Maps(app.Object, "status", "conditions"), func(condition kube.Fields) bool {
			return strings.Contains(kube.String(condition, "message"), "app path does not exist")
		})
}

func syncsOlderCommit(app *kube.Object) bool {
	running, compared := kube.Map(app.Object, "status", "operationState", "syncResult"), kube.Map(app.Object, "status", "sync")
	return app.Object["operation"] != nil && (kube.String(running, "revision") != kube.String(compared, "revision") ||
		!slices.Equal(kube.Strings(running, "revisions"), kube.Strings(compared, "revisions")))
}

func trackingByFleet(ctx context.Context, view clusters.View, cluster string, obj *kube.Object) (lifecycle.Tracking, error) {
	tracking := lifecycle.Tracking{Standing: lifecycle.Declared, Tool: fleetTool(obj), ByFleet: true}
	switch _, err := releasedByHelm(ctx, view, cluster, obj); {
	case errors.Is(err, errNotInRelease):
		tracking.Standing = lifecycle.LeftGit
	case errors.Is(err, errNotDeployed):
		tracking.Standing = lifecycle.TrackerMissing
	case err != nil:
		return tracking, fmt.Errorf("reading %s: %w", tracking.Tool, err)
	}
	return tracking, nil
}

// Untrack returns the patch that removes from obj the marks of Argo CD and Fleet, apart from those that are declared.
// application is the one that tracks it, or nil.
func (Tracker) Untrack(obj, declared, application *kube.Object) kube.Fields {
	patch := lifecycle.WithoutManagers(obj, kinds.ArgoCDFieldManager)
	remove := func(field string, matches func(key, value string) bool) {
		for key, value := range kube.StringMap(obj.Object, "metadata", field) {
			if matches(key, value) && kube.Value(declared.Object, "metadata", field, key) == nil {
				kube.Set(patch, nil, "metadata", field, key)
			}
		}
	}
	byFleet := trackedByFleet(obj)
	ofFleet := func(key, value string) bool {
		return byFleet && (strings.HasPrefix(key, "objectset.rio.cattle.io/") || strings.HasPrefix(key, "meta.helm.sh/") ||
			key == kinds.HelmResourcePolicyAnnotation || (key == "app.kubernetes.io/managed-by" && value == "Helm"))
	}
	remove("annotations", func(key, value string) bool {
		return ofFleet(key, value) || key == kinds.TrackingIDAnnotation || key == "argocd.argoproj.io/installation-id" ||
			key == kinds.TakeBackLinkAnnotation || (key == kube.LastAppliedAnnotation && HasArgoCDFields(obj))
	})
	remove("labels", func(key, value string) bool {
		return ofFleet(key, value) || isTrackingLabel(obj, application, key, value)
	})
	return patch
}

// isTrackingLabel cannot go by the key alone, which is configurable, nor by the value, which any label may share.
func isTrackingLabel(obj, application *kube.Object, key, value string) bool {
	usual := slices.Contains(usualTrackingLabels, key)
	byArgoCD := kube.FieldsOwnedBy(obj, kinds.ArgoCDFieldManager).Has(fieldpath.MakePathOrDie("metadata", "labels", key))
	switch id, hasID := ownTrackingID(obj); {
	case isCRD(obj):
		return false
	case hasID:
		// Beside an annotation, Argo CD does not go by the label, and cuts the name to a label's length.
		const maxLabel = 63
		return usual && value == strings.TrimRight(id.app[:min(len(id.app), maxLabel)], "-_.")
	case application == nil:
		// It is gone or cannot be read, and one that is made again under its name would prune the object.
		return usual && byArgoCD
	}
	return (usual || byArgoCD) && (value == application.GetName() || value == application.GetNamespace()+"_"+application.GetName())
}
