package acceptance

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const notifyToken = sandbox.Marker + "-notify"

// receiver records what a notify block posts.
type receiver struct {
	url    string
	mu     sync.Mutex
	events []kube.Fields
}

// newReceiver calls answer once it has recorded an event.
func (w *world) newReceiver(answer http.HandlerFunc) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		var event kube.Fields
		if err := json.Unmarshal(body, &event); err != nil || req.Header.Get("Authorization") != "Bearer "+notifyToken {
			w.Errorf("the receiver got no token, or no event: %v", err)
		}
		w.noLeak("event", string(body))
		r.mu.Lock()
		r.events = append(r.events, event)
		r.mu.Unlock()
		answer(rw, req)
	}))
	w.Cleanup(server.Close)
	r.url = server.URL
	return r
}

// of returns the events of one resource type and phase.
func (r *receiver) of(resourceType, phase string) []kube.Fields {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(event kube.Fields) bool {
		return kube.String(event, "data", "resource", "type") != resourceType || event["type"] != "io.idp-bridge.wait."+phase
	})
}

func dataOf(events []kube.Fields, path ...string) []string {
	return kube.MapSlice(events, func(event kube.Fields) string { return kube.String(kube.Map(event, "data"), path...) })
}

func TestExampleWatchingAWait(t *testing.T) {
	w := newWorld(t)
	r := w.newReceiver(func(http.ResponseWriter, *http.Request) {})
	w.behave(sandbox.Behaviour{Stuck: true})
	w.Env = append(w.Env, "TFC_WORKSPACE_SLUG=acme/platform", "TFC_RUN_ID=run-CKuwsxMGgMd4W7Ui")
	const progress = "ControlPlane GROUP/prod: Ready=False"
	first := w.example("watching-a-wait", "group=GROUP", "notify_url="+r.url, "notify_token="+notifyToken).awaitOutput(progress)
	first.interrupt().exits(1)
	ended := r.of("idp_wait", "ended")
	w.equal("how the wait ended", dataOf(ended, "status"), []string{"interrupted"})
	w.equal("the run", slices.Concat(dataOf(ended, "workspace"), dataOf(ended, "run")), []string{"acme/platform", "run-CKuwsxMGgMd4W7Ui"})
	w.expectResources(1)

	// The resource with the trigger is not in state, so the next apply waits again.
	second := w.start("apply").awaitOutput(progress)
	w.behave(sandbox.Behaviour{})
	second.exits(0, "ControlPlane GROUP/prod: ready", "1 added")
	w.equal("how the waits ended", dataOf(r.of("idp_wait", "ended"), "status"), []string{"interrupted", "succeeded"})

	w.file("class_override.tf", `resource "idp_spaces_control_plane" "prod" { class = "small" }`)
	w.apply("0 added, 2 changed", "Actions: 1 invoked")
	w.start("apply", "-replace=idp_spaces_control_plane.prod").exits(0, "1 added, 1 changed, 1 destroyed", "Actions: 1 invoked")
}

// The receiver never answers, so the last events are still in the queue when Terraform ends the provider.
func TestNotifyTellsOfAFailureAsTheErrorDoes(t *testing.T) {
	w := newWorld(t)
	r := w.newReceiver(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
	w.provider += "notify {\n url = terraform_data.receiver.output\n token = var.token\n}\n"
	w.Env = append(w.Env, "TF_VAR_token="+notifyToken)
	run := w.config(`
	  variable "token" { sensitive = true }
	  resource "terraform_data" "receiver" { input = %q }
	  resource "idp_object" "this" {
	    for_each    = { open = false, hidden = true }
	    sensitive   = each.value
	    yaml        = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: ${each.key}, namespace: GROUP}}"
	    failed_when = "self.status.phase == 'Broken'"
	  }`, r.url).startLogged("apply")
	w.eventually("both waits have started", func() bool { return run.ended() || len(r.of("idp_object", "started")) >= 2 })
	run.stillWaiting()
	for _, name := range []string{"open", "hidden"} {
		w.edit(plane, kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named(w.group, name), `{status: {phase: Broken}}`, "status")
	}
	run.exits(1, "Widget GROUP/open failed", "Widget GROUP/hidden failed")
	w.noLeak("log", run.logged())
	w.contains(run.logged(), "was not delivered")

	explanations := map[string]string{}
	for _, event := range r.of("idp_object", "ended") {
		explanations[kube.String(event, "data", "summary")] = kube.String(event, "data", "explanation")
	}
	open := explanations[w.expand("Widget GROUP/open failed")]
	w.contains(open, "Broken", "describe widget.example.com open")
	w.contains(run.printed(), strings.Join(strings.Fields(open), " "))
	w.equal("the explanations", explanations, map[string]string{w.expand("Widget GROUP/open failed"): open, w.expand("Widget GROUP/hidden failed"): ""})
}
