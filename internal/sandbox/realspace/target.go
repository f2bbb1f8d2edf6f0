// Package realspace runs the provider against a Space that is not the sandbox's, and reports whether that Space
// behaves as we assume.
package realspace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

const prefix = "IDP_REAL_"

// Target is the Space and the hub to test.
type Target struct {
	hubKubeconfig, argoCDNamespace, repoURL string
	fromVersion, toVersion                  string
	// Either spacesKubeconfig is set, or cloud and what follows it.
	spacesKubeconfig string
	cloud            *spaces.Upbound
	robotToken, team string
}

// ReadTarget reads only the IDP_REAL_ variables. There is no default target, so that a run never reaches a cluster
// which merely happens to be the current one.
func ReadTarget(getenv func(string) string) (Target, error) {
	var missing []string
	var problems []error
	optional := func(name string) string { return strings.TrimSpace(getenv(prefix + name)) }
	required := func(name string) string {
		if optional(name) == "" {
			missing = append(missing, prefix+name)
		}
		return optional(name)
	}
	// Terraform runs in another folder, so the path has to be absolute.
	kubeconfig := func(name string) string {
		if required(name) == "" {
			return ""
		}
		path, err := filepath.Abs(kube.ExpandHome(optional(name)))
		if err == nil {
			_, err = kube.Connection{ConfigPaths: []string{path}}.RESTConfig()
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", prefix+name, err))
		}
		return path
	}

	t := Target{
		hubKubeconfig: kubeconfig("HUB_KUBECONFIG"), argoCDNamespace: cmp.Or(optional("ARGOCD_NAMESPACE"), "argocd"),
		repoURL: required("REPO_URL"), fromVersion: required("FROM_VERSION"), toVersion: required("TO_VERSION"),
	}
	switch hosted, inCloud := optional("SPACES_KUBECONFIG") != "", optional("UPBOUND_HOST") != ""; {
	case hosted == inCloud:
		problems = append(problems, fmt.Errorf("set exactly one of %[1]sSPACES_KUBECONFIG and %[1]sUPBOUND_HOST", prefix))
	case hosted:
		t.spacesKubeconfig = kubeconfig("SPACES_KUBECONFIG")
	default:
		t.cloud = &spaces.Upbound{
			Host: optional("UPBOUND_HOST"), Organization: required("UPBOUND_ORGANIZATION"),
			Token: required("UPBOUND_TOKEN"), AuthURL: optional("UPBOUND_AUTH_URL"),
		}
		t.robotToken, t.team = required("UPBOUND_ROBOT_TOKEN"), required("UPBOUND_TEAM")
		if path := optional("UPBOUND_CA_FILE"); path != "" {
			ca, err := os.ReadFile(kube.ExpandHome(path))
			if err != nil {
				problems = append(problems, fmt.Errorf("%sUPBOUND_CA_FILE: %w", prefix, err))
			}
			t.cloud.CACertificate = string(ca)
		}
	}
	if t.fromVersion != "" && t.fromVersion == t.toVersion {
		problems = append(problems, fmt.Errorf("%[1]sTO_VERSION must differ from %[1]sFROM_VERSION, or nothing is upgraded", prefix))
	}
	if len(missing) > 0 {
		problems = append(problems, fmt.Errorf("set %s", strings.Join(missing, ", ")))
	}
	if len(problems) > 0 {
		return Target{}, fmt.Errorf("%w\nThere is no default target. docs/guides/testing.md describes the variables", errors.Join(problems...))
	}
	return t, nil
}

func (t Target) connection() (kube.Connection, error) {
	if t.cloud != nil {
		return t.cloud.Connection()
	}
	return kube.Connection{ConfigPaths: []string{t.spacesKubeconfig}}, nil
}

// Inherited returns the variables that Terraform may have. A kubeconfig's credential plugin needs HOME, PATH and its
// cloud's own, but none may give Terraform or the provider another target.
func Inherited(environment []string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(variable string) bool {
		return slices.ContainsFunc([]string{"KUBE", "ARGOCD_", "UP_", "TF_", "TFC_", "IDP_"}, func(start string) bool {
			return strings.HasPrefix(variable, start)
		})
	})
}
