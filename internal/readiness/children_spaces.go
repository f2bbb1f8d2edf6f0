package readiness

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A ControlPlane's status does not hold the version that runs, and need not change during an upgrade.
// The evidence is Crossplane's Deployment inside the plane, which its administrator may read.

// PlaneWrite is what the writer of a ControlPlane knows of its version. The zero value knows nothing.
type PlaneWrite struct {
	// SameVersion says that no upgrade is owed.
	SameVersion bool
	// Upgrade is set if one is.
	Upgrade *Upgrade
}

func (p PlaneWrite) upgrading() bool { return p.Upgrade != nil }

// Upgrade is what one wait remembers of an upgrade.
type Upgrade struct {
	patience time.Duration
	// until is when patience runs out. It is zero while the Deployment shows that the upgrade is not done.
	until time.Time
	// underWay is set once the Deployment has shown that.
	underWay bool
}

// NewUpgrade starts now. patience is how long a plane that does not show which version it runs is waited for.
func NewUpgrade(patience time.Duration) *Upgrade {
	return &Upgrade{patience: patience, until: time.Now().Add(patience)}
}

func (p PlaneWrite) sawUnfinished() {
	if p.upgrading() {
		p.Upgrade.underWay, p.Upgrade.until = true, time.Time{}
	}
}

// controlPlaneChildren keeps a plane pending until it runs the version in its spec.
func controlPlaneChildren(w *walk, plane *Node) {
	obj := plane.Object
	if plane.State != Ready || PlaneIsPaused(obj) {
		return
	}
	settled := w.plane.SameVersion
	if w.plane.upgrading() || (!settled && versionWrittenSinceAvailable(obj)) {
		settled = w.judgeVersion(plane)
	}
	classShows := kube.String(obj.Object, "spec", "class") == "" || kube.String(obj.Object, "status", "class", "current") != ""
	plane.provesSpec = settled && classShows
}

// versionWrittenSinceAvailable spares a wait from connecting to each plane that was never updated.
func versionWrittenSinceAvailable(plane *kube.Object) bool {
	available := timeOf(plane.Object, "status", "firstAvailableAt")
	return plane.GetGeneration() > 1 && !available.IsZero() &&
		slices.ContainsFunc(kube.Maps(plane.Object, "metadata", "managedFields"), func(entry kube.Fields) bool {
			return kube.Value(entry, "fieldsV1", "f:spec", "f:crossplane", "f:version") != nil && timeOf(entry, "time").After(available)
		})
}

// judgeVersion reports whether the plane is proven to run the version in its spec.
func (w *walk) judgeVersion(plane *Node) bool {
	wanted := kube.String(plane.Object.Object, "spec", "crossplane", "version")
	deployment, err := w.crossplaneDeployment(plane)
	switch {
	case kube.Classify(err) == kube.Gone:
		w.doubtVersion(plane, "the plane has no Deployment called crossplane")
		return false
	case err != nil:
		switch child := (&Node{Title: versionTitle(plane)}); {
		case !w.plane.upgrading():
			plane.add(unchecked(child, err.Error()))
		case unreadElsewhere(child, err).skipped:
			w.doubtVersion(plane, err.Error())
		default:
			plane.add(child)
		}
		return false
	}

	running := imageVersion(deployment)
	if running != wanted && differInRelease(running, wanted) {
		plane.Verdict = waitingf("still runs %s, not %s", running, wanted)
		w.plane.sawUnfinished()
		return false
	}
	// A Crossplane that is merely unwell is the Healthy condition's business, so it counts only after an upgrade.
	status := kube.Map(deployment.Object, "status")
	_, unseen := unobserved(deployment)
	replacing := unseen || kube.Int(status, "replicas") > kube.Int(status, "updatedReplicas") ||
		(w.plane.upgrading() && (deployment.GetGeneration() > 1 || w.plane.Upgrade.underWay))
	if rollout := Judge(deployment); replacing && rollout.State != Ready {
		plane.Verdict = Waiting("is rolling out "+wanted, rollout.Text())
		if rollout.State == Failed || rollout.Grace > 0 {
			plane.Verdict = plane.FailAfter(LongGrace)
		}
		w.plane.sawUnfinished()
		return false
	}
	if running != wanted {
		why := fmt.Sprintf("its image has the tag %q, which may or may not belong to %s", running, wanted)
		if w.plane.upgrading() && w.plane.Upgrade.underWay {
			plane.add(unchecked(&Node{Title: versionTitle(plane)}, why)) // A rollout has been seen to end.
		} else {
			w.doubtVersion(plane, why)
		}
	}
	return running == wanted
}

// doubtVersion gives an upgrade that cannot be seen some time, and then lets the wait pass with a warning.
// That time starts again for one that was last seen unfinished.
func (w *walk) doubtVersion(plane *Node, why string) {
	upgrade := w.plane.Upgrade
	if upgrade == nil {
		return
	}
	if upgrade.until.IsZero() {
		upgrade.until = time.Now().Add(upgrade.patience)
	}
	if _, unseen := unobserved(plane.Object); (unseen || upgrade.underWay) && time.Now().Before(upgrade.until) {
		plane.Verdict = Waiting("may still be upgrading", why)
		plane.PollAt(upgrade.until)
	} else {
		plane.add(unchecked(&Node{Title: versionTitle(plane)}, why))
	}
}

func versionTitle(plane *Node) string { return "The Crossplane version of " + plane.Name() }

func (w *walk) crossplaneDeployment(plane *Node) (deployment *kube.Object, err error) {
	id := clusters.PlaneID{Group: plane.Ref.Namespace, Name: plane.Ref.Name}
	// Older planes have it in the second namespace.
	for _, namespace := range []string{"crossplane-system", "upbound-system"} {
		ref := kube.Type{APIVersion: "apps/v1", Kind: "Deployment"}.Named(namespace, "crossplane")
		deployment, err = w.view.InSpace(plane.Ref.Cluster).Get(w.ctx, clusters.Ref{Cluster: id.String(), Ref: ref})
		if kube.Classify(err) != kube.Gone {
			break
		}
	}
	return deployment, err
}

// imageVersion is the tag of a Deployment's first image without its v, or "" if it has none.
func imageVersion(deployment *kube.Object) string {
	containers := kube.Maps(deployment.Object, "spec", "template", "spec", "containers")
	if len(containers) == 0 {
		return ""
	}
	image, _, _ := strings.Cut(kube.String(containers[0], "image"), "@")
	_, tag, _ := strings.Cut(image[strings.LastIndex(image, "/")+1:], ":")
	return strings.TrimPrefix(tag, "v")
}

// differInRelease ignores the suffix, such as -up.2, because two of Upbound's builds can share an image.
func differInRelease(a, b string) bool {
	first, errA := version.ParseSemantic(a)
	second, errB := version.ParseSemantic(b)
	return errA == nil && errB == nil && !slices.Equal(first.Components(), second.Components())
}
