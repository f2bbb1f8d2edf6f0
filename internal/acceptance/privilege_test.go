package acceptance

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

func (w *world) shippedRights(name string) string {
	return string(must(os.ReadFile(filepath.Join(programs.Root(), "examples", "rbac", name)))(w))
}

func (w *world) shippedRole(name string) *kube.Object {
	return must(kube.ParseDocuments(w.shippedRights(name)))(w)[0]
}

// identity returns the token of a new service account that has each shipped Role in a namespace.
// If only is set, the Roles keep no other verbs.
func (w *world) identity(cluster *sandbox.Cluster, account string, only []string, namespaces map[string]string) string {
	w.Helper()
	w.put(cluster, fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s, namespace: GROUP}}`, account))
	for file, namespace := range namespaces {
		role := w.shippedRole(file)
		role.SetNamespace(namespace)
		role.SetName(w.group + "-" + account)
		for _, rule := range kube.Maps(role.Object, "rules") {
			kube.SetList(rule, slices.DeleteFunc(kube.Strings(rule, "verbs"), func(verb string) bool { return only != nil && !slices.Contains(only, verb) }), "verbs")
		}
		w.ok(cluster.PutObjects(w.Context(), role))
		w.put(cluster, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: GROUP-%[1]s, namespace: %[2]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: GROUP-%[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: GROUP}]}`, account, namespace))
	}
	return must(cluster.ServiceAccountToken(w.Context(), w.group, account))(w)
}

// restrict gives a connection only a shipped Role, and returns the check that each of its rights has been used.
func (w *world) restrict(cluster *sandbox.Cluster, proxy *sandbox.Proxy, kubeconfig, file, namespace string) func() {
	w.file(kubeconfig, platform.Kubeconfig(proxy.URL, w.identity(cluster, "terraform", nil, map[string]string{file: namespace}), ""))
	var mu sync.Mutex
	unused := map[string]bool{}
	for _, rule := range kube.Maps(w.shippedRole(file).Object, "rules") {
		for _, verb := range kube.Strings(rule, "verbs") {
			unused[verb+" "+kube.Strings(rule, "resources")[0]] = true
		}
	}
	proxy.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		_, rest, _ := strings.Cut(req.URL.Path, "/namespaces/"+namespace+"/")
		resource, _, named := strings.Cut(rest, "/")
		verb := strings.ToLower(sandbox.Verb(req))
		mu.Lock()
		if verb == "get" && !named {
			verb = "list"
		} else if verb == "patch" && strings.Contains(req.Header.Get("Content-Type"), "apply") {
			delete(unused, "create "+resource) // An apply needs it for a new object.
		}
		delete(unused, verb+" "+resource)
		mu.Unlock()
		next.ServeHTTP(rw, req)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		w.equal("the unused rights in "+file, slices.Sorted(maps.Keys(unused)), []string{})
	}
}

func (w *world) useShippedPolicy() {
	admin := kube.Secret.Named("argocd", "argocd-secret")
	w.edit(platform.Hub, kube.ConfigMap.Named("argocd", "argocd-rbac-cm"), fmt.Sprintf(`{data: {policy.csv: %q}}`, w.shippedRights("argocd-policy.csv")))
	w.edit(platform.Hub, kube.ConfigMap.Named("argocd", "argocd-cm"), `{data: {accounts.terraform: login}}`)
	w.edit(platform.Hub, admin, fmt.Sprintf(`{data: {accounts.terraform.password: %q}}`, kube.String(w.get(platform.Hub, admin).Object, "data", "admin.password")))
	w.provider = strings.Replace(w.provider, `"admin"`, `"terraform"`, 1)
}

func TestLeastPrivilege(t *testing.T) {
	overBothTransports(t, func(w *world) {
		checks := []func(){w.restrict(platform.Host, w.toHost, "host.kubeconfig", "spaces.yaml", w.group)}
		if w.rest {
			w.useShippedPolicy()
		} else {
			checks = append(checks, w.restrict(platform.Hub, w.toHub, "hub.kubeconfig", "hub.yaml", "argocd"))
		}
		w.commit(map[string]string{"bootstrap/a.yaml": configMapYAML("settings", "one"), "more/a.yaml": configMapYAML("more", "one")})
		w.foreignSet()
		const annotated = `annotations = { addons_repo_path = "more" }` + "\n"
		w.config(theMainJob(selected, annotated)).apply("3 added")
		w.equal("the deployed value", w.deployed(), "one")
		w.expectExists(plane, w.configMap("more"), true)
		w.config(theMainJob(`labels = { world = "GROUP", a = "1" }`, annotated)).apply("2 changed")
		w.planIsEmpty()
		w.start("destroy").exits(0, "3 destroyed")
		for _, check := range checks {
			check()
		}
	})
}
