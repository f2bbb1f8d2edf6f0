package acceptance

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const (
	isReady    = `{conditions: [{type: Ready, status: "True"}]}`
	isCreating = `{conditions: [{type: Ready, status: "False", reason: Creating, message: waiting for a disk}]}`
)

func target(apiVersion, kind, more string) string {
	return fmt.Sprintf("target {\n api_version = %q\n kind = %q\n namespace = \"GROUP\"\n %s\n}\n", apiVersion, kind, more)
}

func widgetTarget(more string) string { return target("example.com/v1", "Widget", more) }

func gate(body, timeout string) string {
	return fmt.Sprintf("resource \"idp_readiness_gate\" \"this\" {\n%s\ntimeouts { create = %q }\n}\n", body, timeout)
}

func (w *world) widget(name, status string) kube.Ref {
	w.Helper()
	w.put(plane, fmt.Sprintf(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: %s, namespace: GROUP, labels: {app: web}}, status: %s}`, name, status))
	return kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named(w.group, name)
}

func TestGateLife(t *testing.T) {
	w := newWorld(t)
	const address = "idp_readiness_gate.this"
	ref := w.widget("db", `{conditions: [{type: Ready, status: "True"}], host: db.internal, ports: [5432]}`)
	config := func(trigger, timeout string) string {
		return gate(widgetTarget(`name = "db"`+"\n"+`outputs = { host = "self.status.host", ports = "self.status.ports" }`)+`triggers = { v = "`+trigger+`" }`, timeout)
	}
	w.steps(
		resource.TestStep{
			Config: config("1", "1m"),
			ConfigStateChecks: []statecheck.StateCheck{statecheck.ExpectKnownValue(address, tfjsonpath.New("values"),
				knownvalue.MapExact(map[string]knownvalue.Check{"host": knownvalue.StringExact("db.internal"), "ports": knownvalue.StringExact("[5432]")}))},
		},
		resource.TestStep{Config: config("2", "1m"), ConfigPlanChecks: expectAction(address, plancheck.ResourceActionReplace)},
		resource.TestStep{
			PreConfig: func() { w.widget("db", isCreating) },
			Config:    config("2", "2m"), ConfigPlanChecks: expectAction(address, plancheck.ResourceActionUpdate),
		},
		resource.TestStep{
			PreConfig: func() { w.remove(plane, ref) },
			Config:    config("2", "2m"), ConfigPlanChecks: expectAction(address, plancheck.ResourceActionNoop),
		},
	)
	for _, verb := range []string{"POST", "PUT", "PATCH", "DELETE"} {
		w.noRequest(w.toPlane, verb)
	}
}

func TestGateExplainsATimeoutAndRunsAgain(t *testing.T) {
	w := newWorld(t)
	uid := w.get(plane, w.widget("db", isCreating)).GetUID()
	w.put(plane, `{apiVersion: v1, kind: Event, metadata: {name: full, namespace: GROUP}, type: Warning, reason: NoCapacity, message: the zone is full,
  involvedObject: {kind: Widget, namespace: GROUP, name: db, uid: `+string(uid)+`}}`)
	explanation := []string{"Widget GROUP/db is not ready after", "Ready=False (Creating) for", "waiting for a disk", `cluster "kubernetes"`}
	w.gateTimesOut(widgetTarget(`name = "db"`), append(explanation, "Warning NoCapacity: the zone is full")...)

	w.toPlane.Intercept(refuse(http.StatusForbidden, "/events"))
	w.gateTimesOut(widgetTarget(`name = "db"`), explanation...)
	w.expectResources(0)

	watches := len(w.toPlane.Requests("WATCH"))
	run := w.config(gate(widgetTarget(`name = "db"`), "1h")).start("apply")
	w.eventually("the wait has begun", func() bool { return len(w.toPlane.Requests("WATCH")) > watches })
	run.interrupt().exits(1, "Interrupted while Widget GROUP/db is not ready")

	w.widget("db", isReady)
	w.apply("1 added")
}

func TestGateSurvivesABadWatch(t *testing.T) {
	w := newWorld(t)
	w.widget("db", isCreating)
	var watches atomic.Int32
	w.toPlane.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if sandbox.Verb(req) != "WATCH" {
			next.ServeHTTP(rw, req)
			return
		}
		rw.Header().Set("Content-Type", "application/json")
		switch watches.Add(1) {
		case 1, 2: // closed at once
		case 3:
			_, _ = io.WriteString(rw, `{"type":"ERROR","object":{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}}`)
		case 4:
			sandbox.Refuse(rw, http.StatusTooManyRequests)
		case 5:
			sandbox.Refuse(rw, http.StatusServiceUnavailable)
		default:
			next.ServeHTTP(rw, req)
		}
	})
	run := w.config(gate(widgetTarget(`name = "db"`), "2m")).startLogged("apply")
	w.eventually("the faults are over", func() bool { return watches.Load() > 5 })
	run.stillWaiting()
	w.widget("db", isReady)
	run.exits(0)
	// A watch may cost one list. The others are discovery in the plan and in the apply, the first read and the last.
	if sent := w.toPlane.Requests(); len(sent) > 2*int(watches.Load())+4 {
		t.Errorf("%d requests for %d watches: %q", len(sent), watches.Load(), sent)
	}
	w.equal("how often the unchanged verdict was logged", strings.Count(run.logged(), "Ready=False (Creating)"), 1)
}

func TestGatePollsWithOnlyGet(t *testing.T) {
	w := newWorld(t)
	w.widget("db", isCreating)
	w.put(plane, `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: reader, namespace: GROUP}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: GROUP},
 rules: [{apiGroups: [example.com], resources: [widgets], resourceNames: [db], verbs: [get]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: GROUP},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader, namespace: GROUP}]}`)
	w.file("plane.kubeconfig", platform.Kubeconfig(w.toPlane.URL, must(plane.ServiceAccountToken(t.Context(), w.group, "reader"))(t), ""))
	run := w.config(gate(widgetTarget(`name = "db"`), "2m")).start("apply")
	w.eventually("it polls", func() bool { return len(w.toPlane.Requests("GET", "widgets/db")) > 2 })
	w.widget("db", isReady)
	run.exits(0)

	w.config(gate(widgetTarget(`name = "other"`)+`failure_grace = "0s"`, "30m")).fails("apply", "is forbidden", "Grant the provider's identity")
}

func TestGateSurvivesARestart(t *testing.T) {
	w := newWorld(t)
	cluster := must(platform.StartCluster(t.Context(), "restarting"))(t)
	defer cluster.Stop()
	proxy := platform.NewProxy(cluster.URL)
	w.provider += fmt.Sprintf("cluster {\n name = \"edge\"\n config_path = %q\n}\n", w.file("edge.kubeconfig", platform.Kubeconfig(proxy.URL, cluster.Token, "")))
	run := w.config(gate(target("v1", "ConfigMap", `name = "late"`+"\n"+`cluster = "edge"`), "3m")).start("apply")
	w.awaitRequest(proxy, "WATCH")
	cluster.Halt()
	w.ok(cluster.Resume(t.Context()))
	run.stillWaiting()
	w.put(cluster, "{apiVersion: v1, kind: Namespace, metadata: {name: GROUP}}\n---\n"+configMapYAML("late", "x"))
	run.exits(0)
}

func TestGateWaitsForAKindAndAnObjectInSeveralClusters(t *testing.T) {
	w := newWorld(t)
	late := target("GROUP.example.com/v1", "Gadget", `name = "x"`+"\n"+`ready_when = "self.status.phase == 'Running'"`+"\n"+`outputs = { ip = "self.status.ip" }`)
	both := late + target("v1", "ConfigMap", `name = "flag"`+"\n"+`cluster = "argocd"`)
	w.gateTimesOut(both, "The set of 2 targets is not ready", "does not serve the API GROUP.example.com/v1", "ConfigMap GROUP/flag in argocd: not found")

	run := w.config(gate(both, "2m") + `output "ip" { value = idp_readiness_gate.this.values.ip }`).start("apply")
	w.put(platform.Hub, configMapYAML("flag", "x"))
	const gadget = `{apiVersion: GROUP.example.com/v1, kind: Gadget, metadata: {name: x, namespace: GROUP}, status: %s}`
	w.put(plane, sandbox.OpenCRD("GROUP.example.com", "v1", "Gadget")+"---\n"+fmt.Sprintf(gadget, `{phase: Running}`))
	w.awaitRequest(w.toPlane, "WATCH", "gadgets")
	run.stillWaiting()
	w.put(plane, fmt.Sprintf(gadget, `{phase: Running, ip: 192.0.2.1}`))
	run.exits(0)
	w.equal("the output", w.output("ip"), "192.0.2.1")
}

func TestGateMistakesFailWithoutWaiting(t *testing.T) {
	w := newWorld(t)
	w.widget("db", `{phase: Broken, message: out of quota}`)
	for body, says := range map[string]string{
		target("apps/v1", "deployments", `name = "x"`):                                       `write "Deployment"`,
		target("apps/v1", "Deploymnet", `name = "x"`):                                        "it has ControllerRevision, DaemonSet, Deployment",
		strings.Replace(widgetTarget(`name = "db"`), `namespace = "GROUP"`, "", 1):           "Widget is a namespaced kind",
		widgetTarget(`name = "db"` + "\n" + `failed_when = "self.status.phase == 'Broken'"`): "out of quota",
		widgetTarget(`name = "db"`) + `stable_for = "1h"`:                                    "could never pass",
	} {
		w.config(gate(body, "30m")).fails("apply", says)
	}
	w.gateTimesOut(widgetTarget(`name = "db"`), "no Ready condition", "ready_when")
}

func TestGateQuorum(t *testing.T) {
	w := newWorld(t)
	const selector = `selector = "app=web"` + "\n"
	w.gateTimesOut(widgetTarget(selector), "nothing matches")
	for _, name := range []string{"a", "b", "c"} {
		w.widget(name, isReady)
	}
	w.widget("d", isCreating)
	w.widget("e", isCreating)
	w.gateTimesOut(widgetTarget(selector), "3 of 5 ready, 5 needed", "├ Widget GROUP/d: Ready=False", "└ Widget GROUP/e: Ready=False")

	w.widget("e", `{conditions: [{type: Stalled, status: "True", reason: BadImage}]}`)
	w.config(gate(widgetTarget(selector+"min_ready = 3"), "1m")).apply()
	w.config(gate(widgetTarget(selector+"min_ready = 5"), "30m")).fails("apply", "failed", "Stalled=True (BadImage)")
}

func TestGateGraceAndStability(t *testing.T) {
	w := newWorld(t)
	const degraded = `{conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "True", message: a replica is down}]}`
	w.widget("db", degraded)
	w.config(gate(widgetTarget(`name = "db"`)+`failure_grace = "1s"`, "30m")).fails("apply", "Widget GROUP/db failed", "a replica is down")

	run := w.config(gate(widgetTarget(`name = "db"`)+`stable_for = "20m"`, "30m")).startLogged("apply").await("a replica is down")
	w.widget("db", isReady)
	run.await("Widget GROUP/db: ready").interrupt().exits(1, "has not stayed so for stable_for (20m)")

	w.config(gate(widgetTarget(`name = "db"`)+`stable_for = "1s"`, "30m")).apply("1 added")
}

func TestReadinessDataSource(t *testing.T) {
	w := newWorld(t)
	w.widget("a", isReady)
	w.widget("b", isCreating)
	w.put(plane, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: rules.GROUP.example.com}
spec: {group: GROUP.example.com, scope: Namespaced, names: {kind: Rule, plural: rules},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}]}
---
{apiVersion: GROUP.example.com/v1, kind: Rule, metadata: {name: statusless, namespace: GROUP}}`)
	w.config(`data "idp_readiness" "this" {
	` + widgetTarget(`selector = "app=web"`) + widgetTarget(`name = "missing"`) + target("GROUP.example.com/v1", "Rule", `name = "statusless"`) + `}
	output "ready" { value = data.idp_readiness.this.ready }
	output "objects" { value = [for o in data.idp_readiness.this.objects : "${o.cluster} ${o.name} ${o.state} ${o.message};"] }`).apply()
	w.equal("ready", w.output("ready"), false)
	w.equal("objects", w.output("objects"), []any{
		"kubernetes a ready ;", "kubernetes b pending Ready=False (Creating): waiting for a disk;",
		"kubernetes missing pending not found;", "kubernetes statusless ready ;",
	})
	w.noRequest(w.toPlane, "WATCH")
}

