package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Each delay is long enough for a wait to end inside it by mistake.
const (
	upjetRound = 150 * time.Millisecond
	// upjetUpdateLag passes before an update reaches the cloud.
	upjetUpdateLag = 700 * time.Millisecond
	// upjetBackOff passes before a failed reconcile is tried again.
	upjetBackOff = time.Second
)

const (
	managedFinalizer = "finalizer.managedresource.crossplane.io"
	externalNameKey  = "crossplane.io/external-name"
)

var asUpjet = metav1.UpdateOptions{FieldManager: "provider"}

// RunUpjet stands in for a provider on Upjet's asynchronous SDK engine until ctx ends. It follows the order of
// crossplane-runtime 2.4 and Upjet 2.5. Their poll interval outlasts any test, so it looks at the cloud only when an
// object's spec, labels or annotations change, or to try again. It has one ProviderConfig, named default, and knows
// no references or connection Secrets. The CRDs may come later. The result is the last error from the API server.
func (c *Cluster) RunUpjet(ctx context.Context, cloud *CloudAccount, kinds ...ManagedKind) (lastError error) {
	known, changes, rounds := map[types.UID]*managedResource{}, make(chan managedChange), time.Tick(upjetRound)
	for _, kind := range kinds {
		go c.watchManaged(ctx, kind, changes)
	}
	for {
		select {
		case <-ctx.Done():
			return lastError
		case change := <-changes:
			uid := change.obj.GetUID()
			if known[uid] == nil {
				known[uid] = &managedResource{api: c, cloud: cloud, kind: change.kind, obj: change.obj}
			}
			known[uid].notice(change.obj)
		case <-rounds:
			for _, m := range known {
				if err := m.visit(ctx); err != nil && ctx.Err() == nil {
					lastError = err
				}
				m.finishUpdate(ctx)
			}
		}
	}
}

type managedChange struct {
	kind ManagedKind
	obj  *kube.Object
}

// watchManaged sends every version of each object, since a change that is undone at once still causes a reconcile.
func (c *Cluster) watchManaged(ctx context.Context, kind ManagedKind, changes chan<- managedChange) {
	for ; ctx.Err() == nil; time.Sleep(upjetRound) {
		watcher, err := c.api(kind.Type().Named("", "")).Watch(ctx, metav1.ListOptions{})
		if err != nil {
			continue
		}
		for event := range watcher.ResultChan() {
			if obj, ok := event.Object.(*kube.Object); ok && obj.GetUID() != "" {
				select {
				case changes <- managedChange{kind, obj}:
				case <-ctx.Done():
				}
			}
		}
	}
}

// managedResource is what the provider keeps in memory for one object.
type managedResource struct {
	api   *Cluster
	cloud *CloudAccount
	kind  ManagedKind
	obj   *kube.Object
	// seen is the last that was noticed of the object, and reconcileAt is zero while there is nothing to do.
	seen        string
	reconcileAt time.Time

	// id is kept from the first successful look, whatever the external name says later.
	id string
	// unreturned holds the arguments that the cloud never returns, as the spec had them at that look.
	unreturned kube.Fields
	running    *cloudUpdate
	lastUpdate error
}

func (m *managedResource) notice(obj *kube.Object) {
	if desired := toJSON([]any{obj.GetGeneration(), obj.GetLabels(), obj.GetAnnotations()}); desired != m.seen {
		m.seen, m.reconcileAt = desired, time.Now()
	}
}

// reread reports whether the object is still there.
func (m *managedResource) reread(ctx context.Context) bool {
	obj, err := m.api.Get(ctx, kube.RefOf(m.obj))
	if err != nil && kube.Classify(err) != kube.Gone {
		m.reconcileAt = time.Now()
	}
	if err != nil || obj.GetUID() != m.obj.GetUID() {
		return false
	}
	m.obj = obj
	return true
}

func (m *managedResource) visit(ctx context.Context) error {
	if !isDue(m.reconcileAt) {
		return nil
	}
	if m.reconcileAt = (time.Time{}); !m.reread(ctx) {
		return nil
	}
	obj := m.obj
	policies := managementPolicies(kube.Strings(obj.Object, "spec", "managementPolicies"))
	if len(policies) == 0 || kube.Annotation(obj, "crossplane.io/paused") == "true" {
		m.setCondition("Synced", "ReconcilePaused", errors.New("reconciliation is paused"), obj.GetGeneration())
		return m.storeStatus(ctx)
	}
	err := m.reconcile(ctx, policies)
	switch {
	case errors.Is(err, errReleased):
		return nil
	case apierrors.IsConflict(err):
		m.reconcileAt = time.Now()
		return nil
	case err == nil:
		m.setCondition("Synced", "ReconcileSuccess", nil, m.obj.GetGeneration())
	default:
		m.setCondition("Synced", "ReconcileError", err, m.obj.GetGeneration())
		if !errors.Is(err, errNoExternalResource) {
			m.reconcileAt = time.Now().Add(upjetBackOff)
		}
	}
	return m.storeStatus(ctx)
}

var (
	errReleased           = errors.New("the finalizer is removed")
	errNoExternalResource = errors.New("observe failed: external resource does not exist")
)

