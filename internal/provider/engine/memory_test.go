package engine

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Private state is a released format, so this text must stay readable.
func TestPrivateStateStaysReadable(t *testing.T) {
	const stored = `{"server":{"url":"https://a","ca":"01","namespace":"argocd"},"elsewhere":{"server":{"url":"https://b"},"namesake":true},"deleting":true,
		"respellings":{"uid":["0a"]}}`
	want := memory{
		Server:      clusters.Address{URL: "https://a", CA: "01", Namespace: "argocd"},
		Elsewhere:   &elsewhere{Server: clusters.Address{URL: "https://b"}, Namesake: true},
		Deleting:    true,
		Respellings: lifecycle.Respellings{"uid": {"0a"}},
	}
	var got memory
	if err := json.Unmarshal([]byte(stored), &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAMovedConnectionNamesWhatDiffers(t *testing.T) {
	before := clusters.Address{URL: "https://a", CA: "01", Namespace: "argocd"}
	for want, now := range map[string]clusters.Address{
		"https://a. The connection for cluster \"argocd\" now leads to https://b.": {URL: "https://b", CA: "02", Namespace: "argocd"},
		"https://a (CA digest 01). The connection for cluster \"argocd\" now leads to https://a (CA digest 02).": {
			URL: "https://a", CA: "02", Namespace: "argocd"},
		"https://a (Argo CD in namespace argocd). The connection for cluster \"argocd\" now leads to https://a (Argo CD in namespace cd).": {
			URL: "https://a", CA: "01", Namespace: "cd"},
	} {
		at := location{cluster: "argocd", before: before, now: now}
		if got := at.explain("Application web"); !at.moved() || got != "The Application web was last seen on "+want {
			t.Errorf("moved is %t, with %q", at.moved(), got)
		}
	}
}
