package bootstrap_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const edgeName = "edge"

func rbacType(kind string) kube.Type {
	return kube.Type{APIVersion: "rbac.authorization.k8s.io/v1", Kind: kind}
}

var accountTypes = []kube.Type{
	{APIVersion: "v1", Kind: "ServiceAccount"}, kube.Secret,
	rbacType("ClusterRole"), rbacType("ClusterRoleBinding"), rbacType("Role"), rbacType("RoleBinding"),
}

// site is a hub and a cluster to register with it. Each of its methods is a Terraform run of its own.
type site struct {
	*testing.T
	hub, edge *kubetest.Store
	// hubEndpoint and edgeEndpoint are what the provider's connections report. Nothing dials them.
	hubEndpoint, edgeEndpoint clusters.Endpoint
	transport                 clusters.Transport
	warnings                  []string
}

// namedByURL is a transport that, like Argo CD's API, names a Secret after its URL and cannot read argocd-cm's UID.
var namedByURL = clusters.Transport{Lacks: []clusters.Capability{argocd.StoredSecrets, clusters.AnyKind}}

var transports = map[string]clusters.Transport{"stored Secrets": {}, "Secrets named by URL": namedByURL}

func onSite(t *testing.T, test func(s *site)) {
	t.Helper()
	kubetest.Run(t, func(t *testing.T) {
		edge := kubetest.New(t, rbacType("Role"), rbacType("RoleBinding"))
		for _, namespace := range []string{"kube-system", "a", "b"} {
			edge.AddNamespace(namespace)
		}
		test(newSite(t, "hub", edge))
	})
}

func newSite(t *testing.T, hubName string, edge *kubetest.Store) *site {
	hub := clusterstest.NewHub(t)
	hub.Put("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cm}}")
	return &site{
		T: t, hub: hub, edge: edge,
		hubEndpoint:  clusters.Endpoint{Server: clusterstest.Server(hubName)},
		edgeEndpoint: clusters.Endpoint{Server: clusterstest.Server(edgeName)},
	}
}

// otherHub is a second hub for the same cluster.
func (s *site) otherHub(name string) *site {
	other := newSite(s.T, name, s.edge)
	other.remake(kube.ConfigMap.Named("argocd", "argocd-cm"), false) // Each store counts its UIDs from the same start.
	return other
}

// withTokens fills each new token Secret, as a cluster's token controller does.
type withTokens struct{ *kubetest.Store }

func (s withTokens) Create(ctx context.Context, obj *kube.Object) (*kube.Object, error) {
	created, err := s.Store.Create(ctx, obj)
	if err == nil && kube.RefOf(obj).Type == kube.Secret {
		token := kube.RefOf(obj).New()
		kube.SetSecretValue(token, "token", "token-"+string(created.GetUID()))
		s.PutAs("token-controller", token)
	}
	return created, err
}

func (s *site) run() (bootstrap.Registrar, lifecycle.Manager) {
	source := func(store kube.Store, endpoint clusters.Endpoint) clusters.Source {
		return clusters.Source{Open: func() (kube.Store, clusters.Endpoint, error) { return store, endpoint, nil }}
	}
	registry := clusters.NewRegistry(clusters.Config{
		HubNamespace: clusterstest.HubNamespace,
		Transports:   map[string]clusters.Transport{clusters.ArgoCD: s.transport},
		Sources: map[string]clusters.Source{
			clusters.ArgoCD: source(s.hub, s.hubEndpoint),
			edgeName:        source(withTokens{s.edge}, s.edgeEndpoint),
		},
	})
	s.warnings = nil
	manager := lifecycle.Manager{
		GitOps: gitops.Tracker{}, Clusters: registry, Waiter: readiness.Waiter{Clusters: registry},
		Reservations: &lifecycle.NameReservations{},
		OnWarning:    func(summary, detail string) { s.warnings = append(s.warnings, summary+": "+detail) },
	}
	return bootstrap.NewRegistrar(argocd.NewHub(manager)), manager
}

func (s *site) bounded() context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), 10*time.Minute)
	s.Cleanup(cancel)
	return ctx
}

// write is a run that ends before its wait does.
func (s *site) write(spec bootstrap.Spec, prior *bootstrap.State) (bootstrap.Registered, error) {
	registrar, _ := s.run()
	return registrar.Register(s.bounded(), spec, prior)
}

func (s *site) failInWait(spec bootstrap.Spec, prior *bootstrap.State) bootstrap.Registered {
	s.Helper()
	done, err := s.write(spec, prior)
	s.succeeded(err)
	return done
}

func (s *site) apply(spec bootstrap.Spec, prior *bootstrap.State) *bootstrap.State {
	s.Helper()
	registrar, manager := s.run()
	done, err := registrar.Register(s.bounded(), spec, prior)
	s.succeeded(err)
	s.succeeded(manager.Finish(s.Context(), done.All()))
	return stateAfter(spec, done)
}

