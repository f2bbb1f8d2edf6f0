package acceptance

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// The sandbox runs no operator, Job controller or provisioner, so the test writes what they would.
func TestObjectsThatHaveNoReadyCondition(t *testing.T) {
	w := newWorld(t)
	postgres := kube.Type{APIVersion: "acid.zalan.do/v1", Kind: "postgresql"}.Named(w.group, "db")
	job := kube.Type{APIVersion: "batch/v1", Kind: "Job"}.Named(w.group, "migrate")
	w.put(plane, `{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: GROUP},
  provisioner: example.com/disks, volumeBindingMode: WaitForFirstConsumer}`+sandbox.OpenCRD("acid.zalan.do", "v1", "postgresql"))
	w.config(anyObject("db", `{apiVersion: acid.zalan.do/v1, kind: postgresql, metadata: {name: db, namespace: GROUP}, spec: {teamId: a}}`, "") +
		anyObject("claim", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: GROUP},
  spec: {storageClassName: GROUP, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, "") +
		anyObject("job", `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, namespace: GROUP},
  spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: example.com/a}]}}}}`, ""))

	run := w.startLogged("apply").await("postgresql GROUP/db: no status yet").await("Job GROUP/migrate: not complete")
	w.edit(plane, postgres, `{status: {PostgresClusterStatus: Creating}}`, "status")
	run.await("Progressing by Argo CD's health check")
	w.edit(plane, postgres, `{status: {PostgresClusterStatus: Running}}`, "status")
	// With its deletion begun, no poll can find the Job complete and in place.
	w.edit(plane, job, `{metadata: {finalizers: [example.com/hold]}}`)
	w.ok(plane.Remove(w.Context(), job))
	w.edit(plane, job, `{status: {startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:01Z", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}}`, "status")
	w.edit(plane, job, `{metadata: {finalizers: null}}`)
	run.exits(0, "3 added", "A later apply will run Job GROUP/migrate again")
	w.planHas("1 to add, 0 to change")
}

func TestANamespaceNamesTheFinalizerThatHoldsItUp(t *testing.T) {
	w := newWorld(t)
	held := kube.ConfigMap.Named(w.group+"-held", "a")
	w.config(anyObject("this", `{apiVersion: v1, kind: Namespace, metadata: {name: GROUP-held}}`, "delete_contents = true")).apply("1 added")
	w.put(plane, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: GROUP-held, finalizers: [example.com/hold]}}`)
	w.startLogged("destroy").await("example.com/hold").interrupt().exits(1, "Namespace GROUP-held is not gone", "example.com/hold")
	w.edit(plane, held, `{metadata: {finalizers: null}}`)
}
