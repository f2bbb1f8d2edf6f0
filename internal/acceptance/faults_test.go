package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

type fault struct {
	name   string
	inject func(cli *os.Process, rw http.ResponseWriter, req *http.Request, next http.Handler)
}

func answering(code int) fault {
	return fault{strconv.Itoa(code), func(_ *os.Process, rw http.ResponseWriter, _ *http.Request, _ http.Handler) { sandbox.Refuse(rw, code) }}
}

// takeEffect lets a request reach the server, and throws the answer away.
func takeEffect(req *http.Request, next http.Handler) {
	if sandbox.Verb(req) != "WATCH" {
		next.ServeHTTP(httptest.NewRecorder(), req)
	}
}

var faults = []fault{
	{"reset", func(*os.Process, http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }},
	{"lost reply", func(_ *os.Process, _ http.ResponseWriter, req *http.Request, next http.Handler) {
		takeEffect(req, next)
		panic(http.ErrAbortHandler)
	}},
	answering(http.StatusTooManyRequests), answering(http.StatusInternalServerError), answering(http.StatusServiceUnavailable),
	answering(http.StatusUnauthorized), // an expired token
	{"stall", func(_ *os.Process, _ http.ResponseWriter, req *http.Request, _ http.Handler) {
		select {
		case <-req.Context().Done():
		case <-time.After(35 * time.Second): // Just longer than a request may take.
		}
		panic(http.ErrAbortHandler)
	}},
	{"interrupt", func(cli *os.Process, rw http.ResponseWriter, req *http.Request, next http.Handler) {
		_ = cli.Signal(os.Interrupt)
		next.ServeHTTP(rw, req)
	}},
	{"kill", func(cli *os.Process, _ http.ResponseWriter, _ *http.Request, _ http.Handler) { killProvider(cli) }},
}

// killProvider also drops the request that is being handled.
func killProvider(cli *os.Process) {
	for _, pid := range sandbox.Plugins(cli) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	panic(http.ErrAbortHandler)
}

// scenario sets a world up for the run that gets the fault, and returns the check of what a re-run leads to.
type scenario struct {
	name string
	// command is apply or destroy.
	command string
	// requests is a little more than such a run sends. Polling makes the number vary.
	requests int
	setUp    func(*world) (check func())
}

func mainJob(w *world, credentials string) func() {
	w.commit(bootstrapFiles("one"))
	w.config(theMainJob("", credentials))
	return func() {
		w.expectResources(3)
		w.equal("the deployed value", w.deployed(), "one")
		w.noRequest(w.toHost, "DELETE")
		w.noRequest(w.toHub, "DELETE")
		for _, obj := range []*kube.Object{w.get(platform.Host, w.prod()), w.registration("GROUP/prod"), w.get(platform.Hub, w.app(bootstrapApp))} {
			w.equal("whether "+obj.GetKind()+" is settled", lifecycle.Settled(obj), true)
		}
	}
}

// filesOnHub declares a ConfigMap of each name, the last in a later wave. Its check ends with a destroy, which has to find them all.
func filesOnHub(w *world, value string, names ...string) func() {
	var documents []string
	for i, name := range names {
		documents = append(documents, entry(name, value, i/(len(names)-1)))
	}
	w.config(w.objects("this", `cluster = "argocd"`, documents...))
	return func() {
		w.planIsEmpty()
		for _, name := range names {
			w.equal("the value in "+name, w.onHub(name), value)
		}
		w.run("destroy")
		for _, name := range append(names, "dropped") {
			w.expectExists(platform.Hub, w.configMap(name), false)
		}
	}
}

