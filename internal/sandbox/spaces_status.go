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
	// observed moves observedGeneration, which Spaces does only when a generation has settled.
	observed bool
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

func settledStatus(obj *kube.Object, b Behaviour) status {
	s := status{message: "Available", observed: true, conditions: []condition{
		{"Synced", true, "ReconcileSuccess", ""}, {"Ready", true, "Available", ""}, {"ControlPlaneProvisioned", true, "Provisioned", ""},
		{"Supported", true, "SupportedCrossplaneVersion", ""}, {"Healthy", true, "HealthyControlPlane", ""}, {"CrossplaneRunning", true, "Started", ""},
	}}
	paused := kube.String(obj.Object, "spec", "crossplane", "state") == "Paused"
	if paused {
		s.conditions = append(s.conditions, condition{"CrossplaneRunning", false, "Paused", ""})
	}
	if paused || b.Unhealthy {
		s.message = "Degraded: Crossplane has no ready replica"
		s.conditions = append(s.conditions, condition{"Healthy", false, "UnhealthyControlPlane", "Crossplane has no ready replica"})
	}
	if kube.Map(obj.Object, "spec", "restore") != nil {
		s.conditions = append(s.conditions, condition{"Restored", true, "Completed", ""})
	}
	return s
}

// setStatus writes only if something changes. Of two conditions of one type, the later counts.
func (sp *Spaces) setStatus(ctx context.Context, obj *kube.Object, s status) error {
	before := kube.Map(obj.Object, "status")
	after := kube.MergePatch(before, nil)
	kube.SetNonZero(after, s.message, "message")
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
