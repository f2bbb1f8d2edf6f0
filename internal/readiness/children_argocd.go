package readiness

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
	w.judgeWindows(app)
	resources := slices.DeleteFunc(kube.Maps(app.Object.Object, "status", "resources"), func(resource kube.Fields) bool {
		// Argo CD judges Kubernetes' own kinds well, so those are read only to explain a problem.
		unneeded := app.State == Ready && isBuiltIn(kube.String(resource, "group"))
		awaitedJob := trackedRef(resource).Type == jobType && syncWaitsFor(app.Object, trackedRef(resource))
		return unneeded || (kube.Bool(resource, "hook") && !awaitedJob) || kube.Bool(resource, "requiresPruning")
	})
	if len(resources) == 0 {
		return
	}
	cluster, obstacles := w.destination(app)
	if cluster == "" {
		addUnlocated(app, resources, obstacles)
	}
	for _, resource := range resources {
		w.addResource(app, cluster, resource)
	}
	blameSuspended(app)
}

// addResource adds at most one node for an entry of an Application's status. Where the object cannot be read,
// that node has the health that Argo CD reports. cluster is empty if the destination has not been found.
func (w *walk) addResource(app *Node, cluster string, resource kube.Fields) {
	child := clusters.Ref{Cluster: cluster, Ref: trackedRef(resource)}
	health := kube.String(resource, "health", "status")
	reported := Waiting(health, kube.String(resource, "health", "message"))
	unhealthy := health != "" && health != "Healthy" && (health != suspendedHealth || !acceptsSuspended(app.Object))
	api := w.onlyWayTo(app, child)
	if api != nil && w.addIfSuspended(api, app, child, health) {
		return
	}
	// That the API does not show a child is worth saying only if the child could count, and Argo CD has not explained it.
	needless := api != nil && (isBuiltIn(child.GroupKind().Group) || (unhealthy && app.State != Ready))
	switch {
	case cluster != "" && !needless:
		if answered := w.addChild(app, child, optional); !answered && unhealthy {
			node := app.Children[len(app.Children)-1]
			node.Reason = reported.Text() + "; " + node.Reason
		}
	case unhealthy:
		app.add(&Node{Title: child.String(), Verdict: reported, explainOnly: true})
	}
}

// ignoredByApplication honours the annotations that leave a child out of its Application's health. Accepting
// a suspension does not make Argo CD go on with a sync that waits for the child.
func ignoredByApplication(parent *Node, child *kube.Object) bool {
	if parent.Ref.Type != kinds.Application {
		return false
	}
	accepted := isSuspended(child) && acceptsSuspended(parent.Object) && !syncWaitsFor(parent.Object, kube.RefOf(child))
	return accepted || kube.Annotation(child, ignoreHealthAnnotation) == "true"
}

// addUnlocated accounts for the resources that may count, in a destination that we have not found.
func addUnlocated(app *Node, resources []kube.Fields, obstacles []error) {
	var names []string
	for _, resource := range resources {
		if !isBuiltIn(kube.String(resource, "group")) {
			names = append(names, trackedRef(resource).String())
		}
	}
	if len(names) == 0 {
		return
	}
	title := fmt.Sprintf("What %s deploys (%s)", app.Name(), strings.Join(kube.Capped(names, 3), ", "))
	for _, err := range obstacles {
		app.add(unreadElsewhere(&Node{Title: title}, fmt.Errorf("looking for its destination: %w", err)))
	}
	if len(obstacles) == 0 {
		app.add(unchecked(&Node{Title: title}, "the provider has no connection to the destination "+destinationAsWritten(app)))
	}
}

func destinationAsWritten(app *Node) string {
	destination := kube.Map(app.Object.Object, "spec", "destination")
	return cmp.Or(kube.String(destination, "server"), kube.String(destination, "name"))
}

// destination returns the provider's name for the cluster that app deploys to. If it finds none, it
// returns the errors that may have hidden one.
func (w *walk) destination(app *Node) (cluster string, obstacles []error) {
	server, err := DestinationServer(w.ctx, w.view, app.Ref.Cluster, app.Object)
	if err != nil {
		return "", []error{err}
	}
	if server == "" {
		return "", nil
	}
	if server == kinds.InClusterServer {
		return app.Ref.Cluster, nil
	}
	cluster = w.servers[server]
	if cluster == "" {
		cluster, obstacles = w.view.Locate(w.ctx, server)
	}
	// An object must have one name in the tree, or a cycle would not be seen.
	if cluster != "" && w.view.Same(w.ctx, cluster, app.Ref.Cluster) {
		return app.Ref.Cluster, nil
	}
	return cluster, obstacles
}

// DestinationServer returns the URL that an Application of cluster hub deploys to. It is "" if the destination's name is not registered.
func DestinationServer(ctx context.Context, view clusters.View, hub string, app *kube.Object) (string, error) {
	if server := kube.String(app.Object, "spec", "destination", "server"); server != "" {
		return strings.TrimRight(server, "/"), nil
	}
	if kube.String(app.Object, "spec", "destination", "name") == kinds.InClusterName {
		return kinds.InClusterServer, nil
	}
	secret, err := clusterSecretOf(ctx, view, &Node{Ref: clusters.RefOf(hub, app), Object: app})
	if secret == nil {
		return "", err
	}
	return strings.TrimRight(kube.SecretValue(secret, "server"), "/"), nil
}

// controllerNamespace is where the Argo CD that serves app keeps its clusters and projects.
func controllerNamespace(app *kube.Object) string {
	return cmp.Or(kube.String(app.Object, "status", "controllerNamespace"), app.GetNamespace())
}

// clusterSecretOf returns the registration of app's destination, or nil if it has none.
func clusterSecretOf(ctx context.Context, view clusters.View, app *Node) (*kube.Object, error) {
	destination := kube.Map(app.Object.Object, "spec", "destination")
	key := "server"
	if kube.String(destination, key) == "" {
		key = "name"
	}
	secrets, err := view.List(ctx, app.Ref.Cluster, kinds.ClusterSecrets(controllerNamespace(app.Object)))
	for _, secret := range secrets {
		if strings.TrimRight(kube.SecretValue(secret, key), "/") == strings.TrimRight(kube.String(destination, key), "/") {
			return secret, nil
		}
	}
	return nil, err
}
