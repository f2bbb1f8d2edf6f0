package readiness

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// SettlingTime is how long after a change of spec a controller gets to show that it has seen the change.
const SettlingTime = 10 * time.Second

// SpecChanges remembers the objects whose spec has changed in this run, so that no wait takes a status from
// before the change for an answer. Its zero value is ready to use, and it is safe for concurrent use.
type SpecChanges struct {
	mu      sync.Mutex
	changes map[types.UID]*specChange
}

type specChange struct {
	at time.Time
	// baseline is the earliest sight of the object with its new spec. It is nil until there has been one.
	baseline *kube.Object
	// acknowledged stays set, because a status can change and then change back.
	acknowledged bool
}

// Record notes a write, if it changed more than metadata. before is nil for a new object. unfinished says
// that the write before this one was never waited out, so that its change may not have been seen either.
func (s *SpecChanges) Record(before, written *kube.Object, unfinished bool) {
	if before == nil || (sameSpec(before, written) && (!unfinished || showsCurrentSpec(before))) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(written.GetUID(), &specChange{at: time.Now(), baseline: written})
}

// Assume notes that an object's spec has changed, perhaps in an earlier run. It keeps what Record has noted.
func (s *SpecChanges) Assume(uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changes[uid] == nil {
		s.put(uid, &specChange{at: time.Now()})
	}
}

func (s *SpecChanges) put(uid types.UID, change *specChange) {
	if s.changes == nil {
		s.changes = map[types.UID]*specChange{}
	}
	s.changes[uid] = change
}

// unacknowledged returns when the spec of a node's object changed, if its controller has given no sign of having seen that.
func (s *SpecChanges) unacknowledged(node *Node) (changedAt time.Time, found bool) {
	obj := node.Object
	s.mu.Lock()
	defer s.mu.Unlock()
	change := s.changes[obj.GetUID()]
	if change == nil {
		return time.Time{}, false
	}
	if change.baseline == nil {
		change.baseline = obj
	}
	// A watch may still show the object from before the write.
	if obj.GetGeneration() >= change.baseline.GetGeneration() && !change.acknowledged {
		change.acknowledged = node.provesSpec || acknowledges(change.baseline, obj)
	}
	return change.at, !change.acknowledged
}

func acknowledges(baseline, obj *kube.Object) bool {
	if answered := ruleFor(obj).answered; answered != nil && obj.GetGeneration() > 1 {
		return answered(baseline, obj)
	}
	return showsCurrentSpec(obj) || controllerHasActed(baseline, obj)
}

func sameSpec(a, b *kube.Object) bool {
	notSpec := kube.Fields{"apiVersion": nil, "metadata": nil, "status": nil}
	return reflect.DeepEqual(kube.MergePatch(a.Object, notSpec), kube.MergePatch(b.Object, notSpec))
}

// showsCurrentSpec reports whether obj alone proves that its status is not about an earlier spec.
func showsCurrentSpec(obj *kube.Object) bool {
	status := kube.Map(obj.Object, "status")
	switch {
	case obj.GetGeneration() == 1, withoutEmpty(status) == nil, Judge(obj).needsNoController:
		return true
	case kube.RefOf(obj).Type == kinds.Application:
		return comparedToSpec(obj)
	}
	stamped := func(fields kube.Fields) bool {
		return fmt.Sprint(fields["observedGeneration"]) == strconv.FormatInt(obj.GetGeneration(), 10)
	}
	hasStampedCondition := func(report kube.Fields) bool { return slices.ContainsFunc(kube.Maps(report, "conditions"), stamped) }
	// A route of the Gateway API has conditions for each of its parents.
	reports := append(kube.Maps(status, "parents"), status)
	return stamped(status) || slices.ContainsFunc(reports, hasStampedCondition) || statusIsNewerThanSpec(obj)
}

// statusIsNewerThanSpec goes by the API server's times in managedFields. They are whole seconds, so equal times prove nothing.
func statusIsNewerThanSpec(obj *kube.Object) bool {
	var specWritten, statusWritten time.Time
	for _, entry := range kube.Maps(obj.Object, "metadata", "managedFields") {
		at := timeOf(entry, "time")
		if kube.Map(entry, "fieldsV1", "f:spec") != nil && at.After(specWritten) {
			specWritten = at
		}
		if kube.String(entry, "subresource") == "status" && at.After(statusWritten) {
			statusWritten = at
		}
	}
	return !specWritten.IsZero() && statusWritten.After(specWritten)
}

func controllerHasActed(baseline, obj *kube.Object) bool {
	refreshed := kube.Annotation(baseline, kinds.SetRefreshAnnotation) != "" && kube.Annotation(obj, kinds.SetRefreshAnnotation) == ""
	return refreshed || !reflect.DeepEqual(baseline.Object["status"], obj.Object["status"])
}

// settling is the part of one wait that doubts a status from before a change of spec.
type settling struct {
	changes *SpecChanges
	// limit keeps the settling time from using up a short timeout. It is zero if there is no timeout.
	limit time.Time
	// doubted holds the nodes of the last poll whose verdict may be about an earlier spec.
	doubted []*Node
	until   time.Time
}

func newSettling(ctx context.Context, changes *SpecChanges) *settling {
	s := &settling{changes: changes}
	if deadline, ok := ctx.Deadline(); ok {
		s.limit = time.Now().Add(time.Until(deadline) / 2)
	}
	return s
}

func (s *settling) observe(tree *Node) {
	s.doubted = nil
	s.until = time.Time{}
	for node := range tree.All() {
		if s.changes == nil || node.Object == nil {
			continue
		}
		changedAt, doubted := s.changes.unacknowledged(node)
		if !doubted || node.explainOnly || node.State != tree.Outcome() {
			continue
		}
		s.doubted = append(s.doubted, node)
		if end := earliest(changedAt.Add(SettlingTime), s.limit); end.After(s.until) {
			s.until = end
		}
	}
}

// awaitingSign is the verdict on a doubted node until the settling time is over.
var awaitingSign = waitingf("its controller has not shown that it has seen the new spec")

func unacknowledgedWarning(nodes []*Node, notes string) (summary, detail string) {
	names := kube.Capped(kube.MapSlice(nodes, (*Node).Name), maxSiblings)
	return "Ready may be about the previous spec", joinNonEmpty("\n\n",
		"The spec of these objects has changed, and their controller has given no sign of having seen that: "+
			"no observedGeneration, and no change of status. After a settling time, the wait passed on the status that they already had:",
		"  "+strings.Join(names, "\n  "),
		notes,
		"Check that the change has taken effect. To wait for it, test a field of the status that it changes with ready_when, "+
			"which an idp_readiness_gate and an idp_object have.")
}
