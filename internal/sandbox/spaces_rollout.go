package sandbox

import (
	"cmp"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// defaultRolloutStep is short, to keep the tests quick. It still puts the stages in their real order.
const defaultRolloutStep = 200 * time.Millisecond

// workload is the part of a plane's spec that takes a restart.
type workload struct {
	version, class string
	paused         bool
}

func workloadOf(obj *kube.Object) workload {
	return workload{
		version: kube.String(obj.Object, "spec", "crossplane", "version"),
		class:   kube.String(obj.Object, "spec", "class"),
		paused:  kube.String(obj.Object, "spec", "crossplane", "state") == "Paused",
	}
}

// rollout follows a workload through three stages: the spec wants it, Spaces has started on it, and it runs.
type rollout struct {
	wanted, started, running workload
	wantedAt                 time.Time
	// generation is that of Crossplane's Deployment.
	generation int
}

// advance moves a plane's rollout on, and queues the plane for its next stage.
func (sp *Spaces) advance(id string, wanted workload, b Behaviour) rollout {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	r := &sp.planes[id].rollout
	if r.wanted != wanted {
		r.wanted, r.wantedAt = wanted, time.Now()
	}
	step, elapsed := cmp.Or(b.RolloutStep, defaultRolloutStep), time.Since(r.wantedAt)
	if r.started != wanted && (elapsed >= step || r.generation == 0) {
		r.started = wanted
		r.generation++
	}
	switch {
	case r.started != wanted:
		sp.queue.AddAfter(id, step-elapsed)
	case r.running == wanted, b.StuckRollout:
	case elapsed < 2*step:
		sp.queue.AddAfter(id, 2*step-elapsed)
	default:
		r.running = wanted
	}
	return *r
}

const crossplaneDeployments = "/apis/apps/v1/namespaces/crossplane-system/deployments"

// crossplaneDeployment is the plane's Crossplane as a rolling update shows it: the old Pod stays until the new one is ready.
func (sp *Spaces) crossplaneDeployment(id string) *kube.Object {
	sp.mu.Lock()
	r, b := cmp.Or(sp.planes[id], &plane{}).rollout, sp.behaviour(id)
	sp.mu.Unlock()

	wanted, all, available, revision := 1, 1, 1, 2*r.generation+1
	switch {
	case r.started.paused:
		wanted, all, available = 0, 0, 0
	case b.Unhealthy, r.running.version == "", r.running.paused:
		available = 0
	case r.started != r.running:
		all = 2
	}
	if r.started != r.running {
		revision--
	}
	obj := deployment.Named("crossplane-system", "crossplane").New()
	obj.SetUID("crossplane")
	obj.SetGeneration(int64(r.generation))
	obj.SetResourceVersion(strconv.Itoa(revision))
	container := kube.Fields{"name": "crossplane", "image": "registry.example.com:5000/upbound/crossplane:v" + r.started.version}
	obj.Object["spec"] = kube.Fields{"replicas": wanted, "template": kube.Fields{"spec": kube.Fields{"containers": []any{container}}}}
	progress := map[bool]string{true: "NewReplicaSetAvailable", false: "ReplicaSetUpdated"}[r.started == r.running]
	obj.Object["status"] = kube.Fields{
		"observedGeneration": r.generation, "replicas": all, "updatedReplicas": wanted, "readyReplicas": available, "availableReplicas": available,
		"conditions": []any{condition{kind: "Available", holds: available == wanted}.fields(), condition{"Progressing", true, progress, ""}.fields()},
	}
	return obj
}

// serveCrossplane answers a get, a list or a watch of Crossplane's Deployment. No API server holds it, because planes can share one.
func (sp *Spaces) serveCrossplane(w http.ResponseWriter, req *http.Request, id string) {
	w.Header().Set("Content-Type", "application/json")
	switch obj := sp.crossplaneDeployment(id); {
	case req.URL.Path != crossplaneDeployments:
		_, _ = io.WriteString(w, toJSON(obj.Object))
	case Verb(req) != "WATCH":
		_, _ = io.WriteString(w, toJSON(kube.Fields{
			"apiVersion": "apps/v1", "kind": "DeploymentList",
			"metadata": kube.Fields{"resourceVersion": obj.GetResourceVersion()}, "items": []any{obj.Object},
		}))
	default:
		for sent := ""; req.Context().Err() == nil; time.Sleep(pollInterval) {
			if event := toJSON(kube.Fields{"type": "MODIFIED", "object": sp.crossplaneDeployment(id).Object}); event != sent {
				sent = event
				_, _ = io.WriteString(w, event+"\n")
				_ = http.NewResponseController(w).Flush()
			}
		}
	}
}
