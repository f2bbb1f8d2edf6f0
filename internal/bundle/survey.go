package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// attemptMark holds an attempt. It is a released format.
const attemptMark = lifecycle.MarkPrefix + "unfinished-bundle"

// attempt is what a write of a bundle has set out to create. State never hears of one that fails or is killed,
// so the first few of its objects, and one that is in state, carry this until it has finished.
type attempt struct {
	Holder string `json:"holder"`
	// Objects each hold an apiVersion, a kind, a namespace and a name.
	Objects [][4]string `json:"objects"`
	// Inherited counts those at the start that are leftovers of the attempt before.
	Inherited int `json:"inherited,omitempty"`
}

const (
	maxCarriers = 5
	// maxAttemptBytes leaves room for others, as all annotations of an object share 256 KiB.
	maxAttemptBytes = 96 << 10
)

func encodeAttempt(holder string, leftovers, created []Item) string {
	record := attempt{Holder: holder, Inherited: len(leftovers)}
	for _, ref := range refsOf(slices.Concat(leftovers, created)) {
		record.Objects = append(record.Objects, [4]string{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name})
	}
	for {
		if text, _ := json.Marshal(record); len(text) <= maxAttemptBytes { //nolint:errchkjson // Strings always encode.
			return string(text)
		}
		record.Objects = record.Objects[:len(record.Objects)/2]
	}
}

// Survey is what the cluster has of the objects that are new to a bundle.
type Survey struct {
	// Shared are held by another resource of this owner's, and Foreign by none.
	Shared, Foreign []Item
	// Leftovers were created by an earlier attempt, and the text no longer has them.
	Leftovers []Item
	// holder is that of the earlier attempt, or "".
	holder string
	// existing has the keys of the objects that are there, apart from unfinished creates.
	existing map[string]bool
	// unsure is a failed read that may hide leftovers.
	unsure error
	// unreadable are objects of an earlier attempt that the server refuses to show, as it may have refused to create them.
	unreadable []Item
}

// anchors are the objects in state on which the next run looks for the record of an update that was killed.
func (c Change) anchors() []Item {
	anchors := slices.DeleteFunc(slices.Clone(c.Prior), func(item Item) bool { return item.InGit || item.Ref().Type == kube.Namespace })
	return anchors[:min(len(anchors), maxCarriers)]
}

// Survey is a plan's look at the new objects. What cannot be read counts as absent, because the apply finds out for sure.
func (c Change) Survey(ctx context.Context, m lifecycle.Manager) Survey {
	return c.survey(ctx, m, inHaste)
}

// surveyForSure fails where it cannot tell what an earlier attempt has left, because the run would erase the only record of that.
func (c Change) surveyForSure(ctx context.Context, m lifecycle.Manager) (Survey, error) {
	s := c.survey(ctx, m, inHaste)
	if s.unsure != nil {
		if len(c.Desired) > 0 && m.Clusters.IsDerived(c.Desired[0].Cluster) {
			// Such a cluster may still be starting.
			if _, err := m.Waiter.Until(ctx, readiness.APIReachable(c.Desired[0].Cluster)); err != nil {
				return s, err
			}
		}
		s = c.survey(ctx, m, withPatience)
	}
	if s.unsure != nil {
		return s, fmt.Errorf("looking for what an earlier run has left: %w", s.unsure)
	}
	if len(s.unreadable) > 0 {
		m.Warn("An earlier apply may have left objects behind", "It set out to create these, and the text no longer has them. "+
			"The provider cannot read them, so delete any that exist yourself:\n"+Names(s.unreadable))
	}
	return s, nil
}

func (c Change) survey(ctx context.Context, m lifecycle.Manager, speed pace) Survey {
	steps, _ := c.Steps()
	steps = slices.DeleteFunc(steps, func(step Step) bool { return step.Prior != nil || step.InGit })
	added := kube.MapSlice(steps, func(step Step) Item { return step.Item })
	found, failures := readAll(ctx, m, added, speed)
	anchors, anchorFailures := readAll(ctx, m, c.anchors(), speed)
	s := Survey{existing: map[string]bool{}}
	resumed := slices.ContainsFunc(slices.Concat(anchors, found), func(live *kube.Object) bool {
		var earlier attempt
		return live != nil && (c.Holder != "" || m.MayResume(live)) &&
			json.Unmarshal([]byte(kube.Annotation(live, attemptMark)), &earlier) == nil && s.resume(ctx, m, c, earlier, speed)
	})
	if !resumed {
		s.unsure = FirstFew(append(anchorFailures, hiddenCarrier(m, added, found, failures)))
	}
	for i, live := range found {
		if live == nil || m.MayResume(live) {
			continue
		}
		s.existing[steps[i].Key] = true
		if owner, other := m.OtherOwner(live); other {
			steps[i].OtherOwner = &owner
		}
		if !m.MayShare(live) {
			s.Foreign = append(s.Foreign, steps[i].Item)
		} else if len(lifecycle.OtherHolders(live, cmp.Or(c.Holder, s.holder))) > 0 {
			s.Shared = append(s.Shared, steps[i].Item)
		}
	}
	return s
}

