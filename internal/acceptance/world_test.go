package acceptance

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// patience bounds a wait for something that must happen. It says nothing about speed.
const patience = 2 * time.Minute

const pollInterval = 50 * time.Millisecond

var worlds atomic.Int32

// world is one test's share of the sandbox: a name, a workspace, and a recording proxy in front of
// each cluster. In every text that it is given, GROUP stands for its name and REPO for its repository.
type world struct {
	*testing.T
	*sandbox.Workspace
	// group names its namespace in the host, the hub and the shared plane.
	group string
	// The provider's "spaces", "argocd" and "kubernetes" lead through these to the host, the hub and the shared plane.
	toHost, toHub, toPlane *sandbox.Proxy
	// toGit is nil unless carryThroughProxy has put it in front of the repository.
	toGit *sandbox.Proxy
	// provider is the body of the provider block.
	provider    string
	repository  *sandbox.Repository
	initialised bool
	// rest is set when the provider reaches the hub through Argo CD's API.
	rest bool
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newSerialWorld(t)
}

func newSerialWorld(t *testing.T) *world {
	t.Helper()
	return newNamedWorld(t, nextGroup())
}

func nextGroup() string { return fmt.Sprintf("g%04d", worlds.Add(1)) }

// newOfflineWorld has a workspace and no cluster, so it does not wait for the servers.
func newOfflineWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorkspace(t, nextGroup())
}

func newWorkspace(t *testing.T, group string) *world {
	t.Helper()
	workspace := must(platform.NewWorkspace(t.Context(), programs.Terraform, must(providerEnv())(t)))(t)
	return &world{T: t, Workspace: workspace, group: group}
}

func newNamedWorld(t *testing.T, group string) *world {
	t.Helper()
	needServers(t)
	w := newWorkspace(t, group)
	connect := func(cluster *sandbox.Cluster, name string) (*sandbox.Proxy, string) {
		w.put(cluster, `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP}}`)
		proxy := platform.NewProxy(cluster.URL)
		return proxy, fmt.Sprintf("kubernetes { config_path = %q }\n", w.file(name+".kubeconfig", platform.Kubeconfig(proxy.URL, cluster.Token, "")))
	}
	var host, hub, shared string
	w.toHost, host = connect(platform.Host, "host")
	w.toHub, hub = connect(platform.Hub, "hub")
	w.toPlane, shared = connect(plane, "plane")
	w.provider = shared + "spaces {\n" + host + "}\nargocd {\n" + hub + "}\n"
	w.behave(sandbox.Behaviour{})
	t.Cleanup(w.removeLeftovers)
	return w
}

// must is for set-up that cannot fail: must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return value
	}
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) expand(text string) string {
	if strings.Contains(text, "REPO") {
		text = strings.ReplaceAll(text, "REPO", w.repo().URL)
	}
	return strings.ReplaceAll(text, "GROUP", w.group)
}

func (w *world) repo() *sandbox.Repository {
	if w.repository == nil {
		w.repository = must(platform.NewRepository(w.Context()))(w)
	}
	return w.repository
}

func (w *world) commit(files map[string]string) string {
	w.Helper()
	expanded := map[string]string{}
	for name, content := range files {
		expanded[name] = w.expand(content)
	}
	return must(w.repo().Commit(w.Context(), expanded))(w)
}

// file writes a file in the workspace and returns its path.
func (w *world) file(name, content string) string {
	w.Helper()
	w.ok(sandbox.WriteFiles(w.Dir, map[string]string{name: content}))
	return filepath.Join(w.Dir, name)
}

// behave sets how the stand-in treats this world's planes. They share one API server unless b has none.
func (w *world) behave(b sandbox.Behaviour) {
	if b.API == sandbox.OwnAPI {
		b.API = sandbox.SharedAPI
	}
	platform.Spaces.Behave(w.group, b)
}

func (w *world) put(cluster *sandbox.Cluster, manifests string) {
	w.Helper()
	w.ok(cluster.Put(w.Context(), w.expand(manifests)))
}

func (w *world) edit(cluster *sandbox.Cluster, ref kube.Ref, patch string, subresource ...string) {
	w.Helper()
	w.ok(cluster.Edit(w.Context(), ref, w.expand(patch), subresource...))
}

