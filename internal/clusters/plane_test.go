package clusters_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

const (
	routedPath = "/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/prod/k8s"
	noSecret   = `Secret default/prod-kubeconfig in cluster "spaces" does not exist`
)

var (
	prod             = clusters.PlaneID{Group: "default", Name: "prod"}
	connectionSecret = kube.Secret.Named("default", "prod-kubeconfig")
	ingress          = kube.ConfigMap.Named("upbound-system", "ingress-public")
)

// newSpace has a ready plane with its connection secret, and publishes the router's address.
func newSpace(t *testing.T, router string) *kubetest.Store {
	t.Helper()
	space := clusterstest.NewHub(t)
	space.AddNamespace(ingress.Namespace)
	space.Put(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: upbound-system, name: ingress-public}, data: {ingress-host: "` + router + `"}}`)
	space.Put(`{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {namespace: default, name: prod},
		spec: {writeConnectionSecretToRef: {name: prod-kubeconfig}}}`)
	space.Edit(prod.Ref().Ref, `{status: {conditions: [{type: Ready, status: "True"}]}}`)
	secret := connectionSecret.New()
	kube.SetSecretValue(secret, "kubeconfig", `{current-context: a, contexts: [{name: a, context: {cluster: a}}],
		clusters: [{name: a, cluster: {server: "https://own.invalid"}}]}`)
	space.PutAs("spaces", secret)
	return space
}

func registryOf(space *kubetest.Store) *clusters.Registry {
	config := clusterstest.Config(map[string]kube.Store{clusters.Spaces: space})
	config.Sources["edge"] = clusters.Source{FromSecret: &clusters.SecretKey{
		Ref: clusters.Ref{Cluster: prod.String(), Ref: kube.Secret.Named("default", "edge")}, Key: "kubeconfig",
	}}
	config.Sources["beyond"] = clusters.Source{FromSecret: &clusters.SecretKey{
		Ref: clusters.Ref{Cluster: "edge", Ref: kube.Secret.Named("default", "beyond")}, Key: "kubeconfig",
	}}
	return clusters.NewRegistry(config)
}

func TestPlaneConnection(t *testing.T) {
	const routed = "https://router.invalid" + routedPath
	type change = func(*kubetest.Store)
	deleteSecret := func(s *kubetest.Store) { s.Remove(connectionSecret) }
	failing := func(kind string, code int32) change {
		return func(s *kubetest.Store) {
			s.Fail(kubetest.Verbs(kubetest.Get).Of(kind), kube.StatusError(code, http.StatusText(int(code))))
		}
	}
	editing := func(ref kube.Ref, patch string) change { return func(s *kubetest.Store) { s.Edit(ref, patch) } }
	for name, c := range map[string]struct {
		changes []change
		class   kube.Class
		// want is the server, or a part of the error.
		want string
	}{
		"the connection secret comes first": {nil, kube.OK, "https://own.invalid"},
		"a plane that asks for none":        {[]change{editing(prod.Ref().Ref, `{spec: {writeConnectionSecretToRef: null}}`)}, kube.OK, routed},
		"one that we may not read":          {[]change{failing("Secret", 403)}, kube.OK, routed},
		"one that was deleted":              {[]change{deleteSecret}, kube.OK, routed},
		"one that was emptied":              {[]change{editing(connectionSecret, `{data: null}`)}, kube.OK, routed},
		"an outage is no reason to reroute": {[]change{failing("Secret", 503)}, kube.Transient, "Service Unavailable"},
		"a plane that is not ready is awaited": {
			[]change{deleteSecret, editing(prod.Ref().Ref, `{status: null}`)}, kube.NotYet, noSecret,
		},
		"no secret, and no right to find the router": {[]change{deleteSecret, failing("ConfigMap", 403)}, kube.NotYet, noSecret},
		"no secret, and a router without an address": {[]change{deleteSecret, editing(ingress, `{data: null}`)}, kube.NotYet, "restore it"},
		"no secret, and an outage":                   {[]change{deleteSecret, failing("ConfigMap", 503)}, kube.Transient, noSecret},
	} {
		t.Run(name, func(t *testing.T) {
			space := newSpace(t, "router.invalid")
			for _, change := range c.changes {
				change(space)
			}
			endpoint, err := registryOf(space).Snapshot().Endpoint(t.Context(), prod.String())
			matches := endpoint.Server == c.want || (err != nil && strings.Contains(err.Error(), c.want))
			if kube.Classify(err) != c.class || !matches || clusters.IsGone(err) {
				t.Errorf("got %q, %v (class %d), want %q (class %d)", endpoint.Server, err, kube.Classify(err), c.want, c.class)
			}
		})
	}
}

func TestARoutersRefusalNamesTheMissingSecret(t *testing.T) {
	for code, want := range map[int]kube.Class{401: kube.NotYet, 403: kube.NotYet, 302: kube.NotYet, 503: kube.Transient} {
		router := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }))
		t.Cleanup(router.Close)
		space := newSpace(t, router.URL)
		space.Remove(connectionSecret)
		ref := clusters.Ref{Cluster: prod.String(), Ref: kube.Namespace.Named("", "default")}
		_, err := registryOf(space).Snapshot().Get(kube.WithSingleRetry(t.Context()), ref)
		if kube.Classify(err) != want || !strings.Contains(err.Error(), noSecret) || !strings.Contains(err.Error(), "router") {
			t.Errorf("%d: got %v (class %d), want class %d", code, err, kube.Classify(err), want)
		}
	}
}

func TestAPlaneDoesNotSpeakForAClusterWhoseKubeconfigItHolds(t *testing.T) {
	for says, finalizers := range map[string]string{"does not exist": "[]", "is being deleted": "[example.com/hold]"} {
		space := newSpace(t, "router.invalid")
		space.Edit(prod.Ref().Ref, `{metadata: {finalizers: `+finalizers+`}}`)
		if err := space.Delete(t.Context(), prod.Ref().Ref, space.Object(prod.Ref().Ref).GetUID()); err != nil {
			t.Fatal(err)
		}
		for _, cluster := range []string{prod.String(), "edge", "beyond"} {
			_, err := registryOf(space).Store(t.Context(), cluster)
			takesContentsAlong := clusters.IsGone(err) || clusters.IsPlaneDeleting(err)
			if takesContentsAlong != clusters.IsPlane(cluster) || kube.Classify(err) != kube.NotYet ||
				!strings.Contains(err.Error(), "control plane default/prod "+says) {
				t.Errorf("cluster %s, when the plane %s: got %v (class %d)", cluster, says, err, kube.Classify(err))
			}
		}
	}
}
