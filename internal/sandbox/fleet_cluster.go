package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// fleetCluster is what the stand-in knows of a Cluster.
type fleetCluster struct {
	fleetWriter
	live       *kube.Object
	conditions fleetConditions
	// namespace is the Cluster's own on the manager, and holds its deployments. They are by the name of their Bundle.
	namespace    string
	hasNamespace bool
	deployments  map[string]*fleetDeployment
	importAt     time.Time
	// agent is nil until an import has succeeded.
	agent *fleetAgent
}

func (f *fleetManager) reconcileCluster(ctx context.Context, live *kube.Object) {
	name := live.GetName()
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(f.namespace+"::"+name)))
	namespace := kube.Namespace.Named("", fmt.Sprintf("cluster-%s-%s-%.12s", f.namespace, name, hash))
	if live.GetDeletionTimestamp() != nil {
		// The namespace outlasts the Cluster by the seconds that Kubernetes takes, and nothing is removed downstream.
		if f.deleteBundle(ctx, "fleet-agent-"+name) && f.succeeded(ctx, f.api.Remove(ctx, namespace)) {
			delete(f.clusters, name)
			f.removeFinalizer(ctx, live, "cluster-finalizer")
		}
		return
	}
	if kube.String(live.Object, "spec", "clientID") == "" {
		kube.Set(live.Object, string(live.GetUID()), "spec", "clientID")
	}
	if !f.addFinalizer(ctx, live, "cluster-finalizer") {
		return
	}
	if f.clusters[name] == nil {
		// Fleet makes the namespace once. If a predecessor's is still terminating, this Cluster never gets one.
		made, err := f.api.api(namespace).Apply(ctx, namespace.Name, namespace.New(), asFleet)
		if !f.succeeded(ctx, err) {
			return
		}
		f.clusters[name] = &fleetCluster{
			fleetWriter: fleetWriter{ref: kube.RefOf(live)}, conditions: fleetConditions{}, deployments: map[string]*fleetDeployment{},
			namespace: namespace.Name, hasNamespace: made.GetDeletionTimestamp() == nil,
		}
	}
	cluster := f.clusters[name]
	cluster.live = live
	f.importIfNeeded(ctx, cluster)
	cluster.writeStatus(ctx, f, cluster.status())
}

func (c *fleetCluster) status() kube.Fields {
	status := kube.Fields{"namespace": c.namespace}
	if c.agent != nil {
		status["agentDeployedGeneration"], status["agent"] = c.agent.generation, kube.Fields{"namespace": c.agent.namespace}
	}
	if c.checkedIn() {
		kube.Set(status, fleetTime(c.agent.startsAt), "agent", "lastSeen")
	}
	var summary fleetSummary
	for _, deployment := range c.deployments {
		summary.count(deployment)
	}
	c.conditions.set("Processed", true, "")
	return summary.addTo(status, c.conditions)
}

func (c *fleetCluster) checkedIn() bool {
	return c.agent != nil && c.hasNamespace && isDue(c.agent.startsAt)
}

// importIfNeeded leaves the old agent's check-in standing for a while after a change.
func (f *fleetManager) importIfNeeded(ctx context.Context, cluster *fleetCluster) {
	spec, bundle := kube.Map(cluster.live.Object, "spec"), "fleet-agent-"+cluster.ref.Name
	namespace, generation := cmp.Or(kube.String(spec, "agentNamespace"), "cattle-fleet-system"), kube.Int(spec, "redeployAgentGeneration")
	switch {
	case cluster.agent != nil && cluster.agent.namespace == namespace && cluster.agent.generation == generation:
		return
	case cluster.importAt.IsZero():
		cluster.importAt = time.Now().Add(fleetAgentLag)
		if cluster.conditions["Imported"] != nil && cluster.agent == nil {
			// Between two tries, the cause of a failed import gives way to one of its effects.
			cluster.conditions.set("Imported", false, fmt.Sprintf("bundles.fleet.cattle.io %q not found", bundle))
		}
		return
	case !isDue(cluster.importAt):
		return
	}
	cluster.importAt = time.Time{}
	downstream, err := f.connect(ctx, kube.String(spec, "kubeConfigSecret"))
	if err == nil {
		err = downstream.mayInstallAgent(ctx, namespace)
	}
	if err != nil {
		cluster.conditions.set("Imported", false, err.Error())
		return
	}
	cluster.conditions.set("Imported", true, "")
	agent := cmp.Or(cluster.agent, &fleetAgent{releases: map[string]*helmRelease{}})
	agent.downstream, agent.namespace, agent.generation, agent.startsAt = downstream, namespace, generation, time.Now().Add(fleetPodStart)
	cluster.agent = agent
	f.setBundle(bundle, nil, kube.Fields{"defaultNamespace": namespace, "targets": []any{kube.Fields{"clusterName": cluster.ref.Name}}})
}

// connect takes a Cluster with no kubeconfig for the manager's own.
func (f *fleetManager) connect(ctx context.Context, secretName string) (*Cluster, error) {
	if secretName == "" {
		return f.api, nil
	}
	secret, err := f.api.Get(ctx, kube.Secret.Named(f.namespace, secretName))
	if err != nil {
		return nil, err
	}
	connection, err := kube.ConnectionFromKubeconfig(kube.SecretValue(secret, "value"))
	if err != nil {
		return nil, err
	}
	downstream := &Cluster{URL: connection.Host, Token: connection.Token, sandbox: f.api.sandbox}
	downstream.dynamic, err = dynamic.NewForConfig(downstream.restConfig())
	return downstream, err
}

// mayInstallAgent asks the cluster's own RBAC about what an import writes.
func (c *Cluster) mayInstallAgent(ctx context.Context, namespace string) error {
	for _, resource := range []schema.GroupResource{
		{Group: "scheduling.k8s.io", Resource: "priorityclasses"},
		{Group: "apps", Resource: "deployments"},
		{Group: "networking.k8s.io", Resource: "networkpolicies"},
		{Group: "rbac.authorization.k8s.io", Resource: "clusterroles"},
	} {
		ref := kube.Type{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"}.Named("", "")
		review := ref.New()
		review.Object["spec"] = kube.Fields{"resourceAttributes": kube.Fields{
			"verb": "create", "group": resource.Group, "resource": resource.Resource, "namespace": namespace,
		}}
		answer, err := c.api(ref).Create(ctx, review, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		if !kube.Bool(answer.Object, "status", "allowed") {
			return apierrors.NewForbidden(resource, "fleet-agent", errors.New("the kubeconfig's user cannot create it"))
		}
	}
	return nil
}
