package acceptance

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func listBlock(typeName, config string) string {
	return fmt.Sprintf("list %q \"found\" {\n provider = idp\n config {\n%s\n}\n}\n", typeName, config)
}

var queryResult = regexp.MustCompile(`(?m)^list\.(?:idp_)?argocd_(\w+)\.found .* (\S+) *$`)

// query runs the list blocks, and returns the output and "<type> <id>" for each result, in order.
func (w *world) query(blocks string, args ...string) (output string, found []any) {
	w.Helper()
	w.file("hub.tfquery.hcl", w.expand(blocks))
	run := w.start("query", args...)
	run.exits(0)
	var results []string
	for _, match := range queryResult.FindAllStringSubmatch(run.printed(), -1) {
		results = append(results, match[1]+" "+match[2])
	}
	slices.Sort(results)
	return run.printed(), kube.MapSlice(results, func(result string) any { return result })
}

func TestAdoptAHub(t *testing.T) {
	overBothTransports(t, func(w *world) {
		// Argo CD reads a file that starts with a brace as JSON.
		w.commit(map[string]string{"apps/child.yaml": "---\n" + foreignApplication("argocd", "GROUP-child", "REPO", "")})
		url := w.privateRepository()
		w.put(platform.Hub, `{apiVersion: v1, kind: Namespace, metadata: {name: team-GROUP}}`)
		before := w.foreignObjects(
			`{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: GROUP, namespace: argocd, labels: {hub: GROUP}},
			  spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: GROUP}], orphanedResources: {warn: true}}}`,
			strings.Replace(fmt.Sprintf(clusterSecretYAML, w.toPlane.URL), `a: "1"`, "hub: GROUP", 1),
			repositorySecretYAML("GROUP-git", "repository", url, "name: GROUP-git, "+gitLogin),
			repositorySecretYAML("GROUP-app", "repository", url+"/app",
				`name: GROUP-app, project: GROUP, githubAppID: "1", githubAppInstallationID: "2", githubAppPrivateKey: `+sandbox.Marker+
					", githubAppEnterpriseBaseUrl: "+url),
			repositorySecretYAML("GROUP-all", "repo-creds", url+"/all", gitLogin),
			foreignApplication("argocd", "GROUP-root", "REPO", "syncPolicy: {automated: {}}, revisionHistoryLimit: 3"),
			foreignApplication("team-GROUP", "GROUP-root", "REPO", ""),
			foreignApplication("argocd", "GROUP-login", strings.Replace(url, "//", "//git:"+sandbox.Marker+"@", 1), ""),
			`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP, namespace: argocd, labels: {hub: GROUP}},
			  spec: {generators: [{list: {elements: [{part: generated}]}}], template: {metadata: {name: "GROUP-{{part}}", labels: {hub: GROUP}},
			    spec: {project: default, source: {repoURL: "REPO", path: apps}, destination: {server: "`+inCluster+`", namespace: GROUP}}}}}`,
		)
		inTeam := kinds.Application.Named("team-"+w.group, w.group+"-root")
		for _, app := range []kube.Ref{w.app("GROUP-child"), w.app("GROUP-generated"), inTeam} {
			w.eventually("Argo CD has seen "+app.String(), func() bool {
				return w.exists(platform.Hub, app) && kube.String(w.get(platform.Hub, app).Object, "status", "controllerNamespace") != ""
			})
		}

		const ours = `selector = "hub=GROUP"` + "\n"
		w.config("")
		_, found := w.query(listBlock("idp_argocd_application", ours+"include_generated = true\ninclude_tracked = true\nnamespace = \"argocd\""))
		w.equal("all Applications", found, []any{"application GROUP-child", "application GROUP-generated", "application GROUP-root"})

		blocks := listBlock("idp_argocd_repository", fmt.Sprintf("url_prefix = %q", url))
		for _, name := range []string{"bootstrap", "application", "application_set", "project"} {
			blocks += listBlock("idp_argocd_"+name, ours)
		}
		output, found := w.query(blocks, "-generate-config-out=generated.tf")
		w.contains(output, "Application argocd/GROUP-login is left out", "has a credential in")
		template := map[bool]string{false: "GROUP-all", true: restTemplateName(url + "/all")}[w.rest]
		w.equal("what is offered", found, []any{
			"application GROUP-root", "application team-GROUP/GROUP-root", "application_set GROUP", "bootstrap GROUP-old", "project GROUP",
			"repository " + template, "repository GROUP-app", "repository GROUP-git",
		})
		w.noLeak("generated configuration", string(must(os.ReadFile(filepath.Join(w.Dir, "generated.tf")))(w)))

		w.apply("8 imported, 0 added, 0 changed, 0 destroyed")
		w.planIsEmpty()
		for _, old := range before {
			now := w.get(platform.Hub, kube.RefOf(old))
			w.equal(kube.RefOf(old).String(), []any{now.Object["spec"], now.Object["data"]}, []any{old.Object["spec"], old.Object["data"]})
		}
	})
}

func TestQuerySaysThatItsLimitLeavesSomeOut(t *testing.T) {
	w := newWorld(t)
	w.foreignObjects(foreignApplication("argocd", "GROUP-a", "REPO", ""), foreignApplication("argocd", "GROUP-b", "REPO", ""))
	w.config("")
	output, found := w.query(strings.Replace(listBlock("idp_argocd_application", `selector = "hub=GROUP"`), "config", "limit = 1\nconfig", 1))
	w.equal("what is offered", found, []any{"application GROUP-a"})
	w.contains(output, "is incomplete", "Set limit = 2")
	w.equal("the reads of single Applications", w.toHub.Requests("/applications/"), []string{})
}

func TestQueryLeavesOutUnfinishedWrites(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.foreignObjects(foreignApplication("argocd", "GROUP-done", "REPO", ""),
			foreignApplication("argocd", "GROUP-create", "REPO", ""), foreignApplication("argocd", "GROUP-update", "REPO", ""))
		w.edit(platform.Hub, w.app("GROUP-create"), `metadata: {annotations: {idp-bridge.io/unfinished-create: other}}`)
		w.edit(platform.Hub, w.app("GROUP-update"), `metadata: {annotations: {idp-bridge.io/unfinished-update: "true"}}`)
		w.edit(platform.Hub, w.app("GROUP-done"), `metadata: {annotations: {idp-bridge.io/unfinished-update: "<erased>"}}`)
		w.config("")
		output, found := w.query(listBlock("idp_argocd_application", `selector = "hub=GROUP"`))
		w.equal("what is offered", found, []any{"application GROUP-done"})
		w.contains(output, "argocd/GROUP-create is left out", "argocd/GROUP-update is left out", "has not finished")
	})
}

func TestAnInterruptedQueryFails(t *testing.T) {
	w := newWorld(t)
	w.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/applications") {
			<-req.Context().Done()
			return
		}
		next.ServeHTTP(rw, req)
	})
	w.config("").file("hub.tfquery.hcl", listBlock("idp_argocd_application", ""))
	run := w.start("query")
	w.awaitRequest(w.toHub, "GET", "/applications")
	run.interrupt().exits(1, "interrupted")
}
