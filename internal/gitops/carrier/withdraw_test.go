package carrier

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestAnObjectIsShieldedBeforeItsFileGoes(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML)
		f.Fail(kubetest.Writes(), kubetest.ErrUnavailable).Once()
		f.equal("the class of the error", kube.Classify(f.manager.PrepareFlips(f.Context(), f.takeBack())), kube.Transient)
		f.equal("Git without a shield", f.git, branch{objectFile: objectYAML})

		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Git still has it")
		f.equal("Git", f.git, branch{"clusters/argocd/.gitkeep": ""})
		f.equal("the shield", strings.HasPrefix(kube.Annotation(f.Object(objectRef), kinds.SyncOptionsAnnotation), "Prune=false"), true)
	})
}

func TestAFileThatAlsoHoldsAnotherObjectStays(t *testing.T) {
	run(t, func(f *fixture) {
		both := objectYAML + "\n---\n" + strings.Replace(objectYAML, "name: a", "name: b", 1)
		f.synced(both)
		f.equal("the plan's error", f.manager.PlanFlips(f.Context(), f.takeBack()), nil)
		f.warned("shares " + objectFile)
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Remove it from Git")
		f.equal("Git", f.git, branch{objectFile: both})
	})
}

func TestAFileThatWouldUndoTheShieldStays(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(strings.Replace(objectYAML, "name: a", "name: a, annotations: {argocd.argoproj.io/sync-options: Validate=false}", 1))
		f.Edit(appRef, "spec: {syncPolicy: {automated: {prune: true, selfHeal: true}}}")
		f.refused(f.takeBack(), "Add Prune=false")
	})
}

func TestOnlyACommaDividesSyncOptions(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(strings.Replace(objectYAML, "name: a", "name: a, annotations: {argocd.argoproj.io/sync-options: Validate=false Prune=false}", 1))
		f.Edit(appRef, "spec: {syncPolicy: {automated: {prune: true, selfHeal: true}}}")
		f.refused(f.takeBack(), "Add Prune=false")
	})
}

func TestAFileThatIsNotReadToItsEndStays(t *testing.T) {
	const asJSON = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"namespace": "default", "name": "a"}}`
	for name, text := range map[string]string{
		"a stream of JSON, which Argo CD reads": asJSON + "\n" + strings.Replace(asJSON, `"a"`, `"b"`, 1),
		"a later document with a mistake":       objectYAML + "\n---\n{kind: ConfigMap, metadata: {name: b}",
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fixture) {
				f.synced(text)
				f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Remove it from Git")
				f.equal("Git", f.git, branch{objectFile: text})
			})
		})
	}
}

func TestAShieldThatASyncWouldUndoIsNotReliedOn(t *testing.T) {
	withOptions := strings.Replace(objectYAML, "name: a", "name: a, annotations: {argocd.argoproj.io/sync-options: Validate=false}", 1)
	for name, arrange := range map[string]func(f *fixture){
		"a protected object, which a person could prune": func(f *fixture) { f.owned.Protected = true },
		"a removal that is merged after the run": func(f *fixture) {
			f.manager.Carrier = &Carrier{Repository: f.git, URL: repoURL, Branch: "main", ReviewBranch: "review", Root: "clusters"}
		},
		"an Application that replaces": func(f *fixture) {
			f.synced(objectYAML)
			f.Edit(appRef, "spec: {syncPolicy: {automated: {prune: true}, syncOptions: [Replace=true]}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(f *fixture) {
				f.synced(withOptions)
				arrange(f)
				f.refused(f.takeBack(), "Add Prune=false")
			})
		})
	}
}

func TestTheLastFileOfAFleetBundleStays(t *testing.T) {
	run(t, func(f *fixture) {
		f.git[objectFile] = objectYAML
		f.Edit(objectRef, "metadata: {annotations: {objectset.rio.cattle.io/id: x, meta.helm.sh/release-name: web}}")
		f.refused(f.takeBack(), "helm.sh/resource-policy: keep")

		f.git[objectFile] = strings.Replace(objectYAML, "name: a", "name: a, annotations: {helm.sh/resource-policy: keep}", 1)
		f.equal("the error once the file says keep", f.manager.PrepareFlips(f.Context(), f.takeBack()), nil)
	})
}

func TestACRDIsTakenBackWhileAnotherClusterHasItsNamesakeInGit(t *testing.T) {
	run(t, func(f *fixture) {
		const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.example.com}, spec: {group: example.com}}"
		const listed = "status: {sync: {status: Synced}, resources: [{group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: as.example.com}]}"
		f.own(crd)
		f.EditAs(kinds.ArgoCDFieldManager, f.owned.Ref().Ref, "metadata: {labels: {from: git}}")
		f.application("theirs", "path: clusters/other")
		theirs := kinds.Application.Named("argocd", "theirs")
		f.Edit(theirs, listed)
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Git still has it")

		f.Edit(theirs, "spec: {destination: {name: null, server: '"+clusterstest.Server("other")+"'}}")
		f.equal("the error", f.manager.PrepareFlips(f.Context(), f.takeBack()), nil)
	})
}

func TestATakeBackHasAPastErrorOfGitCheckedAgain(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML)
		f.Edit(appRef, `status: {sync: {status: Unknown}, conditions: [{type: ComparisonError, message: connection reset}],
  resources: [{version: v1, kind: ConfigMap, namespace: default, name: a, requiresPruning: true}]}`)
		f.equal("the plan's error", f.manager.PlanFlips(f.Context(), f.takeBack()), nil)
		f.equal("the plan's request", kube.Annotation(f.Object(appRef), kinds.RefreshAnnotation), "")
		f.After(kubetest.Writes().Named(appRef.Name), func(kubetest.Request) error {
			f.Edit(appRef, "{metadata: {annotations: null}, status: {sync: {status: OutOfSync}, conditions: null}}")
			return nil
		})
		f.equal("the error", f.manager.PrepareFlips(f.Context(), f.takeBack()), nil)
	})
}
