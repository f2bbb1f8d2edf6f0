package argocd_test

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

// dropsOnPromotion changes the label env from dev to prod.
func dropsOnPromotion(set *kube.Object) bool {
	in := func(env string) argocd.Selection {
		registration := argocd.Registration{Name: "a", Labels: map[string]string{"env": env, "environment": "x"}}
		return argocd.Selection{Set: set, Secret: registration.Secret(kube.Secret.Named("argocd", "a"))}
	}
	return argocd.MayDrop(in("dev"), in("prod"))
}

func TestWhichLabelChangesDropApplications(t *testing.T) {
	const all = `{clusters: {}}`
	for reason, c := range map[string]struct {
		generators, name string
		drops            bool
	}{
		"the label plays no part":           {all, "{{name}}", false},
		"nor in a longer label's name":      {all, "{{metadata.labels.environment}}", false},
		"nor in a value that names nothing": {`{clusters: {values: {branch: "{{metadata.labels.env}}"}}}`, "{{name}}", false},
		"it is selected":                    {`{clusters: {selector: {matchLabels: {env: dev}}}}`, "{{name}}", true},
		"it is in the name":                 {all, "{{metadata.labels.env}}-x", true},
		"also as a Go template":             {all, `{{index .metadata.labels "env"}}`, true},
		"or through a value":                {`{clusters: {values: {stage: "{{metadata.labels.env}}"}}}`, "{{values.stage}}", true},
		"a post-selector reads it":          {`{clusters: {}, selector: {matchLabels: {metadata.labels.env: dev}}}`, "{{name}}", true},
		"another generator names it anew": {`{clusters: {selector: {matchLabels: {env: dev}}, values: {v: a}}},
			{clusters: {selector: {matchLabels: {env: prod}}, values: {v: b}}}`, "{{values.v}}", true},
		"a merge overrides the name": {`{merge: {generators: [{clusters: {values: {v: a}}},
			{clusters: {selector: {matchLabels: {env: prod}}, values: {v: b}}}]}}`, "{{values.v}}", true},
		"a merge overrides another value": {`{merge: {mergeKeys: [server], generators: [{clusters: {values: {v: a}}},
			{clusters: {selector: {matchLabels: {env: prod}}, values: {v: b}}}]}}`, "{{name}}", false},
		"a merge joins on it": {`{merge: {mergeKeys: [metadata.labels.env],
			generators: [{clusters: {}}, {list: {}}]}}`, "{{suffix}}", true},
		"a second generator starts to match": {all + `,
			{clusters: {selector: {matchLabels: {env: prod}}, values: {v: b}}}`, "{{values.v}}", false},
		"a templated selector names it": {`{matrix: {generators: [{git: {}},
			{clusters: {selector: {matchLabels: {env: "{{.path.basename}}"}}}}]}}`, "{{.name}}", true},
		"but not another label": {`{matrix: {generators: [{git: {}},
			{clusters: {selector: {matchLabels: {environment: "{{.path.basename}}"}}}}]}}`, "{{.name}}", false},
		"a Git path is built from it": {`{matrix: {generators: [{clusters: {}},
			{git: {directories: [{path: "apps/{{.metadata.labels.env}}/*"}]}}]}}`, "{{.path.basename}}", true},
		"or from a value that is": {`{matrix: {generators: [{clusters: {values: {stage: "{{.metadata.labels.env}}"}}},
			{git: {directories: [{path: "apps/{{.values.stage}}/*"}]}}]}}`, "{{.path.basename}}", true},
		"it chooses between two matrices": {`
			{matrix: {generators: [{clusters: {selector: {matchLabels: {env: dev}}}}, {list: {elements: [{app: a}]}}]}},
			{matrix: {generators: [{clusters: {selector: {matchLabels: {env: prod}}}}, {list: {elements: [{app: b}]}}]}}`, "{{app}}", true},
		"a generator's own template reads it": {`{clusters: {template: {metadata: {name: "{{metadata.labels.env}}"}}}}`, "x", true},
		"the name ranges over all labels":     {all, "{{range $k, $v := .metadata.labels}}{{$v}}{{end}}", true},
		"or digs for it":                      {all, `{{dig "metadata" "labels" "env" "x" .}}`, true},
		"or for a key that is computed":       {all, `{{dig "metadata" "labels" .values.key "x" .}}`, true},
		"it hashes the labels":                {all, `{{index .metadata "labels" | toJson | sha1sum}}`, true},
		"or all but one":                      {all, `{{omit .metadata.labels "other" | toJson | sha1sum}}`, true},
		"or every parameter":                  {all, `{{printf "%v" . | sha1sum}}`, true},
		"it goes through a variable":          {all, `{{$all := .}}{{get $all.metadata.labels .values.key}}`, true},
		"it cannot be parsed":                 {all, `{{if .name}}`, true},
		"a loop's dot is not every parameter": {all, `{{range .path.segments}}{{. | lower}}{{end}}`, false},
		"but its dollar is":                   {all, `{{range .path.segments}}{{$.metadata.labels.env}}{{end}}`, true},
		"a value is escaped for a matrix": {"{matrix: {generators: [{git: {}}, {clusters: {values: {v: '{{`{{.metadata.labels.env}}`}}'}}}]}}",
			"{{.values.v}}", true},
		"a merge lays a matrix over it": {`{merge: {mergeKeys: [server], generators: [{clusters: {}}, {matrix: {generators: [
			{clusters: {selector: {matchLabels: {env: prod}}}}, {list: {elements: [{suffix: b}]}}]}}]}}`, "{{name}}{{suffix}}", true},
		"it overrides a list, beside a generator that never selects it": {`{clusters: {selector: {matchLabels: {env: test}}}},
			{merge: {mergeKeys: [server], generators: [{list: {}}, {clusters: {selector: {matchLabels: {env: dev}}}}]}}`, "{{name}}", true},
		"it overrides another cluster": {`{merge: {mergeKeys: [project], generators: [{clusters: {selector: {matchLabels: {env: test}}}},
			{clusters: {selector: {matchLabels: {env: prod}}}}]}}`, "{{name}}", true},
		"or only itself, where it is not selected": {`{merge: {mergeKeys: [server], generators: [
			{clusters: {selector: {matchLabels: {env: test}}}},
			{clusters: {selector: {matchLabels: {env: prod}}, values: {v: b}}}]}}`, "{{values.v}}", false},
		"it digs for another label": {all, `{{dig "metadata" "labels" "environment" "x" .}}`, false},
	} {
		sets, err := kube.ParseDocuments(fmt.Sprintf(`{spec: {generators: [%s], template: {metadata: {name: %q}}}}`, c.generators, c.name))
		if err != nil {
			t.Fatal(err)
		}
		if got := dropsOnPromotion(sets[0]); got != c.drops {
			t.Errorf("%s: got %t", reason, got)
		}
	}
}

