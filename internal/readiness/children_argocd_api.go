package readiness

import (
	"cmp"
	"context"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// DeployedReader is a store that can have Argo CD read one of an Application's objects in its destination.
type DeployedReader interface {
	GetDeployed(ctx context.Context, app, ref kube.Ref) (*kube.Object, error)
}

// onlyWayTo returns Argo CD's API if a child can be read in no other way, and otherwise nil. The child's Cluster may be empty.
func (w *walk) onlyWayTo(app *Node, child clusters.Ref) DeployedReader {
	store, _ := w.view.Store(w.ctx, app.Ref.Cluster) // The Application has been read from it.
	api, isAPI := store.(DeployedReader)
	if isAPI && (child.Cluster == "" || (child.Cluster == app.Ref.Cluster && store.Serves(w.ctx, child.Type) != nil)) {
		return api
	}
	return nil
}

// addIfSuspended asks Argo CD for a child whose suspension could be what holds app up, and reports whether it is suspended.
// Each poll repeats the request, so it is made for no other child. If it fails, the health that Argo CD reports has to do.
func (w *walk) addIfSuspended(api DeployedReader, app *Node, child clusters.Ref, health string) bool {
	suspect := child.Type == jobType || app.Reason == suspendedHealth || syncWaitsFor(app.Object, child.Ref)
	suspendable := isBuiltIn(child.GroupKind().Group) && slices.Contains(suspendableKinds, child.Kind)
	if !suspect || !suspendable || health == "Healthy" || health == "Missing" {
		return false
	}
	obj, err := api.GetDeployed(kube.WithSingleRetry(w.ctx), app.Ref.Ref, child.Ref)
	if err != nil || !isSuspended(obj) {
		return false
	}
	if !ignoredByApplication(app, obj) {
		child.Cluster = cmp.Or(child.Cluster, destinationAsWritten(app))
		app.add(&Node{Ref: child, Object: obj, Verdict: Judge(obj), explainOnly: true})
	}
	return true
}
