package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const brokenDatabase = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: db, namespace: GROUP}, spec: {forProvider: {}},
  status: {conditions: [{type: Ready, status: "True"}, {type: Synced, status: "False", reason: ReconcileError, message: the leaf is broken}]}}`

var trackedDatabase = tracked("example.com", "v1", "Widget", "db")

// neverGreen sweeps an apply that waits for a tree with a broken leaf. declare takes the wait's timeout.
func (w *world) neverGreen(leaf string, declare func(timeout string) string) readSweep {
	timeout := "2m"
	return readSweep{
		start: func() *running {
			w.discardState()
			return w.config(declare(timeout)).start("apply")
		},
		healthy: func(r *running) {
			r.exits(1, leaf)
			timeout = "3s" // A read that fails keeps the wait pending, and only the timeout ends that.
		},
		check: func(r *running, failed string) {
			if r.wait() == 0 && !strings.Contains(r.printed(), "Warning:") {
				w.Errorf("with %s the run passed in silence:\n%s", failed, r.printed())
			}
		},
	}
}

func (w *world) gateIsNeverGreen(leaf, target string) readSweep {
	return w.neverGreen(leaf, func(timeout string) string { return gate(target+`failure_grace = "0s"`, timeout) })
}

func (w *world) realTreeIsNeverGreen() readSweep {
	w.commit(map[string]string{"root/child.yaml": childApplicationYAML("GROUP-child", "missing")})
	w.put(platform.Hub, childApplicationYAML("GROUP-root", "root"))
	refreshes := time.Tick(15 * time.Second)
	w.eventually("Argo CD has found the child broken", func() bool {
		select {
		case <-refreshes: // A busy Argo CD can miss an event, and would not look again for minutes.
			for _, app := range []kube.Ref{w.app("GROUP-root"), w.app("GROUP-child")} {
				if w.exists(platform.Hub, app) {
					w.ok(platform.Refresh(w.Context(), app))
				}
			}
		default:
		}
		return w.exists(platform.Hub, w.app("GROUP-child")) && readiness.Judge(w.get(platform.Hub, w.app("GROUP-child"))).Grace > 0 &&
			readiness.Judge(w.get(platform.Hub, w.app("GROUP-root"))).State == readiness.Ready
	})
	return w.gateIsNeverGreen("app path does not exist",
		strings.Replace(target("argoproj.io/v1alpha1", "Application", "cluster = \"argocd\"\nname = \"GROUP-root\""), `"GROUP"`, `"argocd"`, 1))
}

// bootstrapIsNeverGreen registers a plane for which a set generates an Application that cannot sync.
func (w *world) bootstrapIsNeverGreen() readSweep {
	w.commit(bootstrapFiles("one"))
	w.config(controlPlane("")).apply()
	w.put(platform.Hub, `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: GROUP, namespace: argocd}, spec: {
  generators: [{clusters: {selector: {matchLabels: {world: GROUP}}}}],
  template: {metadata: {name: GROUP-addon}, spec: {project: default, source: {repoURL: "REPO", path: missing},
    destination: {server: "{{server}}", namespace: GROUP}, syncPolicy: {automated: {}}}}}}`)
	sweep := w.neverGreen("app path does not exist", func(timeout string) string {
		return fmt.Sprintf(`resource "idp_argocd_bootstrap" "prod" {
		  cluster       = "GROUP/prod"
		  labels        = { world = "GROUP" }
		  failure_grace = "0s"
		  timeouts { create = %q }
		}`, timeout)
	})
	check := sweep.check
	sweep.check = func(r *running, failed string) {
		check(r, failed)
		if r.wait() == 0 {
			// The next run has no state, and resumes only an unfinished create.
			w.edit(platform.Hub, kube.RefOf(w.registration("GROUP/prod")), `{metadata: {annotations: {idp-bridge.io/unfinished-create: ""}}}`)
		}
	}
	return sweep
}

func TestFaultsNeverFalselyGreen(t *testing.T) {
	t.Parallel()
	sweepReads(t, map[string]func(*world) readSweep{
		"a database under two Applications": func(w *world) readSweep {
			w.put(plane, brokenDatabase)
			w.stagedApp("root", inCluster, "Healthy", childApp("web"))
			w.stagedApp("web", w.toPlane.URL, "Healthy", trackedDatabase)
			return w.gateIsNeverGreen("the leaf is broken", rootTarget)
		},
		"a second managed resource for one database": (*world).duplicateIsNeverGreen,
		"a database in a control plane": func(w *world) readSweep {
			w.config(controlPlane("")).apply()
			w.put(plane, brokenDatabase)
			w.stagedApp("root", platform.Spaces.Endpoint(w.group+"/prod"), "Healthy", trackedDatabase)
			return w.gateIsNeverGreen("the leaf is broken", rootTarget)
		},
		"a destination given by name": func(w *world) readSweep {
			w.put(plane, brokenDatabase)
			w.put(platform.Hub, `{apiVersion: v1, kind: Secret, metadata: {name: edge, namespace: GROUP, labels: {argocd.argoproj.io/secret-type: cluster}},
  stringData: {name: edge, server: "`+w.toPlane.URL+`"}}`)
			w.stagedApp("root", w.toPlane.URL, "Healthy", trackedDatabase)
			const byName = "{destination: {server: null, name: edge}}"
			w.edit(platform.Hub, kinds.Application.Named(w.group, "root"), "{spec: "+byName+", status: {sync: {comparedTo: "+byName+"}}}")
			return w.gateIsNeverGreen("the leaf is broken", rootTarget)
		},
		"a composite's database": func(w *world) readSweep {
			w.put(plane, brokenDatabase)
			w.put(plane, `{apiVersion: example.com/v1, kind: Widget, metadata: {name: composite, namespace: GROUP},
  spec: {crossplane: {resourceRefs: [{apiVersion: example.com/v1, kind: Widget, name: db}]}},
  status: {conditions: [{type: Synced, status: "True"}, {type: Ready, status: "True"}]}}`)
			return w.gateIsNeverGreen("the leaf is broken", widgetTarget(`name = "composite"`))
		},
		"a child Application over REST": func(w *world) readSweep {
			w.useREST("")
			return w.realTreeIsNeverGreen()
		},
		"a generated Application": (*world).bootstrapIsNeverGreen,
		"a generated Application over REST": func(w *world) readSweep {
			w.useREST("")
			return w.bootstrapIsNeverGreen()
		},
	})
}
