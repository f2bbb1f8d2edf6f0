package readiness

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func trackedRef(resource kube.Fields) kube.Ref {
	gv := schema.GroupVersion{Group: kube.String(resource, "group"), Version: kube.String(resource, "version")}
	return kube.Type{APIVersion: gv.String(), Kind: kube.String(resource, "kind")}.
		Named(kube.String(resource, "namespace"), kube.String(resource, "name"))
}

// applicationChildren exists because Argo CD calls an Application Healthy without looking at child
// Applications, or at any kind for which it has no health check.
func applicationChildren(w *walk, app *Node) {
	if !comparedToSpec(app.Object) {
		return // The list of resources is about another spec.
	}
	destination := ""
	located := false
	for _, resource := range kube.Maps(app.Object.Object, "status", "resources") {
		ref := trackedRef(resource)
		child := ref.Type == kinds.Application || ref.Type == kinds.ApplicationSet
		// Argo CD judges Kubernetes' own kinds well, so those are read only to explain a problem.
		unneeded := app.State == Ready && isBuiltIn(kube.String(resource, "group"))
		if kube.Bool(resource, "hook") || kube.Bool(resource, "requiresPruning") || unneeded {
			continue
		}
		if !located {
			destination, located = w.destination(app), true
		}
		switch health := kube.String(resource, "health", "status"); {
		case child && (destination == "" || destination == app.Ref.Cluster):
			w.addRequired(app, clusters.Ref{Cluster: app.Ref.Cluster, Ref: ref})
		case destination != "" && w.addOptional(app, clusters.Ref{Cluster: destination, Ref: ref}):
		case health != "" && health != "Healthy":
			app.add(&Node{Title: ref.String(), Verdict: Waiting(health, kube.String(resource, "health", "message")), explainOnly: true})
		}
	}
}

// destination returns the provider's name for the cluster that app deploys to, or "" if it has none.
func (w *walk) destination(app *Node) string {
	destination := kube.Map(app.Object.Object, "spec", "destination")
	server := kube.String(destination, "server")
	name := kube.String(destination, "name")
	if server == "" && name != kinds.InClusterName {
		// Without the right to list Secrets the destination stays unknown, which only costs detail.
		secrets, _ := w.view.List(w.ctx, app.Ref.Cluster, kinds.ClusterSecrets(app.Ref.Namespace))
		for _, secret := range secrets {
			if kube.SecretValue(secret, "name") == name {
				server = kube.SecretValue(secret, "server")
			}
		}
	}
	server = strings.TrimRight(server, "/")
	if server == kinds.InClusterServer || (server == "" && name == kinds.InClusterName) {
		return app.Ref.Cluster
	}
	if known, ok := w.servers[server]; ok {
		return known
	}
	return w.view.Locate(w.ctx, server)
}

func applicationSetChildren(w *walk, set *Node) {
	apps, ok := w.list(set, kube.Query{Type: kinds.Application, Namespace: set.Ref.Namespace})
	if !ok {
		return
	}
	generated := 0
	for _, app := range apps {
		if metav1.IsControlledBy(app, set.Object) {
			generated++
			w.attach(set, clusters.RefOf(set.Ref.Cluster, app), app, required)
		}
	}
	// Under an Application, a set that matches nothing is fine: the registrations it will select
	// may themselves be waiting for that Application.
	if set.State == Ready && generated == 0 && set.parent == nil && !w.allowEmptySet {
		set.Verdict = waitingf("has generated no Applications").
			WithHint("Check that its generators match something, such as the labels of a registered cluster.")
	}
}
