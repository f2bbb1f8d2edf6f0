package spaces

import (
	"context"
	"errors"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Ready is the Check that a control plane is Ready and has its connection secret, which Spaces
// writes only afterwards. A paused plane is never asked to be Healthy: its Pods are scaled to zero.
func Ready(plane *kube.Object, healthy bool) readiness.Check {
	target := readiness.Target{Ref: clusters.RefOf(clusters.Spaces, plane), UID: plane.GetUID()}
	declared := ReadControlPlane(plane)
	if healthy && (declared.Crossplane == nil || !declared.Crossplane.Paused()) {
		target.Conditions = map[string]string{"Healthy": "True"}
	}
	return withConnectionSecret(target)
}

// withConnectionSecret adds the connection secret, if it asks for one, to what makes a control plane ready.
func withConnectionSecret(target readiness.Target) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		node := target.Check(ctx, view)
		if node.State != readiness.Ready || ReadControlPlane(node.Object).ConnectionSecret.Name == "" {
			return node
		}
		switch _, err := view.InSpace(target.Cluster).ConnectionSecret(ctx, node.Object); {
		case err == nil, errors.Is(err, clusters.ErrNoConnectionSecret):
		case kube.Classify(err) == kube.NotYet:
			node.Verdict = readiness.Waiting("Ready, but has no connection secret", err.Error())
		default:
			node.AddUnread("The connection secret of "+node.Name(), err)
		}
		return node
	}
}

// Endpoint returns the URL of a plane's API, or "" if the Space does not tell us yet.
func Endpoint(ctx context.Context, view clusters.View, plane *kube.Object) string {
	connection, _, _ := view.PlaneConnection(kube.WithSingleRetry(ctx), plane)
	return connection.Host
}
