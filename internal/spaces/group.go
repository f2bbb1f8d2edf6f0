package spaces

import (
	"context"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const (
	groupLabel      = "spaces.upbound.io/group"
	protectionLabel = "spaces.upbound.io/group-deletion-protection"
)

// Group is the declared part of a group. It has no annotations, because the Spaces API refuses them.
type Group struct {
	Name      string
	Labels    map[string]string
	Protected bool
}

// Object returns the declared fields only. An unprotected group leaves the label to Spaces, which
// sets it while the group holds a control plane.
func (g Group) Object() *kube.Object {
	obj := kube.Namespace.Named("", g.Name).New()
	kube.SetMetadata(obj, g.Labels, nil)
	kube.Set(obj.Object, "true", "metadata", "labels", groupLabel)
	if g.Protected {
		kube.Set(obj.Object, "true", "metadata", "labels", protectionLabel)
	}
	return obj
}

// ReadGroup is the inverse of Object. isGroup is false for a namespace that lacks a group's label.
func ReadGroup(obj *kube.Object) (g Group, isGroup bool) {
	labels := obj.GetLabels()
	g.Name = obj.GetName()
	g.Protected = labels[protectionLabel] == "true"
	isGroup = labels[groupLabel] == "true"
	delete(labels, groupLabel)
	delete(labels, protectionLabel)
	g.Labels = lifecycle.UserMetadata(labels)
	return g, isGroup
}

// WithGroups adds what a group needs to the guard of a Namespace. Spaces guards only its own API, and
// deleting the namespace on the host would delete its control planes.
func WithGroups(namespace lifecycle.Guard) lifecycle.Guard {
	guard := namespace
	guard.Preview = func(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
		if err := checkGroup(ctx, m, d); err != nil {
			m.Warn("The apply may refuse to delete group "+d.Live.GetName(), fmt.Sprintf("As things are it is refused, because %v.", err))
		}
		namespace.Preview(ctx, m, d)
	}
	guard.Check = func(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
		if err := checkGroup(ctx, m, d); err != nil {
			return err
		}
		return namespace.Check(ctx, m, d)
	}
	guard.Delete = deleteGroup
	return guard
}

func deletesGroup(d lifecycle.Deletion) bool {
	_, isGroup := ReadGroup(d.Live)
	return isGroup || !d.AnyKind
}

// KindsInGroup returns the kinds to look for in a Namespace that is a group, even if the Space does not list its kinds.
func KindsInGroup(d lifecycle.Deletion) []kube.Type {
	if !deletesGroup(d) {
		return nil
	}
	return []kube.Type{kinds.ControlPlane, kinds.Backup}
}

// checkGroup refuses a group that is declared as protected, or whose control planes or backups we may not list. For any
// other kind the latter is only a warning.
func checkGroup(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	if !deletesGroup(d) {
		return nil
	}
	if declared, _ := ReadGroup(d.Declared); declared.Protected {
		return fmt.Errorf("it is declared with the label %s: remove that label and apply that alone first", protectionLabel)
	}
	if d.DeleteContents {
		return nil
	}
	for _, t := range KindsInGroup(d) {
		_, err := m.Clusters.Snapshot().List(ctx, d.Cluster, kube.Query{Type: t, Namespace: d.Live.GetName()})
		if kube.Classify(err) == kube.Forbidden {
			return fmt.Errorf("it may hold control planes or backups, and that cannot be checked: %w. Grant list on that kind, "+
				"or to delete it all the same, set delete_contents = true and apply that alone first", err)
		}
	}
	return nil // The check of the namespace lists them again, and reports any other failure.
}

func deleteGroup(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
	if live, _ := ReadGroup(d.Live); live.Protected {
		// Spaces may leave the label on after the last plane has gone.
		unprotect := kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{protectionLabel: "false"}}}
		if _, err := m.Patch(ctx, d.Cluster, d.Live, unprotect); err != nil {
			return err
		}
	}
	return m.Delete(ctx, d.Cluster, d.Live)
}