func TestWhichTemplatePatchesDropApplications(t *testing.T) {
	for patch, drops := range map[string]bool{
		"spec: {}\n{{.metadata.labels.env}}":                                   true,
		"metadata: {{.metadata.labels.env}}":                                   true,
		"metadata:\n  labels: {}\n  {{- toYaml .metadata.labels | nindent 2}}": true,
		"metadata:\n  labels:\n  {{- toYaml .metadata.labels | nindent 4}}":    false,
		"spec:\n  info:\n{{toYaml .metadata.labels | indent 4}}":               false,
		"{{$env := .metadata.labels.env}}\n{{if $env}}\nspec: {}\n{{end}}":     false,
		"metadata: {name: '{{.metadata.labels.env}}'}":                         true,
		"{{if .metadata.labels.env}}{{.values.patch}}{{end}}":                  true,
		"metadata: {labels: {stage: '{{.metadata.labels.env}}'}}":              false,
		"spec: {source: {targetRevision: '{{.metadata.labels.env}}'}}":         false,
		"metadata: {name: '{{index .metadata.labels \"environment\"}}'}":       false,
	} {
		set := kubetest.Parse(t, fmt.Sprintf(`{spec: {generators: [{clusters: {}}], templatePatch: %q}}`, patch))
		if got := dropsOnPromotion(set); got != drops {
			t.Errorf("%s: got %t", patch, got)
		}
	}
}

func TestWhichSetsDropApplicationsWhenAClusterIsRenamedOrMoved(t *testing.T) {
	const mergesOnServer = `{merge: {mergeKeys: [server], generators: [{clusters: {}}, %s]}}`
	for reason, c := range map[string]struct {
		key, generator, name string
		drops                bool
	}{
		"a variable holds the name":       {"name", "{clusters: {}}", "{{$c := .}}{{$c.nameNormalized}}", true},
		"a decision names the cluster":    {"name", "{clusterDecisionResource: {name: placement}}", "app", true},
		"the name plays no part":          {"name", "{clusters: {}}", "{{.metadata.labels.name}}", false},
		"a list is merged on the URL":     {"server", fmt.Sprintf(mergesOnServer, "{list: {}}"), "{{suffix}}", true},
		"clusters merge at whichever URL": {"server", fmt.Sprintf(mergesOnServer, "{clusters: {}}"), "{{name}}", false},
	} {
		set := kubetest.Parse(t, fmt.Sprintf(`{spec: {generators: [%s], template: {metadata: {name: %q}}}}`, c.generator, c.name))
		before := argocd.Registration{Name: "a"}.Secret(kube.Secret.Named("argocd", "a"))
		after := before.DeepCopy()
		kube.SetSecretValue(after, c.key, "other")
		if got := argocd.MayDrop(argocd.Selection{Set: set, Secret: before}, argocd.Selection{Set: set, Secret: after}); got != c.drops {
			t.Errorf("%s: got %t", reason, got)
		}
	}
}
