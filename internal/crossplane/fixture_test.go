package crossplane

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const cluster = clusters.Kubernetes

var (
	disk        = kube.Type{APIVersion: "storage.aws.m.example.com/v1", Kind: "Disk"}
	clusterDisk = kube.Type{APIVersion: "storage.aws.example.com/v1", Kind: "Disk"}
)

const diskFields = `region: {type: string}, size: {type: number}, note: {type: string}, format: {type: string},
  tags: {type: object, additionalProperties: {type: string}}`

func install(store *kubetest.Store, t kube.Type, plural, fields string) {
	group := t.GroupKind().Group
	scope, extra := "Cluster", "deletionPolicy: {type: string}"
	if strings.Contains(group, ".m.") {
		scope, extra = "Namespaced", "providerConfigRef: {type: object, properties: {name: {type: string}, kind: {type: string}}}"
	}
	store.Serve(kubetest.Kind{Type: t, ClusterScoped: scope == "Cluster", Categories: []string{"managed"}, Plural: plural})
	store.Put(fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
 spec: {group: %[2]s, scope: %[3]s, names: {kind: %[4]s}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {properties: {
  spec: {properties: {managementPolicies: {type: array}, %[5]s, initProvider: {type: object, properties: {%[6]s}},
   forProvider: {type: object, properties: {%[6]s,
    passwordSecretRef: {type: object, properties: {name: {type: string}, key: {type: string}}}}}}},
  status: {properties: {atProvider: {type: object, properties: {%[6]s, id: {type: string}, arn: {type: string}}}}}}}}}]}}`,
		plural, group, scope, t.Kind, extra, fields))
}

// world is a cluster, a provider that behaves as Upjet's SDK engine does, and the cloud behind it.
type world struct {
	t     *testing.T
	store *kubetest.Store
	m     lifecycle.Manager
	run   *Run

	mu sync.Mutex
	// cloud holds each resource's state by its external name.
	cloud map[string]kube.Fields
	// writes lists the provider's attempts to change the cloud.
	writes   []string
	warnings []string
	seen     map[types.UID]*tracked

	stopped, tagger, neverPlans, keepsGeneration bool
	// namesByID makes the provider replace the external name with the id.
	namesByID bool
	// unsupported is an action that the provider refuses, and failure is what it says of every object.
	unsupported, failure string
	// lateOnly is what only late initialisation finds.
	lateOnly   kube.Fields
	updateTime time.Duration
}

// tracked is what the provider remembers of one object.
type tracked struct {
	trigger, externalName string
	updateEnds            time.Time
}

func inWorld(t *testing.T, name string, test func(w *world)) {
	t.Run(name, func(t *testing.T) {
		kubetest.Run(t, func(t *testing.T) {
			registry, store := clusterstest.New(t)
			install(store, disk, "disks", diskFields)
			install(store, clusterDisk, "disks", diskFields)
			w := &world{t: t, store: store, seen: map[types.UID]*tracked{}, cloud: map[string]kube.Fields{
				"logs":  {"id": "logs", "region": "north", "size": int64(10), "format": "ext4"},
				"other": {"id": "other", "region": "north", "size": int64(10), "format": "ext4"},
			}}
			w.m = lifecycle.Manager{Clusters: registry, GitOps: gitops.Tracker{}, Waiter: readiness.Waiter{Clusters: registry}, OnWarning: func(summary, detail string) {
				w.warnings = append(w.warnings, summary+": "+detail)
			}}
			w.newRun()
			go w.serve(t.Context())
			test(w)
		})
	})
}

func (w *world) newRun() {
	w.run, w.m.Reservations, w.m.Claims = &Run{}, &lifecycle.NameReservations{}, &lifecycle.Claims{}
}

// keepGeneration makes the first pass change nothing that would cause a second.
func (w *world) keepGeneration() {
	w.keepsGeneration = true
	// A real provider hears of every change of an annotation, even one that is undone at once.
	w.store.After(kubetest.Verbs(kubetest.Patch), func(request kubetest.Request) error {
		if kube.String(request.Body, "metadata", "annotations", pokeMark) != "" {
			w.set(func() { w.seen[w.store.Object(request.Ref).GetUID()].trigger = "" })
		}
		return nil
	})
}

// set changes the provider or the cloud.
func (w *world) set(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// idle lets the provider finish with what it has been given.
func (*world) idle() { time.Sleep(time.Second) }

func (w *world) serve(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		w.set(func() {
			for _, obj := range w.objects(ctx) {
				if !w.stopped {
					w.reconcile(obj)
				}
			}
		})
	}
}

func (w *world) objects(ctx context.Context) (all []*kube.Object) {
	for _, t := range []kube.Type{disk, clusterDisk} {
		// The selector tells this request from those that a test fails.
		objects, _, _ := w.store.List(ctx, kube.Query{Type: t, Labels: "!ignored"})
		all = append(all, objects...)
	}
	return all
}

func (w *world) edit(obj *kube.Object, patch kube.Fields) *kube.Object {
	text, err := (&kube.Object{Object: patch}).MarshalJSON()
	if err != nil {
		w.t.Error(err)
	}
	if live := w.store.Object(kube.RefOf(obj)); live == nil || live.GetUID() != obj.GetUID() {
		return obj
	}
	return w.store.EditAs("provider", kube.RefOf(obj), string(text))
}

// report sets conditions, each given as type, status and message. Only Synced gets a generation, and only if stamped.
func (w *world) report(obj *kube.Object, stamped bool, state kube.Fields, conditions ...[3]string) {
	list := kube.Maps(obj.Object, "status", "conditions")
	for _, c := range conditions {
		fields := kube.Fields{"type": c[0], "status": c[1], "message": c[2], "lastTransitionTime": time.Now().Format(time.RFC3339)}
		if stamped && c[0] == "Synced" {
			fields["observedGeneration"] = obj.GetGeneration()
		}
		list = append(slices.DeleteFunc(list, func(old kube.Fields) bool { return old["type"] == c[0] }), fields)
	}
	status := kube.Fields{}
	kube.SetList(status, list, "conditions")
	if state != nil {
		observed := maps.Clone(state)
		for key := range AtProvider(obj) {
			observed[key] = state[key]
		}
		status["atProvider"] = observed
	}
	w.edit(obj, kube.Fields{"status": status})
}

func (w *world) reconcile(obj *kube.Object) {
	if w.seen[obj.GetUID()] == nil {
		w.seen[obj.GetUID()] = &tracked{}
	}
	track := w.seen[obj.GetUID()]
	trigger := fmt.Sprint(obj.GetGeneration(), obj.GetAnnotations(), obj.GetDeletionTimestamp())
	updated := !track.updateEnds.IsZero() && !time.Now().Before(track.updateEnds)
	if trigger == track.trigger && !updated {
		return
	}
	track.trigger = trigger
	name := kube.Annotation(obj, ExternalNameAnnotation)
	if track.externalName != "" {
		name = track.externalName
	}
	onlyObserves := sameSet(policiesOf(obj), Observe.Policies())
	fail := func(message string) { w.report(obj, true, nil, [3]string{"Synced", "False", message}) }
	switch {
	case slices.Contains(policiesOf(obj), w.unsupported):
		fail("`spec.managementPolicies` is set to a value([x]) which is not supported. Check docs for supported policies")
	case obj.GetDeletionTimestamp() != nil:
		if DeletesResource(obj) {
			w.writes = append(w.writes, "delete "+name)
		}
		w.edit(obj, kube.Fields{"metadata": kube.Fields{"finalizers": nil}})
	case w.failure != "":
		fail(w.failure)
	case w.cloud[name] == nil && onlyObserves:
		fail("observe failed: external resource does not exist")
	case w.cloud[name] == nil:
		if allows(obj, mayUpdate) {
			w.writes = append(w.writes, "create or update "+name)
		}
		w.report(obj, true, nil, [3]string{"Synced", "True"})
	case len(obj.GetFinalizers()) == 0:
		track.externalName = name
		patch := kube.Fields{"metadata": kube.Fields{"finalizers": []any{"finalizer.managedresource.crossplane.io"}}}
		if w.namesByID {
			kube.Set(patch, w.cloud[name]["id"], "metadata", "annotations", ExternalNameAnnotation)
		}
		if !w.keepsGeneration {
			patch["spec"] = kube.Fields{"initProvider": kube.Fields{}}
		}
		w.report(w.edit(obj, patch), true, nil, [3]string{"Synced", "True"})
	default:
		w.observe(obj, track, name, updated)
	}
}

func (w *world) observe(obj *kube.Object, track *tracked, name string, updated bool) {
	onlyObserves := sameSet(policiesOf(obj), Observe.Policies())
	additions := kube.Fields{}
	if allows(obj, mayLateInitialize) {
		maps.Copy(additions, w.lateOnly)
	}
	if w.tagger && !onlyObserves {
		additions["tags"] = kube.Fields{"crossplane-name": obj.GetName()}
	}
	obj = w.edit(obj, kube.Fields{"spec": kube.Fields{"forProvider": additions}})
	state := w.cloud[name]
	wanted := kube.MergePatch(forProviderOf(obj), kube.Fields{"id": state["id"], "arn": state["arn"], "passwordSecretRef": nil})
	if updated {
		track.updateEnds, state, w.cloud[name] = time.Time{}, wanted, wanted
	}
	upToDate := onlyObserves || reflect.DeepEqual(wanted, state)
	conditions := [][3]string{{"Ready", "True"}, {"Synced", "True"}}
	switch {
	case upToDate && kube.Annotation(obj, testAnnotation) == "true" && !w.neverPlans:
		conditions = append(conditions, [3]string{"Test", "True"})
	case upToDate, !allows(obj, mayUpdate), !track.updateEnds.IsZero():
	case wanted["format"] != state["format"]:
		w.report(obj, false, state, conditions[0], [3]string{"Synced", "False",
			`refuse to update the external resource because the following update requires replacing it: cannot change the value of the argument "format"`})
		return
	default:
		w.writes = append(w.writes, "update "+name)
		track.updateEnds = time.Now().Add(w.updateTime)
	}
	w.report(obj, true, state, conditions...)
}

func terraformDisk() kube.Fields {
	return kube.Fields{"id": "logs", "region": "north", "size": int64(10), "format": "ext4"}
}

// resource is the Disk default/logs. As in a configuration, it has from only under observe.
func (w *world) resource(control Control, from kube.Fields, overrides upjet.Overrides) Resource {
	w.t.Helper()
	kind, err := w.run.FindKind(w.t.Context(), w.m, cluster, disk.GroupKind(), "")
	w.must(err)
	mapping, err := kind.Map(from)
	w.must(err)
	spec, err := kind.Build(mapping, overrides)
	w.must(err)
	r := Resource{Cluster: cluster, Kind: kind, Mapping: mapping, Declaration: Declaration{Ref: disk.Named("default", "logs"), Control: control, Spec: spec}}
	if control == Observe {
		r.From = from
	}
	return r
}

func (w *world) plain(control Control) Resource {
	return w.resource(control, terraformDisk(), upjet.Overrides{})
}

func (w *world) patched(control Control, forProvider kube.Fields) Resource {
	return w.resource(control, terraformDisk(), upjet.Overrides{ForProvider: forProvider})
}

// apply takes the steps of a create, or of an update if there is a prior.
func (w *world) apply(r Resource, prior *Resource) (*Proof, error) {
	ctx, cancel := context.WithTimeout(w.t.Context(), 10*time.Minute)
	defer cancel()
	w.newRun()
	change := lifecycle.Change{Desired: lifecycle.Managed{Cluster: cluster, Declared: r.Object()}}
	var declared *Declaration
	if prior != nil {
		declared = &prior.Declaration
		change.Prior = &lifecycle.Managed{Cluster: cluster, Declared: prior.Object(), UID: w.store.Object(prior.Ref).GetUID()}
	}
	prepared, err := w.run.Prepare(ctx, w.m, r, declared)
	if err != nil {
		return nil, err
	}
	proof := prepared.Proof
	change.Adjust = func(desired, _ *kube.Object) { prepared.Compared.Mark(desired) }
	applied, err := w.m.Apply(ctx, change)
	w.must(err)
	if _, err := Await(ctx, w.m, r, applied); err != nil {
		return proof, err
	}
	return proof, w.m.Finish(ctx, lifecycle.Written{applied})
}

func (w *world) applied(r Resource, prior *Resource) *Resource {
	w.t.Helper()
	_, err := w.apply(r, prior)
	w.must(err)
	return &r
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) fails(err error, parts ...string) {
	w.t.Helper()
	if err == nil {
		w.t.Fatalf("got no error, want one with %q", parts)
	}
	w.has(err.Error(), parts...)
}

func (w *world) has(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// leaves checks which objects are in the cluster, and what was written to the cloud.
func (w *world) leaves(names []string, writes ...string) {
	w.t.Helper()
	if got := kube.MapSlice(w.objects(w.t.Context()), (*kube.Object).GetName); !slices.Equal(got, names) {
		w.t.Errorf("the cluster has %q, want %q", got, names)
	}
	w.set(func() {
		if !slices.Equal(w.writes, writes) {
			w.t.Errorf("the cloud got %q, want %q", w.writes, writes)
		}
	})
}

// within checks how long a step takes on the fake clock.
func (w *world) within(limit time.Duration) func() {
	started := time.Now()
	return func() {
		w.t.Helper()
		if took := time.Since(started); took > limit {
			w.t.Errorf("it took %s, want at most %s", took, limit)
		}
	}
}

var onlyLogs = []string{"logs"}
