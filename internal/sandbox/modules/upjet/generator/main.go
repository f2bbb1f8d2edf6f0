// Command generator runs Upjet in the current folder, which must be a copy of this module. Its
// argument is the Vault provider's schema, and it needs goimports on PATH.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	upjet "github.com/crossplane/upjet/v2/pkg/config"
	"github.com/crossplane/upjet/v2/pkg/pipeline"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/config"
)

func main() {
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(schemaFile string) error {
	schema, err := os.ReadFile(schemaFile)
	if err != nil {
		return err
	}
	cluster, namespaced, err := config.Providers(schema)
	if err != nil {
		return err
	}
	root, err := os.Getwd()
	if err != nil {
		return err
	}
	// Upjet insists on a header for its files.
	if err := errors.Join(os.MkdirAll("hack", 0o750), os.WriteFile(filepath.Join("hack", "boilerplate.go.txt"), nil, 0o600)); err != nil {
		return err
	}
	pipeline.Run(cluster, namespaced, root)
	return errors.Join(
		writeAccessors(cluster, "cluster", map[string]string{
			"ManagementPolicies":               "xp.ManagementPolicies",
			"DeletionPolicy":                   "xp.DeletionPolicy",
			"ProviderConfigReference":          "*xp.Reference",
			"WriteConnectionSecretToReference": "*xp.SecretReference",
		}),
		writeAccessors(namespaced, "namespaced", map[string]string{
			"ManagementPolicies":               "xp.ManagementPolicies",
			"ProviderConfigReference":          "*xp.ProviderConfigReference",
			"WriteConnectionSecretToReference": "*xp.LocalSecretReference",
		}),
	)
}

var accessors = template.Must(template.New("").Parse(`package {{.Version}}

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xp "github.com/crossplane/crossplane/apis/v2/core/v2"
)

{{range $field, $type := .SpecFields}}
func (m *{{$.Kind}}) Get{{$field}}() {{$type}} { return m.Spec.{{$field}} }
func (m *{{$.Kind}}) Set{{$field}}(value {{$type}}) { m.Spec.{{$field}} = value }
{{end}}

func (m *{{.Kind}}) GetCondition(t xp.ConditionType) xp.Condition { return m.Status.GetCondition(t) }
func (m *{{.Kind}}) SetConditions(c ...xp.Condition) { m.Status.SetConditions(c...) }

func (l *{{.Kind}}List) GetItems() (items []resource.Managed) {
	for i := range l.Items {
		items = append(items, &l.Items[i])
	}
	return items
}
`))

// writeAccessors makes each kind a resource.Managed, which is angryjet's job in a published provider.
// specFields has the Go type of each common field of the spec.
func writeAccessors(provider *upjet.Provider, scope string, specFields map[string]string) error {
	for _, r := range provider.Resources {
		var code strings.Builder
		if err := accessors.Execute(&code, map[string]any{"Version": r.Version, "Kind": r.Kind, "SpecFields": specFields}); err != nil {
			return err
		}
		file := filepath.Join("apis", scope, r.ShortGroup, r.Version, "zz_"+strings.ToLower(r.Kind)+"_accessors.go")
		if err := os.WriteFile(file, []byte(code.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}
