package acceptance

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// checkedElsewhere names the test of each example that terraform validate cannot judge here, because it
// is no configuration, or needs another provider or a download. An entry covers the folders inside it too.
var checkedElsewhere = map[string]string{
	"adoption":                  "TestAllAdoption",
	"hub-from-nothing":          "TestExampleHubFromNothing",
	"mocks":                     "TestMockDataCoversEveryType",
	"modules/repository-layout": "TestModules",
	"rbac":                      "TestLeastPrivilege",
}

// sortExamples returns the folders that hold a whole configuration, and the files that no test would look at.
func sortExamples(examples fs.FS) (configurations, unchecked []string, err error) {
	err = fs.WalkDir(examples, ".", func(name string, entry fs.DirEntry, err error) error {
		parts := strings.Split(name, "/")
		switch {
		case err != nil:
			return err
		case checkedElsewhere[name] != "", entry.IsDir() && entry.Name() == ".terraform":
			return fs.SkipDir
		case entry.IsDir():
		case len(parts) == 3 && slices.Contains(snippetKinds, parts[0]):
		case len(parts) == 3 && parts[0] == "list-resources" && parts[2] == "list-resource.tfquery.hcl":
		case path.Ext(name) == ".tf":
			configurations = append(configurations, path.Dir(name))
		default:
			unchecked = append(unchecked, name)
		}
		return nil
	})
	slices.Sort(configurations)
	configurations = slices.Compact(configurations)
	// Other files are the data of a configuration: its YAML, its tests, or the content of its Git repository.
	return configurations, slices.DeleteFunc(unchecked, func(name string) bool {
		example, _, inGit := strings.Cut(name, "/git/")
		return slices.ContainsFunc(configurations, func(folder string) bool {
			return strings.HasPrefix(name, folder+"/") || (inGit && path.Dir(folder) == example)
		})
	}), err
}

func TestAnExampleWithNoTestIsFound(t *testing.T) {
	t.Parallel()
	examples := fstest.MapFS{}
	for _, name := range []string{
		"app/main.tf", "app/web.yaml", "app/inner/main.tf", "two/remote/main.tf", "two/git/a.yaml", "two/stray/a.yaml",
		"policies/a.yaml", "rbac/a.yaml", "resources/idp_a/resource.tf", "list-resources/idp_a/misnamed.tfquery.hcl",
	} {
		examples[name] = &fstest.MapFile{}
	}
	configurations, unchecked, err := sortExamples(examples)
	want := [][]string{{"app", "app/inner", "two/remote"}, {"list-resources/idp_a/misnamed.tfquery.hcl", "policies/a.yaml", "two/stray/a.yaml"}}
	if diff := cmp.Diff(want, [][]string{configurations, unchecked}); diff != "" || err != nil {
		t.Errorf("the configurations and the unchecked files (-want +got), with error %v:\n%s", err, diff)
	}
}

var variableBlock = regexp.MustCompile(`(?m)^variable "(\w+)"`)

// TestEveryExampleIsChecked validates each whole configuration, so that a new one is checked before it has a test of its own.
func TestEveryExampleIsChecked(t *testing.T) {
	w := newOfflineWorld(t)
	examples := exampleFiles()
	configurations, unchecked, err := sortExamples(examples)
	w.ok(err)
	w.equal("the files under examples that no test looks at", unchecked, []string{})

	var tests strings.Builder
	for _, name := range must(filepath.Glob(filepath.Join(programs.Root(), "internal", "acceptance", "*_test.go")))(t) {
		tests.Write(must(os.ReadFile(name))(t))
	}
	for folder, test := range checkedElsewhere {
		if !strings.Contains(tests.String(), "\nfunc "+test+"(") {
			t.Errorf("examples/%s is left to %s, and there is no such test", folder, test)
		}
	}

	// One root module calls them all, with a value of unknown type for each variable.
	w.ok(os.CopyFS(filepath.Join(w.Dir, "examples"), examples))
	root := `resource "terraform_data" "unknown" { input = jsondecode(timestamp()) }` + "\n"
	for _, folder := range configurations {
		root += fmt.Sprintf("module %q {\nsource = \"./examples/%s\"\n", strings.ReplaceAll(folder, "/", "_"), folder)
		for _, file := range must(fs.Glob(examples, folder+"/*.tf"))(t) {
			for _, variable := range variableBlock.FindAllSubmatch(must(fs.ReadFile(examples, file))(t), -1) {
				root += fmt.Sprintf("%s = terraform_data.unknown.output\n", variable[1])
			}
		}
		root += "}\n"
	}
	w.file("main.tf", requiredProviders+root)
	w.run("init")
	w.start("validate").exits(0, "The configuration is valid")
}
