package fleet

import (
	"flag"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func parse(t *testing.T, text string) kube.Fields {
	t.Helper()
	var fields kube.Fields
	if err := yaml.Unmarshal([]byte(text), &fields); err != nil {
		t.Fatal(err)
	}
	return fields
}

// rewriteCase is a live spec, and the spec that is written for what was read from it. An empty want means the same spec.
type rewriteCase struct{ live, want string }

func checkRewrites(t *testing.T, rewrite func(*kube.Object) *kube.Object, cases map[string]rewriteCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			if c.want == "" {
				c.want = c.live
			}
			live := &kube.Object{Object: parse(t, "metadata: {name: web, namespace: team, labels: {a: b}, annotations: {c: d}}")}
			live.Object["spec"] = parse(t, c.live)
			got := rewrite(live)
			expect(t, parse(t, c.want), kube.Map(got.Object, "spec"))
			expect(t, live.Object["metadata"], got.Object["metadata"])
		})
	}
}

func expect[T any](t rapid.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func TestGitRepoManifest(t *testing.T) {
	checkRewrites(t, func(live *kube.Object) *kube.Object { return ReadGitRepo(live).Object() }, map[string]rewriteCase{
		"every field": {live: `{repo: r, branch: b, revision: v, paths: [p], targetNamespace: t, serviceAccount: s, clientSecretName: c,
			pollingInterval: 1m30s, paused: true, keepResources: true, correctDrift: {enabled: true, force: false}, forceSyncGeneration: 2,
			targets: [{name: a, clusterName: c, clusterGroup: g}, {clusterSelector: {}}, {clusterGroupSelector: {matchLabels: {a: b}}}]}`},
		"false is written": {`{}`, `{repo: "", paused: false, keepResources: false}`},
		"an interval is written as Fleet rewrites it": {`{pollingInterval: 60s}`,
			`{repo: "", paused: false, keepResources: false, pollingInterval: 1m0s}`},
		"force alone corrects no drift": {`{correctDrift: {force: true}}`, `{repo: "", paused: false, keepResources: false}`},
		"unknown and mistyped fields do not hide the rest": {`{repo: r, paused: x, paths: p, pollingInterval: soon, other: 1}`,
			`{repo: r, paused: false, keepResources: false}`},
	})
}

func TestClusterManifest(t *testing.T) {
	checkRewrites(t, func(live *kube.Object) *kube.Object { return ReadCluster(live).Object() }, map[string]rewriteCase{
		"every field":                          {live: `{kubeConfigSecret: k, paused: true, agentNamespace: a, redeployAgentGeneration: 2}`},
		"the provider's Secret is the default": {`{clientID: x}`, `{kubeConfigSecret: web-fleet-kubeconfig, paused: false}`},
	})
}

func TestClusterRoundTrip(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		cluster := rapid.Make[Cluster]().Draw(t, "cluster")
		cluster.Labels = map[string]string{"a": "b"}
		cluster.Annotations = nil
		expect(t, cluster, ReadCluster(cluster.Object()))
	})
}

func TestGitRepoRoundTrip(t *testing.T) {
	selectors := rapid.SampledFrom([]*string{nil, new(""), new("a=b"), new("!a,b in (c,d)")})
	checkProperty(t, func(t *rapid.T) {
		repo := rapid.Make[GitRepo]().Draw(t, "repo")
		for i := range repo.Targets {
			repo.Targets[i].ClusterSelector = selectors.Draw(t, "clusters")
			repo.Targets[i].ClusterGroupSelector = selectors.Draw(t, "groups")
		}
		expect(t, repo.Object(), ReadGitRepo(repo.Object()).Object())
	})
}
