package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

var tierChart = map[string]string{
	"chart/Chart.yaml":       "apiVersion: v2\nname: web\nversion: 1.0.0\n",
	"chart/values.yaml":      "tier: default\nlimit: default\n",
	"chart/templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  value: {{ .Values.tier }}-{{ .Values.limit | default \"none\" }}\n",
}

// importApplication imports the Application GROUP with a generated configuration, and returns a way to edit that.
func (w *world) importApplication(spec string) (edit func(pattern, replacement string)) {
	w.commit(tierChart)
	w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: GROUP, namespace: argocd},
		spec: {project: default, destination: {server: "`+inCluster+`", namespace: GROUP}, syncPolicy: {automated: {}}, `+spec+`}}`)
	w.config("import {\n to = idp_argocd_application.this\n id = \"GROUP\"\n}").run("plan", "-generate-config-out=generated.tf")
	w.apply("1 imported, 0 added, 0 changed")
	return func(pattern, replacement string) {
		w.Helper()
		before := string(must(os.ReadFile(filepath.Join(w.Dir, "generated.tf")))(w))
		after := regexp.MustCompile(pattern).ReplaceAllString(before, replacement)
		if after == before {
			w.Fatalf("%s is not in:\n%s", pattern, before)
		}
		w.file("generated.tf", after)
	}
}

func TestImportedApplicationKeepsItsValuesAndObeysEdits(t *testing.T) {
	overBothTransports(t, func(w *world) {
		edit := w.importApplication(`revisionHistoryLimit: 3, sources: [{repoURL: "REPO", path: chart, name: web,
			helm: {valuesObject: {tier: production, limit: null}, ignoreMissingValueFiles: true, valueFiles: [absent.yaml]}}]`)
		want := w.get(platform.Hub, w.app("GROUP")).Object["spec"]
		edit(`\n  labels += null`, "\n  labels = { a = \"1\" }")
		w.apply("1 changed")
		w.equal("the deployed values", w.onHub("a"), "production-none")
		w.equal("the spec", w.get(platform.Hub, w.app("GROUP")).Object["spec"], want)

		edit("production", "staging")
		edit(`failure_grace += null`, `failure_grace = "3s"`)
		if reflect.DeepEqual(sandbox.ArgoCDProgram(), programs.ArgoCD2) {
			w.fails("apply", "Argo CD 2.14 syncs a new commit and not an edit", "Set self_heal = true")
		}
		edit(`self_heal += false`, `self_heal = true`)
		edit(`"3s"`, "null")
		w.apply("1 changed")
		w.equal("the deployed values", w.onHub("a"), "staging-none")
		w.planIsEmpty()
	})
}

func TestFieldThatOverridesOursIsDrift(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(tierChart)
		w.config(hubApplication(automated, `path = "chart"`+"\n"+`helm { values = "tier: ours" }`)).apply()
		w.edit(platform.Hub, w.app("GROUP"), `{spec: {source: {helm: {valuesObject: {tier: theirs}}}}}`)
		w.eventually("their value is deployed", func() bool { return w.onHub("a") == "theirs-default" })
		w.apply("tier: theirs", "1 changed")
		w.equal("the deployed values", w.onHub("a"), "ours-default")

		w.edit(platform.Hub, w.app("GROUP"), `{spec: {sources: [{repoURL: "REPO", path: chart}], syncPolicy: {automated: {selfHeal: false}}}}`)
		w.config(hubApplication(automated+"source_list = false", `path = "chart"`+"\n"+`helm { values = "tier: again" }`)).apply("1 changed")
		w.equal("the deployed values", w.onHub("a"), "again-default")
		w.planIsEmpty()
	})
}

func TestMisspelledExtraFails(t *testing.T) {
	overBothTransports(t, func(w *world) {
		config := hubApplication(`wait_for = "none"`, `path = "."`+"\n"+`extra = "helm: {%s: v3}"`)
		w.config(config, "verzion").fails("apply", "helm", map[bool]string{false: "field not declared in schema", true: "correct the spelling"}[w.rest])
		w.config(config, "version").apply("1 added")
		w.planIsEmpty()
	})
}

func TestApplicationsInAnotherNamespace(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.put(platform.Hub, `{apiVersion: v1, kind: Namespace, metadata: {name: team-GROUP}}`)
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
		w.config(hubApplication(automated+`namespace = "team-GROUP"`+"\n"+`extra = "revisionHistoryLimit: 2"`, `path = "app"`)).apply()
		ref := kinds.Application.Named("team-"+w.group, w.group)
		w.equal("the deployed value", w.onHub("a"), "1")
		w.equal("the extra field", kube.Int(w.get(platform.Hub, ref).Object, "spec", "revisionHistoryLimit"), int64(2))
		w.importsWithGeneratedConfig("idp_argocd_application team-GROUP/GROUP")
		w.config("").apply("1 destroyed")
		w.expectExists(platform.Hub, ref, false)
	})
}

func TestBootstrapApplicationRendersAChart(t *testing.T) {
	w := newWorld(t)
	w.commit(tierChart)
	w.config(controlPlane("") + bootstrap(`application {
	  repo_url  = "REPO"
	  path      = "chart"
	  namespace = "GROUP"
	  extra     = "revisionHistoryLimit: 2"
	  helm { values_object = yamlencode({ tier = "plane" }) }
	}`)).apply()
	w.equal("the deployed values", w.valueIn(plane, "a"), "plane-default")
	w.equal("the extra field", kube.Int(w.get(platform.Hub, w.app(bootstrapApp)).Object, "spec", "revisionHistoryLimit"), int64(2))
	w.planIsEmpty()
}

func TestWrongArgoCDFieldsAreRefusedAtValidate(t *testing.T) {
	w := newOfflineWorld(t)
	const source = "repo_url = \"https://git.example.com/x\"\npath = \".\"\n"
	var config string
	var errors []string
	for wrong, message := range map[string]string{
		hubApplication(`extra = "project: other"`, source):                                            "sets project, which an argument sets too",
		hubApplication(`extra = "spec: {info: []}"`, source):                                          "cannot have spec",
		hubApplication(`extra = "- a"`, source):                                                       "must be one YAML or JSON map",
		hubApplication(`extra = "sources: [{repoURL: x}]"`, source):                                   "so Argo CD would ignore the source",
		hubApplication("", source+"helm { values = \"a: 1\" }\nextra = \"helm: {valuesObject: {}}\""): "would ignore helm.values",
		`resource "idp_argocd_project" "this" {
		  name = "x"
		  sync_window {
		    kind     = "deny"
		    schedule = "TZ=UTC"
		    duration = "1h"
		  }
		}`: "is not a cron schedule",
	} {
		config += strings.Replace(wrong, `"this"`, fmt.Sprintf(`"case%d"`, len(errors)), 1) + "\n"
		errors = append(errors, message)
	}
	w.config(config).fails("validate", errors...)
}
