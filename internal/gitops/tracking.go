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
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	trackingIDAnnotation = "argocd.argoproj.io/tracking-id"
	fleetIDAnnotation    = "objectset.rio.cattle.io/id"
	helmNameAnnotation   = "meta.helm.sh/release-name"
	argoCDManager        = "argocd-controller"
)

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

// names is false for an id that was copied from another object, which Argo CD disregards. For a
// cluster-scoped object the id holds the Application's destination namespace.
func (id trackingID) names(obj *kube.Object) bool {
	return id.group == obj.GroupVersionKind().Group && id.kind == obj.GetKind() && id.name == obj.GetName() &&
		(obj.GetNamespace() == "" || id.namespace == obj.GetNamespace())
}

func trackedByFleet(obj *kube.Object) bool {
	return kube.Annotation(obj, fleetIDAnnotation) != "" && kube.Annotation(obj, helmNameAnnotation) != ""
}

// TrackedBy names the GitOps tool that the object's own marks show to have applied it, or is "".
func (Tracker) TrackedBy(obj *kube.Object) string {
	switch id, ok := parseTrackingID(kube.Annotation(obj, trackingIDAnnotation)); {
	case ok && id.names(obj):
		return "Argo CD Application " + id.app
	case trackedByFleet(obj):
		return "Fleet release " + kube.Annotation(obj, helmNameAnnotation)
	case !ok && len(kube.FieldsOwnedBy(obj, isArgoCD)) > 0 && kube.Annotation(obj, kube.LastAppliedAnnotation) != "", !ok && appliedServerSide(obj):
		return "Argo CD" // A label, or nothing at all on a CRD, cannot tell which Application.
	}
	return ""
}

func isArgoCD(manager string) bool { return manager == argoCDManager }

func appliedServerSide(obj *kube.Object) bool {
	return slices.ContainsFunc(kube.Maps(obj.Object, "metadata", "managedFields"), func(entry kube.Fields) bool {
		return isArgoCD(kube.String(entry, "manager")) && kube.String(entry, "operation") == "Apply"
	})
}

// JudgeTracking is ready on proof that Argo CD or Fleet tracks obj.
func (t Tracker) JudgeTracking(ctx context.Context, view clusters.View, obj *kube.Object) readiness.Verdict {
	const commit = "Commit its manifest to a folder that an Application or a GitRepo syncs, and let that sync. " +
		"Argo CD polls Git every three minutes, unless the Application is refreshed."
	annotation := kube.Annotation(obj, trackingIDAnnotation)
	id, hasID := parseTrackingID(annotation)
	if (hasID && id.names(obj)) || trackedByFleet(obj) {
		return readiness.ReadyVerdict()
	}
	// Helm charts set Argo CD's label too, so a label counts only if that Application lists the object.
	var err error
	if len(kube.FieldsOwnedBy(obj, isArgoCD)) > 0 {
		var apps []*kube.Object
		apps, err = view.List(ctx, clusters.ArgoCD, kube.Query{Type: kinds.Application, Namespace: t.HubNamespace})
		if slices.ContainsFunc(apps, func(app *kube.Object) bool { return labelledFor(obj, app) && lists(app, obj) }) {
			return readiness.ReadyVerdict()
		}
	}
	if hasID {
		return readiness.Waiting("is tracked by a copied id", fmt.Sprintf("%q is another object's, and Argo CD disregards it", annotation)).WithHint(commit)
	}
	verdict := readiness.Waiting("is not tracked by Argo CD or Fleet", "")
	if err != nil {
		verdict.Message = "tracking by label could not be checked: " + err.Error()
	}
	return verdict.WithHint(commit)
}

// labelledFor accepts any key, as the hub can choose its own. Argo CD puts no mark at all on a CRD.
func labelledFor(obj, app *kube.Object) bool {
	return obj.GetKind() == "CustomResourceDefinition" || slices.Contains(slices.Collect(maps.Values(obj.GetLabels())), app.GetName())
}

func lists(app, obj *kube.Object) bool {
	return slices.ContainsFunc(kube.Maps(app.Object, "status", "resources"), func(r kube.Fields) bool {
		listed := trackingID{group: kube.String(r, "group"), kind: kube.String(r, "kind"), namespace: kube.String(r, "namespace"), name: kube.String(r, "name")}
		return listed.names(obj) && !kube.Bool(r, "requiresPruning")
	})
}
