package readiness

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

var ourFamilies = regexp.MustCompile(`crossplane\.io|upbound\.io|fleet\.cattle\.io|operators\.coreos\.com|operatorframework\.io|fluxcd\.io|argoproj\.io/Application`)

// disagreements lists each fixture on which we differ from Argo CD in a way that is allowed, and why.
var disagreements = map[string]string{
	"argoproj.io/ApplicationSet/noStatusApplicationSet.yaml":        "an object that no controller has touched is no evidence",
	"pkg.crossplane.io/Provider/healthy.yaml":                       "it does not say which package is running, so Healthy may be about the previous one",
	"stacks.crossplane.io/ClusterStackInstall/installed_stack.yaml": "we have no rule for this retired kind, and it has no Ready condition",
}

type healthCases struct {
	Tests []struct {
		HealthStatus struct {
			Status string `json:"status"`
		} `json:"healthStatus"`
		InputPath string `json:"inputPath"`
	} `json:"tests"`
}

// TestAgainstArgoCDHealthFixtures reads the fixtures in place, from the Go module cache.
func TestAgainstArgoCDHealthFixtures(t *testing.T) {
	checked, explained := 0, map[string]bool{}
	for _, release := range []programs.Program{programs.ArgoCD2, programs.ArgoCD3} {
		source, err := release.Source(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		fixtures := os.DirFS(path.Join(source, "resource_customizations"))
		indexes, err := fs.Glob(fixtures, "*/*/health_test.yaml")
		if err != nil {
			t.Fatal(err)
		}
		for _, index := range indexes {
			if !ourFamilies.MatchString(index) {
				continue
			}
			var cases healthCases
			load(t, fixtures, index, &cases)
			for _, c := range cases.Tests {
				name, theirs, obj := path.Join(path.Dir(index), c.InputPath), c.HealthStatus.Status, &kube.Object{}
				load(t, fixtures, name, &obj.Object)
				name = strings.Replace(name, "/testdata/", "/", 1)
				checked++
				switch ours := Judge(obj); {
				case ours.State == Ready && (theirs == "Progressing" || theirs == "Degraded"):
					t.Errorf("%s is %s to Argo CD and ready to us", name, theirs)
				case (ours.State == Ready) == (theirs == "Healthy"):
				case disagreements[name] == "":
					t.Errorf("%s is %s to Argo CD and %s to us (%s)", name, theirs, ours.State, ours.Text())
				default:
					explained[name] = true
				}
			}
		}
	}
	if checked < 100 || len(explained) != len(disagreements) {
		t.Errorf("checked %d fixtures, and met %d of %d listed disagreements", checked, len(explained), len(disagreements))
	}
	t.Logf("checked %d fixtures", checked)
}

func load[T any](t *testing.T, from fs.FS, name string, into *T) {
	t.Helper()
	text, err := fs.ReadFile(from, name)
	if err == nil {
		err = yaml.Unmarshal(text, into)
	}
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
}
