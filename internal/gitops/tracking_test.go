package gitops

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func FuzzTrackingID(f *testing.F) {
	for _, seed := range []string{"root:/Secret:argocd/x", "ns_app:rbac.authorization.k8s.io/ClusterRole:/system:a", "", "::", "a:b:c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if id, ok := parseTrackingID(text); ok && fmt.Sprintf("%s:%s/%s:%s/%s", id.app, id.group, id.kind, id.namespace, id.name) != text {
			t.Errorf("%q parses as %+v", text, id)
		}
	})
}

func TestTrackedByAgreesWithTheHandOver(t *testing.T) {
	const (
		byArgoCD   = `managedFields: [{manager: argocd-controller, operation: Apply, fieldsV1: {"f:data": {}}}]`
		labelled   = `labels: {app.kubernetes.io/instance: root}`
		copiedID   = `annotations: {argocd.argoproj.io/tracking-id: "root:/ConfigMap:team/original"}`
		listed     = `{kind: ConfigMap, namespace: team, name: a}`
		notTracked = "is not tracked by Argo CD or Fleet"
	)
	type outcome struct{ TrackedBy, Refusal string }
	for name, c := range map[string]struct {
		metadata, inApplication string
		noHub                   bool
		want                    outcome
	}{
		"no marks": {want: outcome{"", notTracked}},
		"its own id": {
			metadata: `annotations: {argocd.argoproj.io/tracking-id: "root:/ConfigMap:team/a"}`, want: outcome{"Argo CD Application root", ""}},
		"a copied id": {metadata: copiedID, want: outcome{"", "has another object's tracking annotation"}},
		"a copied id where Argo CD goes by label": {
			metadata: copiedID + "," + labelled + "," + byArgoCD, inApplication: listed, want: outcome{"Argo CD", ""}},
		"a label whose Application lists it": {metadata: labelled + "," + byArgoCD, inApplication: listed, want: outcome{"Argo CD", ""}},
		"a tracking label of the hub's choice": {
			metadata: "labels: {example.com/app: root}," + byArgoCD, inApplication: listed, want: outcome{"Argo CD", ""}},
		"a label that a Helm chart has set":       {metadata: labelled, inApplication: listed, want: outcome{"", notTracked}},
		"a label whose Application has let it go": {metadata: labelled + "," + byArgoCD, want: outcome{"", notTracked}},
		"a label, after it has left Git": {
			metadata: labelled + "," + byArgoCD, inApplication: `{kind: ConfigMap, namespace: team, name: a, requiresPruning: true}`,
			want: outcome{"", notTracked}},
		"a label, and no hub to ask": {metadata: labelled + "," + byArgoCD, noHub: true, want: outcome{lifecycle.UnconfirmedTracker, notTracked}},
		"Fleet's release": {
			metadata: `annotations: {objectset.rio.cattle.io/id: x, meta.helm.sh/release-name: web}`, want: outcome{"Fleet release web", ""}},
		"a Helm release that is not Fleet's":      {metadata: `annotations: {meta.helm.sh/release-name: web}`, want: outcome{"", notTracked}},
		"an object of another Rancher controller": {metadata: `annotations: {objectset.rio.cattle.io/id: x}`, want: outcome{"", notTracked}},
	} {
		t.Run(name, func(t *testing.T) {
			registry, hub := clusterstest.New(t)
			if c.noHub {
				registry = clusterstest.Registry(nil)
			}
			hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: root},
			  status: {resources: [` + c.inApplication + `]}}`)
			obj := kubetest.Parse(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, name: a, `+c.metadata+`}}`)
			tracker := Tracker{HubNamespace: clusterstest.HubNamespace}
			got := outcome{TrackedBy: tracker.TrackedBy(t.Context(), registry.Snapshot(), obj)}
			if verdict := tracker.JudgeTracking(t.Context(), registry.Snapshot(), obj); verdict.State != readiness.Ready {
				got.Refusal = verdict.Reason
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
