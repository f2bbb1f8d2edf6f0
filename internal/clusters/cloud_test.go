package clusters_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const cloudSpec = "{cloud: {organization: acme}}"

func upKubeconfig(path, spec string) string {
	return fmt.Sprintf(`{current-context: up, contexts: [{name: plain, context: {cluster: up}},
		{name: up, context: {cluster: up, user: up, extensions: [{name: spaces.upbound.io/space, extension: {spec: %s}}]}}],
		clusters: [{name: up, cluster: {server: "https://space.invalid%s"}}, {name: other, cluster: {server: "https://other.invalid"}}],
		users: [{name: up, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: up, env: [{name: UP_TOKEN, value: t}]}}}]}`, spec, path)
}

func withConnection(name string, connection kube.Connection) *clusters.Registry {
	return clusters.NewRegistry(clusters.Config{Sources: map[string]clusters.Source{name: {Connection: connection}}})
}

func TestWhichKubeconfigLeadsToCloud(t *testing.T) {
	atSpace := upKubeconfig("", cloudSpec)
	for name, c := range map[string]struct {
		connection kube.Connection
		want       bool
	}{
		"a context at the Space":  {kube.Connection{Kubeconfig: atSpace}, true},
		"another context":         {kube.Connection{Kubeconfig: atSpace, Context: "plain"}, false},
		"another cluster entry":   {kube.Connection{Kubeconfig: atSpace, ContextCluster: "other"}, false},
		"another host":            {kube.Connection{Kubeconfig: atSpace, Host: "other.invalid"}, false},
		"a context in a plane":    {kube.Connection{Kubeconfig: upKubeconfig(routedPath, cloudSpec)}, false},
		"a Space that is its own": {kube.Connection{Kubeconfig: upKubeconfig("", "{disconnected: {hubContext: kind}}")}, false},
	} {
		for _, block := range []string{clusters.Spaces, clusters.Kubernetes} {
			registry := withConnection(block, c.connection)
			cloud := registry.Cloud()
			if (cloud != nil) != c.want || registry.IsCloudSpace(prod.String()) || (c.want && cloud.Organization+" "+cloud.Token != "acme t") {
				t.Errorf("%s in the block %s: got %+v, want Cloud to be %t", name, block, cloud, c.want)
			}
		}
	}
}

func TestAKubeconfigMayAppearAfterCloudWasAskedFor(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	registry := withConnection(clusters.Spaces, kube.Connection{ConfigPaths: []string{path}})
	before := registry.Cloud()
	if err := os.WriteFile(path, []byte(upKubeconfig("", cloudSpec)), 0o600); err != nil || before != nil || registry.Cloud() == nil {
		t.Errorf("got %v, then %v (%v)", before, registry.Cloud(), err)
	}
}

func TestAContextInAPlaneIsNoSpace(t *testing.T) {
	inPlane := kube.Connection{Kubeconfig: upKubeconfig(routedPath, cloudSpec)}
	_, err := withConnection(clusters.Spaces, inPlane).Store(t.Context(), clusters.Spaces)
	if err == nil || !strings.Contains(err.Error(), "inside control plane default/prod") {
		t.Errorf("as the Space: got %v", err)
	}
	if _, err := withConnection(clusters.Kubernetes, inPlane).Store(t.Context(), clusters.Kubernetes); err != nil {
		t.Errorf("as a cluster: got %v", err)
	}
}

func TestAPlaneInCloudIsNoGateway(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.WriteString(w, map[string]string{
			"/apis/spaces.upbound.io/v1beta1": `{"groupVersion": "spaces.upbound.io/v1beta1",
				"resources": [{"name": "controlplanes", "kind": "ControlPlane", "namespaced": true}]}`,
			strings.TrimSuffix(routedPath, "/k8s"): `{"apiVersion": "spaces.upbound.io/v1beta1", "kind": "ControlPlane",
				"metadata": {"namespace": "default", "name": "prod"}}`,
			routedPath + "/api/v1": `{"groupVersion": "v1", "resources": [{"name": "namespaces", "kind": "Namespace"}]}`,
		}[req.URL.Path])
	}))
	t.Cleanup(server.Close)
	registry := clusters.NewRegistry(clusters.Config{
		Cloud: &clusters.CloudAccount{}, Sources: map[string]clusters.Source{clusters.Spaces: {Connection: kube.Connection{Host: server.URL}}},
	})
	for cluster, want := range map[string]kube.Class{clusters.Spaces: kube.Unsupported, prod.String(): kube.OK} {
		store, err := registry.Store(t.Context(), cluster)
		if err != nil {
			t.Fatal(err)
		}
		stream, err := store.Watch(t.Context(), kube.Query{Type: kube.Namespace}, "")
		if kube.Classify(err) != want {
			t.Errorf("a watch in %s: got %v, want class %d", cluster, err, want)
		}
		if err == nil {
			stream.Stop()
		}
	}
}
