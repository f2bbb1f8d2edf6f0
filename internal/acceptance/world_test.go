package acceptance

import (
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// patience bounds a wait for something that must happen. It says nothing about speed.
const patience = 2 * time.Minute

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
	return newNamedWorld(t, fmt.Sprintf("g%04d", worlds.Add(1)))
}

func newNamedWorld(t *testing.T, group string) *world {
	t.Helper()
	w := &world{T: t, group: group}
	w.Workspace = must(platform.NewWorkspace(t.Context(), programs.Terraform, providerEnv))(t)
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
	t.Cleanup(func() { w.noLeak("state", w.stateText()) })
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
	if wait.PollUntilContextTimeout(w.Context(), 50*time.Millisecond, patience, true, func(context.Context) (bool, error) { return holds(), nil }) != nil {
		w.Fatalf("gave up waiting until %s", what)
	}
}

// awaitRequest returns once a proxy has seen a request that contains each of parts.
func (w *world) awaitRequest(proxy *sandbox.Proxy, parts ...string) {
	w.Helper()
	w.eventually(fmt.Sprint("there is a request ", parts), func() bool { return len(proxy.Requests(parts...)) > 0 })
}

func (w *world) noRequest(proxy *sandbox.Proxy, parts ...string) {
	w.Helper()
	if sent := proxy.Requests(parts...); len(sent) > 0 {
		w.Errorf("unwanted requests: %q", sent)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != w.expand(fmt.Sprint(want)) {
		w.Errorf("%s is %v, want %s", what, got, w.expand(fmt.Sprint(want)))
	}
}

// noLeak looks for the sandbox's marker, raw and at each alignment of base64.
func (w *world) noLeak(where, text string) {
	w.Helper()
	forms := []string{sandbox.Marker}
	for shift := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString([]byte("xx"[:shift] + sandbox.Marker))
		forms = append(forms, encoded[3:len(encoded)-1])
	}
	for _, form := range forms {
		if at := strings.Index(text, form); at >= 0 {
			w.Errorf("a credential is in the %s: %s", where, text[max(0, at-200):min(len(text), at+50)])
		}
	}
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