func stateAfter(spec bootstrap.Spec, done bootstrap.Registered) *bootstrap.State {
	state := &bootstrap.State{
		Spec: spec, RegisteredAt: argocd.ServerOf(done.Secret), SecretName: done.Secret.GetName(), SecretUID: done.Secret.GetUID(),
	}
	if done.Application != nil {
		state.ApplicationUID = done.Application.GetUID()
	}
	return state
}

func (s *site) refresh(state *bootstrap.State) bootstrap.Found {
	s.Helper()
	registrar, _ := s.run()
	found, err := registrar.Refresh(s.bounded(), *state)
	s.succeeded(err)
	return found
}

func (s *site) destroy(state *bootstrap.State) error {
	registrar, _ := s.run()
	_, err := registrar.Unregister(s.bounded(), *state)
	return err
}

func (s *site) succeeded(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) failed(err error, phrases ...string) {
	s.Helper()
	if err == nil {
		s.Fatalf("no error, want one with %q", phrases)
	}
	s.mentions(err.Error(), phrases...)
}

func (s *site) mentions(text string, phrases ...string) {
	s.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			s.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

// warned checks the last run's warnings. With no phrases, there must be none.
func (s *site) warned(phrases ...string) {
	s.Helper()
	if len(phrases) == 0 {
		s.same("the warnings", s.warnings, []string{})
	}
	s.mentions(strings.Join(s.warnings, "\n"), phrases...)
}

func (s *site) same(what string, got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) objects(store *kubetest.Store, types ...kube.Type) (all []*kube.Object) {
	s.Helper()
	for _, t := range types {
		objects, _, err := store.List(s.Context(), kube.Query{Type: t})
		s.succeeded(err)
		all = append(all, objects...)
	}
	return all
}

func (s *site) accountObjects() []string {
	return kube.MapSlice(s.objects(s.edge, accountTypes...), func(obj *kube.Object) string { return kube.RefOf(obj).String() })
}

func (s *site) applications() []string {
	return kube.MapSlice(s.objects(s.hub, kinds.Application), (*kube.Object).GetName)
}

// contents describes all that a registration makes, without what differs between two sites.
func (s *site) contents() []string {
	lines := s.accountObjects()
	for _, app := range s.objects(s.hub, kinds.Application) {
		lines = append(lines, fmt.Sprint(app.GetName(), " ", app.Object["spec"], " ", lifecycle.Settled(app)))
	}
	for _, secret := range s.objects(s.hub, kube.Secret) {
		lines = append(lines, fmt.Sprint(argocd.ServerOf(secret), " ", kube.SecretValue(secret, "name"), " ", lifecycle.Settled(secret)))
	}
	slices.Sort(lines)
	return lines
}

func secretRef(state *bootstrap.State) kube.Ref {
	return kube.Secret.Named(clusterstest.HubNamespace, state.SecretName)
}

func applicationRef(name string) kube.Ref {
	return kinds.Application.Named(clusterstest.HubNamespace, name)
}

var defaultToken = kube.Secret.Named("kube-system", "argocd-manager-long-lived-token")

type edit = func(*bootstrap.Spec)

// edgeSpec registers the cluster with a service account and the Application "root".
func edgeSpec(edits ...edit) bootstrap.Spec {
	spec := bootstrap.Spec{Cluster: edgeName, Registration: argocd.Registration{Name: edgeName}}
	withApplication("root")(&spec)
	for _, edit := range edits {
		edit(&spec)
	}
	return spec
}

func withApplication(name string) edit {
	return func(s *bootstrap.Spec) {
		s.Application = &argocd.Application{Name: name, Project: "default", Sources: []argocd.Source{{RepoURL: "https://git.invalid/r", Path: name}}}
	}
}

func withoutApplication(s *bootstrap.Spec) { s.Application = nil }

func withAccount(name string) edit {
	return func(s *bootstrap.Spec) { s.Credentials.ServiceAccount.Name = name }
}

func withServer(server string) edit { return func(s *bootstrap.Spec) { s.Server = server } }

func withNamespaces(names ...string) edit { return func(s *bootstrap.Spec) { s.Namespaces = names } }

func withPassword(password string) edit {
	return func(s *bootstrap.Spec) {
		exec := &bootstrap.Exec{Command: "login", Env: map[string]string{"PASSWORD": password}}
		s.Credentials = bootstrap.Credentials{Source: bootstrap.FromExec, Exec: exec}
	}
}

func withLabel(s *bootstrap.Spec) { s.Labels = map[string]string{"tier": "gold"} }

// secondRoute is another registration of the same cluster.
func secondRoute(s *bootstrap.Spec) {
	s.Name = "second"
	s.Server = "https://second.invalid"
	s.Application = nil
}
