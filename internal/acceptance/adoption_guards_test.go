package acceptance

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestMoveRefusesANamesake(t *testing.T) {
	w := newWorld(t)
	w.put(platform.Hub, childApplicationYAML("GROUP", "."))
	w.put(platform.Hub, fmt.Sprintf(clusterSecretYAML, w.toPlane.URL))
	from := func(typeName, namespace, uid string) {
		w.foreignState(typeName, kube.Fields{"metadata": []any{kube.Fields{
			"name": "GROUP", "namespace": namespace, "uid": uid, "labels": kube.Fields{"argocd.argoproj.io/secret-type": "cluster"},
		}}})
	}
	w.config(hubApplication(`wait_for = "none"`, `path = "."`)+moved, "argocd_application", "idp_argocd_application.this")
	from("argocd_application", "team", "")
	w.fails("plan", "Cannot find the moved Application team/GROUP")
	from("argocd_application", "argocd", "another")
	w.start("plan", "-refresh=false").exits(1, "has the UID another", "an import block")
	from("argocd_application", "argocd", string(w.get(platform.Hub, w.app("GROUP")).GetUID()))
	w.planHas("moved from")

	w.config(movedBootstrap+moved, "kubernetes", "kubernetes_secret", "idp_argocd_bootstrap.this")
	from("kubernetes_secret", "team", "")
	w.fails("plan", `is in namespace "team"`)
	from("kubernetes_secret", "argocd", "another")
	w.fails("plan", "has the UID another")
	w.remove(platform.Hub, kube.Secret.Named(sandbox.ArgoCDNamespace, w.group))
}

func TestCredentialTemplateHasNoProject(t *testing.T) {
	w := newWorld(t)
	const template = `resource "idp_argocd_repository" "this" {
	  name                = "GROUP"
	  url                 = "https://GROUP.example.com"
	  credential_template = true
	  %s
	}`
	w.config(template, `project = "team"`).fails("validate", "serves every AppProject")
	w.config(template, `insecure = true`).planHas("Argo CD ignores insecure and enable_lfs")
}
