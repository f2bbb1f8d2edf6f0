package bootstrap_test

import (
	"cmp"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestANewAddressThatWouldDeleteWorkloads(t *testing.T) {
	const (
		filtersOnURL = `generators: [{clusters: {}, selector: {matchLabels: {server: "` + edgeServer + `"}}}]`
		byName       = `{server: null, name: edge}`
	)
	for reason, c := range map[string]struct {
		set, destination, server string
		deleteWorkloads          bool
		failure, warning         string
	}{
		"a post-selector reads it":       {set: filtersOnURL, destination: byName, failure: "would make Argo CD delete"},
		"a list is merged on it":         {set: mergesProd, destination: byName, failure: "Application a-edge"},
		"the user allows it":             {set: filtersOnURL, destination: byName, deleteWorkloads: true, warning: "Application a-edge"},
		"no name depends on it":          {set: selectsProd, destination: byName},
		"it stays the same":              {set: filtersOnURL, destination: byName, server: edgeServer},
		"Argo CD loses the way to those": {set: filtersOnURL, destination: "{}"},
	} {
		onSetHub(t, reason, func(t *testing.T, h *setHub) {
			h.Edit(h.generate(h.set("argocd", "a", c.set), cascade), "spec: {destination: "+c.destination+"}")
			spec := h.state.Spec
			spec.Server, spec.Credentials, spec.DeleteWorkloads = cmp.Or(c.server, farServer), token("a"), c.deleteWorkloads
			_, err := h.registrar().Register(h.ctx(), spec, &h.state)
			h.expect(err, c.failure, c.warning)
			if got := argocd.ServerOf(h.Object(h.secret)); (got == spec.Server) != (c.failure == "") {
				t.Errorf("the Secret has the address %s", got)
			}
		})
	}
}

func TestALoginThatArgoCDIgnoresForItsOwnCluster(t *testing.T) {
	onSite(t, func(s *site) {
		inCluster := withServer("https://kubernetes.default.svc")
		state := s.apply(far(token("a"), inCluster), nil)
		s.warned()
		s.apply(far(awsLogin, inCluster), state)
		s.warned("its own service account")
	})
}

func TestTheWaitOfAStandaloneRegistrationReadsOnlyTheHub(t *testing.T) {
	onSetHub(t, "its name looks like a plane's id", func(t *testing.T, h *setHub) {
		h.answerRefreshes()
		h.Edit(h.generate(h.set("argocd", "a", selectsProd), ""),
			"status: {resources: [{group: example.com, version: v1, kind: Bucket, name: a, status: Synced}]}")
		spec := h.state.Spec
		spec.Cluster, spec.Server, spec.Credentials = "default/edge", farServer, token("a")
		secret := h.Object(h.secret)
		kube.SetSecretValue(secret, "server", farServer)
		h.Edit(applicationRef("a-edge"),
			`{spec: {destination: {server: "`+farServer+`"}}, status: {sync: {comparedTo: {destination: {server: "`+farServer+`"}}}}}`)
		if _, err := h.registrar().AwaitSynced(h.ctx(), spec, bootstrap.Registered{Objects: bootstrap.Objects{Secret: secret}}); err != nil {
			t.Error(err)
		}
	})
}
