// Package gitops reads the marks that Argo CD and Fleet leave on the objects they apply from Git.
package gitops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const fleetIDAnnotation = "objectset.rio.cattle.io/id"

var usualTrackingLabels = []string{"argocd.argoproj.io/instance", "app.kubernetes.io/instance"}

// Tracker is the lifecycle.GitOps for Argo CD and Fleet.
type Tracker struct {
	// HubNamespace is where Argo CD keeps its Applications.
	HubNamespace string
}

// trackingID is Argo CD's "<app>:<group>/<Kind>:<namespace>/<name>".
type trackingID struct{ app, group, kind, namespace, name string }

func parseTrackingID(text string) (id trackingID, ok bool) {
	parts := strings.SplitN(text, ":", 3) // An object's name may hold colons.
	if len(parts) != 3 {
		return trackingID{}, false
	}
	var hasKind, hasName bool
	id.app = parts[0]
	id.group, id.kind, hasKind = strings.Cut(parts[1], "/")
	id.namespace, id.name, hasName = strings.Cut(parts[2], "/")
	return id, id.app != "" && hasKind && hasName
}

// identifies reports whether the id is obj's own. Argo CD disregards one that was copied from another
// object. The namespace of a cluster-scoped object is not compared: its id holds the Application's destination.
func (id trackingID) identifies(obj *kube.Object) bool {
	return id.group == obj.GroupVersionKind().Group && id.kind == obj.GetKind() && id.name == obj.GetName() &&
		(obj.GetNamespace() == "" || id.namespace == obj.GetNamespace())
}

// ownTrackingID returns the id in obj's tracking annotation, unless that is about another object.
func ownTrackingID(obj *kube.Object) (trackingID, bool) {
	id, ok := parseTrackingID(kube.Annotation(obj, kinds.TrackingIDAnnotation))
	return id, ok && id.identifies(obj)
}

// listedID is the id of an entry in an Application's status.resources. It names no Application.
func listedID(entry kube.Fields) trackingID {
	return trackingID{
		group: kube.String(entry, "group"), kind: kube.String(entry, "kind"),
		namespace: kube.String(entry, "namespace"), name: kube.String(entry, "name"),
	}
}

// applicationTool and fleetTool are how messages and tracked_by name what tracks an object.
func applicationTool(name string) string { return "Argo CD Application " + name }

func fleetTool(obj *kube.Object) string {
	return "Fleet release " + kube.Annotation(obj, kinds.HelmReleaseAnnotation)
}

func trackedByFleet(obj *kube.Object) bool {
	return kube.Annotation(obj, fleetIDAnnotation) != "" && kube.Annotation(obj, kinds.HelmReleaseAnnotation) != ""
}

// TrackedBy names the GitOps tool that tracks obj, by the proof that JudgeTracking asks for. It returns "" if
// none does, and lifecycle.UnconfirmedTracker if that could not be checked.
func (t Tracker) TrackedBy(ctx context.Context, view clusters.View, obj *kube.Object) string {
	tool, err := t.findTool(ctx, view, obj)
	if err != nil && (appliedClientSide(obj) || appliedServerSide(obj)) {
		return lifecycle.UnconfirmedTracker
	}
	return tool
}

// findTool returns "" if no tool tracks obj.
func (t Tracker) findTool(ctx context.Context, view clusters.View, obj *kube.Object) (string, error) {
	switch id, ok := ownTrackingID(obj); {
	case ok:
		return applicationTool(id.app), nil
	case trackedByFleet(obj):
		return fleetTool(obj), nil
	case !HasArgoCDFields(obj):
		return "", nil
	}
	if app, err := t.labellingApplication(ctx, view, obj, func(app *kube.Object) bool { return Wants(app, obj) }); app == nil {
		return "", err
	}
	return "Argo CD", nil
}

