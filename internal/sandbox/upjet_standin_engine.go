package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// observation is the result of one look at the cloud.
type observation struct {
	exists, specChanged bool
	// diff holds the arguments that an update would write, with nil for those that it would erase.
	diff kube.Fields
}

type cloudUpdate struct {
	due  time.Time
	id   CloudID
	diff kube.Fields
}

func (m *managedResource) forProvider() kube.Fields {
	return kube.Map(m.obj.Object, "spec", "forProvider")
}

func (m *managedResource) address() CloudID {
	return m.kind.In(kube.String(m.forProvider(), "region"), cmp.Or(m.id, m.kind.idPrefix+kube.Annotation(m.obj, externalNameKey)))
}

func (m *managedResource) observe(ctx context.Context, policies managementPolicies) (observation, error) {
	if m.running != nil {
		return observation{exists: true}, nil
	}
	wanted, err := m.arguments(ctx)
	if err != nil {
		return observation{}, err
	}
	resource := m.cloud.Get(m.address())
	if resource == nil {
		m.id = ""
		return observation{diff: wanted}, nil
	}
	if m.id == "" {
		m.id, m.unreturned = m.address().ID, kube.Fields{}
		for _, name := range []string{m.kind.secret, m.kind.localSwitch} {
			if name != "" {
				m.unreturned[name] = wanted[name]
			}
		}
	}
	state := runtime.DeepCopyJSON(kube.MergePatch(resource, m.unreturned))
	found := observation{exists: true}
	if !policies.onlyObserve() {
		found.diff = m.diff(wanted, state)
	}
	delete(state, m.kind.secret)
	if m.kind.tagged && state["tags"] != nil {
		state["tagsAll"] = state["tags"]
	}
	kube.Set(m.obj.Object, state, "status", "atProvider")
	m.setCondition("Ready", "Available", nil, 0)
	found.specChanged = policies.allow("LateInitialize") && m.lateInitialise(state)
	if len(found.diff) == 0 {
		if !found.specChanged && kube.Annotation(m.obj, "upjet.upbound.io/test") == "true" {
			m.setCondition("Test", "UpToDate", nil, 0)
		}
		m.lastUpdate = nil
		m.setCondition("LastAsyncOperation", "Success", nil, 0)
	}
	if name := strings.TrimPrefix(m.id, m.kind.idPrefix); name != kube.Annotation(m.obj, externalNameKey) {
		kube.Annotate(m.obj, externalNameKey, name)
		found.specChanged = true
	}
	return found, nil
}

// arguments is the spec as Terraform would get it. A Secret that does not exist gives an empty value.
func (m *managedResource) arguments(ctx context.Context) (kube.Fields, error) {
	wanted := kube.MergePatch(kube.Map(m.obj.Object, "spec", "initProvider"), m.forProvider())
	selector := kube.Map(wanted, m.kind.secret+"SecretRef")
	if selector == nil {
		return wanted, nil
	}
	delete(wanted, m.kind.secret+"SecretRef")
	secret, err := m.api.Get(ctx, kube.Secret.Named(cmp.Or(m.obj.GetNamespace(), kube.String(selector, "namespace")), kube.String(selector, "name")))
	switch {
	case err == nil:
		wanted[m.kind.secret] = kube.SecretValue(secret, kube.String(selector, "key"))
	case kube.Classify(err) == kube.Gone:
		wanted[m.kind.secret], err = "", nil
	}
	return wanted, err
}

// diff leaves out what only initProvider sets.
func (m *managedResource) diff(wanted, state kube.Fields) kube.Fields {
	diff := kube.Fields{}
	for _, name := range slices.AppendSeq(m.kind.settable(), maps.Keys(m.unreturned)) {
		value := keepingInitOnly(wanted[name], m.forProvider()[name], kube.Value(m.obj.Object, "spec", "initProvider", name), state[name])
		unset := kube.IsHollow(value) && (kube.IsHollow(state[name]) || name == m.kind.computed)
		if !unset && toJSON(value) != toJSON(state[name]) {
			diff[name] = value
		}
	}
	return diff
}

