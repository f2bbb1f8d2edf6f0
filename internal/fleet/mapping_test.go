package fleet

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
)

func TestGitRepoManifest(t *testing.T) {
	mappingtest.CheckRewrites(t, func(live *kube.Object) *kube.Object { return SplitGitRepo(live, nil).Object() }, map[string]mappingtest.Rewrite{
		"every field": {Live: `{repo: r, branch: b, revision: v, paths: [p], targetNamespace: t, serviceAccount: s, clientSecretName: c,
			pollingInterval: 1m30s, paused: true, keepResources: true, correctDrift: {enabled: true, force: false}, forceSyncGeneration: 2,
			targets: [{name: a, clusterName: c, clusterGroup: g}, {clusterSelector: {}}, {clusterGroupSelector: {matchLabels: {a: b}}}]}`},
		"false is written": {Live: `{}`, Want: `{repo: "", paused: false, keepResources: false}`},
		"an interval is written as Fleet rewrites it": {Live: `{pollingInterval: 60s}`,
			Want: `{repo: "", paused: false, keepResources: false, pollingInterval: 1m0s}`},
		"force alone is kept":                {Live: `{repo: r, paused: false, keepResources: false, correctDrift: {force: true}}`},
		"so are unknown and mistyped fields": {Live: `{repo: r, paused: false, keepResources: false, paths: p, pollingInterval: soon, other: 1}`},
	})
}

func TestWhatNoArgumentHoldsIsExtra(t *testing.T) {
	const pem = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
	bundle := func(text string) string { return "{caBundle: " + base64.StdEncoding.EncodeToString([]byte(text)) + "}" }
	for name, c := range map[string]struct{ spec, earlier, want string }{
		"Helm's fields have arguments":     {spec: `{helmSecretName: h, helmRepoURLRegex: x}`},
		"unless the user has put one here": {`{helmSecretName: h, pollingInterval: 1m}`, `{helmSecretName: a, pollingInterval: 2m}`, `{helmSecretName: h, pollingInterval: 1m}`},
		"a CA bundle has one":              {spec: bundle(pem + "\n")},
		"unless it would be rewritten":     {spec: bundle(pem), want: bundle(pem)},
		"a part of a block":                {spec: `{correctDrift: {enabled: true, keepFailHistory: true}}`, want: `{correctDrift: {keepFailHistory: true}}`},
		"a branch beside a revision":       {spec: `{branch: b, revision: v}`, want: `{branch: b}`},
		"a regex that does not compile":    {spec: `{helmRepoURLRegex: "("}`, want: `{helmRepoURLRegex: "("}`},
		"a target with blank fields fits":  {spec: `{targets: [{clusterName: a, clusterGroup: "", clusterSelector: null}]}`},
		"one with no criterion does not":   {spec: `{targets: [{name: a}]}`, want: `{targets: [{name: a}]}`},
		"nor one with an unknown field":    {spec: `{targets: [{clusterName: a, later: 1}]}`, want: `{targets: [{clusterName: a, later: 1}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			live := &kube.Object{Object: kube.Fields{"spec": mappingtest.Parse(t, c.spec)}}
			repo := SplitGitRepo(live, mappingtest.Parse(t, cmp.Or(c.earlier, "{}")))
			mappingtest.Expect(t, mappingtest.Parse(t, cmp.Or(c.want, "{}")), repo.Extra)
			if err := repo.CheckExtra(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestExtraMayNotRepeatAnArgument(t *testing.T) {
	if err := (GitRepo{CA: "a", Extra: kube.Fields{"caBundle": "b"}}).CheckExtra(); err == nil {
		t.Error("caBundle was accepted twice")
	}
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
		anyExtra := rapid.MakeConfig{Types: map[reflect.Type]*rapid.Generator[any]{
			reflect.TypeFor[kube.Fields](): rapid.Just(kube.Fields{"deleteNamespace": true}).AsAny(),
		}}
		repo := rapid.MakeCustom[GitRepo](anyExtra).Draw(t, "repo")
		for i := range repo.Targets {
			repo.Targets[i].ClusterSelector = selectors.Draw(t, "clusters")
			repo.Targets[i].ClusterGroupSelector = selectors.Draw(t, "groups")
		}
		mappingtest.Expect(t, repo.Object(), SplitGitRepo(repo.Object(), nil).Object())
	})
}