func (m *managedResource) reconcile(ctx context.Context, policies managementPolicies) error {
	deleted := m.obj.GetDeletionTimestamp() != nil
	switch {
	case !policies.valid():
		return fmt.Errorf("`spec.managementPolicies` is set to a value(%v) which is not supported", policies)
	case deleted && !policies.deletes(kube.String(m.obj.Object, "spec", "deletionPolicy")):
		return m.release(ctx)
	}
	if err := m.initialise(ctx, policies); err != nil {
		return err
	}
	if name := kube.String(m.obj.Object, "spec", "providerConfigRef", "name"); name != "default" {
		return fmt.Errorf("connect failed: cannot get referenced ProviderConfig: %q not found", name)
	}
	found, err := m.observe(ctx, policies)
	switch {
	case err != nil:
		return err
	case !found.exists && policies.onlyObserve():
		return errNoExternalResource
	case deleted && !found.exists:
		return m.release(ctx)
	case deleted:
		if m.reconcileAt = time.Now(); m.running == nil {
			m.cloud.write("delete", m.address(), nil)
		}
		return nil
	}
	if !slices.Contains(m.obj.GetFinalizers(), managedFinalizer) {
		m.obj.SetFinalizers(append(m.obj.GetFinalizers(), managedFinalizer))
		if err := m.store(ctx); err != nil {
			return err
		}
	}
	if !found.exists && policies.allow("Create") {
		return m.create(ctx, found.diff)
	}
	if found.specChanged && policies.allow("LateInitialize") {
		if err := m.store(ctx); err != nil {
			return err
		}
	}
	if len(found.diff) == 0 || !policies.allow("Update") {
		return nil
	}
	m.running = &cloudUpdate{due: time.Now().Add(upjetUpdateLag), id: m.address(), diff: found.diff}
	return m.lastUpdate
}

// initialise gives a named kind its default external name, and adds Crossplane's tags.
func (m *managedResource) initialise(ctx context.Context, policies managementPolicies) error {
	before := toJSON(m.obj)
	if m.kind.named && kube.Annotation(m.obj, externalNameKey) == "" {
		kube.Annotate(m.obj, externalNameKey, m.obj.GetName())
	}
	if m.kind.tagged && !policies.onlyObserve() {
		kube.SetStringMap(m.obj.Object, map[string]string{
			"crossplane-kind": strings.ToLower(m.kind.Kind) + "." + m.kind.Group(), "crossplane-name": m.obj.GetName(),
			"crossplane-providerconfig": kube.String(m.obj.Object, "spec", "providerConfigRef", "name"),
		}, "spec", "forProvider", "tags")
	}
	if toJSON(m.obj) == before {
		return nil
	}
	return m.store(ctx)
}

func (m *managedResource) release(ctx context.Context) error {
	m.obj.SetFinalizers(slices.DeleteFunc(m.obj.GetFinalizers(), func(name string) bool { return name == managedFinalizer }))
	if err := m.store(ctx); err != nil {
		return err
	}
	return errReleased
}

// store sends the object as the provider's Go types would, with an initProvider even if it is empty, which raises the
// generation. The answer replaces the object, so the status that this reconcile has gathered is lost.
func (m *managedResource) store(ctx context.Context) error {
	if kube.Map(m.obj.Object, "spec", "initProvider") == nil {
		kube.Set(m.obj.Object, kube.Fields{}, "spec", "initProvider")
	}
	stored, err := m.api.api(kube.RefOf(m.obj)).Update(ctx, m.obj, asUpjet)
	if err == nil {
		m.obj = stored
	}
	return err
}

func (m *managedResource) storeStatus(ctx context.Context) error {
	if kube.Map(m.obj.Object, "status", "atProvider") == nil {
		kube.Set(m.obj.Object, kube.Fields{}, "status", "atProvider")
	}
	_, err := m.api.api(kube.RefOf(m.obj)).UpdateStatus(ctx, m.obj, asUpjet)
	if err != nil {
		m.reconcileAt = time.Now()
	}
	return err
}

// setCondition sets one that is true unless there is a failure. Only the runtime gives a generation: Upjet gives 0.
func (m *managedResource) setCondition(kind, reason string, failure error, generation int64) {
	condition := kube.Fields{"type": kind, "status": "True", "reason": reason}
	if failure != nil {
		condition["status"], condition["message"] = "False", failure.Error()
	}
	kube.SetNonZero(condition, generation, "observedGeneration")
	conditions := kube.Maps(m.obj.Object, "status", "conditions")
	at := slices.IndexFunc(conditions, func(c kube.Fields) bool { return c["type"] == kind })
	if at < 0 {
		at, conditions = len(conditions), append(conditions, nil)
	}
	if condition["lastTransitionTime"] = conditions[at]["lastTransitionTime"]; !maps.Equal(condition, conditions[at]) {
		condition["lastTransitionTime"] = time.Now().UTC().Format(time.RFC3339)
	}
	conditions[at] = condition
	kube.SetList(m.obj.Object, conditions, "status", "conditions")
}

type managementPolicies []string

func (p managementPolicies) allow(action string) bool {
	return slices.Contains(p, action) || slices.Contains(p, "*")
}

func (p managementPolicies) onlyObserve() bool { return slices.Equal(p, managementPolicies{"Observe"}) }

func (p managementPolicies) valid() bool {
	if slices.Contains(p, "*") {
		return len(p) == 1
	}
	return p.allow("Observe") && (p.allow("Create") || !p.allow("Delete") || len(p) == 2)
}

// deletes lets Orphan win over "*", and lose to an explicit Delete.
func (p managementPolicies) deletes(deletionPolicy string) bool {
	return slices.Contains(p, "Delete") || (p.allow("Delete") && deletionPolicy != "Orphan")
}
