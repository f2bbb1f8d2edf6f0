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
type ControlPlane struct {
	ID                   clusters.PlaneID
	Labels, Annotations  map[string]string
	Class                string
	Crossplane           *Crossplane
	ConnectionSecretName string
	RestoreFrom          *RestoreSource
	HostNamespace        *HostNamespace
}

// Crossplane is the version and state of the plane's Crossplane.
type Crossplane struct {
	Version, Channel string
	Paused           bool
}

// RestoreSource is a Backup or a BackupSchedule.
type RestoreSource struct{ Kind, Name string }

// HostNamespace is where the plane's Pods run.
type HostNamespace struct{ Name, DeletionPolicy string }

// DefaultConnectionSecretName follows the up CLI. Spaces itself writes no secret unless asked.
func DefaultConnectionSecretName(plane string) string { return "kubeconfig-" + plane }

// Object holds the declared fields only.
func (c ControlPlane) Object() *kube.Object {
	obj := c.ID.Ref().New()
	kube.SetMetadata(obj, c.Labels, c.Annotations)
	// The schema's rules read spec.crossplane unguarded, so it is sent even when empty.
	spec := kube.Fields{"crossplane": kube.Fields{}}
	obj.Object["spec"] = spec
	kube.SetNonZero(spec, c.Class, "class")
	kube.SetNonZero(spec, c.ConnectionSecretName, "writeConnectionSecretToRef", "name")
	if x := c.Crossplane; x != nil {
		kube.SetNonZero(spec, x.Version, "crossplane", "version")
		kube.SetNonZero(spec, x.Channel, "crossplane", "autoUpgrade", "channel")
		kube.Set(spec, stateRunning, "crossplane", "state")
		if x.Paused {
			kube.Set(spec, statePaused, "crossplane", "state")
		}
	}
	if from := c.RestoreFrom; from != nil {
		kube.Set(spec, kube.Fields{"kind": from.Kind, "name": from.Name}, "restore", "source")
		// The source is atomic and immutable, so it must be sent as the server stores it.
		kube.Set(spec, kinds.ControlPlane.GroupKind().Group, "restore", "source", "apiGroup")
	}
	if host := c.HostNamespace; host != nil {
		spec["hostNamespace"] = kube.Fields{"name": host.Name, "deletionPolicy": host.DeletionPolicy}
	}
	return obj
}

// ReadControlPlane is the inverse of Object.
func ReadControlPlane(obj *kube.Object) ControlPlane {
	spec := kube.Map(obj.Object, "spec")
	c := ControlPlane{
		ID:     clusters.PlaneID{Group: obj.GetNamespace(), Name: obj.GetName()},
		Labels: obj.GetLabels(), Annotations: obj.GetAnnotations(),
		Class:                kube.String(spec, "class"),
		ConnectionSecretName: kube.String(spec, "writeConnectionSecretToRef", "name"),
	}
	if x := kube.Map(spec, "crossplane"); len(x) > 0 {
		c.Crossplane = &Crossplane{
			Version: kube.String(x, "version"),
			Channel: cmp.Or(kube.String(x, "autoUpgrade", "channel"), ChannelStable),
			Paused:  kube.String(x, "state") == statePaused,
		}
	}
	if source := kube.Map(spec, "restore", "source"); source != nil {
		c.RestoreFrom = &RestoreSource{kube.String(source, "kind"), kube.String(source, "name")}
	}
	if host := kube.Map(spec, "hostNamespace"); host != nil {
		c.HostNamespace = &HostNamespace{kube.String(host, "name"), kube.String(host, "deletionPolicy")}
	}
	return c
}

// ImportControlPlane returns what a person would have declared to get live.
func ImportControlPlane(live *kube.Object) ControlPlane {
	c := ReadControlPlane(live)
	c.Labels, c.Annotations = lifecycle.UserMetadata(c.Labels), lifecycle.UserMetadata(c.Annotations)
	if c.Class == defaultClass {
		c.Class = ""
	}
	if x := c.Crossplane; x != nil && x.Channel != ChannelNone {
		x.Version = ""
		if *x == (Crossplane{Channel: ChannelStable}) {
			c.Crossplane = nil
		}
	}
	return c
}

// Pinned reports whether the version is the user's to keep. Under any other channel Spaces rewrites it.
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
	if Version(desired) == "" || (previous != nil && Version(desired) == Version(previous)) || (previous == nil && isOlder(Version(desired), Version(live))) {
		kube.Set(desired.Object, Version(live), "spec", "crossplane", "version")
	}
}

func isOlder(a, b string) bool {
	first, errA := version.ParseSemantic(a)
	second, errB := version.ParseSemantic(b)
	return errA == nil && errB == nil && first.LessThan(second)
}

// KeepRestore lets a restore be dropped from the configuration once it has served: the server
// refuses its removal, and it says nothing about the plane as it is now.
func KeepRestore(desired, live *kube.Object) {
	if live == nil || kube.Map(desired.Object, "spec", "restore") != nil {
		return
	}
	if source := kube.Map(live.Object, "spec", "restore", "source"); source != nil {
		kube.Set(desired.Object, source, "spec", "restore", "source")
	}
}
