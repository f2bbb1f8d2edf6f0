package spaces

import (
	"context"
	"errors"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Rules adds the Healthy condition to a wait, if asked. A paused plane is never asked for it: its Pods are scaled to zero.
func Rules(plane *kube.Object, healthy bool) readiness.Target {
	if healthy && !readiness.PlaneIsPaused(plane) {
		return readiness.Target{Conditions: map[string]string{"Healthy": "True"}}
	}
	return readiness.Target{}
}

func awaitControlPlane(
	ctx context.Context, m lifecycle.Manager, applied lifecycle.Applied, target readiness.Target,
) (readiness.Result, error) {
	target.Plane = writeOf(ctx, applied)
	check := withConnectionSecret(target)
	if target.ReadyWhen != nil {
		check = target.Check // The expression replaces the whole rule.
	}
	result, err := m.Waiter.Until(ctx, check)
	if err == nil {
		warnOfVersion(m, applied, result.Tree.Object)
	}
	return result, err
}

// withConnectionSecret adds the connection secret, if it asks for one, to what makes a control plane ready.
// Spaces writes it only afterwards.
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
