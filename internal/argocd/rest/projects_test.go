package rest

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestProjectWrites(t *testing.T) {
	const tokens = `[{"iat":1,"id":"ci"}]`
	live := ok(`{"metadata":{"name":"team","namespace":"argocd","uid":"1","resourceVersion":"7"},
		"spec":{"roles":[{"name":"ci","jwtTokens":` + tokens + `}]},"status":{"jwtTokensByRole":{"ci":{"items":` + tokens + `}}}}`)
	client, writes := recordWrites(t, live, live)
	ref := kinds.AppProject.Named("argocd", "team")
	if _, err := client.Create(t.Context(), ref.New()); err != nil {
		t.Fatal(err)
	}
	spec := kube.Fields{"roles": []any{kube.Fields{"name": "ci", "description": "new"}}}
	if _, err := client.Patch(t.Context(), ref, kube.Fields{"metadata": kube.Fields{"resourceVersion": "6"}, "spec": spec}); err != nil {
		t.Fatal(err)
	}
	wantWrites(t, writes,
		write{"POST /projects", kube.Fields{"project": ref.New().Object}},
		write{"PUT /projects/team?", kube.Fields{"project": kube.Fields{
			"apiVersion": ref.APIVersion, "kind": ref.Kind, "spec": spec,
			"metadata": kube.Fields{"name": "team", "namespace": "argocd", "uid": "1", "resourceVersion": "6"},
			"status":   kube.Fields{"jwtTokensByRole": kube.Fields{"ci": kube.Fields{"items": []any{kube.Fields{"iat": 1.0, "id": "ci"}}}}},
		}}})
}

func TestListAcrossNamespaces(t *testing.T) {
	both := ok(`{"items":[` + appJSON + `,{"metadata":{"name":"web","namespace":"team"}}]}`)
	client, _ := script{"GET /applications?appNamespace=": both, "GET /applicationsets?appsetNamespace=": both}.client(t)
	for _, kind := range []kube.Type{kinds.Application, kinds.ApplicationSet} {
		found, _, err := client.List(t.Context(), kube.Query{Type: kind})
		if err != nil || len(found) != 2 || kube.RefOf(found[1]) != kind.Named("team", "web") {
			t.Errorf("got %v, %v, want the %s of both namespaces", found, err, kind.Kind)
		}
	}
}

func TestANamespaceThatArgoCDDoesNotServeFailsAtOnce(t *testing.T) {
	client, _ := script{"GET /applications/web?appNamespace=team": grpcError(500, 2, "namespace 'team' is not permitted")}.client(t)
	_, err := client.Get(t.Context(), kinds.Application.Named("team", "web"))
	if err == nil || kube.Classify(err) == kube.Transient || !strings.Contains(err.Error(), "application.namespaces") {
		t.Errorf("got %v, want a lasting error that names the setting", err)
	}
}
