package gitops

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Aim is where an Application deploys, as seen from one object.
type Aim int

// The aims of an Application.
const (
	// UnknownAim is usual for a cluster that Argo CD and the provider reach at different addresses.
	UnknownAim Aim = iota
	AtObject
	Elsewhere
)

// AimOf goes by the object's UID, because one cluster can have several names and addresses.
func AimOf(ctx context.Context, view clusters.View, app *kube.Object, cluster string, obj *kube.Object) Aim {
	server, _ := readiness.DestinationServer(ctx, view, clusters.ArgoCD, app)
	there := clusters.RefOf(cluster, obj)
	switch plane, isPlane := clusters.PlaneAt(server); {
	case server == "":
		return UnknownAim
	case server == kinds.InClusterServer:
		there.Cluster = clusters.ArgoCD
	case isPlane && clusters.IsPlane(there.Cluster) && plane.String() != there.Cluster:
		return Elsewhere
	case isPlane:
		there.Cluster = plane.String()
	default:
		if there.Cluster, _ = view.Locate(ctx, server); there.Cluster == "" {
			return UnknownAim
		}
	}
	switch found, err := view.Get(ctx, there); {
	case err == nil && found.GetUID() == obj.GetUID():
		return AtObject
	case (err == nil || kube.Classify(err) == kube.Gone) && !hasGone(ctx, view, cluster, obj):
		return Elsewhere
	case kube.Classify(err) == kube.NotYet && server == kinds.InClusterServer:
		return Elsewhere // The hub does not even have the kind.
	}
	return UnknownAim
}

// hasGone reports whether obj has left its own cluster since it was read. Its absence from another then proves nothing.
func hasGone(ctx context.Context, view clusters.View, cluster string, obj *kube.Object) bool {
	live, err := view.Get(ctx, clusters.RefOf(cluster, obj))
	return clusters.IsGone(err) || (err == nil && live.GetUID() != obj.GetUID())
}
