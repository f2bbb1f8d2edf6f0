package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// carrierModule copies the module gitops-carrier into the workspace, and declares it with the world's name.
func (w *world) carrierModule(arguments string) string {
	w.Helper()
	w.ok(os.CopyFS(filepath.Join(w.Dir, "carrier"), os.DirFS(filepath.Join(programs.Root(), "examples", "modules", "gitops-carrier"))))
	return "module \"carrier\" {\n source = \"./carrier\"\n name = \"GROUP\"\n" + arguments + "\n}\n"
}

func TestCarrierModuleAimsEachFolderAtItsCluster(t *testing.T) {
	w := newWorld(t)
	const root = "a [b]/{{c}}/"
	long := strings.Repeat("x", 60)
	destinations := map[string]string{
		"argocd": inCluster, "edge": "GROUP-{{.edge}}", "GROUP/renamed": "GROUP-renamed", "edge/GROUP": "edge/GROUP",
		"GROUP-a/b": "GROUP-a/b", "GROUP/a-b": "GROUP/a-b",
		"GROUP/" + long + "1": "GROUP/" + long + "1", "GROUP/" + long + "2": "GROUP/" + long + "2",
	}
	files, want := map[string]string{"a b/{{c}}/argocd/.gitkeep": "\n"}, map[string]string{}
	for cluster, destination := range destinations {
		folder := w.expand(root + cluster)
		files[folder+"/.gitkeep"], want[folder] = "\n", destination
		if destination != inCluster {
			// Argo CD generates no Application for a cluster that it does not know.
			w.put(platform.Hub, fmt.Sprintf(`{apiVersion: v1, kind: Secret,
			  metadata: {name: GROUP-%d, namespace: argocd, labels: {argocd.argoproj.io/secret-type: cluster}},
			  stringData: {name: %q, server: "%s/%[1]d", namespaces: GROUP}}`, len(files), destination, w.toPlane.URL))
		}
	}
	w.commit(files)
	config := w.carrierModule(fmt.Sprintf("repo_url = \"REPO\"\npath = %q\nclusters = { edge = %q, \"GROUP/renamed\" = \"GROUP-renamed\" }",
		root, destinations["edge"]))
	// Those clusters do not answer, so their Applications never become healthy.
	w.file("carrier/sandbox_override.tf", `resource "idp_argocd_application_set" "this" { wait_for = "none" }`)
	w.config(config).apply()

	var got map[string]string
	w.eventually("each folder has an Application", func() bool {
		apps, _, err := platform.Hub.List(w.Context(), kube.Query{Type: kinds.Application, Namespace: sandbox.ArgoCDNamespace})
		w.ok(err)
		got = map[string]string{}
		for _, app := range apps {
			if strings.HasPrefix(app.GetName(), w.group+"-") {
				w.equal("what is wrong with the name "+app.GetName(), validation.IsDNS1123Label(app.GetName()), []string{})
				to := kube.Map(app.Object, "spec", "destination")
				got[kube.String(app.Object, "spec", "source", "path")] += kube.String(to, "name") + kube.String(to, "server")
			}
		}
		return len(got) >= len(want)
	})
	w.equal("the destinations by folder", got, want)
	w.planIsEmpty()
}