// keepingInitOnly is wanted, with the current value wherever initial has one and declared has none.
func keepingInitOnly(wanted, declared, initial, current any) any {
	block, isBlock := initial.(kube.Fields)
	switch {
	case initial != nil && declared == nil:
		return current
	case !isBlock:
		return wanted
	}
	wantedBlock, _ := wanted.(kube.Fields)
	declaredBlock, _ := declared.(kube.Fields)
	currentBlock, _ := current.(kube.Fields)
	kept := kube.Fields{}
	for name := range block {
		kept[name] = keepingInitOnly(wantedBlock[name], declaredBlock[name], block[name], currentBlock[name])
	}
	return kube.MergePatch(wantedBlock, kept)
}

// lateInitialise reports whether it has added to the spec. It fills a block field by field, and a map only as a whole.
func (m *managedResource) lateInitialise(state kube.Fields) bool {
	spec := m.forProvider()
	before := toJSON(spec)
	for _, name := range m.kind.settable() {
		switch block := kube.Map(spec, name); {
		case spec[name] == nil && !kube.IsHollow(state[name]):
			spec[name] = state[name]
		case block != nil && name != "tags":
			spec[name] = kube.MergePatch(kube.Map(state, name), block)
		}
	}
	return toJSON(spec) != before
}

// create overwrites the external name if the cloud makes up the id.
func (m *managedResource) create(ctx context.Context, arguments kube.Fields) error {
	if !m.kind.named {
		kube.Annotate(m.obj, externalNameKey, "db-"+rand.Text()[:8])
	}
	delete(arguments, m.kind.localSwitch)
	m.cloud.write("create", m.address(), arguments)
	m.reconcileAt = time.Now()
	return m.store(ctx)
}

// finishUpdate ends an update that is due, even if the object has gone or has lost the right to update since.
func (m *managedResource) finishUpdate(ctx context.Context) {
	update := m.running
	if update == nil || !isDue(update.due) {
		return
	}
	m.running, m.reconcileAt = nil, time.Now()
	if m.lastUpdate = m.apply(update); m.lastUpdate != nil {
		m.reconcileAt = time.Now().Add(upjetBackOff)
	}
	if !m.reread(ctx) {
		return
	}
	if m.lastUpdate == nil {
		m.setCondition("LastAsyncOperation", "Success", nil, 0)
		m.setCondition("Synced", "ReconcileSuccess", nil, 0)
	} else {
		m.setCondition("LastAsyncOperation", "AsyncUpdateFailure", m.lastUpdate, 0)
		m.setCondition("Synced", "ReconcileError", m.lastUpdate, 0)
	}
	_ = m.storeStatus(ctx) // The next reconcile writes the status again.
}

func (m *managedResource) apply(update *cloudUpdate) error {
	resource := m.cloud.Get(update.id)
	if value, changes := update.diff[m.kind.forceNew]; changes || resource == nil {
		return fmt.Errorf("update failed: async update failed: refuse to update the external resource because the following update "+
			"requires replacing it: cannot change the value of the argument %q from %q to %q",
			terraformName(m.kind.forceNew), asText(resource[m.kind.forceNew]), asText(value))
	}
	for name := range m.unreturned {
		if value, changes := update.diff[name]; changes {
			m.unreturned[name] = value
		}
	}
	delete(update.diff, m.kind.localSwitch)
	m.cloud.write("update", update.id, update.diff)
	return nil
}

var capital = regexp.MustCompile(`[A-Z]`)

func terraformName(field string) string {
	return strings.ToLower(capital.ReplaceAllString(field, "_$0"))
}

func asText(value any) string { return fmt.Sprint(cmp.Or(value, any(""))) }
