package acceptance

import (
	"fmt"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
)

// heldSet makes an Application that a finalizer holds after the set itself has gone.
const heldSet = `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP, namespace: argocd}, spec: {
  generators: [{list: {elements: [{name: held}]}}], template: {metadata: {name: "GROUP-{{name}}", finalizers: [example.com/hold]},
  spec: {project: default, source: {repoURL: "REPO", path: app}, destination: {server: "` + inCluster + `"}, syncPolicy: {automated: {}}}}}}`

func bundleWithHeldSet(more string) string {
	return fmt.Sprintf(`resource "idp_objects" "this" {`+"\n%s\nyaml = %q\n}", onTheHub+"\n"+more, heldSet+"\n---\n"+configMapYAML("beside", "1"))
}

func (w *world) removeHeldSet() {
	w.Helper()
	w.ok(platform.Hub.Remove(w.Context(), w.set()))
	w.eventually("the Application is being deleted", func() bool { return w.get(platform.Hub, w.app("GROUP-held")).GetDeletionTimestamp() != nil })
}

func (w *world) letHeldApplicationGo() {
	w.Helper()
	w.edit(platform.Hub, w.app("GROUP-held"), `{metadata: {finalizers: null}}`)
}

func TestASecondDestroyWaitsForTheApplicationsOfASet(t *testing.T) {
	for name, config := range map[string]string{"alone": anyObject("this", heldSet, onTheHub), "in a bundle": bundleWithHeldSet("")} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
			w.config("%s", config).apply()
			w.interruptAt("destroy", "example.com/hold").exits(1, "Run again to go on")
			w.expectExists(platform.Hub, w.set(), false)

			run := w.startLogged("destroy").await("example.com/hold")
			run.stillWaiting()
			w.letHeldApplicationGo()
			run.exits(0, "1 destroyed")
		})
	}
}

func TestABundleMakesADeletedSetAgainAndKeepsItsOtherObjects(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
	w.config("%s", bundleWithHeldSet("")).apply()
	beside := w.get(platform.Hub, w.configMap("beside")).GetUID()
	w.removeHeldSet()

	run := w.start("apply").awaitOutput("0 to add, 1 to change, 0 to destroy")
	w.eventually("the set is there again", func() bool { return w.exists(platform.Hub, w.set()) })
	w.letHeldApplicationGo()
	w.edit(platform.Hub, w.set(), `{metadata: {annotations: {`+kinds.SetRefreshAnnotation+`: again}}}`)
	run.exits(0)
	w.equal("the UID of the object beside it", w.get(platform.Hub, w.configMap("beside")).GetUID(), beside)
	w.planIsEmpty()
}

func TestASetThatIsKeptIsForgottenWhateverItsApplicationsDo(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
	w.config("%s", bundleWithHeldSet(`keep = ["ApplicationSet.argoproj.io/argocd/GROUP"]`+"\n"+`timeouts { delete = "1m" }`)).apply()
	w.removeHeldSet()
	w.run("destroy")
	w.expectExists(platform.Hub, w.app("GROUP-held"), true)
}

// A second request to delete would replace the finalizer by which the first has chosen what becomes of the dependents.
func TestADestroyLeavesADeletionThatHasBegunAsItIs(t *testing.T) {
	w := newWorld(t)
	w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "1")})
	w.config("%s", anyObject("this", heldSet, onTheHub)).apply()
	w.edit(platform.Hub, w.set(), `{metadata: {finalizers: [foregroundDeletion]}}`)
	w.removeHeldSet()
	run := w.startLogged("destroy").await("held by finalizer")
	w.equal("the finalizers", w.get(platform.Hub, w.set()).GetFinalizers(), []string{"foregroundDeletion"})
	w.letHeldApplicationGo()
	run.exits(0, "1 destroyed")
}
