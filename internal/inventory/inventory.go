// Package inventory tells who manages each of a platform's objects, across all workspaces. It reads only the objects
// themselves, with a few lists whatever their number.
package inventory

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Kind is a sort of object that an inventory lists.
type Kind string

// The kinds, by the names that users give them.
const (
	Group          Kind = "group"
	ControlPlane   Kind = "control_plane"
	Registration   Kind = "registration"
	Project        Kind = "project"
	ApplicationSet Kind = "application_set"
	Application    Kind = "application"
)

// Kinds has them all, in the order of a report.
var Kinds = []Kind{Group, ControlPlane, Registration, Project, ApplicationSet, Application}

// ManagedBy says who writes an object.
type ManagedBy string

// Terraform means this provider, in any workspace. What another provider has written is Other.
const (
	Terraform ManagedBy = "terraform"
	GitOps    ManagedBy = "gitops"
	Both      ManagedBy = "both"
	Other     ManagedBy = "other"
)

// Filter chooses the objects of a report. Its zero value takes all but the generated ones.
type Filter struct {
	// Kinds, if not nil, must each be there to list. Otherwise a system that the platform lacks is a gap.
	Kinds []Kind
	// Group narrows groups and control planes, and nothing on the hub.
	Group string
	// Selector may be nil.
	Selector labels.Selector
	// Owners, if not nil, takes only what Terraform has. The empty name stands for an unknown owner too.
	Owners     []string
	ManagedBy  []ManagedBy
	Unfinished *bool
	// Generated adds the objects that follow a set or a control plane.
	Generated bool
}

// Report is what a platform has.
type Report struct {
	Entries []Entry
	// Gaps says, for each kind that is missing in whole or in part, why.
	Gaps map[Kind]string
}

// Take lists the platform that m's connections lead to. A list that fails is an error.
func Take(ctx context.Context, m lifecycle.Manager, filter Filter) (Report, error) {
	found, err := list(kube.WithOneSnapshot(ctx), m, filter)
	if err != nil {
		return Report{}, err
	}
	entries := found.entries(append([]string{m.Owner}, filter.Owners...))
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return !filter.accepts(e) })
	return Report{Entries: entries, Gaps: found.gaps}, nil
}

func (f Filter) wants(kind Kind) bool { return f.Kinds == nil || slices.Contains(f.Kinds, kind) }

func (f Filter) accepts(e Entry) bool {
	return f.wants(e.Kind) &&
		(f.Generated || !e.follows) &&
		(f.Group == "" || e.group() == "" || e.group() == f.Group) &&
		(f.Selector == nil || f.Selector.Matches(e.labels)) &&
		(f.Owners == nil || (e.InTerraform() && slices.Contains(f.Owners, e.OwnerName()))) &&
		(f.ManagedBy == nil || slices.Contains(f.ManagedBy, e.ManagedBy)) &&
		(f.Unfinished == nil || *f.Unfinished == (e.Unfinished != ""))
}
