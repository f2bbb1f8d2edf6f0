package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/fleet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

// FleetCRDVariable names a file with Fleet's CRDs to use in place of ours, which accept any fields.
const FleetCRDVariable = "IDP_FLEET_CRD"

var bundleType = kube.Type{APIVersion: kinds.GitRepo.APIVersion, Kind: "Bundle"}

// OpenCRD defines a namespaced kind that accepts any fields.
func OpenCRD(group, version, kind string) string {
	return fmt.Sprintf(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]s}
  versions:
    - {name: %[4]s, served: true, storage: true, subresources: {status: {}},
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, kind, strings.ToLower(kind)+"s", version)
}

// InstallFleet installs the CRDs that RunFleet needs.
func (c *Cluster) InstallFleet(ctx context.Context) error {
	kinds := []string{"Cluster", "GitRepo", "Bundle", "BundleDeployment"}
	text := ""
	for _, kind := range kinds {
		text += OpenCRD("fleet.cattle.io", "v1alpha1", kind)
	}
	if file := os.Getenv(FleetCRDVariable); file != "" {
		upstream, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		text = string(upstream)
	}
	crds, err := kube.ParseDocuments(text)
	if err != nil {
		return err
	}
	return c.PutObjects(ctx, slices.DeleteFunc(crds, func(crd *kube.Object) bool {
		return !slices.Contains(kinds, kube.String(crd.Object, "spec", "names", "kind"))
	})...)
}

// RunFleet stands in for Fleet's controllers in one namespace until ctx ends. It writes the
// statuses that they would, and deploys nothing. Errors are dropped, as the next round tries again.
func (c *Cluster) RunFleet(ctx context.Context, namespace string) {
	for ctx.Err() == nil {
		downstream, _, _ := c.List(ctx, kube.Query{Type: kinds.FleetCluster, Namespace: namespace})
		repos, _, _ := c.List(ctx, kube.Query{Type: kinds.GitRepo, Namespace: namespace})
		for _, cluster := range downstream {
			c.importCluster(ctx, cluster)
		}
		for _, repo := range repos {
			c.deployRepo(ctx, repo, downstream)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func (c *Cluster) writeStatus(ctx context.Context, ref kube.Ref, status kube.Fields, conditions ...condition) {
	var list []kube.Fields
	for _, each := range conditions {
		list = append(list, each.fields())
	}
	kube.SetList(status, list, "conditions")
	_ = c.Edit(ctx, ref, toJSON(kube.Fields{"status": status}), "status")
}

// importCluster lets the agent check in if the kubeconfig really reaches a cluster.
func (c *Cluster) importCluster(ctx context.Context, cluster *kube.Object) {
	ref, spec := kube.RefOf(cluster), kube.Map(cluster.Object, "spec")
	if spec["clientID"] == nil {
		_ = c.Edit(ctx, ref, toJSON(kube.Fields{"spec": kube.Fields{"clientID": cluster.GetUID()}}))
	}
	generation := kube.Int(spec, "redeployAgentGeneration")
	if kube.Value(cluster.Object, "status", "agent", "lastSeen") != nil && kube.Int(cluster.Object, "status", "agentDeployedGeneration") == generation {
		return
	}
	if err := c.reachDownstream(ctx, kube.Secret.Named(ref.Namespace, kube.String(spec, "kubeConfigSecret"))); err != nil {
		c.writeStatus(ctx, ref, kube.Fields{}, condition{"Imported", false, "Error", err.Error()})
		return
	}
	c.writeStatus(ctx, ref, kube.Fields{"agent": kube.Fields{"lastSeen": now(), "namespace": kube.String(spec, "agentNamespace")}, "agentDeployedGeneration": generation,
		"summary": kube.Fields{"ready": 1, "desiredReady": 1}},
		condition{"Imported", true, "", ""}, condition{"Ready", true, "", ""})
}

func (c *Cluster) reachDownstream(ctx context.Context, ref kube.Ref) error {
	secret, err := c.Get(ctx, ref)
	if err != nil {
		return err
	}
	connection, err := kube.ConnectionFromKubeconfig(kube.SecretValue(secret, "value"))
	if err != nil {
		return err
	}
	return c.sandbox.answers(connection.Host+"/api/v1/namespaces/default", connection.Token)(ctx)
}

// deployRepo moves a GitRepo to the newest commit one round before its Bundle, as Fleet's two
// status writers can.
func (c *Cluster) deployRepo(ctx context.Context, repo *kube.Object, downstream []*kube.Object) {
	ref, declared := kube.RefOf(repo), fleet.ReadGitRepo(repo)
	git := &gitserver.Repository{Dir: strings.TrimPrefix(declared.URL, "file://")}
	commit, err := git.Git(ctx, "rev-parse", "--verify", "--end-of-options", cmp.Or(declared.Revision, declared.Branch, "master"))
	if err != nil {
		c.writeStatus(ctx, ref, kube.Fields{"gitJobStatus": "Failed"}, condition{"Ready", true, "", ""}, condition{"Stalled", true, "Stalled", "couldn't find remote ref"})
		return
	}
	matched := int64(len(slices.DeleteFunc(slices.Clone(downstream), func(cluster *kube.Object) bool {
		return !slices.ContainsFunc(declared.Targets, func(target fleet.Target) bool { return targets(target, cluster) })
	})))
	deployed := func(generation int64) kube.Fields {
		return kube.Fields{"observedGeneration": generation, "summary": kube.Fields{"ready": matched, "desiredReady": matched}}
	}
	if kube.String(repo.Object, "status", "commit") == commit {
		bundle := bundleType.Named(ref.Namespace, ref.Name+"-bundle").New()
		bundle.SetLabels(map[string]string{"fleet.cattle.io/repo-name": ref.Name, "fleet.cattle.io/commit": commit})
		bundle.Object["spec"] = kube.Fields{"keepResources": true}
		if c.PutObjects(ctx, bundle) == nil {
			c.writeStatus(ctx, kube.RefOf(bundle), deployed(1), condition{"Ready", true, "", ""})
		}
	}
	status := deployed(repo.GetGeneration())
	status["commit"], status["gitJobStatus"] = commit, "Current"
	c.writeStatus(ctx, ref, status, condition{"Ready", true, "", ""})
}

func targets(target fleet.Target, cluster *kube.Object) bool {
	if target.ClusterSelector == nil {
		return target.ClusterName == cluster.GetName()
	}
	selector, err := labels.Parse(*target.ClusterSelector)
	return err == nil && selector.Matches(labels.Set(cluster.GetLabels()))
}
