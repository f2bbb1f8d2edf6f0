package readiness

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestMain(m *testing.M) {
	// Defaults that the command line can override: the same cases on every run, and no files left behind.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "3000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// kindsWithStatus has a kind for each rule that must not pass on existence alone.
var kindsWithStatus = []string{
	"example.com/v1 Widget", "spaces.upbound.io/v1beta1 ControlPlane",
	"argoproj.io/v1alpha1 Application", "argoproj.io/v1alpha1 ApplicationSet",
	"s3.aws.upbound.io/v1beta1 Bucket", "pkg.crossplane.io/v1 Provider", "pkg.crossplane.io/v1 FunctionRevision",
	"apiextensions.crossplane.io/v2 CompositeResourceDefinition", "ops.crossplane.io/v1alpha1 Operation",
	"fleet.cattle.io/v1alpha1 GitRepo", "fleet.cattle.io/v1alpha1 Bundle", "fleet.cattle.io/v1alpha1 BundleDeployment",
	"fleet.cattle.io/v1alpha1 Cluster", "fleet.cattle.io/v1alpha1 ClusterGroup", "fleet.cattle.io/v1alpha1 HelmOp",
	"operators.coreos.com/v1alpha1 Subscription", "operators.coreos.com/v1alpha1 ClusterServiceVersion", "operators.coreos.com/v1alpha1 InstallPlan",
	"operators.coreos.com/v1alpha1 CatalogSource", "olm.operatorframework.io/v1 ClusterExtension", "helm.toolkit.fluxcd.io/v2 HelmRelease",
	"spaces.upbound.io/v1beta1 Backup", "spaces.upbound.io/v1beta1 SharedBackup", "spaces.upbound.io/v1alpha1 SharedSecretStore",
	"spaces.upbound.io/v1alpha1 Simulation", "pkg.upbound.io/v1beta1 AddOn", "olm.operatorframework.io/v1 ClusterCatalog",
	"ops.crossplane.io/v1alpha1 CronOperation", "ops.crossplane.io/v1alpha1 WatchOperation",
	"gateway.networking.k8s.io/v1 Gateway", "gateway.networking.k8s.io/v1 GatewayClass", "gateway.networking.k8s.io/v1 HTTPRoute",
	"cert-manager.io/v1 Certificate", "projectcontour.io/v1 HTTPProxy", "opentelemetry.io/v1beta1 OpenTelemetryCollector",
	"apps/v1 Deployment", "apps/v1 StatefulSet", "apps/v1 DaemonSet", "apps/v1 ReplicaSet", "batch/v1 Job", "v1 Pod", "v1 Namespace",
	"v1 PersistentVolumeClaim", "networking.k8s.io/v1 Ingress", "policy/v1 PodDisruptionBudget", "apiextensions.k8s.io/v1 CustomResourceDefinition",
}

var fieldNames = []string{
	"conditions", "type", "status", "reason", "message", "observedGeneration", "lastTransitionTime", "phase", "sync", "comparedTo", "health",
	"resources", "operationState", "syncResult", "source", "sources", "summary", "ready", "desiredReady", "replicas", "containerStatuses",
	"state", "waiting", "loadBalancer", "ingress", "agent", "forProvider", "crossplane", "resourceRefs", "restore", "selector", "updateStrategy",
}

func fieldsOf(leaves []any, depth int) *rapid.Generator[kube.Fields] {
	return rapid.MapOfN(rapid.SampledFrom(fieldNames), valuesOf(leaves, depth), 0, 5)
}

func valuesOf(leaves []any, depth int) *rapid.Generator[any] {
	if depth == 0 {
		return rapid.SampledFrom(leaves)
	}
	condition := rapid.Custom(func(t *rapid.T) any {
		return kube.Fields{
			"type":   rapid.SampledFrom([]any{"Ready", "Synced", "Healthy", "Installed", "Available", "Progressing", "Established", "Stalled", nil}).Draw(t, "type"),
			"status": rapid.SampledFrom(leaves).Draw(t, "status"),
		}
	})
	return rapid.OneOf(rapid.SampledFrom(leaves), fieldsOf(leaves, depth-1).AsAny(),
		rapid.SliceOfN(valuesOf(leaves, depth-1), 0, 3).AsAny(), rapid.SliceOfN(condition, 1, 4).AsAny())
}

// withoutEvidence holds values of every JSON type, none of which says that anything is well.
var withoutEvidence = []any{nil, "", "False", "Unknown", "true", "Failed", true, false, int64(0), int64(-1), 1.5}

func drawObject(t *testing.T, rt *rapid.T, leaves []any) *kube.Object {
	t.Helper()
	obj := object(t, rapid.SampledFrom(kindsWithStatus).Draw(rt, "kind"), "")
	obj.Object["spec"], obj.Object["status"] = valuesOf(leaves, 2).Draw(rt, "spec"), fieldsOf(leaves, 3).Draw(rt, "status")
	return obj
}

func TestNothingIsReadyWithoutEvidence(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		if obj := drawObject(t, rt, withoutEvidence); Judge(obj).State == Ready {
			rt.Fatalf("ready: %v", obj.Object)
		}
	})
}

func TestEveryVerdictHasAReasonAndDeletionIsNeverReady(t *testing.T) {
	leaves := append([]any{"True", "True", "Synced", "Healthy", "Succeeded", int64(1), int64(2)}, withoutEvidence...)
	rapid.Check(t, func(rt *rapid.T) {
		obj := drawObject(t, rt, leaves)
		if verdict := Judge(obj); verdict.State != Ready && verdict.Reason == "" {
			rt.Fatalf("no reason: %v", obj.Object)
		}
		kube.Set(obj.Object, "2020-01-01T00:00:00Z", "metadata", "deletionTimestamp")
		if Judge(obj).State != Pending {
			rt.Fatalf("not pending while it is being deleted: %v", obj.Object)
		}
	})
}
