package bundle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/mappingtest"
)

func object(kind, name, more string) string {
	apiVersion, kind, _ := strings.Cut(kind, " ")
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, %s}\n", apiVersion, kind, name, more)
}

func configMap(name, more string) string { return object("v1 ConfigMap", name, more) }

func parse(t *testing.T, namespace string, documents ...string) Text {
	t.Helper()
	text, err := Parse(strings.Join(documents, "---\n"), namespace)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func keys(items []Item) string {
	return strings.Join(kube.MapSlice(items, func(item Item) string { return item.Key }), " ")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	a, b := configMap("a", "")+"data:\n  text: |\n    ---\n    two\n", configMap("b", "")
	clean := a + "---\n" + b
	manifests := func(t *testing.T, text string) []string {
		return kube.MapSlice(parse(t, "", text).Items, func(item Item) string { return item.Manifest })
	}
	for name, text := range map[string]string{
		"CRLF":                        strings.ReplaceAll(clean, "\n", "\r\n"),
		"a byte order mark":           "\ufeff---\n" + clean,
		"two such files, joined":      "\ufeff" + a + "---\n\ufeff" + b + "\ufeff---\n",
		"a trailing marker":           clean + "---",
		"helm template":               "---\n# Source: a.yaml\n" + a + "---\n# Source: empty.yaml\n\n---\n# Source: b.yaml\n" + b,
		"a comment after the marker":  a + "--- # b\n" + b,
		"end markers and a directive": "%YAML 1.1\n---\n" + a + "...\n---\n" + b + "...\n",
		"null documents":              "null\n---\n" + clean + "---\n{}\n",
		"JSON on the marker's line":   a + `--- {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`,
		"a List":                      a + "---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}]}",
		"an empty List":               clean + "---\n{apiVersion: v1, kind: List, items: null}",
	} {
		t.Run(name, func(t *testing.T) { mappingtest.Expect(t, manifests(t, clean), manifests(t, text)) })
	}
	if got := len(manifests(t, clean)); got != 2 {
		t.Errorf("the clean text has %d objects", got)
	}
}

func TestAnErrorNamesTheDocumentAndItsLine(t *testing.T) {
	for wrong, want := range map[string]string{
		"kind: A\n  b: [\n":                                                "yaml: line 7",
		"apiVersion: v1\nkind: ConfigMap\n":                                "needs apiVersion, kind and metadata.name",
		configMap("a", "namespace: web"):                                   "ConfigMap web/a is in document 1 (line 1) too",
		object("v1 Secret", "s", "") + "stringData: {key: hunter2}\n":      "write it with idp_secret",
		configMap("b", "annotations: {argocd.argoproj.io/sync-wave: one}"): `the wave "one" is not a whole number`,
		"{apiVersion: batch/v1, kind: Job, metadata: {generateName: j-}}":  "give it a name",
		"{apiVersion: v1, kind: List, items: [3]}":                         ", item 1: the manifest needs",
		"- a\n": "not the YAML of an object",
	} {
		_, err := Parse(configMap("a", "")+"---\n# Source: b.yaml\n"+wrong, "web")
		if err == nil || !strings.HasPrefix(err.Error(), "document 2 (line 6)") || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", wrong, err, want)
		}
	}
}

func TestNamespaceGoesOnlyWhereOneIsNeeded(t *testing.T) {
	text := parse(t, "web", configMap("a", ""), configMap("b", "namespace: other"), object("v1 Secret", "s", "")+"data: {}\n",
		object("rbac.authorization.k8s.io/v1 ClusterRole", "r", ""), object("example.com/v1 Zone", "z", ""),
		object("apiextensions.k8s.io/v1 CustomResourceDefinition", "zones.example.com", "")+"spec: {group: example.com, scope: Cluster, names: {kind: Zone}}\n")
	mappingtest.Expect(t, []string{"web", "other", "web", "", "", ""},
		kube.MapSlice(text.Items, func(item Item) string { return item.Declared.GetNamespace() }))
	mappingtest.Expect(t, "ConfigMap/a ConfigMap/other/b Secret/s ClusterRole.rbac.authorization.k8s.io/r", keys(text.Items[:4]))
}

