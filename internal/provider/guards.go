package provider

import (
	"context"
	"maps"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/cascade"
	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

// guards is the table through which a kind gets its wait and its protection in every resource type.
func guards() lifecycle.Guards {
	all := lifecycle.Guards{}
	for _, ofSystem := range []lifecycle.Guards{argocd.Guards(), cascade.Guards(spaces.KindsInGroup), fleet.Guards(), spaces.Guards()} {
		maps.Copy(all, ofSystem)
	}
	all[kube.Namespace.GroupKind()] = spaces.WithGroups(all[kube.Namespace.GroupKind()])
	all[readiness.JobKind] = lifecycle.Guard{Await: awaitJob}
	return all
}

func awaitJob(ctx context.Context, m lifecycle.Manager, applied lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
	return m.Waiter.UntilJobEnds(ctx, target, applied.Object)
}
