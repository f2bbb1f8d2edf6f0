package bundle

import "github.com/idp-bridge/terraform-provider-idp/internal/kube"

// stage orders the kinds within a wave. Nothing waits for readiness between stages, and removal goes in reverse.
type stage int

const (
	// settings are read when a Pod starts, so they have to be written before the workload that rolls it out.
	settings stage = iota
	workloads
	// extensions run or admit other objects. A webhook that came before its own Deployment could refuse that for good.
	extensions
	// dependents are removed first, as their finalizers need a controller that the same wave may hold.
	dependents
)

// stageKinds lists, by group, the kinds of each stage before dependents.
var stageKinds = [dependents]kube.KindsByGroup{
	settings: {
		"":                  "ConfigMap Endpoints LimitRange PersistentVolume PersistentVolumeClaim ResourceQuota Secret Service ServiceAccount",
		"networking.k8s.io": "IngressClass NetworkPolicy",
		"node.k8s.io":       "*", "policy": "*", "rbac.authorization.k8s.io": "*", "scheduling.k8s.io": "*", "storage.k8s.io": "*",
	},
	workloads: {"": "Pod ReplicationController", "apps": "*", "batch": "*"},
	extensions: {
		"admissionregistration.k8s.io": "*", "apiregistration.k8s.io": "*", "pkg.crossplane.io": "*",
		"apiextensions.crossplane.io": "CompositeResourceDefinition Composition EnvironmentConfig ManagedResourceActivationPolicy",
		"argoproj.io":                 "AppProject",
	},
}

func stageOf(obj *kube.Object) stage {
	kind := kube.RefOf(obj).GroupKind()
	for at, kinds := range stageKinds {
		if kinds.Has(kind) {
			return stage(at)
		}
	}
	return dependents
}

// inStages divides a wave. A stage may be empty.
func inStages[T interface{ declared() *kube.Object }](wave []T) [][]T {
	stages := make([][]T, dependents+1)
	for _, item := range wave {
		at := stageOf(item.declared())
		stages[at] = append(stages[at], item)
	}
	return stages
}