func TestOrder(t *testing.T) {
	annotated := func(name, annotations string) string { return configMap(name, "annotations: {"+annotations+"}") }
	text := parse(t, "",
		annotated("after", "helm.sh/hook: 'post-install,post-upgrade'"), annotated("ten", "argocd.argoproj.io/sync-wave: '10'"),
		annotated("two", "argocd.argoproj.io/sync-wave: '2'"), configMap("a", ""), annotated("test", "helm.sh/hook: test"), configMap("b", ""),
		annotated("uninstall", "helm.sh/hook: pre-delete"), annotated("minus", "argocd.argoproj.io/sync-wave: '-1'"),
		annotated("before", "argocd.argoproj.io/hook: PreSync"), object("v1 Namespace", "last", "annotations: {argocd.argoproj.io/sync-wave: '9'}"))
	mappingtest.Expect(t, []string{
		"Namespace/last", "ConfigMap/before", "ConfigMap/minus", "ConfigMap/a ConfigMap/b", "ConfigMap/two", "ConfigMap/ten", "ConfigMap/after",
	}, kube.MapSlice(inWaves(text.Items), keys))
	mappingtest.Expect(t, []string{"ConfigMap/test", "ConfigMap/uninstall"}, text.Skipped)
}

func TestAnObjectIsPairedByWhatItIs(t *testing.T) {
	prior := parse(t, "", configMap("named", "namespace: web"), configMap("elsewhere", "namespace: old"), object("example.com/v1 Zone", "z", ""))
	desired := parse(t, "web", configMap("named", ""), configMap("elsewhere", ""), object("example.com/v2 Zone", "z", ""))
	steps, dropped := Change{Prior: prior.Items, Desired: desired.Items}.Steps()
	mappingtest.Expect(t, []bool{true, false, true}, kube.MapSlice(steps, func(step Step) bool { return step.Prior != nil }))
	mappingtest.Expect(t, []bool{true, false, false}, kube.MapSlice(steps, Step.Unchanged))
	mappingtest.Expect(t, "ConfigMap/old/elsewhere", keys(dropped))
}

func TestNoSecretValueGetsPastTheParser(t *testing.T) {
	for _, document := range []string{
		object("v1 Secret", "s", "annotations: {helm.sh/hook: test}") + "stringData: {key: hunter2}\n",
		object("v1 Secret", "s", "") + "stringData: key=hunter2\n",
		object("v1 Secret", "s", `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"stringData": {"key": "hunter2"}}'}`),
	} {
		if _, err := Parse(document, "web"); err == nil || !strings.Contains(err.Error(), "idp_secret") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v", document, err)
		}
	}
}

func TestNoObjectIsDroppedInSilence(t *testing.T) {
	asJSON := func(name string) string {
		return fmt.Sprintf("{\"apiVersion\": \"v1\", \"kind\": \"ConfigMap\",\n \"metadata\": {\"name\": %q}}\n", name)
	}
	text := parse(t, "", configMap("a", ""), asJSON("b")+"\n"+asJSON("c"), configMap("d", ""))
	mappingtest.Expect(t, "ConfigMap/a ConfigMap/b ConfigMap/c ConfigMap/d", keys(text.Items))
	mappingtest.Expect(t, []string{"document 1 (line 1)", "document 2 (line 5)", "document 3 (line 8)", "document 4 (line 11)"},
		kube.MapSlice(text.Items, func(item Item) string { return item.Source }))

	for _, document := range []string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}\n",
		"  apiVersion: v1\n  kind: ConfigMap\n  metadata: {name: a}\ndata: {key: value}\n",
		asJSON("a") + `{"apiVersion": `,
	} {
		if _, err := Parse(document, ""); err == nil || !strings.Contains(err.Error(), "---") {
			t.Errorf("%q gave %v", document, err)
		}
	}
}
