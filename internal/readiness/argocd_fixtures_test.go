package readiness

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/healthcheck"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// readyOnPurpose lists each fixture that is ready to us and Progressing or Degraded to Argo CD, and why.
var readyOnPurpose = map[string]string{
	"batch/CronJob/degraded.yaml": "its last run failed, and the apply that fixes it must not wait for the next one",
	"apiextensions.k8s.io/CustomResourceDefinition/crd-v1-non-structual-degraded.yaml": "it is established and served",
	"policy/PodDisruptionBudget/degraded.yaml":                                         "it is in force, and the Pods that it lacks may be waiting for us",
	"core.spinkube.dev/SpinApp/progressing.yaml":                                       "it has the conditions of a Deployment whose rollout has finished",
}

// ourFamilies have rules of ours, so each of their healthy fixtures is ready or is in notReadyOnPurpose.
var ourFamilies = regexp.MustCompile(
	`crossplane\.io|upbound\.io|fleet\.cattle\.io|operators\.coreos\.com|operatorframework\.io|fluxcd\.io|argoproj\.io/Application|gateway\.networking`)

var notReadyOnPurpose = map[string]string{
	"argoproj.io/ApplicationSet/noStatusApplicationSet.yaml":                "an object that no controller has touched is no evidence",
	"pkg.crossplane.io/Provider/healthy.yaml":                               "it does not say which package is running, so Healthy may be about the previous one",
	"gateway.networking.k8s.io/HTTPRoute/healthy_multiple_generations.yaml": "the section that its spec names has refused it",
}

type healthCases struct {
	Tests []struct {
		HealthStatus struct {
			Status string `json:"status"`
		} `json:"healthStatus"`
		InputPath string `json:"inputPath"`
	} `json:"tests"`
}

type fixture struct {
	name, health string
	obj          *kube.Object
}

// healthFixtures reads those of both releases in place, from the Go module cache.
func healthFixtures(t *testing.T) []fixture {
	t.Helper()
	var all []fixture
	for _, release := range []programs.Program{programs.ArgoCD2, programs.ArgoCD3} {
		source, err := release.Source(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		files := os.DirFS(path.Join(source, "resource_customizations"))
		indexes, err := fs.Glob(files, "*/*/health_test.yaml")
		if err != nil {
			t.Fatal(err)
		}
		for _, index := range indexes {
			var cases healthCases
			load(t, files, index, &cases)
			for _, c := range cases.Tests {
				name, obj := path.Join(path.Dir(index), c.InputPath), &kube.Object{}
				load(t, files, name, &obj.Object)
				asServed(obj)
				all = append(all, fixture{strings.Replace(name, "/testdata/", "/", 1), c.HealthStatus.Status, obj})
			}
		}
	}
	return all
}

// asServed repairs what no API server would return. Left alone, such fixtures are pending whether they are sick or healthy.
func asServed(obj *kube.Object) {
	if obj.GetGeneration() == 0 {
		obj.SetGeneration(max(1, kube.Int(obj.Object, "status", "observedGeneration")))
	}
	for _, c := range kube.Maps(obj.Object, "status", "conditions") {
		if unquoted, isBool := c["status"].(bool); isBool {
			c["status"] = map[bool]string{true: isTrue, false: isFalse}[unquoted]
		}
	}
}

func TestAgainstArgoCDHealthFixtures(t *testing.T) {
	var healthy, healthyAndReady, sick, sickAndReady int
	explained := map[string]bool{}
	for _, f := range healthFixtures(t) {
		ours := Judge(f.obj)
		var exceptions map[string]string
		switch f.health {
		case "Healthy":
			healthy++
			if ours.State == Ready {
				healthyAndReady++
			} else if t.Logf("%s is Healthy to Argo CD: %s", f.name, ours.Text()); ourFamilies.MatchString(f.name) {
				exceptions = notReadyOnPurpose
			}
		case "Suspended":
			if ours.State == Ready && (ourFamilies.MatchString(f.name) || !conditionOf(f.obj, "Ready").is(isTrue)) {
				t.Errorf("%s is Suspended to Argo CD and ready to us", f.name)
			}
		default:
			sick++
			if ours.State == Ready {
				sickAndReady++
				exceptions = readyOnPurpose
			}
		}
		if exceptions[f.name] != "" {
			explained[f.name] = true
		} else if exceptions != nil {
			t.Errorf("%s is %s to Argo CD and %s to us (%s)", f.name, f.health, ours.State, ours.Text())
		}
	}
	t.Logf("ready: %d of %d healthy fixtures, and %d of %d that are neither healthy nor suspended", healthyAndReady, healthy, sickAndReady, sick)
	if healthy < 500 || healthyAndReady*100 < healthy*95 {
		t.Errorf("%d of %d healthy fixtures are ready, and 95%% of at least 500 should be", healthyAndReady, healthy)
	}
	if listed := len(readyOnPurpose) + len(notReadyOnPurpose); len(explained) != listed {
		t.Errorf("of %d listed exceptions, only these were needed: %v", listed, explained)
	}
}

func TestNoFixtureIsReadyWithAnOldStatusOrWithNone(t *testing.T) {
	for _, f := range healthFixtures(t) {
		kind := f.obj.GroupVersionKind().GroupKind()
		if healthcheck.For(kind) == nil || !ruleFor(f.obj).yieldsToConditions || unreportedKinds.Has(kind) {
			continue
		}
		kube.Set(f.obj.Object, f.obj.GetGeneration(), "status", "observedGeneration")
		f.obj.SetGeneration(f.obj.GetGeneration() + 1)
		if Judge(f.obj).State != Pending {
			t.Errorf("%s is not pending after a change of spec", f.name)
		}
		delete(f.obj.Object, "status")
		if Judge(f.obj).State != Pending {
			t.Errorf("%s is not pending without a status", f.name)
		}
	}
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
