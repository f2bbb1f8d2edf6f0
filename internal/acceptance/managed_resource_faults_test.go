package acceptance

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestManagedResourceProofIsCutShort(t *testing.T) {
	// With no controller, a proof waits for its first probe until the run is ended.
	e := newWorld(t).newEstate(plane, databaseKind).installKinds()
	e.config(e.managed(databaseKind, "orders", fromObject(e.database("db-1"))+passwordInSecret))
	probing := func() *running {
		run := e.start("apply")
		e.eventually("there is a probe", func() bool { return len(e.managedObjects()) > 0 || run.ended() })
		run.stillWaiting()
		return run
	}
	probing().interrupt().exits(1)
	e.expectManaged()

	run := probing()
	for _, pid := range sandbox.Plugins(run.cmd.Process) {
		e.ok(syscall.Kill(pid, syscall.SIGKILL))
	}
	run.exits(1)
	e.expectManaged("orders-idp-probe")
	e.expectResources(0)

	// The probe that is left has a status that goes out of date, which the next proof must not count.
	e.runUpjet().awaitCondition(e.ref(databaseKind, "orders-idp-probe"), "Ready", "True")
	e.inCloud(databaseID("db-1"), "{size: large}")
	e.fails("apply", `size "small" "large"`)
	e.expectManaged()
	e.expectWrites()
}

// adoptionOnHub declares a bucket and a database, first with from and then under update.
type adoptionOnHub struct{ *estate }

func newAdoptionOnHub(w *world) adoptionOnHub {
	a := adoptionOnHub{w.withUpjet(platform.Hub, bucketKind, databaseKind)}
	a.declare(fromObject(a.bucket("logs")), fromObject(a.database("db-1")))
	return a
}

func (a adoptionOnHub) declare(forBucket, forDatabase string) {
	a.config(a.managed(bucketKind, "logs", forBucket) + a.managed(databaseKind, "orders", forDatabase+passwordInSecret))
}

func (a adoptionOnHub) expectDone(policies []string, writes ...string) {
	a.planIsEmpty()
	a.expectManaged("logs", "orders")
	for _, ref := range []kube.Ref{a.ref(bucketKind, "logs"), a.ref(databaseKind, "orders")} {
		a.expectPolicies(ref, policies...)
		a.equal("whether "+ref.String()+" is settled", lifecycle.Settled(a.get(a.cluster, ref)), true)
		a.equal("the proof of "+ref.Name, kube.String(a.stored(ref.Name), "proof", "same_id"), "held")
	}
	a.expectWrites(writes...)
}

func rehearsalOfAnAdoption(w *world) func() {
	a := newAdoptionOnHub(w)
	return func() { a.expectDone([]string{"Observe"}) }
}

func takeOverOfAnAdoption(w *world) func() {
	a := newAdoptionOnHub(w)
	a.apply()
	a.declare(underUpdate, underUpdate)
	return func() { a.expectDone([]string{"Observe", "Update"}, "update buckets/logs: tags") }
}

func destroyOfAnAdoption(w *world) func() {
	a := newAdoptionOnHub(w)
	a.apply()
	return func() {
		a.expectResources(0)
		a.expectManaged()
		a.expectWrites()
	}
}

// duplicateIsNeverGreen takes over a database that an object of the twin kind already stands for.
func (w *world) duplicateIsNeverGreen() readSweep {
	e := w.withUpjet(plane, databaseKind, clusterDatabaseKind)
	arguments := underUpdate + e.described("db-1")
	e.put(plane, fmt.Sprintf(`{apiVersion: %s, kind: Database, metadata: {name: GROUP-theirs, annotations: {crossplane.io/external-name: db-1}},
 spec: {managementPolicies: [Observe], forProvider: {region: %s}}}`, e.own(clusterDatabaseKind).Type().APIVersion, cloudRegion))
	sweep := w.neverGreen("would be a duplicate", func(timeout string) string {
		e.timeouts = fmt.Sprintf("timeouts { create = %q }", timeout)
		return e.managed(databaseKind, "ours", arguments)
	})
	sweep.check = func(r *running, failed string) {
		if r.wait() == 0 || e.exists(plane, e.ref(databaseKind, "ours")) {
			w.Fatalf("with %s a duplicate got the right to write:\n%s", failed, r.printed())
		}
		e.expectWrites()
	}
	return sweep
}