var scenarios = []scenario{
	{"main job", "apply", 42, func(w *world) func() { return mainJob(w, "") }},
	{"main job on Cloud and REST", "apply", 85, func(w *world) func() {
		w.useREST("")
		cloud := w.useCloud(time.Hour)
		w.toHost = platform.NewProxy(cloud.URL)
		w.provider = strings.ReplaceAll(w.provider, strings.TrimPrefix(cloud.URL, "https://"), w.toHost.URL)
		return mainJob(w, fmt.Sprintf("server = %q\ncredentials {\n source = \"upbound_token\"\n token_wo = file(%q)\n}\n",
			strings.Replace(platform.Spaces.Endpoint(w.group+"/prod"), platform.Spaces.RouterURL, cloud.URL, 1), w.file("robot", cloud.RobotToken)))
	}},
	{"hand-over", "apply", 10, func(w *world) func() {
		declare := func(managedBy string) *world {
			return w.config(anyObject("this", configMapYAML("a", "1"), `cluster = "argocd"`+"\n"+`managed_by = "`+managedBy+`"`))
		}
		declare("terraform").apply()
		uid := w.get(platform.Hub, w.configMap("a")).GetUID()
		w.gitSyncs(configMapYAML("a", "1"), "")
		declare("gitops")
		return func() {
			w.expectResources(1)
			w.equal("the UID", w.get(platform.Hub, w.configMap("a")).GetUID(), uid)
			w.expectManager(platform.Hub, w.configMap("a"), kube.FieldManager, false)
			w.noRequest(w.toHub, "DELETE")
			w.noRequestAtAll(w.toHost)
		}
	}},
	{"flip", "apply", 54, oneObject.toGit},
	{"take-back", "apply", 60, oneObject.fromGit},
	{"flip through a review branch", "apply", 78, reviewedObjects.toGit},
	{"take-back through a review branch", "apply", 100, reviewedObjects.fromGit},
	{"a file of objects", "apply", 35, func(w *world) func() {
		return filesOnHub(w, "1", "a", "b", "c")
	}},
	{"update of a file of objects", "apply", 39, func(w *world) func() {
		filesOnHub(w, "1", "a", "b", "dropped")
		w.apply()
		return filesOnHub(w, "2", "a", "b", "c")
	}},
	{"rehearsal of an adoption", "apply", 100, rehearsalOfAnAdoption},
	{"take-over of an adoption", "apply", 106, takeOverOfAnAdoption},
	{"destroy of an adoption", "destroy", 32, destroyOfAnAdoption},
	{"update of the main job", "apply", 40, func(w *world) func() {
		mainJob(w, "")
		w.apply()
		w.commit(bootstrapFiles("two"))
		w.config(theMainJob(`labels = { tier = "gold" }`+"\n"+`class = "small"`, ""))
		return func() {
			w.planIsEmpty()
			w.equal("the class", kube.String(w.get(platform.Host, w.prod()).Object, "spec", "class"), "small")
			w.equal("the registration's label", w.registration("GROUP/prod").GetLabels()["tier"], "gold")
			w.equal("the deployed value", w.deployed(), "two")
			w.noRequest(w.toHost, "DELETE")
			w.noRequest(w.toHub, "DELETE")
		}
	}},
	{"replacement of the plane", "apply", 70, func(w *world) func() {
		mainJob(w, "")
		w.apply()
		w.config(strings.Replace(theMainJob("", ""), `name                = "prod"`, `name = "next"`, 1))
		return func() {
			w.planIsEmpty()
			w.expectResources(3)
			w.expectExists(platform.Host, w.prod(), false)
			w.expectExists(platform.Hub, w.app(bootstrapApp), false)
			w.equal("the old and the new registrations", []int{len(w.registrations("GROUP/prod")), len(w.registrations("GROUP/next"))}, []int{0, 1})
			w.equal("the deployed value", w.deployed(), "one")
		}
	}},
	{"destroy of the main job", "destroy", 30, func(w *world) func() {
		mainJob(w, "")
		w.apply()
		return func() {
			w.expectResources(0)
			w.expectExists(platform.Host, w.prod(), false)
			w.expectExists(platform.Hub, w.app(bootstrapApp), false)
			w.equal("the registrations", len(w.registrations("GROUP/prod")), 0)
			w.equal("the workload that destroy keeps", w.deployed(), "one")
		}
	}},
}

// trial is one fault at one request of a scenario. The first request is 1.
type trial struct {
	scenario
	fault fault
	at    int
}

func TestFaults(t *testing.T) {
	t.Parallel()
	var trials []trial
	for _, s := range scenarios {
		for _, f := range faults {
			for at := 1; at <= s.requests; at++ {
				trials = append(trials, trial{s, f, at})
			}
		}
	}
	for _, trial := range draw(t, trials, 6) {
		t.Run(fmt.Sprintf("%s/%s at %d", trial.name, trial.fault.name, trial.at), func(t *testing.T) {
			t.Parallel()
			// A run can end before the request that was drawn. The fault then moves to one that the run did send.
			for at := trial.at; ; {
				w := newSerialWorld(t)
				check := trial.setUp(w)
				sent := w.runWithFault(trial.command, trial.fault, at)
				if sent >= at {
					w.run(trial.command)
					check()
					return
				}
				if sent == 0 {
					t.Fatal("the run sent no request, so no fault could fire")
				}
				at = (at-1)%sent + 1
			}
		})
	}
}

// runWithFault may end in any way, so long as it leaks no credential. It returns the number of requests.
func (w *world) runWithFault(command string, f fault, at int) int {
	var sent atomic.Int32
	var cli atomic.Pointer[os.Process]
	for _, proxy := range []*sandbox.Proxy{w.toHost, w.toHub, w.toGit} {
		if proxy == nil {
			continue
		}
		defer proxy.Intercept(nil)
		w.interceptProvider(proxy, func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
			if int(sent.Add(1)) == at {
				w.Logf("injected at %s %s", sandbox.Verb(req), req.URL.Path)
				f.inject(cli.Load(), rw, req, next)
			} else {
				next.ServeHTTP(rw, req)
			}
		})
	}
	run := w.start(command)
	cli.Store(run.cmd.Process)
	code := run.wait()
	w.Logf("%d requests, exit code %d", sent.Load(), code)
	return int(sent.Load())
}

// TestControllerRestartsDuringAWait stops a part of the shared Argo CD, so it runs alone, before the others.
func TestControllerRestartsDuringAWait(t *testing.T) {
	w := newSerialWorld(t)
	platform.ArgoCD.HaltController()
	check := mainJob(w, "")
	run := w.start("apply")
	w.awaitRequest(w.toHub, "WATCH", "applications")
	run.stillWaiting()
	w.ok(platform.ArgoCD.ResumeController(t.Context()))
	run.exits(0, "3 added")
	check()
}
