package lifecycle

import (
	"context"
	"fmt"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// warnIfStranded is for an object that state leaves to Git. A take-back that fails leaves state as it was, so if the
// user then puts managed_by back, no plan shows that the file is gone or is about to go.
func (m Manager) warnIfStranded(ctx context.Context, o Managed, live *kube.Object) {
	const finish = `To finish the take-back, apply with managed_by = "terraform". To leave the object in Git, do that and then hand it over again.`
	begun := weWrote(live, kinds.SyncOptionsAnnotation) || weWrote(live, kinds.HelmResourcePolicyAnnotation)
	// A protected object has its shield from Git, so its take-back writes nothing before the file goes.
	if !begun && !isShielded(live) {
		return
	}
	switch tracking := m.trackingIfKnown(ctx, o.Cluster, live); {
	case tracking.Standing == LeftGit:
		m.Warn("An object is managed by neither Git nor Terraform", fmt.Sprintf(
			"%s is no longer in the source of %s, and state leaves it to Git, as happens when a take-back is cut short. %s", o.Ref(), tracking.Tool, finish))
	case begun:
		m.Warn("A take-back has not finished", fmt.Sprintf(
			"%s is annotated so that no prune deletes it, and the removal of its file may be in Git or await a review. %s", o.Ref(), finish))
	}
}

// weWrote reports whether we own an annotation. A hand-over ends all our ownership, so on an object in Git that shows a take-back.
func weWrote(obj *kube.Object, annotation string) bool {
	return kube.FieldsOwnedBy(obj, kube.FieldManager).Has(fieldpath.MakePathOrDie("metadata", "annotations", annotation))
}
