package acceptance

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// No resource here refers to another, so a destroy tries each of them whatever becomes of the rest.
const (
	hubResources = `
resource "idp_argocd_bootstrap" "this" {
  cluster  = "GROUP/prod"
  wait_for = "registered"
  application {
    repo_url = "REPO"
    path     = "bootstrap"
  }
  TIMEOUTS
}
resource "idp_argocd_application" "this" {
  name     = "GROUP"
  wait_for = "none"
  source {
    repo_url = "REPO"
    path     = "bootstrap"
  }
  destination { server = "` + inCluster + `" }
  TIMEOUTS
}
resource "idp_argocd_application_set" "this" {
  name     = "GROUP"
  wait_for = "none"
  cluster_generator { selector = "world=none" }
  template {
    name = "GROUP-{{nameNormalized}}"
    source {
      repo_url = "REPO"
      path     = "bootstrap"
    }
    destination { server = "{{server}}" }
  }
  TIMEOUTS
}
resource "idp_argocd_repository" "this" {
  name = "GROUP"
  url  = "REPO"
  TIMEOUTS
}
`
	otherResources = `
resource "idp_spaces_group" "this" {
  name                = "GROUP-team"
  deletion_protection = false
  TIMEOUTS
}
resource "idp_spaces_control_plane" "this" {
  group               = "GROUP"
  name                = "prod"
  deletion_protection = false
  TIMEOUTS
}
resource "idp_argocd_settings" "this" {
  name    = "GROUP"
  entries = { "GROUP.example" = "1" }
  TIMEOUTS
}
resource "idp_object" "in_a_plane" {
  cluster = "GROUP/prod"
  yaml    = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: GROUP}}"
  TIMEOUTS
}
resource "idp_object" "custom" {
  yaml     = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a, namespace: GROUP}}"
  wait_for = "none"
  TIMEOUTS
}
resource "idp_objects" "this" {
  yaml = "{apiVersion: v1, kind: ConfigMap, metadata: {name: b, namespace: GROUP}}"
  TIMEOUTS
}
resource "idp_secret_sync" "this" {
  namespace = "GROUP"
  name      = "copy"
  keys      = ["kubeconfig"]
  source {
    cluster   = "spaces"
    namespace = "GROUP"
    name      = "kubeconfig-prod"
  }
  TIMEOUTS
}
resource "idp_fleet_git_repo" "this" {
  namespace = "GROUP"
  name      = "apps"
  repo_url  = "REPO"
  wait_for  = "none"
  TIMEOUTS
}
`
)

// holdDeletes keeps every object alive, as a finalizer would: a DELETE is answered with the object.
// argocd-cm is edited and never deleted, so that edit is refused.
func holdDeletes(rw http.ResponseWriter, req *http.Request, next http.Handler) {
	switch {
	case req.Method == http.MethodDelete:
		req.Method, req.Body, req.ContentLength = http.MethodGet, http.NoBody, 0
	case req.Method == http.MethodPatch && strings.HasSuffix(req.URL.Path, "/argocd-cm"):
		sandbox.Refuse(rw, http.StatusForbidden)
		return
	}
	next.ServeHTTP(rw, req)
}

// neverForgotten sweeps a refresh or a destroy that leaves every object alive, so all must stay in state.
func neverForgotten(overREST, destroy bool) func(*world) readSweep {
	return func(w *world) readSweep {
		w.commit(bootstrapFiles("one"))
		config := hubResources + otherResources
		if overREST {
			w.config(controlPlane("")).apply()
			w.discardState()
			w.useREST("")
			config = hubResources
		} else {
			e := w.withUpjet(plane, databaseKind)
			e.timeouts = "TIMEOUTS"
			config += e.managed(databaseKind, "this", e.described("db-1"))
		}
		if destroy {
			// The plane's own API is not behind a proxy, so a delete in it could not be held.
			config = strings.Replace(config, `cluster = "GROUP/prod"`, "", 1)
		}
		w.config(strings.ReplaceAll(config, "TIMEOUTS", `timeouts { delete = "3s" }`)).apply()
		state, all := w.stateText(), w.addresses()
		sweep := readSweep{check: func(r *running, failed string) {
			if left := w.addresses(); !slices.Equal(left, all) {
				w.Errorf("with %s, state holds only %q of %q:\n%s", failed, left, all, r.printed())
			}
		}}
		command, code := []string{"apply", "-refresh-only"}, 0
		if destroy {
			command, code = []string{"destroy", "-refresh=false", "-parallelism=20"}, 1
			sweep.others = holdDeletes
		}
		sweep.start = func() *running {
			w.file("terraform.tfstate", state)
			return w.start(command[0], command[1:]...)
		}
		sweep.healthy = func(r *running) {
			r.exits(code)
			sweep.check(r, "no fault")
		}
		return sweep
	}
}

// addresses lists the resources in state, sorted.
func (w *world) addresses() []string {
	var addresses []string
	for _, r := range w.state().Resources {
		if len(r.Instances) > 0 {
			addresses = append(addresses, r.Type+"."+r.Name)
		}
	}
	slices.Sort(addresses)
	return addresses
}

func TestFaultsNeverForgotten(t *testing.T) {
	t.Parallel()
	sweepReads(t, map[string]func(*world) readSweep{
		"refresh":           neverForgotten(false, false),
		"refresh over REST": neverForgotten(true, false),
		"destroy":           neverForgotten(false, true),
		"destroy over REST": neverForgotten(true, true),
	})
}
