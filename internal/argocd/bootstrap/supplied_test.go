package bootstrap_test

import (
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const farServer = "https://far.invalid"

// far registers a cluster to which the provider has no connection.
func far(credentials bootstrap.Credentials, edits ...edit) bootstrap.Spec {
	spec := bootstrap.Spec{Cluster: "far", Registration: argocd.Registration{Name: "far"}, Server: farServer, Credentials: credentials}
	for _, edit := range edits {
		edit(&spec)
	}
	return spec
}

func token(value string) bootstrap.Credentials {
	return bootstrap.Credentials{Source: bootstrap.FromToken, Token: value}
}

func withProxy(proxyURL string) edit { return func(s *bootstrap.Spec) { s.ProxyURL = proxyURL } }

var (
	noCredential = bootstrap.Credentials{Source: bootstrap.FromNowhere}
	existing     = bootstrap.Credentials{Source: bootstrap.FromExisting}
	awsLogin     = bootstrap.Credentials{Source: bootstrap.FromAWS, AWS: &bootstrap.AWS{ClusterName: "prod", RoleARN: "role"}}
)

func (s *site) config(state *bootstrap.State) string {
	return kube.SecretValue(s.hub.Object(secretRef(state)), "config")
}

func (s *site) access(spec bootstrap.Spec) bootstrap.Access {
	s.Helper()
	registrar, manager := s.run()
	access, err := registrar.Access(s.Context(), manager.Clusters.Snapshot(), spec)
	s.succeeded(err)
	return access
}

func TestEachSourceReplacesTheOneBefore(t *testing.T) {
	const tls = `"tlsClientConfig":{"insecure":false}`
	for name, transport := range transports {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				s.transport = transport
				var state *bootstrap.State
				for _, step := range []struct {
					spec   bootstrap.Spec
					config string
				}{
					{far(token("first\r\n")), `{"bearerToken":"first",` + tls + `}`},
					{far(awsLogin), `{"awsAuthConfig":{"clusterName":"prod","roleARN":"role"},` + tls + `}`},
					{far(noCredential, withProxy("socks5://proxy.invalid")), `{"proxyUrl":"socks5://proxy.invalid",` + tls + `}`},
					{far(noCredential), `{` + tls + `}`},
					{far(noCredential, withServer("arn:aws:eks:eu-west-1:111122223333:cluster/prod")), `{` + tls + `}`},
				} {
					access := s.access(step.spec)
					if state != nil {
						s.same("whether a plan finds "+step.config+" too early", access.IsIn(s.hub.Object(secretRef(state))), false)
					}
					state = s.apply(step.spec, state)
					s.same("the config", s.config(state), step.config)
					s.same("the address", state.RegisteredAt, step.spec.Server)
					s.same("whether a plan finds "+step.config, access.IsIn(s.hub.Object(secretRef(state))), true)
				}
				s.succeeded(s.destroy(state))
				s.same("what is left", s.contents(), []string{})
			})
		})
	}
}

func TestNoDigestConfirmsAGuess(t *testing.T) {
	for name, spec := range map[string]bootstrap.Spec{
		"of a token":            far(token("weak")),
		"of a proxy's password": far(noCredential, withProxy("http://ann:weak@proxy.invalid")),
	} {
		for form, edit := range map[string]string{
			"as written":       "{metadata: {}}",
			"without its salt": "{data: {idp-bridge.io.credentials-salt: null}}",
			"without any mark": "{data: {idp-bridge.io.credentials-salt: null}, metadata: {annotations: {idp-bridge.io/credentials-digest: null}}}",
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				onSite(t, func(s *site) {
					secret := s.hub.Edit(secretRef(s.apply(spec, nil)), edit)
					s.same("whether a right guess gives the digest", s.access(spec).HasDigest(bootstrap.DigestOf(secret)), false)
					s.same("whether a plan finds the credential", s.access(spec).IsIn(secret), true)
				})
			})
		}
	}
}

func TestAKeyMustBeTheCertificatesOwn(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("a", nil, nil)
	_, otherKey, otherErr := cert.GenerateSelfSignedCertKey("b", nil, nil)
	if err != nil || otherErr != nil {
		t.Fatal(err, otherErr)
	}
	if _, _, err := bootstrap.CleanKeyPair(string(certificate), string(key)); err != nil {
		t.Error(err)
	}
	if _, _, err := bootstrap.CleanKeyPair(string(certificate), string(otherKey)); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("got the error %v for another key", err)
	}
}

func TestAnImportDescribesTheCredential(t *testing.T) {
	for name, c := range map[string]struct {
		spec bootstrap.Spec
		want bootstrap.Credentials
	}{
		"the default":     {edgeSpec(), bootstrap.Credentials{}},
		"none":            {far(noCredential), noCredential},
		"AWS":             {far(awsLogin), awsLogin},
		"a token":         {far(token("a")), existing},
		"a proxy of ours": {far(noCredential, withProxy("http://ann:weak@proxy.invalid")), existing},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				s.apply(c.spec, nil)
				registrar, _ := s.run()
				found, err := registrar.Import(s.Context(), bootstrap.State{Spec: bootstrap.Spec{Cluster: c.spec.Name}})
				s.succeeded(err)
				s.same("the credentials", registrar.Describe(s.Context(), c.spec.Name, found.Secret).Credentials, c.want)
			})
		})
	}
}

func TestAnExistingCredentialIsKeptAndGoesNowhereElse(t *testing.T) {
	onSite(t, func(s *site) {
		_, err := s.write(far(existing), nil)
		s.failed(err, "cannot make a Secret")

		state := s.apply(far(token("a"), withProxy("http://proxy.invalid")), nil)
		before := s.config(state)
		state = s.apply(far(existing, withLabel), state)
		s.same("the config", s.config(state), before)
		_, err = s.write(far(existing, withServer("https://other.invalid")), state)
		s.failed(err, "not sent to another address")
	})
}

// After an import, state holds none of these, so the plan shows no argument that goes.
func TestASettingOfOursThatAnUpdateDropsIsNamed(t *testing.T) {
	ca, _, err := cert.GenerateSelfSignedCertKey("a", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for warning, setting := range map[string]edit{
		"set proxy_url":       withProxy("http://ann:hunter2@proxy.invalid"),
		"Set ca_certificate":  func(s *bootstrap.Spec) { s.CACertificate = string(ca) },
		"set tls_server_name": func(s *bootstrap.Spec) { s.TLSServerName = "api.invalid" },
	} {
		t.Run(warning, func(t *testing.T) {
			onSite(t, func(s *site) {
				state := s.apply(far(token("a"), setting), nil)
				state = s.apply(far(token("b"), setting), state)
				s.warned()
				s.apply(far(token("b")), state)
				s.warned(warning)
				s.same("whether a warning has the password", strings.Contains(strings.Join(s.warnings, ""), "hunter2"), false)
			})
		})
	}
}

func TestAHubWithoutItsConfigMap(t *testing.T) {
	onSite(t, func(s *site) {
		s.hub.Remove(kube.ConfigMap.Named("argocd", "argocd-cm"))
		_, err := s.write(far(token("a")), nil)
		s.failed(err, "no argocd-cm and no AppProject")
		s.same("the objects", s.contents(), []string{})

		s.hub.PutAs("amazon", kinds.AppProject.Named("argocd", "default").New())
		s.apply(far(token("a")), nil)
		s.warned("The hub has no argocd-cm")
	})
}
