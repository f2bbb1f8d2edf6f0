package fleet

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
)

func TestGitRepoManifest(t *testing.T) {
	mappingtest.CheckRewrites(t, func(live *kube.Object) *kube.Object { return ReadGitRepo(live).Object() }, map[string]mappingtest.Rewrite{
		"every field": {Live: `{repo: r, branch: b, revision: v, paths: [p], targetNamespace: t, serviceAccount: s, clientSecretName: c,
			pollingInterval: 1m30s, paused: true, keepResources: true, correctDrift: {enabled: true, force: false}, forceSyncGeneration: 2,
			targets: [{name: a, clusterName: c, clusterGroup: g}, {clusterSelector: {}}, {clusterGroupSelector: {matchLabels: {a: b}}}]}`},
		"false is written": {Live: `{}`, Want: `{repo: "", paused: false, keepResources: false}`},
		"an interval is written as Fleet rewrites it": {Live: `{pollingInterval: 60s}`,
			Want: `{repo: "", paused: false, keepResources: false, pollingInterval: 1m0s}`},
		"force alone corrects no drift": {Live: `{correctDrift: {force: true}}`, Want: `{repo: "", paused: false, keepResources: false}`},
		"unknown and mistyped fields do not hide the rest": {Live: `{repo: r, paused: x, paths: p, pollingInterval: soon, other: 1}`,
			Want: `{repo: r, paused: false, keepResources: false}`},
	})
}

func TestClusterManifest(t *testing.T) {
	mappingtest.CheckRewrites(t, func(live *kube.Object) *kube.Object { return ReadCluster(live).Object() }, map[string]mappingtest.Rewrite{
		"every field":                          {Live: `{kubeConfigSecret: k, paused: true, agentNamespace: a, redeployAgentGeneration: 2}`},
		"the provider's Secret is the default": {Live: `{clientID: x}`, Want: `{kubeConfigSecret: web-fleet-kubeconfig, paused: false}`},
	})
}

func TestClusterRoundTrip(t *testing.T) {
	mappingtest.CheckProperty(t, func(t *rapid.T) {
		cluster := rapid.Make[Cluster]().Draw(t, "cluster")
		cluster.Labels = map[string]string{"a": "b"}
		cluster.Annotations = nil
		mappingtest.Expect(t, cluster, ReadCluster(cluster.Object()))
	})
}

func TestGitRepoRoundTrip(t *testing.T) {
	selectors := rapid.SampledFrom([]*string{nil, new(""), new("a=b"), new("!a,b in (c,d)")})
	mappingtest.CheckProperty(t, func(t *rapid.T) {
		repo := rapid.Make[GitRepo]().Draw(t, "repo")
		for i := range repo.Targets {
			repo.Targets[i].ClusterSelector = selectors.Draw(t, "clusters")
			repo.Targets[i].ClusterGroupSelector = selectors.Draw(t, "groups")
		}
		mappingtest.Expect(t, repo.Object(), ReadGitRepo(repo.Object()).Object())
	})
}