func (w *world) get(cluster *sandbox.Cluster, ref kube.Ref) *kube.Object {
	w.Helper()
	return must(cluster.Get(w.Context(), ref))(w)
}

func (w *world) exists(cluster *sandbox.Cluster, ref kube.Ref) bool {
	w.Helper()
	_, err := cluster.Get(w.Context(), ref)
	if kube.Classify(err) != kube.Gone {
		w.ok(err)
	}
	return err == nil
}

func (w *world) expectExists(cluster *sandbox.Cluster, ref kube.Ref, want bool) {
	w.Helper()
	w.equal("whether "+ref.String()+" exists", w.exists(cluster, ref), want)
}

// remove deletes an object behind Terraform's back and waits until it is gone.
func (w *world) remove(cluster *sandbox.Cluster, ref kube.Ref) {
	w.Helper()
	w.ok(cluster.Remove(w.Context(), ref))
	w.eventually(ref.String()+" is gone", func() bool { return !w.exists(cluster, ref) })
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	if wait.PollUntilContextTimeout(w.Context(), pollInterval, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		w.Fatalf("gave up waiting until %s", what)
	}
}

// awaitRequest returns once a proxy has seen a request that contains each of parts.
func (w *world) awaitRequest(proxy *sandbox.Proxy, parts ...string) {
	w.Helper()
	w.eventually(fmt.Sprint("there is a request ", parts), func() bool { return len(proxy.Requests(parts...)) > 0 })
}

// noRequestAtAll fails if the provider has used a proxy.
func (w *world) noRequestAtAll(proxy *sandbox.Proxy) {
	w.Helper()
	w.equal("the requests", proxy.Requests(), []string{})
}

var verbs = []string{"GET", "WATCH", "POST", "PUT", "PATCH", "DELETE", "DRYRUN"}

// noRequest fails if a proxy has seen that verb with a path that contains each of parts. So that a
// typo or the wrong proxy cannot pass, some request with another verb must have had such a path.
func (w *world) noRequest(proxy *sandbox.Proxy, verb string, parts ...string) {
	w.Helper()
	if !slices.Contains(verbs, verb) {
		w.Fatalf("%q is not one of %q", verb, verbs)
	}
	if len(proxy.Requests(parts...)) == 0 {
		w.Errorf("the proxy has seen no request at all for %q, so the lack of a %s proves nothing", parts, verb)
	}
	w.equal("the unwanted requests", proxy.Requests(append(parts, verb+" /")...), []string{})
}

// equal compares types as well as values, except that an empty map or slice equals a nil one.
func (w *world) equal(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(w.expandValue(want), got, cmpopts.EquateEmpty()); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expandValue is expand for a string, and for the strings in a list or among a map's values.
func (w *world) expandValue(value any) any {
	switch value := value.(type) {
	case string:
		return w.expand(value)
	case []any:
		expanded := make([]any, len(value))
		for i, item := range value {
			expanded[i] = w.expandValue(item)
		}
		return expanded
	case map[string]string:
		expanded := map[string]string{}
		for key, item := range value {
			expanded[key] = w.expand(item)
		}
		return expanded
	}
	return value
}

// prod is the plane that controlPlane declares.
func (w *world) prod() kube.Ref { return kinds.ControlPlane.Named(w.group, "prod") }

func (w *world) configMap(name string) kube.Ref {
	return kube.ConfigMap.Named(w.group, name)
}

func (w *world) app(name string) kube.Ref {
	return kinds.Application.Named(sandbox.ArgoCDNamespace, w.expand(name))
}

// registrations returns the hub's cluster Secrets for the cluster that Argo CD calls name.
func (w *world) registrations(name string) []*kube.Object {
	w.Helper()
	secrets, _, err := platform.Hub.List(w.Context(), kinds.ClusterSecrets(sandbox.ArgoCDNamespace))
	w.ok(err)
	var matching []*kube.Object
	for _, secret := range secrets {
		if kube.SecretValue(secret, "name") == w.expand(name) {
			matching = append(matching, secret)
		}
	}
	return matching
}

func (w *world) registration(name string) *kube.Object {
	w.Helper()
	secrets := w.registrations(name)
	if len(secrets) != 1 {
		w.Fatalf("the hub has %d registrations of %s, want 1", len(secrets), name)
	}
	return secrets[0]
}
