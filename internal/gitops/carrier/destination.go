package carrier

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// aim is where an Application deploys, as seen from one object.
type aim int

const (
	// unknownAim is usual for a cluster that Argo CD and the provider reach at different addresses.
	unknownAim aim = iota
	atObject
	elsewhere
)

// serverOf returns the URL of an Application's destination, or "" if that cannot be found.
func serverOf(ctx context.Context, view clusters.View, app *kube.Object) string {
	server, _ := readiness.DestinationServer(ctx, view, clusters.ArgoCD, app)
	return server
}

// aimOf goes by the object's UID, because one cluster can have several names and addresses.
func aimOf(ctx context.Context, view clusters.View, server string, flip lifecycle.Flip) aim {
	there := flip.Ref()
	switch plane, isPlane := clusters.PlaneAt(server); {
	case server == "":
		return unknownAim
	case server == kinds.InClusterServer:
		there.Cluster = clusters.ArgoCD
	case isPlane && clusters.IsPlane(there.Cluster) && plane.String() != there.Cluster:
		return elsewhere
	case isPlane:
		there.Cluster = plane.String()
	default:
		if there.Cluster, _ = view.Locate(ctx, server); there.Cluster == "" {
			return unknownAim
		}
	}
	switch found, err := view.Get(ctx, there); {
	case err == nil && found.GetUID() == flip.Live.GetUID():
		return atObject
	case err == nil, kube.Classify(err) == kube.Gone:
		return elsewhere
	case kube.Classify(err) == kube.NotYet && server == kinds.InClusterServer:
		return elsewhere // The hub does not even have the kind.
	}
	return unknownAim
}
