package carrier

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAPlanNamesTheFileAndWritesNothing(t *testing.T) {
	run(t, func(f *fixture) {
		f.ClearLog()
		f.equal("the error", f.manager.PlanFlips(f.Context(), f.handOver()), nil)
		f.equal("the warnings", f.warnings, []string{"The apply commits " + objectFile + `: The commit goes to branch "main".`})
		f.equal("Git", f.git, branch{})
		f.equal("the writes", f.Log(kubetest.Writes()), []string(nil))
	})
}

func TestNothingIsCommittedThatWouldDoHarm(t *testing.T) {
	annotated := func(annotation string) string {
		return strings.Replace(objectYAML, "name: a", "name: a, annotations: {"+annotation+"}", 1)
	}
	for want, arrange := range map[string]func(f *fixture){
		"data.k": func(f *fixture) { f.Edit(objectRef, "data: {k: changed-by-hand}") },
		"data.theirs": func(f *fixture) {
			f.Edit(objectRef, `{data: {theirs: x}, metadata: {annotations: {`+kube.LastAppliedAnnotation+`: '{"data": {"theirs": "x"}}'}}}`)
		},
		"already holds ConfigMap default/a":         func(f *fixture) { f.git["clusters/argocd/mine.yml"] = strings.Replace(objectYAML, "k: v", "k: w", 1) },
		"exists and does not hold":                  func(f *fixture) { f.git[objectFile] = "# notes" },
		"has a kustomization.yaml":                  func(f *fixture) { f.git["clusters/argocd/kustomization.yaml"] = "resources: []" },
		"through plugin":                            func(f *fixture) { f.Edit(appRef, "spec: {source: {plugin: {name: vault}}}") },
		"would be applied twice":                    func(f *fixture) { f.application("all", "path: ., directory: {recurse: true}") },
		"with Replace=true":                         func(f *fixture) { f.Edit(appRef, "spec: {syncPolicy: {syncOptions: [Replace=true]}}") },
		"with Force=true":                           func(f *fixture) { f.own(annotated(`argocd.argoproj.io/sync-options: "Validate=false, Force=true"`)) },
		"take it for a hook":                        func(f *fixture) { f.own(annotated("helm.sh/hook: pre-install")) },
		"is too large":                              func(f *fixture) { f.own(strings.Replace(objectYAML, "k: v", "k: "+strings.Repeat("v", 300_000), 1)) },
		"overwrite app.kubernetes.io/instance=shop": func(f *fixture) { f.Edit(objectRef, "metadata: {labels: {app.kubernetes.io/instance: shop}}") },
		"has sensitive = true":                      func(f *fixture) { f.owned.Sensitive = true },
		"has a credential in a URL":                 func(f *fixture) { f.own(strings.Replace(objectYAML, "k: v", "k: 'https://me:secret@db.invalid'", 1)) },
		"holds values": func(f *fixture) {
			f.own("{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: a}, data: {k: dg==}}")
		},
		"deploys to another cluster": func(f *fixture) {
			f.Edit(appRef, "spec: {destination: {name: null, server: '"+clusterstest.Server("other")+"'}}")
		},
		"Another Argo CD may manage it": func(f *fixture) {
			f.Edit(objectRef, `metadata: {annotations: {argocd.argoproj.io/tracking-id: "unknown:/ConfigMap:default/a"}}`)
		},
	} {
		t.Run(want, func(t *testing.T) {
			run(t, func(f *fixture) {
				arrange(f)
				f.refused(f.handOver(), want)
			})
		})
	}
}

