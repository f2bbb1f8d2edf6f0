package acceptance

import (
	"fmt"
	"math/rand/v2"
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

// faultsVariable is "all", or how many cases to draw. The draw is seeded.
const faultsVariable = "IDP_FAULTS"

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
	{"kill", func(cli *os.Process, _ http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for _, pid := range sandbox.Plugins(cli) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		panic(http.ErrAbortHandler)
	}},
}

// scenario sets a world up for the apply that gets the fault, and returns the check of what a re-run leads to.
type scenario struct {
	name string
	// requests is a little more than such an apply sends. Polling makes the number vary.
	requests int
	setUp    func(*world) (check func())
}

func mainJob(w *world, credentials string) func() {
	w.commit(bootstrapFiles("one"))
	w.config(theMainJob("", credentials))
	return func() {
		w.expectResources(3)
		w.equal("the deployed value", w.deployed(), "one")
		for _, obj := range []*kube.Object{w.get(platform.Host, w.prod()), w.registration("GROUP/prod"), w.get(platform.Hub, w.app(bootstrapApp))} {
			w.equal("whether "+obj.GetKind()+" is settled", lifecycle.Settled(obj), true)
		}
	}
}

var scenarios = []scenario{
	{"main job", 42, func(w *world) func() { return mainJob(w, "") }},
	{"main job on Cloud and REST", 60, func(w *world) func() {
		w.useREST("")
		cloud := w.useCloud(time.Hour)
		w.toHost = platform.NewProxy(cloud.URL)
		w.provider = strings.ReplaceAll(w.provider, strings.TrimPrefix(cloud.URL, "https://"), w.toHost.URL)
		return mainJob(w, fmt.Sprintf("server = %q\ncredentials {\n source = \"upbound_token\"\n token_wo = file(%q)\n}\n",
			strings.Replace(platform.Spaces.Endpoint(w.group+"/prod"), platform.Spaces.RouterURL, cloud.URL, 1), w.file("robot", cloud.RobotToken)))
	}},
	{"hand-over", 10, func(w *world) func() {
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
		}
	}},
}

func TestFaults(t *testing.T) {
	t.Parallel()
	type trial struct {
		scenario
		fault fault
		at    int
	}
	var trials []trial
	for _, s := range scenarios {
		for _, f := range faults {
			for at := 1; at <= s.requests; at++ {
				trials = append(trials, trial{s, f, at})
			}
		}
	}
	rand.New(rand.NewPCG(1, 3)).Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	if wanted := os.Getenv(faultsVariable); wanted == "" {
		trials = trials[:6]
	} else if wanted != "all" {
		trials = trials[:min(len(trials), must(strconv.Atoi(wanted))(t))]
	}
	for _, trial := range trials {
		t.Run(fmt.Sprintf("%s/%s at %d", trial.name, trial.fault.name, trial.at), func(t *testing.T) {
			w := newWorld(t)
			check := trial.setUp(w)
			w.applyWithFault(trial.fault, trial.at)
			w.apply()
			check()
			w.noRequest(w.toHost, "DELETE")
			w.noRequest(w.toHub, "DELETE")
			// Or Argo CD would go on watching a thousand clusters.
			w.ok(platform.Hub.Remove(t.Context(), w.app(bootstrapApp)))
			for _, secret := range w.registrations("GROUP/prod") {
				w.ok(platform.Hub.Remove(t.Context(), kube.RefOf(secret)))
			}
		})
	}
}

// applyWithFault may end in any way, so long as it shows no credential.
func (w *world) applyWithFault(f fault, at int) {
	var sent atomic.Int32
	var cli atomic.Pointer[os.Process]
	for _, proxy := range []*sandbox.Proxy{w.toHost, w.toHub} {
		defer proxy.Intercept(nil)
		proxy.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
			if int(sent.Add(1)) == at {
				w.Logf("injected at %s %s", sandbox.Verb(req), req.URL.Path)
				f.inject(cli.Load(), rw, req, next)
			} else {
				next.ServeHTTP(rw, req)
			}
		})
	}
	run := w.start("apply")
	cli.Store(run.cmd.Process)
	<-run.done
	w.noLeak("output", run.output.String())
	w.Logf("%d requests, exit code %d", sent.Load(), run.cmd.ProcessState.ExitCode())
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
