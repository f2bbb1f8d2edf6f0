package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const dependent = `resource "terraform_data" "after" { input = spaces_control_plane.prod.id }`

func refuseAll(code int) sandbox.Interceptor {
	return func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { sandbox.Refuse(rw, code) }
}

// refuse answers with code for the requests whose verb and path contain each of parts.
func refuse(code int, parts ...string) sandbox.Interceptor {
	return func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		for _, part := range parts {
			if !strings.Contains(sandbox.Verb(req)+" "+req.URL.Path, part) {
				next.ServeHTTP(rw, req)
				return
			}
		}
		sandbox.Refuse(rw, code)
	}
}

func TestFailedCreateIsResumed(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*world){
		"timeout": func(w *world) {
			apply := func(timeout string) *running {
				return w.config(controlPlane(`labels = { old = "1" }`+"\ntimeouts { create = %q }")+dependent, timeout).start("apply")
			}
			w.timesOut(apply,
				"ControlPlane GROUP/prod is not ready after", "Ready=False (Creating) for", "waiting for the API server",
				`cluster "spaces"`, "kubectl -n GROUP describe controlplane.spaces.upbound.io prod", "Run apply again to resume", "destroy cannot remove it")
			w.timesOut(apply, "is not ready after")
		},
		"server errors": func(w *world) {
			var written atomic.Bool
			w.toHost.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
				if written.Load() {
					sandbox.Refuse(rw, http.StatusInternalServerError)
					return
				}
				written.Store(sandbox.Verb(req) == http.MethodPatch)
				next.ServeHTTP(rw, req)
			})
			w.config(controlPlane("")+dependent).interruptAt("apply", "cannot be read").exits(1, "cannot be read", "Internal Server Error")
			w.toHost.Intercept(nil)
		},
		"interrupt": func(w *world) {
			run := w.config(controlPlane("") + dependent).start("apply")
			w.awaitRequest(w.toHost, "WATCH")
			run.interrupt().exits(1, "Interrupted while ControlPlane GROUP/prod is not ready", "Run apply again")
		},
		"kill": func(w *world) {
			cmd := w.config(controlPlane("")+dependent).Command(w.Context(), "apply", "-auto-approve")
			cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			w.ok(cmd.Start())
			w.awaitRequest(w.toHost, "WATCH")
			w.ok(syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
			w.equal("how Terraform ended", fmt.Sprint(cmd.Wait()), "signal: killed")
			w.noLeakOnDisk()
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.behave(sandbox.Behaviour{Stuck: true})
			fail(w)
			w.expectResources(0)
			before := w.get(platform.Host, w.prod())
			w.run("destroy")

			w.behave(sandbox.Behaviour{})
			w.config(controlPlane(`labels = { edited = "1" }`) + dependent).apply("2 added")
			after := w.get(platform.Host, w.prod())
			w.equal("the UID", after.GetUID(), before.GetUID())
			w.equal("the labels", after.GetLabels(), map[string]string{"edited": "1"})
			w.equal("settled", lifecycle.Settled(after), true)
			w.noRequest(w.toHost, "DELETE")
		})
	}
}

func TestOnlyTheOwnerResumes(t *testing.T) {
	w := newWorld(t)
	w.behave(sandbox.Behaviour{Stuck: true})
	w.Env = append(w.Env, "TFC_WORKSPACE_SLUG=acme/first")
	w.config(controlPlane("")).interruptAt("apply", "Ready=False (Creating)").exits(1, "is not ready")
	w.equal("the mark", kube.Annotation(w.get(platform.Host, w.prod()), "idp-bridge.io/unfinished-create"), "acme/first")

	w.behave(sandbox.Behaviour{})
	w.Env = append(w.Env, "TFC_WORKSPACE_SLUG=acme/second")
	w.config(controlPlane("")).fails("apply", `is being created by owner "acme/first"`)
	w.provider += `owner = "acme/first"` + "\n"
	w.config(controlPlane("")).apply()
}

func TestLostStateLeadsToImport(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	w.discardState()
	w.fails("apply", "already exists", `import { to = spaces_control_plane.<name> id = "GROUP/prod" }`, "create_before_destroy")
	w.noRequest(w.toHost, "DELETE")
}

func TestTwoResourcesCannotShareOneObject(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("count = 2")).fails("apply", "Another resource in this configuration also creates")
	w.expectResources(1)
}

func TestCreateLosesARace(t *testing.T) {
	w := newWorld(t)
	w.toHost.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if sandbox.Verb(req) == http.MethodPatch {
			if err := platform.Host.Put(req.Context(), w.expand(`{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane,
  metadata: {name: prod, namespace: GROUP}, spec: {crossplane: {}}}`)); err != nil {
				w.Error(err)
			}
		}
		next.ServeHTTP(rw, req)
	})
	w.config(controlPlane(`labels = { ours = "1" }`)).fails("apply", "already exists")
	w.equal("the winner's labels", w.get(platform.Host, w.prod()).GetLabels(), map[string]string{})
}

