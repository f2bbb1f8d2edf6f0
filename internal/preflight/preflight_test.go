package preflight

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

var (
	statefulSet = kube.Type{APIVersion: "apps/v1", Kind: "StatefulSet"}
	configMap   = kube.ConfigMap.Named("argocd", argocd.SettingsConfigMap)
	forbidden   = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no role"))
)

// platform is a hub and a separate Space. newPlatform gives one with no findings.
type platform struct {
	t          *testing.T
	hub, space *kubetest.Store
	cloud      *clusters.CloudAccount
}

func newPlatform(t *testing.T) platform {
	t.Helper()
	p := platform{
		t:     t,
		hub:   kubetest.New(t, kinds.Application, kinds.ApplicationSet, kinds.AppProject, statefulSet),
		space: kubetest.New(t, kinds.ControlPlane),
	}
	p.put(p.hub, configMap, `data: {resource.respectRBAC: normal}`)
	p.put(p.hub, kinds.AppProject.Named("argocd", "default"), `spec: {description: d}`)
	p.runArgoCD("3.5.0")
	p.register("prod", "prod", "https://prod.invalid")
	p.addApplication(`spec: {project: default}`)
	p.addSet("prod")
	p.addPlane(`spec: {writeConnectionSecretToRef: {name: s}}`)
	return p
}

func (p platform) put(store *kubetest.Store, ref kube.Ref, body string) {
	fields := kube.MergePatch(ref.New().Object, kubetest.Parse(p.t, body).Object)
	store.PutAs(kubetest.OtherManager, &kube.Object{Object: fields})
}

func (p platform) runArgoCD(version string) {
	p.put(p.hub, statefulSet.Named("argocd", "controller"), fmt.Sprintf(`{
		metadata: {labels: {app.kubernetes.io/component: application-controller}},
		spec: {template: {spec: {containers: [{name: c, image: "argocd:v%s@sha256:0"}]}}}}`, version))
}

func (p platform) register(secretName, name, server string) {
	secret := argocd.Registration{Name: name, Labels: map[string]string{"env": "prod"}}.Secret(kube.Secret.Named("argocd", secretName))
	kube.SetSecretValue(secret, "server", server)
	p.hub.PutAs(kubetest.OtherManager, secret)
}

func (p platform) addApplication(body string) {
	p.put(p.hub, kinds.Application.Named("argocd", "web"), body)
}
func (p platform) addPlane(body string) {
	p.put(p.space, kinds.ControlPlane.Named("default", "prod"), body)
}

func (p platform) addSet(env string) {
	p.put(p.hub, kinds.ApplicationSet.Named("argocd", env), `spec: {generators: [{clusters: {selector: {matchLabels: {env: `+env+`}}}}]}`)
}

func (p platform) run() []Finding {
	source := func(store kube.Store, server string) clusters.Source {
		return clusters.Source{Open: func() (kube.Store, clusters.Endpoint, error) { return store, clusters.Endpoint{Server: server}, nil }}
	}
	registry := clusters.NewRegistry(clusters.Config{HubNamespace: "argocd", Cloud: p.cloud, Sources: map[string]clusters.Source{
		clusters.ArgoCD: source(p.hub, "https://hub.invalid"),
		clusters.Spaces: source(p.space, "https://space.invalid"),
	}})
	return Run(p.t.Context(), argocd.NewHub(lifecycle.Manager{Clusters: registry}), Options{Groups: []string{"default"}})
}