func TestASetThatIsSureToDeployElsewhereGetsNoCommit(t *testing.T) {
	hub, other := "{server: '"+kinds.InClusterServer+"'}", "{server: '"+clusterstest.Server("other")+"'}"
	generatorTo := func(destination string) string { return "template: {spec: {destination: " + destination + "}}," }
	patchTo := func(destination string) string { return `templatePatch: "spec: {destination: ` + destination + `}",` }
	for name, c := range map[string]struct {
		destination, inGenerator, inSpec string
		refused                          bool
	}{
		"another cluster":             {destination: other, refused: true},
		"the object's cluster":        {destination: hub},
		"a parameter":                 {destination: "{server: '" + clusterstest.Server("other") + "{{path.basename}}'}"},
		"a generator that corrects":   {destination: other, inGenerator: generatorTo(hub)},
		"a generator that redirects":  {destination: hub, inGenerator: generatorTo(other), refused: true},
		"a generator's empty default": {destination: other, inGenerator: generatorTo("{server: ''}"), refused: true},
		"a patch that corrects":       {destination: other, inSpec: patchTo(hub)},
		"a patch that redirects":      {destination: hub, inSpec: patchTo(other), refused: true},
		"a computed patch":            {destination: other, inSpec: patchTo("{server: '{{.values.server}}'}")},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fixture) {
				f.Remove(appRef)
				f.Put(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: s}, spec: {` + c.inSpec + `
  generators: [{git: {` + c.inGenerator + ` repoURL: "` + repoURL + `", revision: main, directories: [{path: 'clusters/*'}]}}],
  template: {spec: {source: {path: "{{path}}"}, destination: ` + c.destination + `}}}}`)
				if c.refused {
					f.refused(f.handOver(), "ApplicationSet s reads clusters/argocd, and deploys to another cluster")
					return
				}
				f.failsWith(f.manager.PrepareFlips(f.Context(), f.handOver()), "has made no Application")
				f.equal("the files", slices.Collect(maps.Keys(f.git)), []string{objectFile})
			})
		})
	}
}

func TestAWrongDestinationThatShowsAfterTheCommitIsNamed(t *testing.T) {
	run(t, func(f *fixture) {
		time.AfterFunc(time.Second, func() {
			f.Edit(appRef, "spec: {destination: {name: null, server: '"+clusterstest.Server("other")+"'}}")
		})
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.handOver()), "may have made a second ConfigMap default/a there")
	})
}

func TestAnObjectThatGoesAfterTheCommitIsNotBlamedOnTheDestination(t *testing.T) {
	for _, madeAgain := range []bool{false, true} {
		run(t, func(f *fixture) {
			time.AfterFunc(time.Second, func() {
				if f.Remove(objectRef); madeAgain {
					f.Put(objectYAML)
				}
			})
			f.failsWith(f.manager.PrepareFlips(f.Context(), f.handOver()), "has not found "+objectFile)
		})
	}
}

func TestAFolderThatNothingReadsGetsNoCommit(t *testing.T) {
	run(t, func(f *fixture) {
		f.Remove(appRef)
		f.equal("the plan's error", f.manager.PlanFlips(f.Context(), f.handOver()), nil)
		f.warned("Apply the module gitops-carrier")
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.handOver()), "Apply the module gitops-carrier")
		f.equal("Git", f.git, branch{})
	})
}

func TestAnObjectThatGitHasElsewhereGetsNoCommit(t *testing.T) {
	run(t, func(f *fixture) {
		f.application("theirs", "path: apps")
		f.Edit(appRef.Named("argocd", "theirs"), "status: {resources: [{version: v1, kind: ConfigMap, namespace: default, name: a}]}")
		f.equal("the error", f.manager.PrepareFlips(f.Context(), f.handOver()), nil)
		f.equal("Git", f.git, branch{})
	})
}

func TestAProtectedObjectsFileForbidsAPrune(t *testing.T) {
	run(t, func(f *fixture) {
		f.owned.Protected = true
		f.Edit(appRef, "status: {conditions: [{type: ComparisonError, message: authentication required}]}")
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.handOver()), "authentication required")
		f.equal("the files", slices.Collect(maps.Keys(f.git)), []string{objectFile})
		f.equal("whether the file forbids a prune", strings.Contains(f.git[objectFile], "sync-options: Prune=false,Delete=false"), true)
	})
}

func TestOurSyncCoversOnlyOurObjectAndNeverPrunes(t *testing.T) {
	run(t, func(f *fixture) {
		f.git[objectFile] = objectYAML
		f.Edit(appRef, `{spec: {syncPolicy: {automated: {prune: true}, syncOptions: [ApplyOutOfSyncOnly=true, Validate=false]}},
  status: {reconciledAt: "2026-01-01T00:00:00Z",
  sync: {status: OutOfSync, revision: compared, comparedTo: {destination: {name: in-cluster}, source: {repoURL: "`+repoURL+`", path: clusters/argocd}}},
  resources: [{version: v1, kind: ConfigMap, namespace: default, name: a}]}}`)
		var requested kube.Fields
		f.After(kubetest.Writes(), func(kubetest.Request) error {
			if app := f.Edit(appRef, "metadata: {annotations: null}"); requested == nil {
				requested = kube.Map(app.Object, "operation", "sync")
			}
			return nil
		})
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		f.failsWith(f.manager.PrepareFlips(ctx, f.handOver()), "a sync is requested")
		f.equal("the sync", requested, kube.Fields{
			"resources": []any{kube.Fields{"group": "", "kind": "ConfigMap", "namespace": "default", "name": "a"}},
			"revision":  "compared", "syncOptions": []any{"Validate=false"},
		})
	})
}

func TestOnlyTheFileChoosesServerSideApply(t *testing.T) {
	run(t, func(f *fixture) {
		f.own(strings.Replace(objectYAML, "k: v", "k: "+strings.Repeat("v", 300_000), 1))
		f.Edit(objectRef, "metadata: {annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}")
		f.refused(f.handOver(), "is too large")
	})
}

func TestAPlanNamesTheLiveValuesThatItWouldCommit(t *testing.T) {
	run(t, func(f *fixture) {
		f.own("{apiVersion: example.com/v1, kind: Job, metadata: {namespace: default, name: a}, spec: {env: [{name: TOKEN, value: placeholder}]}}")
		f.owned.IgnoreFields = []string{"/spec/env/0/value"}
		f.Edit(f.owned.Ref().Ref, "spec: {env: [{name: TOKEN, value: set-by-hand}]}")
		f.equal("the error", f.manager.PlanFlips(f.Context(), f.handOver()), nil)
		f.warned("spec.env[0].value")
		f.equal("whether a warning has the value", strings.Contains(strings.Join(f.warnings, ""), "set-by-hand"), false)
	})
}

func TestAHandOverRepeatsALostSyncThatIsNotItsOwn(t *testing.T) {
	run(t, func(f *fixture) {
		f.git[objectFile] = objectYAML
		f.Edit(appRef, "{operation: {sync: {}}, status: {resources: [{version: v1, kind: ConfigMap, namespace: default, name: a}]}}")
		ctx, cancel := context.WithTimeout(f.Context(), 15*time.Second)
		defer cancel()
		f.failsWith(f.manager.PrepareFlips(ctx, f.handOver()), "is syncing")
		f.equal("the request", kube.Annotation(f.Object(appRef), kinds.RefreshAnnotation), kinds.NormalRefresh)
	})
}
