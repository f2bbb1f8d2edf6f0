package inventory_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/inventory"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const (
	argoCD   = "argocd-controller"
	planeURL = "https://space.invalid/apis/spaces.upbound.io/v1beta1/namespaces/team/controlplanes/prod/k8s"
	// digestOfUs is what a group holds for the owner "us".
	digestOfUs = "79adb2a2fce5c6ba215fe5f27f532d4e"
)

var errForbidden = kube.StatusError(http.StatusForbidden, "no right")

type platform struct {
	*testing.T
	*kubetest.Store
	registry *clusters.Registry
}

func newPlatform(t *testing.T) platform {
	registry, store := clusterstest.New(t)
	p := platform{t, store, registry}
	p.put("kubectl", kinds.AppProject.Named("argocd", "default"), "{}")
	return p
}

func (p platform) put(manager string, ref kube.Ref, fields string) {
	obj := ref.New()
	wrapped := kubetest.Parse(p.T, "{apiVersion: v1, kind: Any, metadata: {name: any}, fields: "+fields+"}")
	obj.Object = kube.MergePatch(obj.Object, kube.Map(wrapped.Object, "fields"))
	p.PutAs(manager, obj)
}

func app(name string) kube.Ref { return kinds.Application.Named("argocd", name) }

func (p platform) register(manager, secret, name, server, metadata string) {
	encode := base64.StdEncoding.EncodeToString
	p.put(manager, kube.Secret.Named("argocd", secret), fmt.Sprintf(
		"{metadata: {labels: {argocd.argoproj.io/secret-type: cluster}, %s}, data: {name: %q, server: %q}}",
		metadata, encode([]byte(name)), encode([]byte(server))))
}

func (p platform) take(filter inventory.Filter) (inventory.Report, error) {
	return inventory.Take(p.Context(), lifecycle.Manager{Clusters: p.registry}, filter)
}

// lines has the kind, id, class, owner, unfinished write and tracker of each entry.
func (p platform) lines(filter inventory.Filter) []string {
	p.Helper()
	report, err := p.take(filter)
	if err != nil {
		p.Fatal(err)
	}
	return kube.MapSlice(report.Entries, func(e inventory.Entry) string {
		owner := ""
		if e.Owner != nil {
			owner = "@" + *e.Owner
		}
		return strings.Join(strings.Fields(fmt.Sprintln(e.Kind, e.ID, e.ManagedBy, owner, e.Unfinished, e.TrackedBy)), " ")
	})
}

func (p platform) equal(got, want any) {
	p.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		p.Errorf("(-want +got):\n%s", diff)
	}
}

func only(kinds ...inventory.Kind) inventory.Filter { return inventory.Filter{Kinds: kinds} }

func TestClasses(t *testing.T) {
	const tracked = "argocd.argoproj.io/tracking-id: 'root:argoproj.io/Application:argocd/a'"
	for name, c := range map[string]struct{ manager, annotations, want string }{
		"by hand":                 {"kubectl", "", "other"},
		"ours":                    {kube.FieldManager, "idp-bridge.io/owner: us", "terraform @us"},
		"with no owner mark":      {kube.FieldManager, "a: b", "terraform"},
		"through Argo CD's API":   {"argocd-server", "idp-bridge.io/owner: ''", "terraform @"},
		"an erased mark":          {"argocd-server", "idp-bridge.io/owner: <erased>", "other"},
		"a killed create":         {"argocd-server", "idp-bridge.io/unfinished-create: us", "terraform @us create"},
		"a failed update":         {kube.FieldManager, "idp-bridge.io/owner: us, idp-bridge.io/unfinished-update: 'true'", "terraform @us update"},
		"held with no owner mark": {kube.FieldManager, "idp-bridge.io/held-by.x: us", "terraform @us"},
		"left in place":           {kube.FieldManager, "idp-bridge.io/owner: us, idp-bridge.io/held-by.nobody: us", "other"},
		"in Git":                  {argoCD, tracked, "gitops Argo CD Application root"},
		"in Git, with its mark":   {argoCD, tracked + ", idp-bridge.io/owner: us", "gitops Argo CD Application root"},
		"in both":                 {kube.FieldManager, tracked + ", idp-bridge.io/owner: us", "both @us Argo CD Application root"},
		"a copied tracking id":    {"kubectl", strings.Replace(tracked, "/a'", "/b'", 1), "other"},
		"in Fleet":                {"fleetagent", "objectset.rio.cattle.io/id: x, meta.helm.sh/release-name: r", "gitops Fleet release r"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlatform(t)
			p.put(c.manager, app("a"), "{metadata: {annotations: {"+c.annotations+"}}, spec: {project: default}}")
			p.equal(p.lines(only(inventory.Application)), []string{"application a " + c.want})
		})
	}
}

