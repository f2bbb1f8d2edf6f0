package provider

import (
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAProjectsUsersAreFoundWithoutClusterWideRights(t *testing.T) {
	for name, c := range map[string]struct{ admitted, user, warning, refusal string }{
		"nothing uses it":                  {admitted: "web"},
		"a user in Argo CD's namespace":    {admitted: "web", user: "team", refusal: "still used by Applications (1: app)"},
		"a user in an admitted namespace":  {admitted: "web", user: "web", refusal: "still used by Applications (1: web/app)"},
		"namespaces that cannot be listed": {admitted: "'dev-*', closed", warning: `matching "dev-*", "closed"`},
	} {
		runGuarded(t, name, func(g *guarded) {
			g.Before(kubetest.Verbs(kubetest.List).Of("Application"), func(r kubetest.Request) error {
				if !slices.Contains([]string{"team", "web"}, r.Namespace) {
					return kubetest.ErrForbidden
				}
				return nil
			})
			project := g.declare(inTeam("argoproj.io/v1alpha1 AppProject", "a", "", "spec: {sourceNamespaces: ["+c.admitted+"]}"))
			if c.user != "" {
				g.Put("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app, namespace: " + c.user + "}, spec: {project: a}}")
			}
			g.expect("the error", g.destroy(project, noConsent), c.refusal)
			g.expect("the warnings", strings.Join(g.warnings, "\n"), c.warning)
		})
	}
}
