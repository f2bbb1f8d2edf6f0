package argocd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestWhichEditsOfCombinedGeneratorsDropApplications(t *testing.T) {
	const (
		list     = "{list: {elements: [{name: a, suffix: one, version: first}]}}"
		merged   = "{merge: {mergeKeys: [name], generators: [{clusters: {}}, " + list + "]}}"
		matrix   = "{matrix: {generators: [{clusters: {}}, " + list + "]}}"
		selected = `{matrix: {generators: [{git: {}}, {clusters: {selector: {matchLabels: {env: "{{.one}}"}}}}]}}`
	)
	for reason, c := range map[string]struct {
		generators, old, edited string
		drops                   bool
	}{
		"a merged list names it anew":     {merged, "one", "two", true},
		"or only gives another version":   {merged, "first", "second", false},
		"or gains an element":             {merged, "elements: [", "elements: [{name: b, suffix: two}, ", true},
		"a matrix loses an element":       {matrix, "one", "two", true},
		"or gains one":                    {matrix, "elements: [", "elements: [{suffix: two}, ", false},
		"or has another version":          {matrix, "first", "second", false},
		"a templated selector changes":    {selected, "one", "two", true},
		"a list beside two cluster lists": {"{matrix: {generators: [{clusters: {}}, {clusters: {}}]}}, " + list, "one", "two", true},
		"Go templates are turned off":     {"{clusters: {}}", "goTemplate: true", "goTemplate: false", true},
	} {
		t.Run(reason, func(t *testing.T) {
			hub, store := hubWithApplication(t)
			text := fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: set}, spec: {
  goTemplate: true, generators: [%s], template: {metadata: {name: "{{.name}}-{{.suffix}}"}, spec: {destination: {name: "{{.name}}"}}}}}`,
				c.generators)
			live := store.Put(text)
			store.PutAs(kubetest.OtherManager, argocd.Registration{Name: "a"}.Secret(kube.Secret.Named("argocd", "a")))
			store.Put(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, spec: {destination: {name: a}},
  metadata: {namespace: argocd, name: a-one, finalizers: [%s], ownerReferences:
    [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: set, controller: true, uid: %s}]}}`, cascade, live.GetUID()))
			apps, err := hub.DroppedBy(t.Context(), live, kubetest.Parse(t, strings.Replace(text, c.old, c.edited, 1)))
			if err != nil || (len(apps) > 0) != c.drops {
				t.Errorf("got %d Applications and the error %v", len(apps), err)
			}
		})
	}
}
