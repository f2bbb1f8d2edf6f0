package spaces

import (
	"context"
	"fmt"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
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

// DeleteGroup refuses a group that holds control planes. Spaces guards only its own API, and
// deleting the namespace on the host would delete them too.
func DeleteGroup(ctx context.Context, m lifecycle.Manager, group *kube.Object) error {
	planes, err := List(ctx, m.Clusters.Snapshot(), group.GetName(), "")
	if err != nil {
		return fmt.Errorf("checking that the group is empty: %w", err)
	}
	if len(planes) > 0 {
		var names []string
		for _, plane := range planes[:min(len(planes), 5)] {
			names = append(names, plane.GetName())
		}
		return fmt.Errorf("the group still holds control planes (%d, such as %s): delete them first", len(planes), strings.Join(names, ", "))
	}
	if group.GetLabels()[protectionLabel] == "true" {
		// Spaces may leave the label on after the last plane has gone.
		unprotect := kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{protectionLabel: "false"}}}
		if _, err := m.Patch(ctx, clusters.Spaces, group, unprotect); err != nil {
			return err
		}
	}
	return m.Delete(ctx, clusters.Spaces, group)
}
