package lifecycle

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Drift is a departure from what the server made of our last write. A refresh cannot ask the server what that would
// be, as a plan's identity may only read. So each write notes how the stored object differs from the declaration.

// Respellings holds, for each object that has any, the digests of the differences that are not drift. It is a released format.
type Respellings map[string][]string

// Baseline holds the Respellings of one resource during one operation. It is safe for concurrent use.
// A nil Baseline remembers nothing, so that every difference is drift.
type Baseline struct {
	mu      sync.Mutex
	objects Respellings
}

// Load replaces what b holds.
func (b *Baseline) Load(saved Respellings) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.objects = maps.Clone(saved)
}

// Saved returns what the resource's next operation is to Load.
func (b *Baseline) Saved() Respellings {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.objects)
}

func (b *Baseline) of(object string) []string {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.objects[object]
}

func (b *Baseline) set(object string, digests []string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.objects == nil {
		b.objects = Respellings{}
	}
	b.objects[object] = slices.Compact(slices.Sorted(slices.Values(digests)))
	if len(digests) == 0 {
		delete(b.objects, object)
	}
}

func (b *Baseline) forget(o Managed) {
	b.set(cmp.Or(string(o.UID), o.Ref().String()), nil)
}

func baselineKey(o Managed, live *kube.Object) string {
	return cmp.Or(string(live.GetUID()), o.Ref().String())
}

// digestOf hides credentials first, as one that a webhook has filled in could be guessed from its digest.
func digestOf(object string, d difference) string {
	key := d.path[len(d.path)-1]
	if _, isOrder := d.live.([]int); !isOrder {
		live := &kube.Object{Object: kube.Fields{key: d.live}}
		d.live = redact.Drift(&kube.Object{Object: kube.Fields{}}, live, live).Object[key]
	}
	return d.digest(object)
}

// comparable returns live without the changes that the kind's controller is meant to make, or that the user ignores.
func (m Manager) comparable(o Managed, live *kube.Object) *kube.Object {
	return o.withIgnoredAsDeclared(o.declaredFor(live), m.Guards.forComparison(o.Declared, WithoutShield(live)))
}

// inDeclaredSpelling returns live with the declared value wherever it still has what the server made of that value.
func (m Manager) inDeclaredSpelling(o Managed, live *kube.Object) *kube.Object {
	object := baselineKey(o, live)
	known := m.Baseline.of(object)
	if len(known) == 0 {
		return live
	}
	return undoDifferences(o.declaredFor(live), live, func(d difference) bool { return slices.Contains(known, digestOf(object, d)) })
}

// differences returns all that live has, by digest.
func (m Manager) differences(o Managed, object string, live *kube.Object) map[string]difference {
	found := map[string]difference{}
	undoDifferences(o.declaredFor(live), m.comparable(o, live), func(d difference) bool {
		found[digestOf(object, d)] = d
		return false
	})
	return found
}

// noteWrite remembers what the server has made of desired. before is nil for a new object.
func (m Manager) noteWrite(change Change, desired, before, stored *kube.Object) {
	o := change.Desired
	object := baselineKey(o, stored)
	found := m.differences(o, object, stored)
	if len(found) == 0 {
		m.Baseline.set(object, nil)
		return
	}
	var earlier map[string]difference
	if before != nil {
		earlier = m.differences(o, object, before)
		desired, _ = m.withOthersInLists(change, desired, before, nil) // The write has refused an unclear edit.
	}
	// What we sent ourselves is not the server's doing. It may be an item that someone added after the plan was made.
	known, sent := m.Baseline.of(object), m.differences(o, object, desired)
	var digests, lost, kept []string
	for digest, d := range found {
		_, wasSent := sent[digest]
		isNew := !slices.Contains(known, digest)
		if isNew && wasSent {
			continue
		}
		digests = append(digests, digest)
		if isNew && d.losesValue() {
			lost = append(lost, d.field())
		}
		if _, wasThere := earlier[digest]; isNew && wasThere && d.declared == nil {
			kept = append(kept, d.field())
		}
	}
	m.Baseline.set(object, digests)
	m.warnOfFields("The server did not keep all of "+o.Ref().String(), "It accepted the write, and left out these fields or some of their items. "+
		"An admission webhook may remove them, or this cluster may not support them.", lost)
	m.warnOfFields("The update has left list items of others in "+o.Ref().String(), "These lists still have items that are not in the "+
		"configuration. Another field manager owns them, or a webhook adds them. If they are unwanted, remove them with kubectl edit.", kept)
}

// noteWait remembers what the object's own controller has respelled between our write and finished.
func (m Manager) noteWait(applied Applied, finished *kube.Object) {
	o := applied.desired
	// A kind with a rule of its own for this gets no guess.
	if o.Declared == nil || m.Guards.Of(finished).IgnoreDrift != nil {
		return
	}
	controllerWrote, othersWrote := writersSince(applied.Object, finished)
	if othersWrote {
		return
	}
	object := baselineKey(o, finished)
	known, atWrite := m.Baseline.of(object), m.differences(o, object, applied.Object)
	digests := slices.Clone(known)
	var changed []string
	for digest, d := range m.differences(o, object, finished) {
		_, old := atWrite[digest]
		// A removal leaves no trace of who made it.
		if old || d.losesValue() || (d.live == nil && !controllerWrote) {
			continue
		}
		digests = append(digests, digest)
		if controllerWrote && d.live != nil && !slices.Contains(known, digest) {
			changed = append(changed, d.field())
		}
	}
	m.Baseline.set(object, digests)
	m.warnOfFields("The controller of "+o.Ref().String()+" has rewritten some of it",
		"It changed these fields while the apply waited, and its values are taken to mean the same as yours.", changed)
}

func (m Manager) warnOfFields(summary, cause string, fields []string) {
	if len(fields) > 0 && m.Baseline != nil {
		slices.Sort(fields)
		m.Warn(summary, fmt.Sprintf("%s Plans will not show this as drift.\n\n  %s", cause, strings.Join(slices.Compact(fields), "\n  ")))
	}
}

// writersSince tells from managedFields who, apart from us, has written more than the status. The object's controller
// is the manager that writes its status. Where the API does not track managers, anyone may have written.
func writersSince(before, after *kube.Object) (controller, others bool) {
	earlier, entries := kube.Maps(before.Object, "metadata", "managedFields"), kube.Maps(after.Object, "metadata", "managedFields")
	for _, entry := range entries {
		manager, subresource := kube.String(entry, "manager"), kube.String(entry, "subresource")
		unchanged := slices.ContainsFunc(earlier, func(other kube.Fields) bool { return reflect.DeepEqual(entry, other) })
		writesStatus := managedFieldsOf(after, func(name string) bool { return name == manager })["f:status"] != nil
		switch {
		case unchanged || manager == kube.FieldManager || subresource == "status":
		case writesStatus && subresource == "" && !strings.HasPrefix(manager, "kubectl"):
			controller = true
		default:
			others = true
		}
	}
	return controller, others || len(entries) == 0
}