func TestLostRepliesAreHarmless(t *testing.T) {
	w := newWorld(t)
	var writes atomic.Int32
	w.toHost.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if req.Method != http.MethodGet && writes.Add(1)%2 == 1 {
			next.ServeHTTP(httptest.NewRecorder(), req)
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(rw, req)
	})
	w.config(controlPlane("")).apply()
	w.config(controlPlane(`labels = { a = "1" }`)).apply()
	w.planIsEmpty()
	w.run("destroy")
	w.expectExists(platform.Host, w.prod(), false)
}

func TestFailedUpdateNeverTurnsGreenByItself(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	w.eventually("the plane names its class, which it does only after it is Ready", func() bool {
		return kube.String(w.get(platform.Host, w.prod()).Object, "status", "class", "current") != ""
	})
	w.behave(sandbox.Behaviour{Stuck: true})
	// Ready is still True, from before the update.
	w.timesOut(func(timeout string) *running {
		return w.config(controlPlane(`class = "small"`+"\ntimeouts { update = %q }"), timeout).start("apply")
	}, "still has the class", "plans this update again")

	w.start("plan", "-refresh=false", "-detailed-exitcode").exits(2, "settled = false -> true")
	w.behave(sandbox.Behaviour{})
	w.run("apply", "-refresh-only")
	w.planHas("settled = false -> true")
	w.config(controlPlane(`class = "small"`)).apply("1 changed")
	w.planIsEmpty()
}

func TestOnlyProofRemovesFromState(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	for _, fault := range []struct {
		intercept sandbox.Interceptor
		says      string
	}{
		{refuseAll(http.StatusForbidden), "grant it"},
		{refuseAll(http.StatusUnauthorized), "credential"},
		{refuse(http.StatusServiceUnavailable, "controlplanes/prod"), "Check that the server is up"},
		{func(rw http.ResponseWriter, req *http.Request, _ http.Handler) { http.NotFound(rw, req) }, "does not serve the API spaces.upbound.io/v1beta1"},
	} {
		w.toHost.Intercept(fault.intercept)
		w.start("apply", "-refresh-only").exits(1, "Cannot read control plane GROUP/prod", fault.says)
		w.expectResources(1)
	}

	// A successor of the same name is not ours to update or delete.
	w.toHost.Intercept(nil)
	w.remove(platform.Host, w.prod())
	w.put(platform.Host, `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP}, spec: {crossplane: {}}}`)
	w.run("destroy", "-refresh=false")
	w.equal("the successor's deletion", w.get(platform.Host, w.prod()).GetDeletionTimestamp() == nil, true)
}

func TestStuckDeleteNamesTheFinalizer(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")).apply()
	w.behave(sandbox.Behaviour{StuckDeleting: true})
	w.interruptAt("destroy", "waiting for the host namespace").exits(1,
		"is not gone", "held by finalizer "+sandbox.SpacesFinalizer, "waiting for the host namespace", "It stays in state")
	w.expectResources(1)
	w.equal("the finalizers", w.get(platform.Host, w.prod()).GetFinalizers(), []string{sandbox.SpacesFinalizer})

	w.behave(sandbox.Behaviour{})
	w.run("destroy")
	w.expectResources(0)
}

func TestAPIWithoutApplyOrWatch(t *testing.T) {
	w := newWorld(t)
	w.toHost.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		if strings.Contains(req.Header.Get("Content-Type"), "apply-patch") {
			sandbox.Refuse(rw, http.StatusUnsupportedMediaType)
			return
		}
		refuse(http.StatusMethodNotAllowed, "WATCH")(rw, req, next)
	})
	w.config(controlPlane(`labels = { a = "1", b = "1" }`)).apply()
	w.edit(platform.Host, w.prod(), `{metadata: {labels: {theirs: "1"}}}`)
	w.config(controlPlane(`labels = { a = "2" }`)).apply()
	w.equal("the labels", w.get(platform.Host, w.prod()).GetLabels(), map[string]string{"a": "2", "theirs": "1"})
	w.planIsEmpty()
	w.run("destroy")
}

func TestTwoWorkspacesRaceForOneName(t *testing.T) {
	w := newWorld(t)
	rival := newSerialWorld(t)
	w.behave(sandbox.Behaviour{ReadyAfter: time.Second})
	for _, each := range []*world{w, rival} {
		each.provider += "owner = \"GROUP\"\n"
		each.config(strings.Replace(controlPlane(""), "GROUP", w.group, 1))
	}
	runs := []*running{w.start("apply"), rival.start("apply")}
	codes := []int{runs[0].wait(), runs[1].wait()}
	slices.Sort(codes)
	w.equal("the exit codes", codes, []int{0, 1})
	w.equal("the resources in both states", len(w.state().Resources)+len(rival.state().Resources), 1)
}