func TestTrackingByLabelCostsNoRequestForAnObject(t *testing.T) {
	requests := map[int]int{}
	for _, count := range []int{1, 20} {
		p := newPlatform(t)
		var resources []string
		for i := range count {
			for _, name := range []string{fmt.Sprint("listed-", i), fmt.Sprint("pruned-", i)} {
				p.put(argoCD, app(name), "{metadata: {labels: {app.kubernetes.io/instance: root}}}")
				resources = append(resources, fmt.Sprintf(
					"{group: argoproj.io, kind: Application, namespace: argocd, name: %s, requiresPruning: %t}", name, name[0] == 'p'))
			}
			p.put(argoCD, app(fmt.Sprint("helm-", i)), fmt.Sprintf("{metadata: {labels: {app.kubernetes.io/instance: chart-%d}}}", i))
		}
		p.put("kubectl", app("root"), "{status: {sync: {status: OutOfSync}, resources: ["+strings.Join(resources, ", ")+"]}}")
		p.ClearLog()
		inGit := p.lines(inventory.Filter{ManagedBy: []inventory.ManagedBy{inventory.GitOps}})
		p.equal(len(inGit), count)
		p.equal(inGit[0], "application listed-0 gitops Argo CD Application root")
		requests[count] = len(p.Log(kubetest.Verbs(kubetest.Get, kubetest.List)))
	}
	if requests[1] == 0 || requests[1] != requests[20] {
		t.Errorf("the requests for each size: %v", requests)
	}
}

func TestAnObjectThatTheProviderOnlyNudgesIsNotInTerraform(t *testing.T) {
	p := newPlatform(t)
	p.put("kubectl", app("a"), "{spec: {project: default}}")
	_, err := p.Patch(p.Context(), app("a"), kube.Fields{
		"metadata": kube.Fields{"annotations": kube.Fields{kinds.RefreshAnnotation: "normal"}}, "operation": kube.Fields{"sync": kube.Fields{"prune": true}},
	})
	p.equal(err, nil)
	p.equal(p.lines(only(inventory.Application)), []string{"application a other"})
}

func TestAMarkThatAControllerHasCopiedDoesNotCount(t *testing.T) {
	p := newPlatform(t)
	p.register("external-secrets", "edge", "edge", "https://edge.invalid", "annotations: {idp-bridge.io/owner: us}, "+
		"ownerReferences: [{apiVersion: external-secrets.io/v1, kind: ExternalSecret, name: edge, uid: '1', controller: true}]")
	p.equal(p.lines(only(inventory.Registration)), []string{"registration edge other"})
}

func TestAnObjectHasLeftGitOnlyIfItsApplicationCouldReadGit(t *testing.T) {
	for tracking, metadata := range map[string]string{
		"label":      "labels: {app.kubernetes.io/instance: root}",
		"annotation": "annotations: {argocd.argoproj.io/tracking-id: 'root:argoproj.io/Application:argocd/a'}",
	} {
		for status, want := range map[string]string{"OutOfSync": "other", "Unknown": "gitops Argo CD Application root"} {
			t.Run(tracking+" "+status, func(t *testing.T) {
				p := newPlatform(t)
				p.put(argoCD, app("a"), "{metadata: {"+metadata+"}}")
				p.put("kubectl", app("root"), "{status: {sync: {status: "+status+"}, resources: "+
					"[{group: argoproj.io, kind: Application, namespace: argocd, name: a, requiresPruning: true}]}}")
				p.equal(p.lines(only(inventory.Application))[0], "application a "+want)
			})
		}
	}
}

func populated(t *testing.T) platform {
	p := newPlatform(t)
	p.put(kube.FieldManager, kube.Namespace.Named("", "team"),
		"{metadata: {labels: {spaces.upbound.io/group: 'true', idp-bridge.io/owner: "+digestOfUs+"}}}")
	p.put(kube.FieldManager, kube.Namespace.Named("", "unknown"), "{metadata: {labels: {spaces.upbound.io/group: 'true', idp-bridge.io/owner: abc}}}")
	p.put(kube.FieldManager, kinds.ControlPlane.Named("team", "prod"),
		"{metadata: {labels: {env: prod}, annotations: {idp-bridge.io/unfinished-create: us}}}")
	p.register("spaces", "prod", "team/prod", planeURL, "")
	p.register("argocd-server", "edge", "edge", "https://edge.invalid", "annotations: {idp-bridge.io/credentials-digest: x}")
	p.put("argocd-server", app("boot"), "{metadata: {annotations: {idp-bridge.io/bootstrap: 'https://edge.invalid'}}}")
	p.put(kube.FieldManager, kinds.ApplicationSet.Named("argocd", "set"), "{metadata: {annotations: {idp-bridge.io/owner: them}}}")
	p.put("sets", app("child"), fmt.Sprintf(
		"{metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, uid: %s, controller: true}]}}",
		p.Object(kinds.ApplicationSet.Named("argocd", "set")).GetUID()))
	return p
}

