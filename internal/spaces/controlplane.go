// Package spaces knows what the objects of Upbound Spaces mean.
package spaces

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Values of the ControlPlane schema.
const (
	ChannelNone   = "None"
	ChannelStable = "Stable"
	statePaused   = "Paused"
	stateRunning  = "Running"
	defaultClass  = "default"
)

// Channels are the auto-upgrade channels.
var Channels = []string{ChannelNone, "Patch", ChannelStable, "Rapid"}

// ControlPlane is the declared part of a ControlPlane object. Zero fields are left to the server.
// The tags are the fields of its spec.
type ControlPlane struct {
	ID                  clusters.PlaneID  `json:"-"`
	Labels, Annotations map[string]string `json:"-"`

	Class            string         `json:"class,omitempty"`
	Crossplane       *Crossplane    `json:"crossplane,omitzero"`
	ConnectionSecret SecretRef      `json:"writeConnectionSecretToRef,omitzero"`
	Restore          Restore        `json:"restore,omitzero"`
	HostNamespace    *HostNamespace `json:"hostNamespace,omitempty"`
}

// Crossplane is the version and state of the plane's Crossplane.
type Crossplane struct {
	Version     string `json:"version,omitempty"`
	AutoUpgrade `json:"autoUpgrade,omitzero"`
	State       string `json:"state"`
}

// NewCrossplane returns a Crossplane that is either paused or running.
func NewCrossplane(crossplaneVersion, channel string, paused bool) Crossplane {
	state := stateRunning
	if paused {
		state = statePaused
	}
	return Crossplane{Version: crossplaneVersion, AutoUpgrade: AutoUpgrade{channel}, State: state}
}

// Paused reports whether Crossplane and its providers are scaled to zero.
func (x Crossplane) Paused() bool { return x.State == statePaused }

// AutoUpgrade is how Spaces upgrades Crossplane.
type AutoUpgrade struct {
	Channel string `json:"channel"`
}

// SecretRef names a Secret in the plane's group.
type SecretRef struct {
	Name string `json:"name"`
}

// Restore is what the plane is created from.
type Restore struct {
	Source *RestoreSource `json:"source,omitempty"`
}

// RestoreSource is a Backup or a BackupSchedule.
type RestoreSource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// HostNamespace is where the plane's Pods run.
type HostNamespace struct {
	Name           string `json:"name"`
	DeletionPolicy string `json:"deletionPolicy"`
}

// DefaultConnectionSecretName is the name that the up CLI uses. Spaces itself writes no secret unless asked.
func DefaultConnectionSecretName(plane string) string { return "kubeconfig-" + plane }

// Object returns the declared fields only.
func (c ControlPlane) Object() *kube.Object {
	obj := c.ID.Ref().New()
	kube.SetMetadata(obj, c.Labels, c.Annotations)
	spec := kube.Encode(c)
	if c.Crossplane == nil {
		// The CRD's validation rules fail without spec.crossplane, so it is sent even when empty.
		spec["crossplane"] = kube.Fields{}
	}
	if c.Restore.Source != nil {
		kube.Set(spec, kinds.ControlPlane.GroupKind().Group, "restore", "source", "apiGroup")
	}
	obj.Object["spec"] = spec
	return obj
}

// ReadControlPlane is the inverse of Object. It fills in the server's defaults for Crossplane's channel and state.
func ReadControlPlane(obj *kube.Object) ControlPlane {
	c := kube.Decode[ControlPlane](kube.Map(obj.Object, "spec"))
	c.ID = clusters.PlaneID{Group: obj.GetNamespace(), Name: obj.GetName()}
	c.Labels = obj.GetLabels()
	c.Annotations = obj.GetAnnotations()
	if x := c.Crossplane; x != nil {
		*x = NewCrossplane(x.Version, cmp.Or(x.Channel, ChannelStable), x.Paused())
	}
	return c
}

// ImportControlPlane returns what a person would have declared to get live.
func ImportControlPlane(live *kube.Object) ControlPlane {
	c := ReadControlPlane(live)
	c.Labels = lifecycle.UserMetadata(c.Labels)
	c.Annotations = lifecycle.UserMetadata(c.Annotations)
	if c.Class == defaultClass {
		c.Class = ""
	}
	if x := c.Crossplane; x != nil && x.Channel != ChannelNone {
		x.Version = ""
		if x.Channel == ChannelStable && !x.Paused() {
			c.Crossplane = nil
		}
	}
	return c
}

// Pinned reports whether automatic upgrades are off. While they are on, Spaces rewrites the version.
func (c ControlPlane) Pinned() bool {
	return c.Crossplane != nil && c.Crossplane.Channel == ChannelNone
}

// Version is the Crossplane version in a ControlPlane's spec.
func Version(obj *kube.Object) string {
	return kube.String(obj.Object, "spec", "crossplane", "version")
}

// KeepUpgradedVersion stops a write from undoing an automatic upgrade, or from clearing the version
// so that Spaces picks a new one. previous is nil when a create is being resumed.
func KeepUpgradedVersion(desired, previous, live *kube.Object) {
	if live == nil || Version(live) == "" || ReadControlPlane(desired).Pinned() {
		return
	}
	unchanged := previous != nil && Version(desired) == Version(previous)
	upgradedSinceCreate := previous == nil && isOlder(Version(desired), Version(live))
	if Version(desired) == "" || unchanged || upgradedSinceCreate {
		kube.Set(desired.Object, Version(live), "spec", "crossplane", "version")
	}
}

func isOlder(a, b string) bool {
	first, errA := version.ParseSemantic(a)
	second, errB := version.ParseSemantic(b)
	return errA == nil && errB == nil && first.LessThan(second)
}

// KeepRestore copies the live restore source to desired if that has none, or names the same backup. The server refuses
// any change to it, even a default apiGroup, and users should be able to drop it from the configuration after the restore.
func KeepRestore(desired, live *kube.Object) {
	if live == nil || restoreSource(live) == nil {
		return
	}
	if kube.Map(desired.Object, "spec", "restore") == nil || sameRestoreSource(desired, live) {
		kube.Set(desired.Object, restoreSource(live), "spec", "restore", "source")
	}
}

func restoreSource(plane *kube.Object) kube.Fields {
	return kube.Map(plane.Object, "spec", "restore", "source")
}

func sameRestoreSource(a, b *kube.Object) bool {
	first, second := ReadControlPlane(a).Restore.Source, ReadControlPlane(b).Restore.Source
	return first != nil && second != nil && *first == *second
}
