package argocd

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
)

func TestApplicationManifest(t *testing.T) {
	mappingtest.CheckRewrites(t, func(live *kube.Object) *kube.Object { return ReadApplication(live).Object("team") }, map[string]mappingtest.Rewrite{
		"every field": {Live: `{project: p, destination: {server: s, name: nm, namespace: ns},
			sources: [
				{repoURL: r, targetRevision: v, path: p, ref: f, directory: {recurse: true, include: i, exclude: e}},
				{repoURL: r, chart: c, helm: {releaseName: r, values: v, skipCrds: true, valueFiles: [f],
					parameters: [{name: a, value: ""}, {name: b, value: x}]}},
				{repoURL: r, kustomize: {namePrefix: p, nameSuffix: s, namespace: ns, images: [i],
					commonLabels: {a: b}, commonAnnotations: {c: d}}}],
			syncPolicy: {automated: {prune: true, selfHeal: true, allowEmpty: true}, syncOptions: [A=b],
				retry: {limit: -1, backoff: {duration: 5s, factor: 2, maxDuration: 3m}}},
			ignoreDifferences: [{group: g, kind: k, namespace: ns, name: nm,
				jsonPointers: [/a], jqPathExpressions: [.b], managedFieldsManagers: [m]}]}`},
		"required fields are written when empty": {Live: `{source: {}}`, Want: `{project: "", destination: {}, source: {repoURL: ""}}`},
		"false and zero are written, so that a change by hand is drift": {Live: `{syncPolicy: {automated: {}, retry: {}}}`,
			Want: `{project: "", destination: {}, syncPolicy: {automated: {prune: false, selfHeal: false, allowEmpty: false}, retry: {limit: 0}}}`},
		"automated sync that is disabled is absent": {Live: `{syncPolicy: {automated: {enabled: false}}}`, Want: `{project: "", destination: {}}`},
		"sources wins over source, as in Argo CD": {Live: `{source: {repoURL: a}, sources: [{repoURL: b}, {repoURL: c}]}`,
			Want: `{project: "", destination: {}, sources: [{repoURL: b}, {repoURL: c}]}`},
		"fields that are not modelled are not declared": {Live: `{project: p, revisionHistoryLimit: 3}`, Want: `{project: p, destination: {}}`},
		"a field of another type does not hide the rest": {
			Live: `{project: 1, destination: {name: nm, server: []}, source: {repoURL: r, helm: x}, syncPolicy: {syncOptions: [1, A=b], retry: 3}}`,
			Want: `{project: "", destination: {name: nm}, source: {repoURL: r}, syncPolicy: {syncOptions: [A=b]}}`},
	})
}

func TestEmptyBlocksAreNotWritten(t *testing.T) {
	app := Application{Sources: []Source{{RepoURL: "r", Helm: &Helm{ValueFiles: []string{}}, Kustomize: &Kustomize{Images: []string{}}}}}
	app.SyncOptions = []string{}
	mappingtest.Expect(t, mappingtest.Parse(t, `{project: "", destination: {}, source: {repoURL: r}}`), kube.Map(app.Object("team").Object, "spec"))
}

func TestReadApplication(t *testing.T) {
	live := mappingtest.Parse(t, `spec: {source: {repoURL: r, targetRevision: v, path: p, helm: {}, kustomize: {images: [], namePrefix: a}},
		destination: {server: s, name: nm, namespace: ns}, syncPolicy: {automated: {prune: true}, syncOptions: []}}`)
	want := Application{
		Sources:     []Source{{RepoURL: "r", Revision: "v", Path: "p", Kustomize: &Kustomize{NamePrefix: "a"}}},
		Destination: Destination{Server: "s", Name: "nm", Namespace: "ns"},
	}
	want.Automated = &Automated{Prune: true}
	mappingtest.Expect(t, want, ReadApplication(&kube.Object{Object: live}))
}

