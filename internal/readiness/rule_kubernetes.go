package readiness

import (
	"cmp"
	"slices"
	"strings"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// statuslessGroups and statuslessKinds are Kubernetes' own types that are usable once they exist.
var (
	statuslessGroups = []string{
		"rbac.authorization.k8s.io", "admissionregistration.k8s.io", "scheduling.k8s.io", "coordination.k8s.io",
		"node.k8s.io", "discovery.k8s.io", "flowcontrol.apiserver.k8s.io",
	}
	statuslessKinds = []string{
		"ConfigMap", "ServiceAccount", "Endpoints", "LimitRange", "ResourceQuota", "PodTemplate", "ControllerRevision",
		"CronJob", "NetworkPolicy", "IngressClass", "StorageClass", "CSIDriver",
	}
	otherBuiltInGroups = []string{"networking.k8s.io", "storage.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io"}
)

func isBuiltIn(group string) bool {
	return !strings.Contains(group, ".") || slices.Contains(statuslessGroups, group) || slices.Contains(otherBuiltInGroups, group)
}

func kubernetesRule(group, kind string, _ *kube.Object) rule {
	if !isBuiltIn(group) {
		return rule{}
	}
	if slices.Contains(statuslessGroups, group) || slices.Contains(statuslessKinds, kind) {
		return rule{judge: exists}
	}
	switch kind {
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet":
		return rule{judge: judgeWorkload, children: workloadChildren}
	case "Job":
		return rule{judge: judgeJob, children: workloadChildren}
	case "PersistentVolumeClaim":
		return rule{judge: inPhases("Bound"), children: judgeByStorageClass}
	}
	return rule{judge: map[string]func(*kube.Object) Verdict{
		"Pod":                      judgePod,
		"PodDisruptionBudget":      judgeWorkload,
		"CustomResourceDefinition": judgeCRD,
		"Service":                  judgeService,
		"Ingress":                  judgeLoadBalancer,
		"Secret":                   judgeSecret,
		"Namespace":                inPhases("Active"),
		"PersistentVolume":         inPhases("Available", "Bound"),
		"HorizontalPodAutoscaler":  func(obj *kube.Object) Verdict { return allTrue(obj, "AbleToScale", "ScalingActive") },
	}[kind]}
}

func judgeByKstatus(obj *kube.Object) Verdict {
	result, err := kstatus.Compute(obj)
	switch {
	case err != nil:
		return Waiting("its status cannot be understood", err.Error())
	case result.Status == kstatus.CurrentStatus:
		return ReadyVerdict()
	case result.Status == kstatus.FailedStatus:
		return Waiting("failed", result.Message).Terminal()
	}
	return Waiting("in progress", result.Message)
}

// judgeCRD needs no sign of a change, because the API server that has stored the new schema also serves it.
func judgeCRD(crd *kube.Object) Verdict {
	verdict := judgeByKstatus(crd)
	verdict.needsNoController = true
	return verdict
}

func judgeWorkload(obj *kube.Object) Verdict {
	if verdict, stale := unobserved(obj); stale {
		return verdict
	}
	if refused, ok := firstWith(obj, isTrue, "ReplicaFailure"); ok {
		return refused.verdict().FailAfter(LongGrace)
	}
	return judgeByKstatus(obj)
}

// workloadChildren adds the Pods of an unready workload, which is where a failed image pull shows.
func workloadChildren(w *walk, workload *Node) {
	selector, err := kube.SelectorOf(kube.Map(workload.Object.Object, "spec", "selector"))
	if workload.State == Ready || err != nil || selector.Empty() {
		return
	}
	// Pods only add detail, so an error reading them changes nothing.
	pods, _ := w.view.List(w.ctx, workload.Ref.Cluster, kube.Query{
		Type: kube.Type{APIVersion: "v1", Kind: "Pod"}, Namespace: workload.Ref.Namespace, Labels: selector.String(),
	})
	for _, pod := range pods {
		w.attach(workload, clusters.RefOf(workload.Ref.Cluster, pod), pod, optional)
	}
}

// judgeJob differs from kstatus, which is content with a Job that has started.
func judgeJob(job *kube.Object) Verdict {
	if failure, ok := firstWith(job, isTrue, "Failed", "FailureTarget"); ok {
		return failure.verdict().Terminal()
	}
	if _, ok := firstWith(job, isTrue, "Complete"); ok {
		return ReadyVerdict()
	}
	if kube.Bool(job.Object, "spec", "suspend") {
		return waitingf("suspended")
	}
	status := kube.Map(job.Object, "status")
	return waitingf("not complete: %d active, %d succeeded, %d failed", kube.Int(status, "active"), kube.Int(status, "succeeded"),
		kube.Int(status, "failed"))
}

// judgePod differs from kstatus, which calls a failed Pod current.
func judgePod(pod *kube.Object) Verdict {
	status := kube.Map(pod.Object, "status")
	switch kube.String(status, "phase") {
	case "Succeeded":
		return ReadyVerdict()
	case "Failed":
		return inPhase(pod).Terminal()
	}
	for _, container := range append(kube.Maps(status, "initContainerStatuses"), kube.Maps(status, "containerStatuses")...) {
		waiting := kube.Map(container, "state", "waiting")
		if reason := kube.String(waiting, "reason"); reason != "" && reason != "ContainerCreating" && reason != "PodInitializing" {
			return Waiting(reason+" in container "+kube.String(container, "name"), kube.String(waiting, "message")).FailAfter(LongGrace)
		}
	}
	if unscheduled, ok := firstWith(pod, isFalse, "PodScheduled"); ok {
		return unscheduled.verdict()
	}
	return allTrue(pod, "Ready")
}

func judgeService(service *kube.Object) Verdict {
	if kube.String(service.Object, "spec", "type") == "LoadBalancer" {
		return judgeLoadBalancer(service)
	}
	return ReadyVerdict()
}

func judgeLoadBalancer(obj *kube.Object) Verdict {
	for _, ingress := range kube.Maps(obj.Object, "status", "loadBalancer", "ingress") {
		if cmp.Or(kube.String(ingress, "ip"), kube.String(ingress, "hostname")) != "" {
			return ReadyVerdict()
		}
	}
	return waitingf("has no external address yet")
}

func judgeSecret(secret *kube.Object) Verdict {
	if kube.String(secret.Object, "type") == "kubernetes.io/service-account-token" && kube.SecretValue(secret, "token") == "" {
		return waitingf("has no token yet").WithHint("Check that the cluster runs the service account token controller.")
	}
	return ReadyVerdict()
}

func inPhases(phases ...string) func(*kube.Object) Verdict {
	return func(obj *kube.Object) Verdict {
		if slices.Contains(phases, kube.String(obj.Object, "status", "phase")) {
			return ReadyVerdict()
		}
		return inPhase(obj)
	}
}
