package bootstrap

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// robotAdmitted is the Check that a control plane in Upbound Cloud lets in the token that Argo CD is to get.
// Argo CD itself would not try it before an Application targets the plane.
func robotAdmitted(cloud *clusters.CloudAccount, spec Spec) readiness.Check {
	login, loginErr := cloud.Exchange(spec.Credentials.Token)
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		node := &readiness.Node{Title: "The access of Argo CD's robot to " + spec.Cluster, Verdict: readiness.ReadyVerdict()}
		err := loginErr
		if err == nil {
			// Every role may read namespaces.
			_, err = view.As(login).Get(ctx, clusters.Ref{Cluster: spec.Cluster, Ref: kube.Namespace.Named("", "default")})
		}
		if err != nil && kube.Classify(err) != kube.Gone {
			node.Verdict = readiness.FromError(err).WithHint("Check that token_wo is a robot token of this organization. " +
				"Give the robot's team a role in the group with idp_spaces_role_binding, and add that to depends_on.")
		}
		return node
	}
}
