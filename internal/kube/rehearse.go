package kube

import (
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Rehearse implements Store.
func (c *Client) Rehearse(ctx context.Context, obj *Object, serverSideManager string) (*Object, error) {
	if serverSideManager != "" {
		request := applyRequest(obj)
		request.params["dryRun"], request.params["fieldManager"] = metav1.DryRunAll, serverSideManager
		return c.onObject(ctx, request)
	}
	after, err := c.rehearsePatch(ctx, withRetainKeys(obj), types.StrategicMergePatchType)
	if Classify(err) != Unsupported {
		return after, err
	}
	// Only built-in kinds take a strategic merge patch.
	return c.rehearsePatch(ctx, obj, types.MergePatchType)
}

func (c *Client) rehearsePatch(ctx context.Context, patch *Object, patchType types.PatchType) (*Object, error) {
	request := applyRequest(patch)
	request.params["dryRun"], request.contentType = metav1.DryRunAll, string(patchType)
	delete(request.params, "force")
	return c.onObject(ctx, request)
}

// withRetainKeys adds the directive by which kubectl apply clears every key that a manifest leaves out of a
// Deployment's strategy or of a volume, whoever has set it.
func withRetainKeys(obj *Object) *Object {
	obj = obj.DeepCopy()
	spec := Map(obj.Object, "spec")
	unions := slices.Concat(Maps(spec, "volumes"), Maps(spec, "template", "spec", "volumes"),
		Maps(spec, "jobTemplate", "spec", "template", "spec", "volumes"))
	if strategy := Map(spec, "strategy"); len(strategy) > 0 && obj.GetKind() == "Deployment" {
		unions = append(unions, strategy)
	}
	for _, union := range unions {
		SetList(union, slices.Sorted(maps.Keys(union)), "$retainKeys")
	}
	return obj
}
