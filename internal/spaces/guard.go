package spaces

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Guards returns those of a ControlPlane and a Backup, which serve a Space under any cluster name.
func Guards() lifecycle.Guards {
	return lifecycle.Guards{
		kinds.Backup.GroupKind(): {Harm: backupHarm},
		kinds.ControlPlane.GroupKind(): {
			Adjust:        keepServerChoices,
			IgnoreDrift:   ignoreUpgrade,
			Await:         awaitControlPlane,
			Harm:          func(*kube.Object) string { return "would go with everything in it" },
			Preview:       previewPlaneDeletion,
			Check:         refuseToAbandon,
			PreviewUpdate: warnOfDowngrade,
		},
	}
}

func keepServerChoices(desired, previous, live *kube.Object) {
	KeepUpgradedVersion(desired, previous, live)
	KeepRestore(desired, live)
}

// ignoreUpgrade keeps an automatic upgrade out of state, where it would make the next apply a downgrade.
func ignoreUpgrade(declared, live *kube.Object) {
	if Version(declared) != "" && !ReadControlPlane(declared).Pinned() {
		kube.Set(live.Object, Version(declared), "spec", "crossplane", "version")
	}
}

// warnOfDowngrade leaves it to the Space to refuse, as only that knows which versions it supports.
func warnOfDowngrade(_ context.Context, m lifecycle.Manager, u lifecycle.Update) {
	next := u.Next.DeepCopy()
	KeepUpgradedVersion(next, u.Previous, u.Live)
	if from, to := Version(u.Live), Version(next); isOlder(to, from) {
		m.Warn(fmt.Sprintf("This update downgrades Crossplane in %s", kube.RefOf(u.Live)), fmt.Sprintf(
			"It goes from %s to %s. The Space may refuse that, and the older version may not serve what the plane holds.", from, to))
	}
}

func awaitControlPlane(ctx context.Context, m lifecycle.Manager, _ lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
	if target.ReadyWhen != nil {
		return m.Waiter.Until(ctx, target.Check) // The expression replaces the whole rule.
	}
	return m.Waiter.Until(ctx, withConnectionSecret(target))
}
