package acceptance

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// useREST points the provider's argocd block at Argo CD's API, through toHub.
func (w *world) useREST(more string) {
	w.toHub = platform.NewProxy(platform.ArgoCD.URL)
	others, _, _ := strings.Cut(w.provider, "argocd {")
	w.provider = fmt.Sprintf("%sargocd {\n api {\n server_addr = %q\n cert_file = %q\n username = \"admin\"\n password = file(%q)\n %s\n}\n}\n",
		others, strings.TrimPrefix(w.toHub.URL, "https://"), w.file("ca.pem", platform.CA()), w.file("password", platform.ArgoCD.Password), more)
	w.rest = true
}

// overBothTransports runs one test through the hub's Kubernetes API and through Argo CD's.
func overBothTransports(t *testing.T, test func(*world)) {
	t.Helper()
	t.Parallel()
	t.Run("kubernetes", func(t *testing.T) { test(newWorld(t)) })
	t.Run("rest", func(t *testing.T) {
		w := newWorld(t)
		w.useREST("")
		test(w)
	})
}

func TestRESTRefusesAtPlanWhatItCannotDo(t *testing.T) {
	w := newWorld(t)
	w.useREST("")
	w.config(`
	resource "idp_argocd_settings" "this" { respect_rbac = "normal" }
	`+gate(target("v1", "ConfigMap", `name = "x"`+"\n"+`cluster = "argocd"`), "1m")+applicationSet("", `project = "{{name}}"`)).
		fails("plan", "The ConfigMap argocd-cm is out of reach", "A ConfigMap is out of reach", "project is a parameter")
	w.noRequestAtAll(w.toHub)
}

func TestRESTConnection(t *testing.T) {
	w := newWorld(t)
	w.commit(bootstrapFiles("one"))
	w.useREST(`grpc_web_root_path = "/cd/"`)
	var requests, syncs atomic.Int32
	w.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		next = http.StripPrefix("/cd", next)
		switch n := requests.Add(1); {
		case strings.HasSuffix(req.URL.Path, "/sync") && syncs.Add(1) == 1:
			next.ServeHTTP(httptest.NewRecorder(), req)
			http.Error(rw, "the reply is lost", http.StatusBadGateway)
		case n == 2:
			rw.Header().Set("Retry-After", "1")
			http.Error(rw, "slow down", http.StatusTooManyRequests)
		case n == 3:
			http.Error(rw, "restarting", http.StatusServiceUnavailable)
		case n == 5:
			req.Header.Set("Authorization", "Bearer expired")
			fallthrough
		default:
			next.ServeHTTP(rw, req)
		}
	})
	config := hubApplication(`sync_triggers = { v = "1" }`, `path = "bootstrap"`)
	w.config(config).apply()
	w.equal("the syncs, although the first reply was lost", syncs.Load(), int32(1))
	w.equal("the logins, with one expired session", len(w.toHub.Requests("/session")), 2)

	// An account that may not read must not take an Application for deleted.
	w.toHub.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
		switch path := req.URL.Path; {
		case strings.HasSuffix(path, "/session"):
			http.StripPrefix("/cd", next).ServeHTTP(rw, req)
		case strings.Contains(path, "/applications/"+w.group):
			sandbox.Refuse(rw, http.StatusForbidden)
		case strings.Contains(path, "/can-i/"):
			_, _ = fmt.Fprint(rw, `{"value": "no"}`)
		default:
			_, _ = fmt.Fprint(rw, `{"metadata": {"resourceVersion": "1"}, "items": null}`)
		}
	})
	w.fails("plan", "does not let this account get applications")

	w.toHub.Intercept(nil)
	w.fails("plan", "not as Argo CD's API does", "grpc_web_root_path")

	w.useREST("")
	w.provider = strings.Replace(w.provider, `"admin"`, `"GROUP"`, 1)
	w.config(config).fails("plan", `logging in to Argo CD as "GROUP"`)
	w.equal("the tries of a wrong password", len(w.toHub.Requests("/session")), 1)
}
