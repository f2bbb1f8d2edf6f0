package lifecycle

import (
	"context"
	"errors"
	"fmt"
)

const noSyncInCloud = "Argo CD cannot sync to a Space in Upbound Cloud, which has no watch. Upbound's route is to wrap the manifest in a " +
	"provider-kubernetes Object, in a control plane that Argo CD does sync to"

// refuseInCloud refuses a hand-over that no sync can follow. It lets through an object that is tracked already,
// as in a connected Space, whose host a GitOps tool can reach.
func (m Manager) refuseInCloud(ctx context.Context, changes []Change) error {
	var refusals []error
	for _, change := range changes {
		ref := change.Desired.Ref()
		if !change.Desired.InGit || (change.Prior != nil && change.Prior.InGit) || !m.Clusters.IsCloudSpace(ref.Cluster) {
			continue
		}
		live, err := m.Read(ctx, ref, "")
		switch {
		case live != nil && m.TrackedBy(ctx, live) != "":
		case change.Prior == nil:
			m.Warn("Git may never make "+ref.String(), fmt.Sprintf(
				"%s. That leaves no mark that the provider could wait for, so wait with an idp_readiness_gate in place of this resource.", noSyncInCloud))
		case err != nil:
			return err
		default:
			refusals = append(refusals, Refusef(`%s cannot be handed over. %s. Keep managed_by = "terraform" until that Object is ready, `+
				"and then replace this resource with a removed block that has destroy = false. "+
				"If Argo CD syncs to the host of a connected Space, commit the manifest and let it sync first", ref, noSyncInCloud))
		}
	}
	if len(refusals) > 1 {
		return fmt.Errorf("%w. The same holds for %d more objects", refusals[0], len(refusals)-1)
	}
	return errors.Join(refusals...)
}
