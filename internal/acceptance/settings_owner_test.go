package acceptance

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const bannerSettings = `resource "idp_argocd_settings" "this" { entries = { banner = %q } }`

func TestSettingsOfAnotherOwnerSurviveARunAgainstTheWrongHub(t *testing.T) {
	w := newWorld(t)
	w.ownHubNamespace()
	for _, cluster := range []*sandbox.Cluster{platform.Hub, platform.Host} {
		w.put(cluster, `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP}}`)
	}
	stagingHub := w.provider
	productionHub := strings.Replace(stagingHub, "hub.kubeconfig", "host.kubeconfig", 1)
	runAs := func(owner, hub, banner string) *world {
		w.provider = "owner = \"" + owner + "\"\n" + hub
		return w.config(bannerSettings, banner)
	}
	runAs("production", productionHub, "on").apply()
	w.discardState()
	runAs("staging", stagingHub, "on").apply()

	runAs("staging", productionHub, "on").fails("destroy", "is on another server")
	runAs("staging", productionHub, "off").start("apply", "-refresh=false").exits(1, `their owner is "production"`)
	w.equal("production's entries", w.get(platform.Host, w.configMap("argocd-cm")).Object["data"], kube.Fields{"banner": "on"})
	runAs("renamed", stagingHub, "off").apply("1 changed")
}

func TestSettingsUnderTheOperatorAreRefusedAndCanBeDestroyed(t *testing.T) {
	w := newWorld(t)
	w.ownHubNamespace()
	w.put(platform.Hub, `{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: GROUP, annotations: {meta.helm.sh/release-name: argo}}}`)
	w.config(bannerSettings, "on").apply("Helm release argo deploys it")
	w.edit(platform.Hub, w.configMap("argocd-cm"),
		`{metadata: {ownerReferences: [{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, name: gitops, uid: u}]}, data: null}`)
	w.run("destroy")
	w.fails("plan", "spec.extraConfig of ArgoCD GROUP/gitops")
}
