package argocd

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A runner may have no database of time zones.

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/specs"
)

// Only Argo CD's own API checks a project. Kubernetes stores a wrong one, which then fences nothing or blocks every sync.

// CheckExtra fails if a field is given twice.
func (p Project) CheckExtra() error {
	if slices.ContainsFunc(kube.Maps(p.Extra, "roles"), func(role kube.Fields) bool { return role["jwtTokens"] != nil }) {
		return errors.New("extra lists a role's jwtTokens, which would revoke every token that is made later: leave that list to Argo CD")
	}
	return specs.CheckExtra(kube.Encode(p), p.Extra, "extra")
}

// CheckRoles fails for a role that Argo CD's API would refuse. It needs the project's name and all of each role.
func (p Project) CheckRoles() error { return checkRoles(p.Name, p.Roles) }

var roleName = regexp.MustCompile(`^[a-zA-Z0-9]([-\w]*[a-zA-Z0-9])?$`)

func checkRoles(project string, roles []Role) error {
	for i, role := range roles {
		switch {
		case !roleName.MatchString(role.Name):
			return fmt.Errorf("%q is not a role's name: use letters and digits, with - or _ between them", role.Name)
		case slices.ContainsFunc(roles[:i], func(other Role) bool { return other.Name == role.Name }):
			return fmt.Errorf("two roles are called %q: merge them, or rename one", role.Name)
		}
		for _, policy := range role.Policies {
			if err := checkPolicy(project, role.Name, policy); err != nil {
				return fmt.Errorf("in role %q, the policy %q %w", role.Name, policy, err)
			}
		}
		for _, group := range role.Groups {
			// Argo CD pastes each group into a line of CSV.
			name, quoted := strings.CutPrefix(group, `"`)
			name, closed := strings.CutSuffix(name, `"`)
			if name == "" || quoted != closed || strings.ContainsAny(name, "\"\r\n\t") || (!quoted && strings.Contains(name, ",")) {
				return fmt.Errorf("in role %q, %q is not a group: put one that has a comma in double quotes, and use no other quotes "+
					"or line breaks", role.Name, group)
			}
		}
	}
	return nil
}

func policyParts(policy string) []string {
	return kube.MapSlice(strings.Split(policy, ","), func(part string) string { return strings.Trim(part, " ") })
}

func checkPolicy(project, role, policy string) error {
	parts, subject := policyParts(policy), "proj:"+project+":"+role
	switch {
	case len(parts) != 6 || parts[0] != "p" || strings.ContainsAny(policy, "\r\n"):
		return fmt.Errorf("must be one line such as %q", "p, "+subject+", applications, sync, "+project+"/*, allow")
	case parts[1] != subject:
		return fmt.Errorf("must have the subject %s", subject)
	case !strings.HasPrefix(parts[4], project+"/"):
		return fmt.Errorf("must have an object inside the project, such as %s/*", project)
	case parts[5] != "allow" && parts[5] != "deny":
		return errors.New("must end in allow or deny")
	}
	return nil
}

var (
	policyResources = []string{"applications", "applicationsets", "clusters", "exec", "logs", "repositories"}
	policyActions   = []string{"get", "create", "update", "delete", "sync", "override", "*"}
	// policyActionPrefixes start the actions on one of an Application's own objects.
	policyActionPrefixes = []string{"action/", "update/", "delete/"}
)

// PolicyDoubts describes each resource and action in a role's policies that Argo CD does not know. A later version might.
func (p Project) PolicyDoubts() []string {
	var doubts []string
	for _, role := range kube.Maps(p.Object("").Object, "spec", "roles") {
		for _, policy := range kube.Strings(role, "policies") {
			parts := policyParts(policy)
			if len(parts) != 6 {
				continue
			}
			resource, action := parts[2], parts[3]
			if !slices.Contains(policyResources, resource) {
				doubts = append(doubts, fmt.Sprintf("The policy %q has the resource %q. Use one of %s.",
					policy, resource, strings.Join(policyResources, ", ")))
			}
			hasPrefix := slices.ContainsFunc(policyActionPrefixes, func(prefix string) bool { return strings.HasPrefix(action, prefix) })
			if !hasPrefix && !slices.Contains(policyActions, action) {
				doubts = append(doubts, fmt.Sprintf("The policy %q has the action %q. Use one of %s, or one that starts with %s.",
					policy, action, strings.Join(policyActions, ", "), strings.Join(policyActionPrefixes, " or ")))
			}
		}
	}
	return doubts
}

// WindowKinds are the values of a SyncWindow's Kind.
var WindowKinds = []string{"allow", "deny"}

// CheckSchedule accepts the Schedule of a SyncWindow.
func CheckSchedule(schedule string) error {
	_, err := readiness.ParseSchedule(schedule)
	return err
}

// CheckTimeZone accepts the TimeZone of a SyncWindow. Argo CD would take any other for UTC without a word.
func CheckTimeZone(zone string) error {
	if _, err := time.LoadLocation(zone); err != nil {
		return fmt.Errorf("%q is not a time zone such as Europe/Berlin", zone)
	}
	return nil
}

// FitsArguments is false for a value that only extra can hold.
func (w SyncWindow) FitsArguments() bool {
	return slices.Contains(WindowKinds, w.Kind) && isDuration(w.Duration) && cmp.Or(CheckSchedule(w.Schedule), CheckTimeZone(w.TimeZone)) == nil &&
		len(w.Applications)+len(w.Namespaces)+len(w.Clusters) > 0
}