func TestWaitActionStreamsProgress(t *testing.T) {
	w := newWorld(t)
	w.widget("db", isCreating)
	const config = `action "idp_wait" "db" {
	  config {
	    %s
	    timeouts { invoke = %q }
	  }
	}`
	run := w.config(config, widgetTarget(`name = "db"`), "2m").start("apply", "-invoke=action.idp_wait.db")
	w.awaitRequest(w.toPlane, "WATCH")
	w.widget("db", isReady)
	run.exits(0, "Widget GROUP/db: Ready=False (Creating): waiting for a disk", "Widget GROUP/db: ready")

	w.timesOut(func(timeout string) *running {
		return w.config(config, widgetTarget(`name = "none"`), timeout).start("apply", "-invoke=action.idp_wait.db")
	}, "Widget GROUP/none is not ready after")

	run = w.config(config, widgetTarget(`name = "none"`), "2m").start("apply", "-invoke=action.idp_wait.db")
	run.awaitOutput("Widget GROUP/none: not found").interrupt().exits(1, "Interrupted while Widget GROUP/none is not ready")
}

func TestPlanWarnsOfAKindThatIsNotServed(t *testing.T) {
	w := newWorld(t)
	// The shared plane has neither Spaces nor Argo CD.
	w.provider = `kubernetes { config_path = "plane.kubeconfig" }` + "\n"
	w.config(controlPlane("")+bootstrap("")+gate(target("example.com/v1", "Widgit", `name = "x"`), "1m")).planHas(
		`Cluster "spaces" does not serve ControlPlane yet`, `Cluster "argocd" does not serve Application yet`, `has no kind "Widgit"; it has Widget`)
	w.config(gate(target("example.com/v2", "Widget", `name = "x"`), "1m")).planHas("serves example.com/v1, and not example.com/v2")
	w.config(gate(target("app/v1", "Deployment", `name = "x"`), "1m")).fails("validate", `No API group is called "app"`)
	w.provider = `kubernetes { config_path = "missing" }` + "\n"
	w.config(controlPlane("")).planHas("no such file")
}
