package bootstrap

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestWhichLabelChangesDropApplications(t *testing.T) {
	const all = `{clusters: {}}`
	registered := func(env string) *kube.Object {
		return argocd.Registration{Name: "a", Labels: map[string]string{"env": env, "environment": "x"}}.Secret(kube.Secret.Named("argocd", "a"))
	}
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
	} {
		sets, err := kube.ParseDocuments(fmt.Sprintf(`{spec: {generators: [%s], template: {metadata: {name: %q}}}}`, c.generators, c.name))
		if err != nil {
			t.Fatal(err)
		}
		if got := dropsApplications(sets[0], registered("dev"), registered("prod")); got != c.drops {
			t.Errorf("%s: got %t", reason, got)
		}
	}
}
