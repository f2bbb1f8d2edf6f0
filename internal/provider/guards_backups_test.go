package provider

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAGroupThatHoldsBackups(t *testing.T) {
	const group = "{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {spaces.upbound.io/group: 'true'}}}"
	backup := func(rest string) string { return inTeam("spaces.upbound.io/v1alpha1 Backup", "nightly", "", rest) }
	completed := backup("status: {phase: Completed}")
	forbidKinds := func(g *guarded) {
		g.Before(kubetest.Verbs(kubetest.Discover), func(r kubetest.Request) error {
			if r.Kind == "" {
				return kubetest.ErrForbidden
			}
			return nil
		})
	}
	for name, c := range map[string]struct {
		content       string
		arrange       func(g *guarded)
		plan, refusal string
	}{
		"a completed one": {completed, nil, "The apply is refused", "Backup team/nightly (a restore needs it)"},
		"a running one":   {backup(""), nil, "The apply is refused", "Backup team/nightly"},
		"one that takes its data along": {backup("spec: {deletionPolicy: Delete}"), nil,
			"The apply is refused", "deleted from the bucket"},
		"a failed one":                   {backup("status: {phase: Failed}"), nil, "Backup team/nightly", ""},
		"the list of kinds is forbidden": {completed, forbidKinds, "The apply is refused", "Backup team/nightly"},
		"nor does that hide a control plane": {inTeam("spaces.upbound.io/v1beta1 ControlPlane", "prod", "", ""), forbidKinds,
			"The apply is refused", "ControlPlane team/prod"},
		"backups may not be listed": {completed, func(g *guarded) { g.Fail(kubetest.Verbs(kubetest.List).Of("Backup"), kubetest.ErrForbidden) },
			"cannot be checked", "Grant list"},
		"the Space has no such kind": {completed, func(g *guarded) { g.StopServing(kinds.Backup) }, "", ""},
	} {
		runGuarded(t, name, func(g *guarded) {
			g.Serve(kubetest.Kind{Type: kinds.Backup})
			namespace := g.declare(group)
			g.Put(c.content)
			if c.arrange != nil {
				c.arrange(g)
			}
			g.expect("the plan", g.plan(namespace, noConsent), c.plan)
			g.expect("the error", g.destroy(namespace, noConsent), c.refusal)
			g.expect("the error with delete_contents", g.destroy(namespace, deleteContents), "")
		})
	}
}