// hiddenCarrier returns the failed read of a new object that may carry the record of an attempt. Unless an unfinished create
// shows that there was one, only the first object counts: the others may need it before they can be read at all.
func hiddenCarrier(m lifecycle.Manager, added []Item, found []*kube.Object, failures []error) error {
	if slices.ContainsFunc(found, func(live *kube.Object) bool { return live != nil && m.MayResume(live) }) {
		if at := slices.IndexFunc(failures, mayHeal); at >= 0 {
			return failures[at]
		}
	}
	for _, wave := range inWaves(added) {
		for _, first := range slices.Concat(inStages(wave)...) {
			if first.Ref().Type == kube.Namespace {
				continue
			}
			if err := failures[slices.IndexFunc(added, func(item Item) bool { return item.Key == first.Key })]; mayHeal(err) {
				return err
			}
			return nil
		}
	}
	return nil
}

// mayHeal is false where the request itself is at fault, as with a missing right or an invalid name. Waiting for such
// a read would block every later run.
func mayHeal(err error) bool {
	class := kube.Classify(err)
	return class == kube.Transient || class == kube.Untrusted || class == kube.NotYet ||
		errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// pace says how much a read may cost.
type pace int

const (
	// inHaste gives up at the first sign of a cluster that is not up, which would cost a timeout for each object.
	inHaste pace = iota
	// withPatience retries as usual, and tries each object.
	withPatience
)

// readAll has nil for each object that is absent or is being deleted. For one that cannot be read it has nil and an error.
func readAll(ctx context.Context, m lifecycle.Manager, items []Item, speed pace) (found []*kube.Object, failures []error) {
	if speed == inHaste {
		ctx = kube.WithSingleRetry(ctx)
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	found = make([]*kube.Object, len(items))
	return found, SideBySide(items, func(i int, item Item) error {
		live, err := m.Read(ctx, item.Ref(), "")
		if live != nil && live.GetDeletionTimestamp() == nil {
			found[i] = live
		}
		switch class := kube.Classify(err); {
		case clusters.IsPlaneDeleting(err):
			return nil
		case class == kube.NotYet:
			// A cluster has no objects of a kind that it lacks, but the cluster itself may be what is missing.
			_, err = m.Clusters.Store(ctx, item.Cluster)
		case class == kube.Transient && speed == inHaste:
			giveUp()
		}
		return err
	})
}

// resume takes up an earlier attempt if it was this bundle's. An object may have come here from another bundle that
// has failed too, so the attempt counts as ours only if the text still has at least half of it.
func (s *Survey) resume(ctx context.Context, m lifecycle.Manager, c Change, earlier attempt, speed pace) bool {
	attempted := Change{Desired: slices.Concat(c.Desired, c.Prior)}
	cluster := attempted.Desired[0].Cluster
	for _, object := range earlier.Objects {
		declared := kube.Type{APIVersion: object[0], Kind: object[1]}.Named(object[2], object[3]).New()
		attempted.Prior = append(attempted.Prior, Item{
			Key: keyOf(kube.RefOf(declared)), Managed: lifecycle.Managed{Cluster: cluster, Declared: declared, AnyKind: true},
		})
	}
	_, dropped := attempted.Steps()
	stillWanted := len(earlier.Objects) - len(dropped)
	if earlier.Holder != c.Holder && (c.Holder != "" || 2*stillWanted < len(earlier.Objects)-earlier.Inherited) {
		return false
	}
	s.holder = earlier.Holder
	found, failures := readAll(ctx, m, dropped, speed)
	for i, live := range found {
		switch err := failures[i]; {
		case mayHeal(err):
			s.unsure = err
		case err != nil:
			s.unreadable = append(s.unreadable, dropped[i])
		case live != nil && m.MayResume(live) && !c.namesAnyScope(live):
			dropped[i].UID, dropped[i].Declared = live.GetUID(), lifecycle.Declarable(live)
			s.Leftovers = append(s.Leftovers, dropped[i])
		}
	}
	return true
}

// namesAnyScope reports whether the text has a cluster-scoped object under some namespace, which the server ignores.
func (c Change) namesAnyScope(live *kube.Object) bool {
	return live.GetNamespace() == "" && slices.ContainsFunc(c.Desired, func(item Item) bool {
		return item.Ref().GroupKind() == kube.RefOf(live).GroupKind() && item.Declared.GetName() == live.GetName()
	})
}

// Refusal is the error for objects that are somebody else's, or nil.
func (s Survey) Refusal(c Change) error {
	if c.Adopt || len(s.Foreign) == 0 {
		return nil
	}
	return existAlready(s.Foreign...)
}

func existAlready(items ...Item) error {
	return fmt.Errorf("these objects exist already, and this resource did not create them or has lost its state:\n%s\n\n"+
		"Take them out of the text, or set adopt_existing = true. They are then overwritten, and a destroy deletes them", Names(items))
}

// unclaimedLeftovers leaves out those that another bundle of this run is about to resume.
func (s Survey) unclaimedLeftovers(m lifecycle.Manager) []Item {
	return slices.DeleteFunc(slices.Clone(s.Leftovers), func(item Item) bool { return m.IsClaimed(item.Ref()) })
}
