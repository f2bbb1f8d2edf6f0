package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// FleetCRDVariable names a file with Fleet's CRDs to use in place of ours, which accept any fields.
const FleetCRDVariable = "IDP_FLEET_CRD"

// The stand-in's delays are far shorter than Fleet's, but each is long enough for a wait to end inside it by mistake.
const (
	fleetRound = 200 * time.Millisecond
	// fleetPodStart passes before a Git job or a new agent runs.
	fleetPodStart = time.Second
	// fleetAgentLag passes before an agent acts on a change.
	fleetAgentLag = 600 * time.Millisecond
	// fleetSummaryLag passes before a GitRepo's summary follows its Bundles.
	fleetSummaryLag = 400 * time.Millisecond
	// fleetPollSpeedUp divides each polling interval.
	fleetPollSpeedUp = 10
)

// fleetKey starts the keys of Fleet's labels, annotations and finalizers.
const fleetKey = "fleet.cattle.io/"

// OpenCRD defines a namespaced kind that accepts any fields.
func OpenCRD(group, version, kind string) string {
	return fmt.Sprintf(`
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: %[2]s, plural: %[3]s}
  versions:
    - {name: %[4]s, served: true, storage: true, subresources: {status: {}},
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, kind, strings.ToLower(kind)+"s", version)
}

// InstallFleet installs the CRDs that RunFleet needs.
func (c *Cluster) InstallFleet(ctx context.Context) error {
	kinds := []string{"Cluster", "GitRepo", "Bundle", "BundleDeployment"}
	text := ""
	for _, kind := range kinds {
		text += OpenCRD("fleet.cattle.io", "v1alpha1", kind)
	}
	if file := os.Getenv(FleetCRDVariable); file != "" {
		upstream, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		text = string(upstream)
	}
	crds, err := kube.ParseDocuments(text)
	if err != nil {
		return err
	}
	return c.PutObjects(ctx, slices.DeleteFunc(crds, func(crd *kube.Object) bool {
		return !slices.Contains(kinds, kube.String(crd.Object, "spec", "names", "kind"))
	})...)
}

// fleetManager is the only writer of its Jobs, Bundles and BundleDeployments, so it keeps them in memory. Each map is by name.
type fleetManager struct {
	api       *Cluster
	namespace string
	clusters  map[string]*fleetCluster
	repos     map[string]*fleetRepo
	bundles   map[string]*fleetBundle
	lastError error
}

// RunFleet stands in for Fleet's controllers and agents in one namespace until ctx ends. It writes Jobs, Bundles,
// BundleDeployments and statuses in the order that Fleet 0.15 and 0.16 do, and really deploys plain manifests from
// repositories with a file URL. It knows no charts and no ClusterGroups, and takes every workload for healthy.
// A failed write is tried again, and the last such error is the result.
func (c *Cluster) RunFleet(ctx context.Context, namespace string) error {
	f := &fleetManager{
		api: c, namespace: namespace,
		clusters: map[string]*fleetCluster{}, repos: map[string]*fleetRepo{}, bundles: map[string]*fleetBundle{},
	}
	for ; ctx.Err() == nil; time.Sleep(fleetRound) {
		for _, cluster := range f.list(ctx, kinds.FleetCluster) {
			f.reconcileCluster(ctx, cluster)
		}
		for _, repo := range f.list(ctx, kinds.GitRepo) {
			f.reconcileRepo(ctx, repo)
		}
		for _, bundle := range f.bundles {
			f.reconcileBundle(ctx, bundle)
		}
		for _, cluster := range f.clusters {
			f.runAgent(ctx, cluster)
		}
	}
	return f.lastError
}

func (f *fleetManager) succeeded(ctx context.Context, err error) bool {
	if err != nil && ctx.Err() == nil {
		f.lastError = err
	}
	return err == nil
}

func (f *fleetManager) list(ctx context.Context, t kube.Type) []*kube.Object {
	objects, _, err := f.api.List(ctx, kube.Query{Type: t, Namespace: f.namespace})
	f.succeeded(ctx, err)
	return objects
}

// addFinalizer reports whether obj has it now. Fleet sends the whole object through its Go types, which drops each
// false in the spec and so raises the generation.
func (f *fleetManager) addFinalizer(ctx context.Context, obj *kube.Object, name string) bool {
	if slices.Contains(obj.GetFinalizers(), fleetKey+name) {
		return true
	}
	obj.SetFinalizers(append(obj.GetFinalizers(), fleetKey+name))
	for _, fields := range []kube.Fields{kube.Map(obj.Object, "spec"), kube.Map(obj.Object, "spec", "correctDrift")} {
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == false })
	}
	return f.update(ctx, obj)
}

func (f *fleetManager) removeFinalizer(ctx context.Context, obj *kube.Object, name string) {
	obj.SetFinalizers(slices.DeleteFunc(obj.GetFinalizers(), func(finalizer string) bool { return finalizer == fleetKey+name }))
	f.update(ctx, obj)
}

// update stores obj unless someone has changed it since it was read.
func (f *fleetManager) update(ctx context.Context, obj *kube.Object) bool {
	stored, err := f.api.api(kube.RefOf(obj)).Update(ctx, obj, metav1.UpdateOptions{FieldManager: "fleetcontroller"})
	if err == nil {
		*obj = *stored
	}
	return f.succeeded(ctx, err)
}

// fleetWriter writes one object, and spares the server a write that repeats the last.
type fleetWriter struct {
	ref                    kube.Ref
	generation             int64
	lastObject, lastStatus string
}

var asFleet = metav1.ApplyOptions{FieldManager: "fleetcontroller", Force: true}

func (w *fleetWriter) writeObject(ctx context.Context, f *fleetManager, labels map[string]string, spec kube.Fields) bool {
	obj := w.ref.New()
	obj.SetLabels(labels)
	obj.Object["spec"] = spec
	if toJSON(obj) == w.lastObject {
		return true
	}
	stored, err := f.api.api(w.ref).Apply(ctx, w.ref.Name, obj, asFleet)
	if err == nil {
		w.generation, w.lastObject = stored.GetGeneration(), toJSON(obj)
	}
	return f.succeeded(ctx, err)
}

func (w *fleetWriter) writeStatus(ctx context.Context, f *fleetManager, status kube.Fields) {
	obj := w.ref.New()
	obj.Object["status"] = status
	if toJSON(status) == w.lastStatus {
		return
	}
	if _, err := f.api.api(w.ref).ApplyStatus(ctx, w.ref.Name, obj, asFleet); f.succeeded(ctx, err) {
		w.lastStatus = toJSON(status)
	}
}

// fleetConditions are by type. Each stays as it is until its own writer comes back to it.
type fleetConditions map[string]kube.Fields

func (c fleetConditions) set(kind string, holds bool, message string) {
	c[kind] = kube.Fields{"type": kind, "status": map[bool]string{true: "True", false: "False"}[holds]}
	kube.SetNonZero(c[kind], message, "message")
}

func (c fleetConditions) addTo(status kube.Fields) kube.Fields {
	kube.SetList(status, kube.MapSlice(slices.Sorted(maps.Keys(c)), func(kind string) kube.Fields { return c[kind] }), "conditions")
	return status
}

func fleetDigest(values ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(toJSON(values))))
}

func fleetTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// isDue is false for a time that has not been set.
func isDue(t time.Time) bool { return !t.IsZero() && time.Now().After(t) }
