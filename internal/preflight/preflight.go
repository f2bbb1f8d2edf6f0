// Package preflight looks for known misconfigurations in a Space and a hub. It only reads.
package preflight

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Error     Severity = "error"
	Warning   Severity = "warning"
	Unchecked Severity = "unchecked"
)

// Finding is one problem, or one check that could not be made.
type Finding struct {
	Check           string
	Severity        Severity
	Message, Remedy string
}

// Options are the inputs of the checks.
type Options struct {
	// Groups are the Spaces groups whose control planes and permissions are checked.
	Groups []string
	// ArgoCDVersion replaces the one read from the hub.
	ArgoCDVersion string
}

// inspection is one run of all checks. Its view reads each list once.
type inspection struct {
	Options
	hub      argocd.Hub
	view     clusters.View
	check    string
	findings []Finding
}

var checks = map[string]func(*inspection, context.Context) error{
	"spaces_destination":     (*inspection).spacesDestination,
	"unmatched_selector":     (*inspection).unmatchedSelectors,
	"duplicate_registration": (*inspection).duplicateRegistrations,
	"name_collision":         (*inspection).nameCollisions,
	"missing_project":        (*inspection).missingProjects,
	"rbac_ceiling":           (*inspection).rbacCeiling,
	"pod_exclusion":          (*inspection).podExclusion,
	"hub_settings":           (*inspection).hubSettings,
	"connection_secret":      (*inspection).connectionSecrets,
	"hub_permissions":        (*inspection).hubPermissions,
	"spaces_permissions":     (*inspection).spacesPermissions,
}

// Run returns the findings of every check, worst first. A check that fails to read is a finding too.
func Run(ctx context.Context, hub argocd.Hub, options Options) []Finding {
	i := &inspection{Options: options, hub: hub, view: hub.Clusters.Snapshot()}
	for name, check := range checks {
		i.check = name
		if err := check(i, kube.WithSingleRetry(ctx)); err != nil {
			i.couldNotCheck(err)
		}
	}
	rank := func(f Finding) int { return slices.Index([]Severity{Error, Warning, Unchecked}, f.Severity) }
	slices.SortFunc(i.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Check, b.Check), cmp.Compare(a.Message, b.Message))
	})
	return i.findings
}

func (i *inspection) report(severity Severity, remedy, format string, args ...any) {
	i.findings = append(i.findings, Finding{Check: i.check, Severity: severity, Message: fmt.Sprintf(format, args...), Remedy: remedy})
}

func (i *inspection) couldNotCheck(err error) {
	severity := Unchecked
	remedy := "Check this by hand."
	switch class := kube.Classify(err); {
	case class == kube.Transient || class == kube.Untrusted || class == kube.NotYet || errors.Is(err, clusters.ErrUnusable):
		severity = Error
		remedy = "Fix the connection." // An apply would fail in the same way.
	case class == kube.Forbidden:
		remedy = "Grant the permission, or check this by hand."
	}
	i.report(severity, remedy, "Could not check: %v.", err)
}
