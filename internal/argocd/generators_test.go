package argocd_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestWhichApplicationsAreMadeForACluster(t *testing.T) {
	const (
		namespace = "spec:\n  destination:\n    namespace: {{ .name }}-apps\n"
		both      = "pr-1-addon pr-12-addon"
	)
	for reason, c := range map[string]struct{ patch, cluster, want string }{
		"a namespace redirects nothing":    {namespace, "pr-1", "pr-1-addon"},
		"so a cluster may have none":       {namespace, "pr-2", ""},
		"also under a condition":           {"{{- if .values.own }}\n" + namespace + "{{- end }}\n", "pr-2", ""},
		"a server does":                    {namespace + "    server: {{ .values.to }}\n", "pr-2", both},
		"so does a name":                   {"spec: {destination: {name: other}}", "pr-2", both},
		"and so may a computed field":      {namespace + "    {{ .values.more }}\n", "pr-2", both},
		"or a computed destination":        {"spec:\n  destination: {{ toJson .to }}", "pr-2", both},
		"or the other branch":              {"{{if .a}}\nspec: {destination: {name: b}}\n{{else}}\n" + namespace + "{{end}}", "pr-2", both},
		"then a name counts as whole word": {"spec: {destination: {name: other}}", "pr-1", "pr-1-addon"},
	} {
		set := kubetest.Parse(t, fmt.Sprintf(
			`spec: {generators: [{clusters: {}}], template: {spec: {destination: {server: "{{.server}}"}}}, templatePatch: %q}`, c.patch))
		apps := kube.MapSlice([]string{"pr-1", "pr-12"}, func(name string) *kube.Object {
			return kubetest.Parse(t, fmt.Sprintf(`{metadata: {name: %s-addon}, spec: {destination: {server: "https://%[1]s.invalid"}}}`, name))
		})
		secret := argocd.Registration{Name: c.cluster}.Secret(kube.Secret.Named("argocd", c.cluster))
		kube.SetSecretValue(secret, "server", "https://"+c.cluster+".invalid")
		got := strings.Join(kube.MapSlice(argocd.MadeFor(secret, set, apps), (*kube.Object).GetName), " ")
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", reason, diff)
		}
	}
}

func TestAnotherGeneratorCanAimAClustersApplicationsElsewhere(t *testing.T) {
	const elsewhere = `{list: {elements: [{server: "https://b.invalid"}]}}`
	for generator, made := range map[string]int{
		"{matrix: {generators: [{clusters: {}}, {list: {elements: [{app: web}]}}]}}":      0,
		"{matrix: {generators: [{clusters: {}}, {clusters: {}}]}}":                        1,
		"{matrix: {generators: [" + elsewhere + ", {clusters: {}}]}}":                     1,
		"{merge: {mergeKeys: [name], generators: [{clusters: {}}, " + elsewhere + "]}}":   1,
		"{merge: {mergeKeys: [server], generators: [{clusters: {}}, " + elsewhere + "]}}": 0,
	} {
		set := kubetest.Parse(t, fmt.Sprintf(`spec: {generators: [%s], template: {spec: {destination: {server: "{{.server}}"}}}}`, generator))
		app := kubetest.Parse(t, `{metadata: {name: web}, spec: {destination: {server: "https://b.invalid"}}}`)
		secret := argocd.Registration{Name: "a"}.Secret(kube.Secret.Named("argocd", "a"))
		if got := len(argocd.MadeFor(secret, set, []*kube.Object{app})); got != made {
			t.Errorf("%s: got %d Applications", generator, got)
		}
	}
}
