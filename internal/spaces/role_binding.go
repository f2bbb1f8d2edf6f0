package spaces

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const teamKind = "UpboundTeam"

// Roles are those that a team can have in a group.
var Roles = []string{"viewer", "editor", "admin"}

var teamID = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

// CheckTeamID is stricter than the Space, which also takes a team's name and then grants nothing.
func CheckTeamID(id string) error {
	if !teamID.MatchString(id) {
		return fmt.Errorf("%q is not a team's ID: give its UUID, which `up team list` shows, and not its name", id)
	}
	return nil
}

// RoleBinding is the declared part of an ObjectRoleBinding, which is for the group that holds it.
type RoleBinding struct {
	Group, Name string
	Labels      map[string]string
	// Teams maps a team's ID to its role.
	Teams map[string]string
}

// Object returns the declared fields only.
func (b RoleBinding) Object() *kube.Object {
	obj := kinds.ObjectRoleBinding.Named(b.Group, b.Name).New()
	kube.SetMetadata(obj, b.Labels, nil)
	kube.Set(obj.Object, kube.Fields{"apiGroup": "core", "resource": "namespaces", "name": b.Group}, "spec", "object")
	kube.SetList(obj.Object, kube.MapSlice(slices.Sorted(maps.Keys(b.Teams)), func(team string) kube.Fields {
		return kube.Fields{"kind": teamKind, "name": team, "role": b.Teams[team]}
	}), "spec", "subjects")
	return obj
}

// ReadRoleBinding is the inverse of Object.
func ReadRoleBinding(obj *kube.Object) RoleBinding {
	b := RoleBinding{Group: obj.GetNamespace(), Name: obj.GetName(), Labels: lifecycle.UserMetadata(obj.GetLabels()), Teams: map[string]string{}}
	for _, subject := range kube.Maps(obj.Object, "spec", "subjects") {
		if subject["kind"] == teamKind {
			b.Teams[kube.String(subject, "name")] = kube.String(subject, "role")
		}
	}
	return b
}

// WarnOfOtherBinding only warns, because the same run may delete the other one. A Space that cannot be asked has none.
func WarnOfOtherBinding(ctx context.Context, m lifecycle.Manager, b RoleBinding) {
	query := kube.Query{Type: kinds.ObjectRoleBinding, Namespace: b.Group}
	others, _ := m.Clusters.Snapshot().List(kube.WithSingleRetry(ctx), clusters.Spaces, query)
	if i := slices.IndexFunc(others, func(other *kube.Object) bool { return other.GetName() != b.Name }); i >= 0 {
		m.Warn("Group "+b.Group+" has a role binding already", fmt.Sprintf(
			"Spaces allows one for each group, so it may refuse this one. Import %q, and add the teams to that.", b.Group+"/"+others[i].GetName()))
	}
}

// warnOfOtherTeams names the teams that lose their roles with a binding, although its plan does not show them.
func warnOfOtherTeams(_ context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
	declared := ReadRoleBinding(d.Declared).Teams
	var others []string
	for team, role := range ReadRoleBinding(d.Live).Teams {
		if _, ours := declared[team]; !ours {
			others = append(others, fmt.Sprintf("%s (%s)", team, role))
		}
	}
	if len(others) > 0 {
		slices.Sort(others)
		m.Warn(fmt.Sprintf("Deleting %s also takes the roles of other teams", kube.RefOf(d.Live)), fmt.Sprintf(
			"These are in the binding and not in the configuration: %s. To keep their access, add them to the binding that replaces "+
				"this one, or forget this one with a removed block.", strings.Join(others, ", ")))
	}
}
