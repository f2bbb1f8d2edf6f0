package spaces

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// blindUpgradeTime is how long an upgrade is waited for in a plane that does not show which version it runs.
const blindUpgradeTime = 2 * time.Minute

// warnOfVersionStep leaves it to the Space to refuse, as its rules depend on its own version.
func warnOfVersionStep(_ context.Context, m lifecycle.Manager, u lifecycle.Update) {
	next := u.Next.DeepCopy()
	KeepUpgradedVersion(next, u.Previous, u.Live)
	from, to := Version(u.Live), Version(next)
	if isOlder(to, from) {
		m.Warn(fmt.Sprintf("This update downgrades Crossplane in %s", kube.RefOf(u.Live)), fmt.Sprintf(
			"It goes from %s to %s. The Space may refuse that, and the older version may not serve what the plane holds.", from, to))
	} else if minor := skippedMinor(from, to); minor != "" {
		m.Warn(fmt.Sprintf("This update skips a Crossplane version in %s", kube.RefOf(u.Live)), fmt.Sprintf(
			"It goes from %s to %s. Spaces 1.17 and later refuse that: they upgrade one minor version at a time, and to 2.0 only from 1.20. "+
				"Upgrade to %s first, in an apply of its own.", from, to, minor))
	}
}

// skippedMinor returns the minor version that follows from, such as "2.1", if to is beyond it.
func skippedMinor(from, to string) string {
	old, errOld := version.ParseSemantic(from)
	wanted, errWanted := version.ParseSemantic(to)
	if errOld != nil || errWanted != nil {
		return ""
	}
	next := version.MajorMinor(old.Major(), old.Minor()+1)
	if old.Major() == 1 && old.Minor() >= 20 {
		next = version.MajorMinor(2, 0)
	}
	if next.LessThan(version.MajorMinor(wanted.Major(), wanted.Minor())) {
		return next.String()
	}
	return ""
}

// writeOf tells the wait whether a write has left an upgrade to wait for.
func writeOf(ctx context.Context, applied lifecycle.Applied) readiness.PlaneWrite {
	before := applied.Before
	if before == nil || !readiness.WasEverReady(before) {
		return readiness.PlaneWrite{}
	}
	// An update whose wait has failed may have been an upgrade, which this write no longer shows.
	if Version(before) != Version(applied.Object) || (!applied.Resumed && !lifecycle.Settled(before)) {
		patience := blindUpgradeTime
		if deadline, ok := ctx.Deadline(); ok {
			patience = min(patience, time.Until(deadline)/2)
		}
		return readiness.PlaneWrite{Upgrade: readiness.NewUpgrade(patience)}
	}
	// A version that was set during a pause starts only now.
	return readiness.PlaneWrite{SameVersion: !applied.Resumed && !readiness.PlaneIsPaused(before)}
}

// warnOfVersion tells what a plane that is ready has made of the version that was written.
func warnOfVersion(m lifecycle.Manager, applied lifecycle.Applied, live *kube.Object) {
	written := Version(applied.Object)
	if written != "" && written != Version(live) && (applied.Before == nil || Version(applied.Before) != written) {
		m.Warn(fmt.Sprintf("The Space has chosen Crossplane %s for %s", Version(live), kube.RefOf(live)),
			fmt.Sprintf("The configuration asks for %s. To hold a version, set the channel to %q.", written, ChannelNone))
	}
	if condition := kube.Condition(live, "Supported"); condition["status"] == "False" {
		m.Warn(fmt.Sprintf("The Space does not support the Crossplane version of %s", kube.RefOf(live)), fmt.Sprintf(
			"It has %s, and reports Supported=False: %s\n\nUpgrade it one minor version at a time, or set the channel to %q.",
			Version(live), kube.String(condition, "message"), ChannelStable))
	}
}
