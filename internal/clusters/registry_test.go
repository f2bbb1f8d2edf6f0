package clusters

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

var kubeconfigSecret = kube.Secret.Named("team", "edge")

func fromSecretIn(cluster string) Source {
	return Source{FromSecret: &SecretKey{Ref: Ref{cluster, kubeconfigSecret}, Key: "kubeconfig"}}
}

func TestCheck(t *testing.T) {
	type sources = map[string]Source
	unknown := ErrUnknown.Error()
	for name, c := range map[string]struct {
		config        Config
		cluster, want string
	}{
		"a reserved name falls back to kubernetes": {Config{Sources: sources{Kubernetes: {}}}, ArgoCD, ""},
		"another name does not":                    {Config{Sources: sources{Kubernetes: {}}}, "edge", `no cluster named "edge"`},
		"nothing is used unasked":                  {Config{}, Kubernetes, `no "kubernetes" connection`},
		"a control plane needs the Space":          {Config{Sources: sources{ArgoCD: {}}}, "default/prod", `no connection for "spaces"`},
		"an unknown block may supply the name":     {Config{UnknownNames: true}, "edge", unknown},
		"but not a reserved name":                  {Config{UnknownNames: true}, Fleet, `no connection for "fleet"`},
		"from_secret is followed through a plane":  {Config{Sources: sources{Spaces: {}, "edge": fromSecretIn("default/prod")}}, "edge", ""},
		"an unknown parent makes it unknown":       {Config{Sources: sources{"a": {Unknown: true}, "b": fromSecretIn("a")}}, "b", unknown},
		"a cycle is refused":                       {Config{Sources: sources{"a": fromSecretIn("b"), "b": fromSecretIn("a")}}, "a", "circle"},
	} {
		t.Run(name, func(t *testing.T) {
			err := NewRegistry(c.config).Check(c.cluster)
			if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

// parentStore holds at most one object: the Secret with a derived cluster's kubeconfig.
type parentStore struct {
	kube.Store
	secret atomic.Pointer[kube.Object]
}

func (s *parentStore) Get(_ context.Context, ref kube.Ref) (*kube.Object, error) {
	if secret := s.secret.Load(); secret != nil && ref == kubeconfigSecret {
		return secret, nil
	}
	return nil, kube.NotFound(ref)
}

func (s *parentStore) setUser(user string) {
	secret := kubeconfigSecret.New()
	kube.SetSecretValue(secret, "kubeconfig", fmt.Sprintf(`
current-context: edge
contexts: [{name: edge, context: {cluster: edge, user: edge}}]
clusters: [{name: edge, cluster: {server: "https://edge.example.com"}}]
users: [{name: edge, user: %s}]`, user))
	s.secret.Store(secret)
}

func registryWithEdge() (*Registry, *parentStore) {
	parent := &parentStore{}
	open := func() (kube.Store, Endpoint, error) { return parent, Endpoint{}, nil }
	return NewRegistry(Config{Sources: map[string]Source{Kubernetes: {Open: open}, "edge": fromSecretIn(Kubernetes)}}), parent
}

func TestDerivedClusterSharesOneClientUntilItsCredentialRotates(t *testing.T) {
	registry, parent := registryWithEdge()
	var previous kube.Store
	for _, token := range []string{"first", "second"} {
		parent.setUser("{token: " + token + "}")
		stores := make([]kube.Store, 10)
		var callers sync.WaitGroup
		for i := range stores {
			callers.Go(func() { stores[i], _ = registry.Store(t.Context(), "edge") })
		}
		callers.Wait()
		for i, store := range stores {
			if store == nil || store != stores[0] || store == previous {
				t.Errorf("with the %s token, caller %d did not get the one new client", token, i)
			}
		}
		previous = stores[0]
		if credentials, err := registry.Snapshot().Credentials(t.Context(), "edge"); err != nil || credentials.Token != token {
			t.Errorf("got the token %q, %v, want %q", credentials.Token, err, token)
		}
	}
}

func TestDerivedClusterErrors(t *testing.T) {
	registry, parent := registryWithEdge()
	if _, err := registry.Store(t.Context(), "edge"); kube.Classify(err) != kube.NotYet || IsGone(err) {
		t.Errorf("a missing Secret may yet appear, and proves nothing about the cluster: got %v", err)
	}
	if _, err := registry.Store(t.Context(), "default/prod"); kube.Classify(err) != kube.NotYet || !IsGone(err) {
		t.Errorf("a missing control plane may yet appear, and holds no objects: got %v", err)
	}
	parent.setUser("{exec: {command: login-helper}}")
	if _, err := registry.Store(t.Context(), "edge"); err == nil || !strings.Contains(err.Error(), "only embedded credentials") {
		t.Errorf("a kubeconfig from a Secret must not name a command: got %v", err)
	}
}

func TestTransport(t *testing.T) {
	refused := errors.New("refused")
	registry := NewRegistry(Config{Transports: map[string]Transport{ArgoCD: {
		Lacks: []Capability{AnyKind}, Kinds: []string{"Application"}, Refuse: func(string) error { return refused },
	}}})
	limited := registry.Transport(ArgoCD)
	for name, c := range map[string]struct{ got, want error }{
		"a Kubernetes API serves any kind":  {registry.Transport(Kubernetes).RequireKind("Pod"), nil},
		"a listed kind is served":           {limited.RequireKind("Application"), nil},
		"another kind is refused":           {limited.RequireKind("Pod"), refused},
		"other capabilities are unaffected": {limited.Require(FieldOwnership, "A hand-over"), nil},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
