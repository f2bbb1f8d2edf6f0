package acceptance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// pointSpacesAtHub makes the "spaces" connection lead to another Space, as a stale kube context would.
// It returns the function that undoes that.
func (w *world) pointSpacesAtHub() (undo func()) {
	w.file("host.kubeconfig", platform.Kubeconfig(w.toHub.URL, platform.Hub.Token, ""))
	return func() { w.file("host.kubeconfig", platform.Kubeconfig(w.toHost.URL, platform.Host.Token, "")) }
}

func protectedPlane() string {
	return strings.Replace(controlPlane(""), "deletion_protection = false", "", 1)
}

func TestProtectedObjectSurvivesTheWrongCluster(t *testing.T) {
	w := newWorld(t)
	w.config(protectedPlane()).apply()
	undo := w.pointSpacesAtHub()
	for _, command := range []string{"apply", "destroy"} {
		w.fails(command, "is on another server", w.toHost.URL, w.toHub.URL, "deletion_protection = false", "destroy = false")
	}
	w.run("apply", "-refresh-only")
	w.expectResources(1)
	undo()
	w.start("plan", "-refresh=false", "-detailed-exitcode").exits(0)
	w.planIsEmpty()

	// Lifting the protection is the way on when the old server is gone for good.
	w.pointSpacesAtHub()
	w.config(controlPlane("")).apply("1 changed")
	w.planHas("1 to add", "this run takes it for deleted", w.toHost.URL, w.toHub.URL)
}

func TestUnprotectedObjectIsGivenUpOnlyByAPlanThatSaysSo(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	undo := w.pointSpacesAtHub()
	w.start("destroy", "-refresh=false").exits(1, "is on another server")
	w.start("plan", "-destroy").exits(0, "1 to destroy", "This plan gives up an object", w.toHost.URL, w.toHub.URL)
	w.run("apply", "-refresh-only")
	undo()
	w.planIsEmpty()

	w.pointSpacesAtHub()
	w.apply("This plan gives up an object", "1 added")
	w.expectExists(platform.Host, w.prod(), true)
	w.planIsEmpty()
	undo()
	w.fails("destroy", "Another object has its name there")
}

func TestNamesakeOnTheWrongClusterIsRefused(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	w.put(platform.Hub, `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP},
  spec: {crossplane: {}}}`)
	w.pointSpacesAtHub()
	w.fails("apply", "Another object has its name there", "removed { from = spaces_control_plane.<name>")
	w.expectResources(1)
	w.config("removed {\n from = spaces_control_plane.prod\n lifecycle { destroy = false }\n}\n").apply()
	w.expectResources(0)
	w.expectExists(platform.Host, w.prod(), true)
	w.expectExists(platform.Hub, w.prod(), true)
}

func TestSameServerAtANewAddressIsAccepted(t *testing.T) {
	w := newWorld(t)
	w.config(protectedPlane()).apply()
	w.file("host.kubeconfig", platform.Kubeconfig(platform.NewProxy(platform.Host.URL).URL, platform.Host.Token, ""))
	w.apply("No changes")
	w.remove(platform.Host, w.prod())
	w.apply("1 added")
}

func TestPlaneThatIsBeingDeletedIsMadeAgain(t *testing.T) {
	w := newWorld(t)
	// The id is written out, so only the provider can know that the object depends on the plane.
	w.config(protectedPlane() +
		anyObject("inside", configMapYAML("a", "1"), `cluster = "${spaces_control_plane.prod.group}/${spaces_control_plane.prod.name}"`)).apply()
	before := w.get(platform.Host, w.prod()).GetUID()
	w.behave(sandbox.Behaviour{StuckDeleting: true})
	w.ok(platform.Host.Remove(w.Context(), w.prod()))
	w.planHas("An object is being deleted", "2 to add", "2 to destroy")

	run := w.startLogged("apply").await("being deleted")
	// All planes of these tests share one API server, so the plane's contents have to be removed by hand.
	w.remove(plane, w.configMap("a"))
	w.behave(sandbox.Behaviour{})
	run.exits(0, "2 added")
	w.equal("whether the plane is a new one", w.get(platform.Host, w.prod()).GetUID() != before, true)
	w.expectExists(plane, w.configMap("a"), true)
	w.planIsEmpty()
}

func TestReplacedPlaneTakesItsContentsAlong(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("") +
		anyObject("inside", configMapYAML("a", "1"), `cluster = "${spaces_control_plane.prod.group}/${spaces_control_plane.prod.name}"`)).apply()
	w.start("apply", "-replace=spaces_control_plane.prod").exits(0, "idp_object.inside must be replaced", "2 added")
	w.planIsEmpty()
}

func TestGateRunsAgainAfterAnUpgrade(t *testing.T) {
	w := newWorld(t)
	declare := func(inPlane string) *world {
		return w.config(controlPlane(inPlane) + gate("target {\n ref = spaces_control_plane.prod.ref\n conditions = { Healthy = \"True\" }\n}", "5m"))
	}
	declare("").apply()
	declare(`labels = { a = "1" }`).apply("0 added, 1 changed, 0 destroyed")

	w.behave(sandbox.Behaviour{Unhealthy: true})
	declare(`class = "small"`).interruptAt("apply", "Healthy=False").exits(1, "Healthy=False")
	w.planHas("idp_readiness_gate.this will be created")
	w.behave(sandbox.Behaviour{})
	declare(`class = "default"`).apply("1 added")
	w.planIsEmpty()
}

func TestGateTakesARefThatIsWrittenOut(t *testing.T) {
	w := newWorld(t)
	w.config(gate(`target {
	  ref = { cluster = "kubernetes", api_version = "v1", kind = "Namespace", namespace = null, name = "GROUP", uid = null }
	}`, "5m")).apply("1 added")
	w.planIsEmpty()
}

func TestDestroyAfterTheKindHasGone(t *testing.T) {
	w := newWorld(t)
	crd := kube.DefinitionOf(kube.Type{APIVersion: w.group + ".example.com/v1", Kind: "Gadget"})
	w.put(plane, sandbox.OpenCRD(w.group+".example.com", "v1", "Gadget"))
	w.config(anyObject("this", `{apiVersion: GROUP.example.com/v1, kind: Gadget, metadata: {name: a, namespace: GROUP}}`, `wait_for = "none"`)).apply()

	// A gateway that hides the API is no proof while the CRD is there.
	w.toPlane.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.HasPrefix(req.URL.Path, "/apis/"+w.group) {
			next = http.NotFoundHandler()
		}
		next.ServeHTTP(rw, req)
	})
	w.fails("destroy", "does not serve the API")
	w.expectResources(1)

	w.toPlane.Intercept(nil)
	w.remove(plane, crd)
	w.run("destroy")
	w.expectResources(0)
}

func TestTaintedObjectSurvivesANamesakeOnTheWrongCluster(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	w.run("taint", "spaces_control_plane.prod")
	w.put(platform.Hub, `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP},
  spec: {crossplane: {}}}`)
	w.pointSpacesAtHub()
	w.fails("apply", "Another object has its name there")
	w.expectResources(1)
}

func TestGroupOnALostServerCanBeUnprotected(t *testing.T) {
	w := newWorld(t)
	const group = "resource \"idp_spaces_group\" \"this\" {\n name = \"GROUP-team\"\n deletion_protection = %t\n}\n"
	w.config(group, true).apply()
	w.pointSpacesAtHub()
	w.fails("apply", "is on another server")
	w.config(group, false).apply("1 changed")
	w.planHas("1 to add", "this run takes it for deleted")
}