func TestApplicationSetManifest(t *testing.T) {
	rewrite := func(live *kube.Object) *kube.Object {
		return SplitApplicationSet(live, ApplicationSet{}).Object("team")
	}
	mappingtest.CheckRewrites(t, rewrite, map[string]mappingtest.Rewrite{
		"every field": {Live: `{goTemplate: true, goTemplateOptions: [o],
			syncPolicy: {preserveResourcesOnDeletion: true, applicationsSync: sync},
			generators: [{clusters: {}}, {clusters: {values: {a: b},
				selector: {matchLabels: {env: prod}, matchExpressions: [{key: tier, operator: In, values: [a, b]}]}}}],
			template: {metadata: {name: t, labels: {e: f}}, spec: {project: p, destination: {server: s}, source: {repoURL: r}}}}`},
		"Argo CD's filler goes, and a selector for an empty value stays": {
			Live: `{goTemplate: true, syncPolicy: {preserveResourcesOnDeletion: true}, template: {metadata: {name: t}, spec: {project: p, destination: {}}},
				generators: [{clusters: {selector: {matchLabels: {env: ""}}, template: {metadata: {}, spec: {destination: {}, project: ""}}}}]}`,
			Want: `{goTemplate: true, syncPolicy: {preserveResourcesOnDeletion: true}, template: {metadata: {name: t}, spec: {project: p, destination: {}}},
				generators: [{clusters: {selector: {matchLabels: {env: ""}}}}]}`},
		"false is written": {Live: `{template: {metadata: {name: t}}}`, Want: `{goTemplate: false, syncPolicy: {preserveResourcesOnDeletion: false},
			generators: [], template: {metadata: {name: t}, spec: {project: default, destination: {}}}}`},
	})
}

func secretValues(secret *kube.Object) map[string]string {
	values := map[string]string{}
	for key := range kube.Map(secret.Object, "data") {
		values[key] = kube.SecretValue(secret, key)
	}
	return values
}

func TestRegistrationSecret(t *testing.T) {
	for name, c := range map[string]struct {
		registration Registration
		want         map[string]string
	}{
		"empty fields are left out": {Registration{Name: "prod"}, map[string]string{"name": "prod"}},
		"every field, and shard zero is a shard": {
			Registration{Name: "prod", Project: "p", Namespaces: []string{"a", "b"}, ClusterResources: true, Shard: new(int64(0))},
			map[string]string{"name": "prod", "project": "p", "namespaces": "a,b", "clusterResources": "true", "shard": "0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.registration.Labels = map[string]string{"env": "prod"}
			c.registration.Annotations = map[string]string{"team": "a"}
			secret := c.registration.Secret(kube.Secret.Named("argocd", "prod"))
			mappingtest.Expect(t, c.want, secretValues(secret))
			mappingtest.Expect(t, map[string]string{"env": "prod", "argocd.argoproj.io/secret-type": "cluster"}, secret.GetLabels())
			kube.SetSecretValue(secret, "config", "{}")
			kube.Annotate(secret, "managed-by", "argocd.argoproj.io")
			mappingtest.Expect(t, c.registration, ReadRegistration(secret))
		})
	}
}

func TestRepositorySecret(t *testing.T) {
	secret := Repository{
		Name: "web", URL: "u", Type: "git", Project: "p", Template: true, Insecure: true, EnableOCI: true, EnableLFS: true,
		Proxy: "x", Username: "me", GitHubAppID: 1, GitHubInstallation: 2, GitHubURL: "g",
	}.Secret("argocd")
	RepositoryCredentials{Password: "pw\r\n", SSHPrivateKey: "a\r\nb"}.AddTo(secret)
	mappingtest.Expect(t, map[string]string{"argocd.argoproj.io/secret-type": "repo-creds"}, secret.GetLabels())
	mappingtest.Expect(t, map[string]string{
		"url": "u", "type": "git", "project": "p", "insecure": "true", "enableOCI": "true", "enableLfs": "true",
		"proxy": "x", "username": "me", "githubAppID": "1", "githubAppInstallationID": "2", "githubAppEnterpriseBaseUrl": "g",
		"password": "pw", "sshPrivateKey": "a\nb\n",
	}, secretValues(secret))
}

func TestRepositoryRoundTrip(t *testing.T) {
	mappingtest.CheckProperty(t, func(t *rapid.T) {
		repository := rapid.Make[Repository]().Draw(t, "repository")
		if repository.GitHubAppID == 0 {
			repository.GitHubInstallation = 0 // The schema requires both or neither.
		}
		secret := repository.Secret("argocd")
		rapid.Make[RepositoryCredentials]().Draw(t, "credentials").AddTo(secret)
		mappingtest.Expect(t, repository, ReadRepository(secret))
	})
}

func TestHelmParametersAreSortedByName(t *testing.T) {
	values, texts := map[string]string{"c": "3", "a": "1"}, map[string]string{"b": ""}
	parameters := NewHelmParameters(values, texts)
	mappingtest.Expect(t, HelmParameters{{"a", "1", false}, {"b", "", true}, {"c", "3", false}}, parameters)
	mappingtest.Expect(t, values, parameters.Map(false))
	mappingtest.Expect(t, texts, parameters.Map(true))
	mappingtest.Expect(t, nil, HelmParameters{}.Map(false))
}
