package acceptance

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// computedPaths names what Terraform would make up under mock_provider. It leaves out lists and maps
// of nested attributes, which Terraform keeps empty whatever the mock data says.
func computedPaths(block *tfprotov6.SchemaBlock) []string {
	var paths []string
	for _, a := range block.Attributes {
		if a.Computed && (a.NestedType == nil || a.NestedType.Nesting == tfprotov6.SchemaObjectNestingModeSingle) {
			paths = append(paths, a.Name)
		}
	}
	for _, nested := range block.BlockTypes {
		for _, path := range computedPaths(nested.Block) {
			paths = append(paths, nested.TypeName+"."+path)
		}
	}
	return paths
}

// mockedPaths names the keys of an object in the mock data, and goes into those that stand for a block.
func mockedPaths(object hcl.Expression, block *tfprotov6.SchemaBlock) []string {
	var paths []string
	pairs, _ := hcl.ExprMap(object) // Anything else has no keys, which the comparison reports.
	for _, pair := range pairs {
		name := hcl.ExprAsKeyword(pair.Key)
		i := slices.IndexFunc(block.BlockTypes, func(nested *tfprotov6.SchemaNestedBlock) bool { return nested.TypeName == name })
		if i < 0 {
			paths = append(paths, name)
			continue
		}
		for _, path := range mockedPaths(pair.Value, block.BlockTypes[i].Block) {
			paths = append(paths, name+"."+path)
		}
	}
	return paths
}

// mockDefaults returns the defaults of each block in examples/mocks, by a key such as "mock_data idp_readiness".
func mockDefaults(t *testing.T) map[string]hcl.Expression {
	t.Helper()
	defaults := map[string]hcl.Expression{}
	for _, name := range must(fs.Glob(exampleFiles(), "mocks/*.tfmock.hcl"))(t) {
		file, diags := hclsyntax.ParseConfig(must(fs.ReadFile(exampleFiles(), name))(t), name, hcl.InitialPos)
		body, parsed := file.Body.(*hclsyntax.Body)
		if !parsed || diags.HasErrors() {
			t.Fatal(diags)
		}
		for _, block := range body.Blocks {
			if attribute, ok := block.Body.Attributes["defaults"]; ok {
				defaults[block.Type+" "+strings.Join(block.Labels, " ")] = attribute.Expr
			}
		}
	}
	return defaults
}

func TestMockDataCoversEveryType(t *testing.T) {
	w := newOfflineWorld(t)
	all, defaults := providerSchema(t), mockDefaults(t)
	for kind, schemas := range map[string]map[string]*tfprotov6.Schema{"mock_resource": all.ResourceSchemas, "mock_data": all.DataSourceSchemas} {
		for name, schema := range schemas {
			key := kind + " " + name
			if defaults[key] == nil {
				t.Errorf("examples/mocks needs a %s block with defaults for %s", kind, name)
				continue
			}
			w.equal("the attributes of "+key, slices.Sorted(slices.Values(mockedPaths(defaults[key], schema.Block))),
				slices.Sorted(slices.Values(computedPaths(schema.Block))))
			delete(defaults, key)
		}
	}
	w.equal("the mock data of types that do not exist", slices.Sorted(maps.Keys(defaults)), []string{})
}

// What a module reads from these depends on its configuration, so its test has to override them.
const snippetOverrides = `
override_resource {
  target = module.idp_readiness_gate.idp_readiness_gate.database
  values = { values = { host = "db.internal" } }
}
override_resource {
  target = module.idp_objects.idp_objects.this
  values = { objects = { "Deployment.apps/web" = { uid = "1" } } }
}
`

// TestMockDataFitsEveryType has Terraform itself check the values' types, on the snippets of the reference.
func TestMockDataFitsEveryType(t *testing.T) {
	w := newOfflineWorld(t)
	w.ok(os.CopyFS(filepath.Join(w.Dir, "mocks"), must(fs.Sub(exampleFiles(), "mocks"))(t)))
	inputs := map[string]string{"bucket": `{ id = "logs" }`, "install_yaml": `"{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}"`}
	root := `resource "spaces_control_plane" "short" {
	  provider = idp
	  name     = "prod"
	}
	resource "argocd_bootstrap" "short" {
	  provider = idp
	  cluster  = spaces_control_plane.short.id
	}
	`
	for _, name := range slices.Concat(
		must(fs.Glob(exampleFiles(), "resources/*/resource.tf"))(t), must(fs.Glob(exampleFiles(), "data-sources/*/data-source.tf"))(t),
	) {
		snippet, module := must(fs.ReadFile(exampleFiles(), name))(t), filepath.Base(filepath.Dir(name))
		w.file(module+"/main.tf", requiredProviders+string(snippet))
		root += fmt.Sprintf("module %[1]q {\nsource = \"./%[1]s\"\n", module)
		for _, variable := range variableBlock.FindAllStringSubmatch(string(snippet), -1) {
			root += fmt.Sprintf("%s = %s\n", variable[1], cmp.Or(inputs[variable[1]], `"text"`))
		}
		root += "}\n"
	}
	w.file("main.tf", requiredProviders+root)
	w.file("main.tftest.hcl", `mock_provider "idp" { source = "./mocks" }`+snippetOverrides+`run "all" {
	  assert {
	    condition     = argocd_bootstrap.short.cluster == "default/prod" && startswith(module.idp_managed_resource.reports_arn, "arn:")
	    error_message = "The mock data was not used."
	  }
	}`)
	w.run("init")
	w.start("test").exits(0, "1 passed, 0 failed")
}

func TestModulesUnderMockData(t *testing.T) {
	t.Parallel()
	for _, module := range must(fs.ReadDir(exampleFiles(), "modules"))(t) {
		if module.Name() == "repository-layout" {
			continue // It does not use this provider.
		}
		t.Run(module.Name(), func(t *testing.T) {
			w := newOfflineWorld(t)
			w.enterModule(module.Name())
			w.run("init")
			w.start("test", "-filter=tests/mock.tftest.hcl").exits(0, "tests/mock.tftest.hcl... pass")
		})
	}
}