func TestFilters(t *testing.T) {
	const (
		team, unknown = "group team terraform @us", "group unknown terraform @sha256:abc"
		plane, edge   = "control_plane team/prod terraform @us create", "registration edge terraform"
		project, set  = "project default other", "application_set set terraform @them"
		boot          = "application boot terraform"
	)
	for name, c := range map[string]struct {
		filter inventory.Filter
		want   []string
	}{
		"none":       {inventory.Filter{}, []string{team, unknown, plane, edge, project, set, boot}},
		"owners":     {inventory.Filter{Owners: []string{"them", ""}}, []string{edge, set, boot}},
		"unfinished": {inventory.Filter{Unfinished: new(true)}, []string{plane}},
		"selector":   {inventory.Filter{Selector: labels.SelectorFromSet(labels.Set{"env": "prod"})}, []string{plane}},
		"group":      {inventory.Filter{Group: "unknown"}, []string{unknown, edge, project, set, boot}},
		"generated": {
			inventory.Filter{Kinds: []inventory.Kind{inventory.Registration, inventory.Application}, Generated: true},
			[]string{edge, "registration team/prod terraform @us", boot, "application child terraform @them"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := populated(t)
			p.equal(p.lines(c.filter), c.want)
		})
	}
}

func TestTotalsAndImports(t *testing.T) {
	p := populated(t)
	report, err := p.take(inventory.Filter{Generated: true})
	p.equal(err, nil)
	all, byKind, byOwner := report.Totals()
	p.equal(all, inventory.Totals{Total: 9, Terraform: 8, Other: 1, Unfinished: 1})
	p.equal(byKind["project"], inventory.Totals{Total: 1, Other: 1})
	p.equal(byOwner["us"], inventory.Totals{Total: 3, Terraform: 3, Unfinished: 1})
	p.equal(byOwner[""], inventory.Totals{Total: 2, Terraform: 2})
	p.equal(kube.MapSlice(report.Entries[7:], func(e inventory.Entry) []string { return []string{string(e.ImportAs), e.ImportID, e.GeneratedBy} }),
		[][]string{{"registration", "edge", ""}, {"", "", "ApplicationSet argocd/set"}})
}

func TestAListThatFailsIsNotEmpty(t *testing.T) {
	for _, kind := range []string{"Namespace", "ControlPlane", "Secret", "AppProject", "ApplicationSet", "Application"} {
		for _, failure := range []error{errForbidden, kubetest.ErrUnavailable} {
			p := populated(t)
			p.Fail(kubetest.Verbs(kubetest.List).Of(kind), failure)
			if _, err := p.take(inventory.Filter{}); kube.Classify(err) != kube.Classify(failure) {
				t.Errorf("with %q for each %s, got %v", failure, kind, err)
			}
		}
	}
}

func TestGaps(t *testing.T) {
	inSpace := []inventory.Kind{inventory.ControlPlane, inventory.Group}
	onHub := []inventory.Kind{inventory.Application, inventory.ApplicationSet, inventory.Project, inventory.Registration}
	for name, c := range map[string]struct {
		arrange func(*platform)
		want    []inventory.Kind
	}{
		"no Spaces":  {func(p *platform) { p.StopServing(kinds.ControlPlane) }, inSpace},
		"no Argo CD": {func(p *platform) { p.StopServing(kinds.Application) }, onHub},
		"no connection": {func(p *platform) {
			p.registry = clusterstest.Registry(map[string]kube.Store{clusters.ArgoCD: p.Store})
		}, inSpace},
		"a wrong namespace": {func(p *platform) { p.Remove(kinds.AppProject.Named("argocd", "default")) }, onHub},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlatform(t)
			c.arrange(&p)
			report, err := p.take(inventory.Filter{})
			p.equal(err, nil)
			p.equal(slices.Sorted(maps.Keys(report.Gaps)), c.want)
			if _, err := p.take(only(c.want[0])); err == nil {
				t.Error("a kind that was asked for by name is missing, with no error")
			}
		})
	}
}

func TestAnIdentityWithFewRightsIsToldWhatItMisses(t *testing.T) {
	p := populated(t)
	hook := p.Before(kubetest.Verbs(kubetest.List).Of("Application"), func(r kubetest.Request) error {
		if r.Namespace == "" {
			return errForbidden
		}
		return nil
	})
	report, err := p.take(only(inventory.Application))
	p.equal([]any{err, len(report.Entries), strings.Contains(report.Gaps[inventory.Application], "only namespace")}, []any{nil, 1, true})

	hook.Remove()
	p.Fail(kubetest.Verbs(kubetest.List).Of("Application"), errForbidden)
	report, err = p.take(only(inventory.ControlPlane))
	p.equal([]any{err, len(report.Entries), strings.Contains(report.Gaps[inventory.ControlPlane], "tracking by label")}, []any{nil, 1, true})
}
