package bootstrap_test

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestARouteThatTheHubMayNotBeAbleToUse(t *testing.T) {
	const remote = "https://edge.invalid"
	for name, c := range map[string]struct {
		edge             clusters.Endpoint
		hub, server      string
		refusal, warning string
	}{
		"an ordinary address":                    {edge: clusters.Endpoint{Server: remote}},
		"loopback is refused":                    {edge: clusters.Endpoint{Server: "https://127.0.0.1:6443"}, refusal: "set server"},
		"so is localhost":                        {edge: clusters.Endpoint{Server: "https://localhost:6443"}, refusal: "set server"},
		"so is IPv6 loopback":                    {edge: clusters.Endpoint{Server: "https://[::1]:6443"}, refusal: "set server"},
		"a hub on this machine may use loopback": {edge: clusters.Endpoint{Server: "https://127.0.0.1:6443"}, hub: "https://127.0.0.1:7443"},
		"an explicit server is trusted":          {edge: clusters.Endpoint{Server: "https://127.0.0.1:6443"}, server: "https://127.0.0.1:6443"},
		"a proxy is not copied":                  {edge: clusters.Endpoint{Server: remote, Proxied: true}, warning: "through a proxy"},
		"an explicit server needs no proxy":      {edge: clusters.Endpoint{Server: remote, Proxied: true}, server: remote},
		"insecure is copied":                     {edge: clusters.Endpoint{Server: remote, Insecure: true}, warning: "Set ca_certificate"},
		"insecure is copied to an explicit server": {
			edge: clusters.Endpoint{Server: remote, Insecure: true}, server: remote, warning: "Set ca_certificate",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				s.edgeEndpoint = c.edge
				if c.hub != "" {
					s.hubEndpoint.Server = c.hub
				}
				_, err := s.write(edgeSpec(withServer(c.server)), nil)
				switch {
				case c.refusal != "":
					s.failed(err, c.refusal)
					s.same("the objects", s.contents(), []string{})
				case c.warning != "":
					s.succeeded(err)
					s.warned(c.warning)
				default:
					s.succeeded(err)
					s.warned()
				}
			})
		})
	}
}

func TestAnExistingLoopbackRegistrationCanStillBeUpdated(t *testing.T) {
	onSite(t, func(s *site) {
		s.edgeEndpoint.Server = "https://127.0.0.1:6443"
		s.apply(edgeSpec(withLabel), s.apply(edgeSpec(withServer(s.edgeEndpoint.Server)), nil))
		s.warned("loopback")
	})
}

func TestConfigThatNoArgumentStandsFor(t *testing.T) {
	const proxy = `"proxyUrl":"http://user:hunter2@proxy.invalid"`
	for name, c := range map[string]struct {
		setting string
		edit    edit
		kept    bool
		warning []string
	}{
		"a proxy is kept":                     {setting: proxy, edit: withLabel, kept: true},
		"so is disableCompression":            {setting: `"disableCompression":true`, edit: withLabel, kept: true},
		"a proxy is not kept for another URL": {setting: proxy, edit: withServer("https://other.invalid"), warning: []string{"proxyUrl"}},
		"AWS would override our credential":   {setting: `"awsAuthConfig":{"clusterName":"a"}`, edit: withLabel, warning: []string{"awsAuthConfig"}},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				state := s.apply(edgeSpec(), nil)
				config := func() string { return kube.SecretValue(s.hub.Object(secretRef(state)), "config") }
				edited := secretRef(state).New()
				kube.SetSecretValue(edited, "config", "{"+c.setting+","+config()[1:])
				s.hub.PutAs("kubectl", edited)
				s.apply(edgeSpec(c.edit), state)
				s.same("whether it is kept", strings.Contains(config(), c.setting), c.kept)
				s.warned(c.warning...)
				s.same("whether a warning has the password", strings.Contains(strings.Join(s.warnings, ""), "hunter2"), false)
			})
		})
	}
}

func TestTheDigestOfAChosenSecret(t *testing.T) {
	for name, transport := range transports {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				s.transport = transport
				spec := edgeSpec(withPassword("weak"))
				state := s.apply(spec, nil)
				secret := s.hub.Object(secretRef(state))
				digest := bootstrap.DigestOf(secret)
				registrar, manager := s.run()
				access, err := registrar.Access(s.Context(), manager.Clusters.Snapshot(), spec)
				s.succeeded(err)
				s.same("whether a right guess gives the digest", access.HasDigest(digest), false)
				s.same("whether a plan finds the credential", access.IsIn(secret), true)
				s.same("the annotation", kube.Annotation(secret, "idp-bridge.io/credentials-digest"), digest)
				s.same("whether an annotation has the salt", kube.Annotation(secret, "idp-bridge.io/credentials-salt") != "", transport.Lacks != nil)

				state = s.apply(edgeSpec(withPassword("weak"), withLabel), state)
				s.same("the digest after a change of labels", bootstrap.DigestOf(s.hub.Object(secretRef(state))), digest)
				state = s.apply(edgeSpec(withPassword("other")), state)
				s.same("whether a plan finds the old credential", access.IsIn(s.hub.Object(secretRef(state))), false)
			})
		})
	}
}

func TestAReleasedDigestStillMatches(t *testing.T) {
	onSite(t, func(s *site) {
		released := s.hub.Put(`{apiVersion: v1, kind: Secret, metadata: {namespace: argocd, name: released,
  labels: {argocd.argoproj.io/secret-type: cluster}, annotations: {idp-bridge.io/credentials-digest: "d97c20780921b9df63d5395c7fc9f94e"}}}`)
		registrar, manager := s.run()
		access, err := registrar.Access(s.Context(), manager.Clusters.Snapshot(), edgeSpec(withPassword("weak")))
		s.succeeded(err)
		s.same("whether a plan finds the credential", access.IsIn(released), true)

		recorded := bootstrap.DigestOf(released)
		kube.SetSecretValue(released, "server", s.edgeEndpoint.Server)
		kube.SetSecretValue(released, "config", `{"execProviderConfig":{"command":"login","env":{"PASSWORD":"weak"}}}`)
		s.same("the digest where the config can be read", bootstrap.DigestOf(released), recorded)
	})
}

func TestLoopbackThatNoApplicationTriesGetsAWarning(t *testing.T) {
	onSite(t, func(s *site) {
		s.hubEndpoint.Server = "https://127.0.0.1:7443"
		s.edgeEndpoint.Server = "https://127.0.0.1:6443"
		state := s.apply(edgeSpec(withoutApplication), nil)
		s.warned("loopback")
		s.apply(edgeSpec(withoutApplication, withLabel), state)
		s.warned()
	})
}

func TestASecretWithoutASaltGivesNoDigestToGuessFrom(t *testing.T) {
	onSite(t, func(s *site) {
		spec := edgeSpec(withPassword("weak"))
		secret := s.hub.Edit(secretRef(s.apply(spec, nil)), "{data: {idp-bridge.io.credentials-salt: null}}")
		registrar, manager := s.run()
		access, err := registrar.Access(s.Context(), manager.Clusters.Snapshot(), spec)
		s.succeeded(err)
		s.same("whether a right guess gives the digest", access.HasDigest(bootstrap.DigestOf(secret)), false)
		s.same("whether a plan finds the credential", access.IsIn(secret), true)
		other, err := registrar.Access(s.Context(), manager.Clusters.Snapshot(), edgeSpec(withPassword("other")))
		s.succeeded(err)
		s.same("whether a plan finds another credential", other.IsIn(secret), false)
	})
}
