package carrier

import (
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

const prunesByItself = "spec: {syncPolicy: {automated: {prune: true}}}"

func TestAFileStaysUntilArgoCDHasSeenTheShield(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML)
		f.Edit(appRef, prunesByItself)
		link := func() string { return kube.Annotation(f.Object(objectRef), kinds.TakeBackLinkAnnotation) }
		show := func(link string) { f.Edit(appRef, "status: {summary: {externalURLs: ['"+link+"']}}") }
		firstLink := make(chan string, 1)
		time.AfterFunc(time.Minute, func() { firstLink <- link() })
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "has not seen its annotation Prune=false")
		f.equal("Git while Argo CD's cache is behind", f.git, branch{objectFile: objectYAML})
		f.equal("the link after a failed run", link(), "")

		show(<-firstLink)
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "has not seen")
		f.equal("Git while Argo CD shows the link of an earlier run", f.git, branch{objectFile: objectYAML})

		time.AfterFunc(time.Minute, func() { show(link()) })
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Git still has it")
		f.equal("Git once it has caught up", f.git, branch{"clusters/argocd/.gitkeep": ""})
		f.equal("the link", link(), "")
	})
}

func TestAStatusFromBeforeTheFileDoesNotSpareTheProof(t *testing.T) {
	for _, listed := range []string{"", "{version: v1, kind: ConfigMap, namespace: default, name: a, requiresPruning: true}"} {
		run(t, func(f *fixture) {
			f.synced(objectYAML)
			f.Edit(appRef, prunesByItself)
			f.Edit(appRef, "status: {resources: ["+listed+"]}")
			f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "has not seen")
			f.equal("Git", f.git, branch{objectFile: objectYAML})
		})
	}
}

func TestAStaleStatusDoesNotSpareTheProofUnderLabelTracking(t *testing.T) {
	run(t, func(f *fixture) {
		f.git[objectFile] = objectYAML
		f.Edit(appRef, prunesByItself)
		f.EditAs(kinds.ArgoCDFieldManager, objectRef, "metadata: {labels: {app.kubernetes.io/instance: carrier}}")
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Application carrier has not seen")
		f.equal("Git", f.git, branch{objectFile: objectYAML})
	})
}

func TestANamespaceIsShieldedDespiteAStaleStatus(t *testing.T) {
	run(t, func(f *fixture) {
		const namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {k: v}}}"
		f.own(namespace)
		f.git["clusters/argocd/team.yaml"] = namespace
		f.Edit(appRef, prunesByItself)
		f.Edit(appRef, "status: {sync: {status: OutOfSync}, resources: [{version: v1, kind: Namespace, name: team, requiresPruning: true}]}")
		f.EditAs(kinds.ArgoCDFieldManager, f.owned.Ref().Ref, "metadata: {labels: {app.kubernetes.io/instance: carrier}}")
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "has not seen")
		f.equal("the shield", strings.Contains(kube.Annotation(f.Object(f.owned.Ref().Ref), kinds.SyncOptionsAnnotation), "Prune=false"), true)
	})
}

func TestAKindThatArgoCDExcludesNeedsNoProof(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML)
		f.Edit(appRef, prunesByItself)
		f.Edit(appRef, "status: {resources: [], conditions: [{type: ExcludedResourceWarning, message: Resource /ConfigMap a is excluded in the settings}]}")
		f.equal("the error", f.manager.PrepareFlips(f.Context(), f.takeBack()), nil)
		f.equal("Git", f.git, branch{"clusters/argocd/.gitkeep": ""})
	})
}

func TestAnApplicationThatHasNeitherTheObjectNorItsFileIsNotWaitedFor(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML)
		f.Edit(appRef, prunesByItself)
		f.Edit(appRef, "{spec: {source: {path: elsewhere}}, status: {resources: []}}")
		f.equal("the error", f.manager.PrepareFlips(f.Context(), f.takeBack()), nil)
		f.equal("Git", f.git, branch{"clusters/argocd/.gitkeep": ""})
	})
}

func TestAShieldFromGitNeedsNoProofOnceItHasSynced(t *testing.T) {
	for _, options := range []string{"Prune=false", "Prune=false,Delete=false,Reason=deletion_protection"} {
		run(t, func(f *fixture) {
			annotations := "annotations: {argocd.argoproj.io/sync-options: '" + options + "'}"
			f.synced(strings.Replace(objectYAML, "name: a", "name: a, "+annotations, 1))
			f.Edit(appRef, prunesByItself)
			for range 2 { // The second run finds the shield of the first.
				f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "has not seen")
			}

			f.Edit(objectRef, "metadata: {annotations: {argocd.argoproj.io/sync-options: null}}")
			f.EditAs(kinds.ArgoCDFieldManager, objectRef, "metadata: {"+annotations+"}")
			f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "Git still has it")
			f.equal("Git", f.git, branch{"clusters/argocd/.gitkeep": ""})
		})
	}
}

func TestARemovalByHandIsAskedForOnlyOnceItIsSafe(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML + "\n---\n" + strings.Replace(objectYAML, "name: a", "name: b", 1))
		f.Edit(appRef, prunesByItself)
		f.failsWith(f.manager.PrepareFlips(f.Context(), f.takeBack()), "has not seen")
	})
}

func TestALinkThatAKilledRunLeftGoesWithTheTracking(t *testing.T) {
	run(t, func(f *fixture) {
		live := f.Edit(objectRef, "metadata: {annotations: {"+kinds.TakeBackLinkAnnotation+": left}}")
		patch := f.manager.GitOps.Untrack(live, f.owned.Declared, nil)
		f.equal("the patch", kube.Map(patch, "metadata", "annotations"), kube.Fields{kinds.TakeBackLinkAnnotation: nil})
	})
}

func TestALinkThatCannotBeRemovedIsNamedAndHoldsUpNoOther(t *testing.T) {
	run(t, func(f *fixture) {
		f.synced(objectYAML)
		first, secondYAML := f.takeBack(), strings.Replace(objectYAML, "name: a", "name: b", 1)
		f.own(secondYAML)
		second := f.owned.Ref().Ref
		f.git["clusters/argocd/b.yaml"] = secondYAML
		f.EditAs(kinds.ArgoCDFieldManager, second, `metadata: {annotations: {argocd.argoproj.io/tracking-id: "carrier:/ConfigMap:default/b"}}`)
		f.Edit(appRef, prunesByItself)
		time.AfterFunc(time.Minute, func() { f.Fail(kubetest.Writes().Named("a"), kubetest.ErrForbidden) })
		f.failsWith(f.manager.PrepareFlips(f.Context(), first, f.takeBack()), "has not seen")
		f.equal("the second link", kube.Annotation(f.Object(second), kinds.TakeBackLinkAnnotation), "")
		f.warned("updating ConfigMap default/a")
	})
}
