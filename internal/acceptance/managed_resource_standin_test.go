package acceptance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// estate is a world with a cloud account, and an Upjet stand-in whose kinds are its own.
type estate struct {
	*world
	cloud   *sandbox.CloudAccount
	cluster *sandbox.Cluster
	kinds   []sandbox.ManagedKind
	// timeouts is the block that each managed resource is declared with.
	timeouts string
}

var (
	bucketKind          = sandbox.ManagedKind{CloudKind: sandbox.CloudBucket, Namespaced: true}
	clusterBucketKind   = sandbox.ManagedKind{CloudKind: sandbox.CloudBucket}
	databaseKind        = sandbox.ManagedKind{CloudKind: sandbox.CloudDatabase, Namespaced: true}
	clusterDatabaseKind = sandbox.ManagedKind{CloudKind: sandbox.CloudDatabase}
)

const cloudRegion = "north-1"

// newEstate has neither the CRDs nor the controller yet.
func (w *world) newEstate(cluster *sandbox.Cluster, kinds ...sandbox.ManagedKind) *estate {
	e := &estate{world: w, cloud: &sandbox.CloudAccount{}, cluster: cluster}
	e.kinds = kube.MapSlice(kinds, e.own)
	e.timeouts = fmt.Sprintf("timeouts {\n create = %[1]q\n update = %[1]q\n delete = %[1]q\n}", patience)
	w.Cleanup(e.removeKinds)
	return e
}

func (w *world) withUpjet(cluster *sandbox.Cluster, kinds ...sandbox.ManagedKind) *estate {
	w.Helper()
	return w.newEstate(cluster, kinds...).installKinds().runUpjet()
}

func (e *estate) installKinds() *estate {
	e.Helper()
	for _, kind := range e.kinds {
		e.put(e.cluster, e.crd(kind))
	}
	return e
}

// crd keeps a kind out of the category managed on the API server that control planes share. Otherwise the
// destroy of another test's plane would be refused for this test's managed resources.
func (e *estate) crd(kind sandbox.ManagedKind) string {
	if e.cluster == plane {
		return strings.Replace(kind.CRD(), "categories: [crossplane, managed]", "categories: [crossplane]", 1)
	}
	return kind.CRD()
}

func (e *estate) runUpjet() *estate {
	lastError := make(chan error)
	go func() { lastError <- e.cluster.RunUpjet(e.Context(), e.cloud, e.kinds...) }()
	e.Cleanup(func() {
		if err := <-lastError; e.Failed() {
			e.Logf("the cloud's writes: %q; the last error of Upjet's stand-in: %v", e.cloud.Writes(), err)
		}
	})
	return e
}

// removeKinds spares later tests the CRDs, each of which Argo CD would go on watching.
func (e *estate) removeKinds() {
	ctx := context.WithoutCancel(e.Context())
	for _, kind := range e.kinds {
		definition := kube.DefinitionOf(kind.Type())
		if _, err := e.cluster.Get(ctx, definition); kube.Classify(err) == kube.Gone {
			continue
		}
		if err := errors.Join(e.removeOwn(ctx, e.cluster, kube.Query{Type: kind.Type()}), e.cluster.Remove(ctx, definition)); err != nil {
			e.Errorf("cleaning up: %v", err)
		}
	}
}

func (e *estate) own(kind sandbox.ManagedKind) sandbox.ManagedKind {
	kind.Family = e.group
	return kind
}

// ref puts the world's name in that of an object with no namespace, so that the clean-up finds it.
func (e *estate) ref(kind sandbox.ManagedKind, name string) kube.Ref {
	if kind.Namespaced {
		return e.own(kind).Type().Named(e.group, name)
	}
	return e.own(kind).Type().Named("", e.group+"-"+name)
}

// inCloud makes or changes a resource behind Crossplane's back.
func (e *estate) inCloud(id sandbox.CloudID, patch string) {
	e.Helper()
	e.cloud.Set(id, must(kube.ParseYAML[kube.Fields](e.expand(patch)))(e))
}

func bucketID(name string) sandbox.CloudID {
	return sandbox.CloudBucket.In(cloudRegion, "buckets/"+name)
}

func databaseID(id string) sandbox.CloudID { return sandbox.CloudDatabase.In(cloudRegion, id) }

// expectWrites fails unless Crossplane has made exactly these writes, in any order, since the test began.
func (e *estate) expectWrites(want ...string) {
	e.Helper()
	e.equal("the writes to the cloud", slices.Sorted(slices.Values(e.cloud.Writes())), slices.Sorted(slices.Values(want)))
}

// condition is the status of one, or empty.
func (e *estate) condition(ref kube.Ref, kind string) string {
	e.Helper()
	for _, condition := range kube.Maps(e.get(e.cluster, ref).Object, "status", "conditions") {
		if condition["type"] == kind {
			return kube.String(condition, "status")
		}
	}
	return ""
}