func TestFindings(t *testing.T) {
	const (
		toPlane = `spec: {destination: {server: "https://space.invalid/apis/spaces.upbound.io/v1beta1/namespaces/default/controlplanes/a/k8s"}}`
		toHub   = `spec: {destination: {name: in-cluster}}`
	)
	cases := map[string]struct {
		change func(p platform)
		// want has the severity and check of each finding. The last finding's message has the phrase.
		want, phrase string
	}{
		"a healthy platform": {func(platform) {}, "", ""},
		"Spaces objects sent to the hub": {
			func(p platform) {
				p.addApplication(toHub + "\nstatus: {resources: [{group: spaces.upbound.io, status: OutOfSync}]}")
			},
			"error spaces_destination", "Application web",
		},
		"Spaces objects that the hub has accepted": {
			func(p platform) {
				p.addApplication(toHub + "\nstatus: {resources: [{group: spaces.upbound.io, status: Synced}]}")
			}, "", "",
		},
		"a selector that matches nothing": {func(p platform) { p.addSet("dev") }, "warning unmatched_selector", "env=dev"},
		"one name twice": {
			func(p platform) { p.register("copy", "prod", "https://other.invalid") }, "error duplicate_registration", `the name "prod"`,
		},
		"one URL twice, with a trailing slash": {
			func(p platform) { p.register("copy", "other", "https://prod.invalid/") }, "error duplicate_registration", "https://prod.invalid",
		},
		"names that are equal once normalised": {
			func(p platform) { p.register("copy", "Prod", "https://other.invalid") }, "error name_collision", `become "prod"`,
		},
		"a missing project": {func(p platform) { p.addApplication(`spec: {project: team}`) }, "error missing_project", `"team"`},
		"no default project, with the worst finding first": {
			func(p platform) { p.hub.Remove(kinds.AppProject.Named("argocd", "default")) },
			"error missing_project, warning missing_project", "There is no AppProject",
		},
		"an AddOn in a plane": {
			func(p platform) {
				p.addApplication(toPlane + "\nstatus: {resources: [{group: pkg.upbound.io, kind: AddOn, name: x}]}")
			},
			"warning rbac_ceiling", "AddOn x",
		},
		"a binding that a plane has refused": {
			func(p platform) {
				p.addApplication(toPlane + "\nstatus: {operationState: {syncResult: {resources: " +
					"[{kind: RoleBinding, name: x, status: SyncFailed, message: permissions not currently held}]}}}")
			},
			"error rbac_ceiling", "RoleBinding x",
		},
		"3.2 without the Pod exclusion": {func(p platform) { p.runArgoCD("3.2.6") }, "error pod_exclusion", "3.2.6"},
		"3.1 is only warned of":         {func(p platform) { p.runArgoCD("3.1.0") }, "warning pod_exclusion", "3.1.0"},
		"3.2 with the Pod exclusion": {
			func(p platform) {
				p.runArgoCD("3.2.6")
				p.hub.Edit(configMap, `data: {resource.exclusions: "[{kinds: [Pod]}]"}`)
			}, "", "",
		},
		"version 2 tracks by label": {func(p platform) { p.runArgoCD("2.14.0") }, "warning hub_settings", "track by annotation"},
		"no respectRBAC": {
			func(p platform) { p.hub.Edit(configMap, `data: {resource.respectRBAC: null}`) }, "error hub_settings", "respectRBAC",
		},
		"no argocd-cm": {func(p platform) { p.hub.Remove(configMap) }, "warning hub_settings", "has no argocd-cm"},
		"no sign of Argo CD": {
			func(p platform) {
				p.hub.Remove(configMap)
				p.hub.Remove(kinds.AppProject.Named("argocd", "default"))
				p.hub.Remove(kinds.Application.Named("argocd", "web"))
			}, "error hub_settings, warning missing_project", "no AppProject",
		},
		"no connection secret": {func(p platform) { p.addPlane(`spec: {class: small}`) }, "warning connection_secret", "default/prod"},
		"a connection secret elsewhere": {
			func(p platform) { p.addPlane(`spec: {writeConnectionSecretToRef: {namespace: other}}`) },
			"error connection_secret",
			"namespace other",
		},
		"a verb missing on the hub": {
			func(p platform) { p.hub.Fail(kubetest.Verbs(kubetest.Review).Of("patch secrets"), forbidden) },
			"error hub_permissions", "may not patch secrets",
		},
		"a verb missing in the Space": {
			func(p platform) { p.space.Fail(kubetest.Verbs(kubetest.Review).Of("delete controlplanes"), forbidden) },
			"error spaces_permissions", "may not delete controlplanes",
		},
		"a forbidden read is unchecked": {
			func(p platform) { p.space.Fail(kubetest.Verbs(kubetest.List), forbidden) }, "unchecked connection_secret", "no role",
		},
		"an outage is an error": {
			func(p platform) { p.space.Fail(kubetest.Verbs(kubetest.List), apierrors.NewServiceUnavailable("down")) },
			"error connection_secret", "down",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			p := newPlatform(t)
			c.change(p)
			findings := p.run()
			got := kube.MapSlice(findings, func(f Finding) string { return string(f.Severity) + " " + f.Check })
			if diff := cmp.Diff(c.want, strings.Join(got, ", ")); diff != "" {
				t.Fatalf("(-want +got):\n%s\n%v", diff, findings)
			}
			if last := len(findings) - 1; last >= 0 && !strings.Contains(findings[last].Message, c.phrase) {
				t.Errorf("the message %q lacks %q", findings[last].Message, c.phrase)
			}
		})
	}
}

func TestRemedyUnderTheOperatorNamesItsObject(t *testing.T) {
	p := newPlatform(t)
	p.hub.Edit(configMap, `{metadata: {ownerReferences: [{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, name: gitops, uid: u}]}, data: null}`)
	want := []string{"Set resource.respectRBAC: normal in spec.extraConfig of ArgoCD argocd/gitops."}
	if diff := cmp.Diff(want, kube.MapSlice(p.run(), func(f Finding) string { return f.Remedy })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCloudIsAskedOnlyWhatItServes(t *testing.T) {
	p := newPlatform(t)
	p.cloud = &clusters.CloudAccount{}
	p.put(p.space, kinds.ControlPlane.Named("default", "no-secret"), `spec: {class: small}`)
	for _, want := range []Severity{Unchecked, Error} {
		if want == Error {
			p.space.Fail(kubetest.Verbs(kubetest.List), forbidden)
		}
		if found := p.run(); len(found) != 1 || found[0].Check != "spaces_permissions" || found[0].Severity != want {
			t.Errorf("got %+v, want one %s finding about permissions", found, want)
		}
	}
}
