package acceptance

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

// This file holds the cases of the fault sweeps in which the provider has a gitops block.

const (
	// providersGitUser tells the provider's requests from Argo CD's, which come through the same proxy.
	providersGitUser = "terraform"
	sweptGitPassword = sandbox.Marker + "-of-git"
	sweptFolder      = "clusters/argocd/"
)

// carryThroughProxy gives the provider a gitops block whose server is behind a proxy, and the hub's folder an
// Application that prunes by itself, so that a step out of order costs an object.
func (w *world) carryThroughProxy(arguments string) {
	w.Helper()
	w.commit(map[string]string{sweptFolder + ".gitkeep": "\n"})
	url, proxy, err := w.repo().ServeHTTPSBehindProxy(w.Context(), func(_, password string) bool { return password == sweptGitPassword })
	w.ok(err)
	w.repository.URL, w.toGit = url, proxy
	w.provider += fmt.Sprintf("gitops {\n repo_url = %q\n username = %q\n password = file(%q)\n ca_certificate = %q\n%s\n}\n",
		url, providersGitUser, w.file("git-password", sweptGitPassword), platform.CA(), arguments)
	w.put(platform.Hub, `{apiVersion: v1, kind: Secret, metadata: {name: GROUP-git, namespace: argocd, labels: {argocd.argoproj.io/secret-type: repository}},
  stringData: {url: "REPO", username: argocd, password: `+sweptGitPassword+`, forceHttpBasicAuth: "true"}}`)
	w.put(platform.Hub, strings.Replace(childApplicationYAML("GROUP-git", strings.TrimSuffix(sweptFolder, "/")),
		"automated: {}", "automated: {prune: true, selfHeal: true, allowEmpty: true}", 1))
}

// interceptProvider is Intercept for the provider's own requests.
func (w *world) interceptProvider(proxy *sandbox.Proxy, intercept sandbox.Interceptor) {
	proxy.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if user, _, _ := req.BasicAuth(); proxy == w.toGit && user != providersGitUser {
			next.ServeHTTP(rw, req)
		} else {
			intercept(rw, req, next)
		}
	})
}

// flipped is a resource of ConfigMaps on the hub, which a scenario hands over or takes back.
type flipped struct {
	names   []string
	declare func(w *world, managedBy string) *world
	// reviewed protects main, and has a reviewer merge whatever is pushed for review.
	reviewed bool
}

var (
	oneObject = flipped{names: []string{"a"}, declare: func(w *world, managedBy string) *world {
		return w.config(anyObject("this", configMapYAML("a", "1"), onTheHub+"managed_by = %q"), managedBy)
	}}
	reviewedObjects = flipped{names: []string{"a", "b"}, reviewed: true, declare: func(w *world, managedBy string) *world {
		return w.config(w.objects("this", onTheHub+"managed_by = %q", entry("a", "1", 0), entry("b", "1", 1)), managedBy)
	}}
)

func (f flipped) toGit(w *world) func() { return f.through(w, "gitops") }

func (f flipped) fromGit(w *world) func() { return f.through(w, "gitops", "terraform") }

// through applies each value of managed_by but the last, which it leaves to the run that gets the fault.
func (f flipped) through(w *world, owners ...string) (check func()) {
	if f.reviewed {
		w.carryThroughProxy(`review_branch = "review"`)
		w.ok(w.repo().Protect("main", "open a pull request"))
		reviewer := make(chan error)
		go func() { reviewer <- w.repo().MergeEachPush(w.Context(), "review", gitserver.MergeCommit) }()
		w.Cleanup(func() { w.ok(<-reviewer) })
	} else {
		w.carryThroughProxy("")
	}
	git := func(args ...string) string { return must(w.repo().Git(w.Context(), args...))(w) }
	start := git("rev-parse", "main")
	f.declare(w, "terraform").apply()
	before := kube.MapSlice(f.names, func(name string) *kube.Object { return w.get(platform.Hub, w.configMap(name)) })
	for i, owner := range owners {
		if f.declare(w, owner); i < len(owners)-1 {
			w.apply()
		}
	}
	inGit := owners[len(owners)-1] == "gitops"
	return func() {
		w.planIsEmpty()
		if !inGit {
			w.syncWithPrune()
		}
		files := []string{sweptFolder + ".gitkeep"}
		for _, was := range before {
			now := w.get(platform.Hub, kube.RefOf(was))
			w.equal("the UID and the data", []any{now.GetUID(), now.Object["data"]}, []any{was.GetUID(), was.Object["data"]})
			w.expectManager(platform.Hub, kube.RefOf(was), kube.FieldManager, !inGit)
			if inGit {
				files = append(files, w.expand(sweptFolder+"configmap_GROUP_"+was.GetName()+".yaml"))
				w.contains(kube.Annotation(now, "argocd.argoproj.io/tracking-id"), "GROUP-git:")
			} else {
				w.equal("the annotations", now.GetAnnotations(), was.GetAnnotations())
			}
		}
		w.equal("the files on main", strings.Fields(git("ls-tree", "-r", "--name-only", "main", sweptFolder)), files)
		w.equal("the commits on all branches, apart from merges", git("rev-list", "--count", "--no-merges", "--branches", "^"+start), fmt.Sprint(len(owners)))
		w.noLeak("history", git("log", "--branches", "--patch", "--format=fuller"))
		w.noRequest(w.toHub, "DELETE")
	}
}

// gitPasswordCases are about the password of the gitops block.
var gitPasswordCases = []markerCase{
	{"a flip and a take-back", false, func(w *markerWorld) {
		check := oneObject.toGit(w.world)
		w.step(savePlan, 2, "configmap_GROUP_a.yaml")
		w.step("apply "+planFile, 0)
		check()
		oneObject.declare(w.world, "terraform")
		w.step(savePlan, 2, "configmap_GROUP_a.yaml")
		w.step("apply "+planFile, 0)
	}},
	{"a Git hook that echoes the password", false, func(w *markerWorld) {
		oneObject.toGit(w.world)
		w.ok(w.repo().Protect("main", "the token "+sweptGitPassword+" may not push here"))
		w.step("apply", 1, "may not push here")
	}},
	{"a Git server that echoes the request", false, func(w *markerWorld) {
		oneObject.toGit(w.world)
		w.interceptProvider(w.toGit, func(rw http.ResponseWriter, req *http.Request, _ http.Handler) {
			http.Error(rw, "no access for "+req.Header.Get("Authorization"), http.StatusForbidden)
		})
		w.step("apply", 1, "no access for")
	}},
	{"a Git server that redirects", false, func(w *markerWorld) {
		oneObject.toGit(w.world)
		elsewhere := platform.NewProxy(platform.Serve(http.NotFoundHandler()))
		w.interceptProvider(w.toGit, func(rw http.ResponseWriter, req *http.Request, _ http.Handler) {
			http.Redirect(rw, req, elsewhere.URL+"/login?token="+sandbox.Marker, http.StatusTemporaryRedirect)
		})
		w.step("apply", 1, "the server redirects to")
		w.noRequestAtAll(elsewhere)
	}},
}