func (e *estate) awaitCondition(ref kube.Ref, kind, status string) {
	e.Helper()
	e.eventually(fmt.Sprintf("%s has %s=%s", ref, kind, status), func() bool { return e.condition(ref, kind) == status })
}

// TestUpjetStandInSetsTheTraps shows that the tests of idp_managed_resource could fail: used naively, the stand-in
// misleads and does harm as Upjet does.
func TestUpjetStandInSetsTheTraps(t *testing.T) {
	w := newWorld(t)
	e := w.withUpjet(plane, clusterDatabaseKind, bucketKind)
	const right = "engine: pg, size: small, description: orders"
	database := func(name, externalName, policies, fields string) kube.Ref {
		e.inCloud(databaseID(name), "{"+right+", password: old}")
		ref := e.ref(clusterDatabaseKind, name)
		e.put(plane, fmt.Sprintf(`{apiVersion: %s, kind: Database, metadata: {name: %s, annotations: {crossplane.io/external-name: %s, upjet.upbound.io/test: "true"}},
 spec: {managementPolicies: [%s], deletionPolicy: Orphan, forProvider: {region: %s, %s}}}`, ref.APIVersion, ref.Name, externalName, policies, cloudRegion, fields))
		return ref
	}
	observed := database("observed", "observed", "Observe", "size: wrong")
	tested := database("tested", "tested", "Observe, LateInitialize", "engine: pg, size: small")
	differs := database("differs", "differs", "Observe, LateInitialize", "engine: pg, size: wrong")
	absent := database("absent", "none", "Observe", right)
	neverReady := database("never-ready", "none", "Observe, LateInitialize", right)
	doubled := database("doubled", "none", `"*"`, right)
	erased := database("erased", "erased", "Observe, Update", "engine: pg, size: small")
	replaced := database("replaced", "replaced", "Observe, Update", "engine: other, size: small")
	doomed := database("doomed", "doomed", "Observe, Delete", right)
	invalid := database("invalid", "invalid", "Observe, Update, Delete", right)
	e.put(plane, `{apiVersion: v1, kind: Secret, metadata: {name: lost, namespace: GROUP}, stringData: {password: old}}`)
	locked := database("locked", "locked", "Observe, Update", right+", passwordSecretRef: {namespace: GROUP, name: lost, key: password}")
	e.inCloud(bucketID("logs"), "{storageClass: cold}")
	bucket := e.ref(bucketKind, "logs")
	e.put(plane, fmt.Sprintf(`{apiVersion: %s, kind: Bucket, metadata: {name: logs, namespace: GROUP}, spec: {forProvider: {region: %s}}}`, bucket.APIVersion, cloudRegion))

	for _, ref := range []kube.Ref{observed, tested, differs, doubled, erased, replaced, doomed, locked, bucket} {
		e.awaitCondition(ref, "Ready", "True")
	}
	for _, ref := range []kube.Ref{absent, replaced, invalid} {
		e.awaitCondition(ref, "Synced", "False")
	}
	e.awaitCondition(tested, "Test", "True")
	e.awaitCondition(neverReady, "Synced", "True")
	e.equal("Ready of what does not exist", e.condition(neverReady, "Ready"), "")
	e.equal("Test of a wrong spec that is only observed", e.condition(observed, "Test"), "True")
	e.equal("Test of a wrong spec", e.condition(differs, "Test"), "")
	e.equal("the generation", e.get(plane, observed).GetGeneration(), int64(2))
	e.equal("the late description", kube.String(e.get(plane, tested).Object, "spec", "forProvider", "description"), "orders")

	e.inCloud(databaseID("tested"), "{size: large}")
	e.edit(plane, tested, `{metadata: {annotations: {crossplane.io/external-name: differs}}}`)
	e.eventually("the old resource is read again", func() bool {
		return kube.String(e.get(plane, tested).Object, "status", "atProvider", "size") == "large"
	})
	e.equal("the stale Test", e.condition(tested, "Test"), "True")

	e.remove(plane, kube.Secret.Named(e.group, "lost"))
	e.edit(plane, locked, `{metadata: {labels: {look: again}}}`)
	e.eventually("the updates have ended", func() bool {
		return e.cloud.Get(databaseID("locked"))["password"] == "" && e.cloud.Get(databaseID("erased"))["description"] == nil &&
			len(kube.Map(e.cloud.Get(bucketID("logs")), "tags")) == 3
	})
	second := kube.Annotation(e.get(plane, doubled), "crossplane.io/external-name")
	for _, ref := range []kube.Ref{doubled, erased, doomed, bucket} {
		e.remove(plane, ref)
	}
	e.expectWrites("create "+second, "update erased: description", "update locked: password", "update buckets/logs: tags", "delete doomed", "delete buckets/logs")
}
