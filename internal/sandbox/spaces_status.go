package sandbox

import (
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// status is a change to a ControlPlane's status. What it does not name stays as it is.
type status struct {
	message    string
	conditions []condition
	// class is the one that the plane has reached.
	class string
	// available sets firstAvailableAt, and observed moves observedGeneration.
	available, observed bool
}

type condition struct {
	kind            string
	holds           bool
	reason, message string
}

func (c condition) fields() kube.Fields {
	fields := kube.Fields{"type": c.kind, "status": "False", "reason": c.reason}
	if c.holds {
		fields["status"] = "True"
	}
	kube.SetNonZero(fields, c.message, "message")
	return fields
}

func unsettledStatus(b Behaviour, wasReady bool) status {
	var s status
	if !wasReady {
		s = status{message: "Creating: waiting for the API server", conditions: []condition{
			{"Synced", true, "ReconcileSuccess", ""}, {"Ready", false, "Creating", ""}, {"ControlPlaneProvisioned", false, "Provisioned", ""},
		}}
	}
	if b.ProvisioningError != "" {
		s.conditions = append(s.conditions, condition{"ControlPlaneProvisioned", false, "ProvisioningError", b.ProvisioningError})
	}
	if b.RestoreError != "" {
		s.conditions = append(s.conditions, condition{"Ready", false, "RestorePending", ""}, condition{"Restored", false, "Failed", b.RestoreError})
	}
	return s
}

// provisionedStatus is that of a plane whose API server is up. An upgrade does not show in it at all.
func provisionedStatus(obj *kube.Object, r rollout, b Behaviour) status {
	s := status{message: "Available", class: r.running.class, conditions: []condition{
		{"Synced", true, "ReconcileSuccess", ""}, {"Ready", true, "Available", ""}, {"ControlPlaneProvisioned", true, "Provisioned", ""},
		{"Supported", true, "SupportedCrossplaneVersion", ""}, {"Healthy", true, "HealthyControlPlane", ""}, {"CrossplaneRunning", true, "Started", ""},
	}}
	s.observed = b.WritesObservedGeneration && r.started == r.wanted && (r.running == r.wanted || r.generation == 1)
	switch {
	case r.started.paused && r.running.paused:
		s.conditions = append(s.conditions, condition{"CrossplaneRunning", false, "Paused", ""})
		if b.NotReadyWhilePaused {
			s.conditions = append(s.conditions, condition{"Ready", false, "Unavailable", ""})
		}
	case r.started.paused:
		s.conditions = append(s.conditions, condition{"CrossplaneRunning", false, "Pausing", ""})
	case r.running.paused:
		s.conditions = append(s.conditions, condition{"CrossplaneRunning", false, "Starting", ""})
	}
	// A new plane has no class running yet, so it too is Ready before it is Healthy.
	s.available = !r.started.paused && !r.running.paused && r.started.class == r.running.class && !b.Unhealthy
	if !s.available {
		s.message = "Degraded: Crossplane has no ready replica"
		s.conditions = append(s.conditions, condition{"Healthy", false, "UnhealthyControlPlane", "Crossplane has no ready replica"})
	}
	if b.Unsupported {
		s.conditions = append(s.conditions, condition{"Supported", false, "UnsupportedCrossplaneVersion", r.running.version + " has been retired"})
	}
	if kube.Map(obj.Object, "spec", "restore") != nil {
		s.conditions = append(s.conditions, condition{"Restored", true, "Completed", ""})
	}
	return s
}

// setStatus writes only if something changes. Of two conditions of one type, the later counts.
func (sp *Spaces) setStatus(ctx context.Context, obj *kube.Object, s status) error {
	before := kube.Map(obj.Object, "status")
	after := kube.MergePatch(kube.Map(obj.DeepCopy().Object, "status"), nil)
	kube.SetNonZero(after, s.message, "message")
	kube.SetNonZero(after, s.class, "class", "current")
	if s.available && after["firstAvailableAt"] == nil {
		after["firstAvailableAt"] = now()
	}
	if s.observed {
		after["observedGeneration"] = obj.GetGeneration()
	}
	old := kube.Maps(before, "conditions")
	conditions := slices.Clone(old)
	for _, c := range s.conditions {
		fields := c.fields()
		fields["lastTransitionTime"] = now()
		sameType := func(other kube.Fields) bool { return other["type"] == c.kind }
		if i := slices.IndexFunc(old, sameType); i >= 0 && old[i]["status"] == fields["status"] {
			fields["lastTransitionTime"] = old[i]["lastTransitionTime"]
		}
		if i := slices.IndexFunc(conditions, sameType); i >= 0 {
			conditions[i] = fields
		} else {
			conditions = append(conditions, fields)
		}
	}
	kube.SetList(after, conditions, "conditions")
	if reflect.DeepEqual(before, after) {
		return nil
	}
	return sp.patch(ctx, obj, kube.Fields{"status": after}, "status")
}

func now() string { return time.Now().UTC().Format(time.RFC3339) }
