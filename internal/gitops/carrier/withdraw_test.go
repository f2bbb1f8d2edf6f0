package carrier

import (
	"strings"
	"testing"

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
