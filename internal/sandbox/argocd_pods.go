package sandbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// StandForPods plays the nodes of a cluster to which someone else has applied Argo CD's manifests, until ctx ends. It runs
// Argo CD, and reports the workloads as ready while its processes answer. That includes Dex and the notifications
// controller, which the sandbox does not run.
func (s *Sandbox) StandForPods(ctx context.Context, hub *Cluster, workloads []kube.Ref) error {
	a := &ArgoCD{Password: newToken(), sandbox: s}
	defer a.stop()
	if err := a.setCredentials(ctx, hub); err != nil {
		return err
	}
	if err := a.start(ctx, hub); err != nil {
		return err
	}
	// A change to a Deployment's annotations raises its generation, so one report is not enough.
	return wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (done bool, err error) {
		if errors.Join(s.answers(a.controllerHealthURL, "")(ctx), s.answers(a.URL+"/healthz", "")(ctx)) == nil {
			for _, ref := range workloads {
				err = errors.Join(err, hub.reportRolledOut(ctx, ref))
			}
		}
		return false, err
	})
}

// reportRolledOut gives a Deployment or a StatefulSet of one replica the status of a finished rollout.
func (c *Cluster) reportRolledOut(ctx context.Context, ref kube.Ref) error {
	workload, err := c.Get(ctx, ref)
	if err != nil || kube.Int(workload.Object, "status", "observedGeneration") == workload.GetGeneration() {
		return err
	}
	ofKind := `conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]`
	if ref.Kind == "StatefulSet" {
		ofKind = "currentReplicas: 1, currentRevision: a, updateRevision: a"
	}
	const status = "{status: {observedGeneration: %d, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, %s}}"
	return c.Edit(ctx, ref, fmt.Sprintf(status, workload.GetGeneration(), ofKind), "status")
}

func (a *ArgoCD) stop() {
	if a.running != nil {
		a.HaltController()
	}
	for _, other := range a.others {
		other.stop()
	}
}