// labellingApplication returns the Application that a label of obj names, or nil. It counts a label only if that
// Application lists the object, because Helm charts set the same label.
func (t Tracker) labellingApplication(
	ctx context.Context, view clusters.View, obj *kube.Object, lists func(app *kube.Object) bool,
) (*kube.Object, error) {
	tracks := func(app *kube.Object) bool { return labelledFor(obj, app) && lists(app) }
	// The usual labels spare each refresh a list of all Applications.
	for _, label := range usualTrackingLabels {
		if name := obj.GetLabels()[label]; name != "" {
			app, err := view.Get(ctx, clusters.Ref{Cluster: clusters.ArgoCD, Ref: kinds.Application.Named(t.HubNamespace, name)})
			if err == nil && tracks(app) {
				return app, nil
			}
		}
	}
	apps, err := view.List(ctx, clusters.ArgoCD, kube.Query{Type: kinds.Application, Namespace: t.HubNamespace})
	if at := slices.IndexFunc(apps, tracks); at >= 0 {
		return apps[at], nil
	}
	return nil, err
}

// HasArgoCDFields reports whether Argo CD has written to obj.
func HasArgoCDFields(obj *kube.Object) bool {
	return !kube.FieldsOwnedBy(obj, kinds.ArgoCDFieldManager).Empty()
}

func appliedClientSide(obj *kube.Object) bool {
	return HasArgoCDFields(obj) && kube.Annotation(obj, kube.LastAppliedAnnotation) != ""
}

func appliedServerSide(obj *kube.Object) bool {
	return slices.ContainsFunc(kube.Maps(obj.Object, "metadata", "managedFields"), func(entry kube.Fields) bool {
		return kube.String(entry, "manager") == kinds.ArgoCDFieldManager && kube.String(entry, "operation") == "Apply"
	})
}

// JudgeTracking returns a ready verdict if there is proof that Argo CD or Fleet tracks obj.
func (t Tracker) JudgeTracking(ctx context.Context, view clusters.View, obj *kube.Object) readiness.Verdict {
	const hint = "Commit its manifest to a folder that an Application or a GitRepo syncs, and let that sync. " +
		"Argo CD polls Git every three minutes, unless the Application is refreshed. " +
		"Fleet adopts an object into a new folder only if its fleet.yaml sets helm.takeOwnership: true."
	tool, err := t.findTool(ctx, view, obj)
	if tool != "" {
		return readiness.ReadyVerdict()
	}
	if id, ok := parseTrackingID(kube.Annotation(obj, kinds.TrackingIDAnnotation)); ok {
		detail := fmt.Sprintf("%s names %s %s, so it was copied from there, and Argo CD ignores it",
			kinds.TrackingIDAnnotation, id.kind, strings.TrimPrefix(id.namespace+"/"+id.name, "/"))
		return readiness.Waiting("has another object's tracking annotation", detail).WithHint(hint)
	}
	verdict := readiness.Waiting("is not tracked by Argo CD or Fleet", "")
	if err != nil {
		verdict.Message = "tracking by label could not be checked: " + err.Error()
	}
	return verdict.WithHint(hint)
}

// labelledFor reports whether any label of obj names app, as Argo CD's tracking label is configurable.
// A CRD always passes, because Argo CD does not label CRDs.
func labelledFor(obj, app *kube.Object) bool {
	return isCRD(obj) || slices.Contains(slices.Collect(maps.Values(obj.GetLabels())), app.GetName())
}

func isCRD(obj *kube.Object) bool { return obj.GetKind() == kube.CustomResourceDefinition.Kind }

// Wants reports whether an Application has found obj in its source.
func Wants(app, obj *kube.Object) bool {
	entry := entryFor(app, obj)
	return entry != nil && !kube.Bool(entry, "requiresPruning")
}

// entryFor returns what an Application's status says of obj, or nil.
func entryFor(app, obj *kube.Object) kube.Fields {
	for _, entry := range kube.Maps(app.Object, "status", "resources") {
		if listedID(entry).identifies(obj) {
			return entry
		}
	}
	return nil
}
