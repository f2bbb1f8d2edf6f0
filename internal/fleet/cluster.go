// Package fleet knows what the objects of Rancher Fleet mean.
package fleet

import (
	"cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// DefaultNamespace is where Rancher keeps downstream clusters and the GitRepos aimed at them.
const DefaultNamespace = "fleet-default"

// Cluster is the declared part of a Cluster whose agent the Fleet manager installs. The tags are the fields of its spec.
type Cluster struct {
	Namespace, Name     string            `json:"-"`
	Labels, Annotations map[string]string `json:"-"`

	// KubeconfigSecret is empty when the Cluster uses OwnSecret.
	KubeconfigSecret        string `json:"kubeConfigSecret"`
	AgentNamespace          string `json:"agentNamespace,omitempty"`
	Paused                  bool   `json:"paused"`
	RedeployAgentGeneration int64  `json:"redeployAgentGeneration,omitempty"`
}

// OwnSecret is the kubeconfig Secret that the provider writes for the Cluster.
func (c Cluster) OwnSecret() kube.Ref {
	return kube.Secret.Named(c.Namespace, c.Name+"-fleet-kubeconfig")
}

// Object returns the declared fields only. Fleet adds spec.clientID.
func (c Cluster) Object() *kube.Object {
	obj := kinds.FleetCluster.Named(c.Namespace, c.Name).New()
	kube.SetMetadata(obj, c.Labels, c.Annotations)
	c.KubeconfigSecret = cmp.Or(c.KubeconfigSecret, c.OwnSecret().Name)
	obj.Object["spec"] = kube.Encode(c)
	return obj
}

// ReadCluster is the inverse of Object.
func ReadCluster(obj *kube.Object) Cluster {
	c := kube.Decode[Cluster](kube.Map(obj.Object, "spec"))
	c.Namespace = obj.GetNamespace()
	c.Name = obj.GetName()
	c.Labels = obj.GetLabels()
	c.Annotations = obj.GetAnnotations()
	if c.KubeconfigSecret == c.OwnSecret().Name {
		c.KubeconfigSecret = ""
	}
	return c
}

// Secret holds the kubeconfig with which the manager installs the agent, and optionally the
// address at which the agent then reaches the manager.
func (c Cluster) Secret(kubeconfig, managerURL, managerCA string) *kube.Object {
	secret := c.OwnSecret().New()
	kube.SetSecretValue(secret, "value", kubeconfig)
	kube.SetSecretValue(secret, "apiServerURL", managerURL)
	kube.SetSecretValue(secret, "apiServerCA", managerCA)
	return secret
}
