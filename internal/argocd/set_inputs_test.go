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
		"a merge joins on it":                {`{merge: {mergeKeys: [metadata.labels.env], generators: [{clusters: {}}, {list: {}}]}}`, "{{suffix}}", true},
		"a second generator starts to match": {all + `, {clusters: {selector: {matchLabels: {env: prod}}, values: {v: b}}}`, "{{values.v}}", false},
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
		"but not for another":                 {all, `{{dig "metadata" "labels" "environment" "x" .}}`, false},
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
		"metadata: {name: '{{.metadata.labels.env}}'}":                   true,
		"{{if .metadata.labels.env}}{{.values.patch}}{{end}}":            true,
		"metadata: {labels: {stage: '{{.metadata.labels.env}}'}}":        false,
		"spec: {source: {targetRevision: '{{.metadata.labels.env}}'}}":   false,
		"metadata: {name: '{{index .metadata.labels \"environment\"}}'}": false,
	} {
		set := kubetest.Parse(t, fmt.Sprintf(`{spec: {generators: [{clusters: {}}], templatePatch: %q}}`, patch))
		if got := dropsOnPromotion(set); got != drops {
			t.Errorf("%s: got %t", patch, got)
		}
	}
}
