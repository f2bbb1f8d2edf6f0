package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Outcome is how far a change has come.
type Outcome struct {
	Holder string
	// Items are the objects that the bundle has now. Where a step has not run, that is the prior one.
	Items []Item
	// Written keep their marks until lifecycle's Finish.
	Written lifecycle.Written
}

// write is a Step that is under way.
type write struct {
	Step
	// carries says that the object gets the record of the attempt.
	carries bool
	// applied has no Object until the step has succeeded.
	applied lifecycle.Applied
	// skipped is set for an object that needed neither a write nor a wait.
	skipped bool
}

type run struct {
	Change
	m       lifecycle.Manager
	attempt string
}

// Apply writes the text wave by wave, and then removes what it no longer has. The outcome holds even with an error.
func Apply(ctx context.Context, m lifecycle.Manager, c Change) (Outcome, error) {
	survey, err := c.surveyForSure(ctx, m)
	r := &run{Change: c, m: m}
	r.Holder = cmp.Or(c.Holder, survey.holder)
	// Two bundles may both take an attempt for theirs, as when its text has been split.
	for r.Holder == "" || (c.Holder == "" && !m.ReserveOnce("holder "+r.Holder)) {
		r.Holder = rand.String(10)
	}
	steps, dropped := c.Steps()
	writes := kube.MapSlice(steps, func(step Step) *write { return &write{Step: step} })
	waves := inWaves(writes)
	writes = slices.Concat(waves...)
	if err = cmp.Or(err, survey.Refusal(c)); err == nil {
		err = m.PrepareFlips(ctx, kube.MapSlice(steps, Step.AsChange)...)
	}
	if err == nil {
		err = r.recordAttempt(ctx, writes, survey)
	}
	for _, wave := range waves {
		if err == nil {
			err = r.applyWave(ctx, wave)
		}
	}
	if err == nil {
		var stayed []Item
		stayed, err = r.remove(ctx, slices.Concat(dropped, survey.unclaimedLeftovers(m)))
		dropped = slices.DeleteFunc(dropped, func(item Item) bool {
			return !slices.ContainsFunc(stayed, func(other Item) bool { return other.UID == item.UID })
		})
	}
	if err != nil && c.Holder == "" {
		// A failed create is in state only if it is tainted, and its replacement must not delete what it did not make.
		writes = slices.DeleteFunc(writes, func(w *write) bool { return w.applied.Before != nil && !w.applied.Resumed })
	}
	return r.outcome(writes, dropped), err
}

func (r *run) recordAttempt(ctx context.Context, writes []*write, survey Survey) error {
	var created []Item
	carriers := 0
	for _, w := range writes {
		if w.Prior != nil || survey.existing[w.Key] {
			continue
		}
		created = append(created, w.Item)
		// A Namespace may be a group of Spaces, which takes no annotations.
		if w.carries = carriers < maxCarriers && w.Ref().Type != kube.Namespace; w.carries {
			carriers++
		}
	}
	r.attempt = encodeAttempt(r.Holder, survey.Leftovers, created)
	for _, anchor := range r.anchors() {
		at := slices.IndexFunc(writes, func(w *write) bool { return w.Prior != nil && w.Prior.UID == anchor.UID && !w.InGit })
		if at >= 0 && len(created) > 0 {
			// The second mark makes the next plan an update, even if the text is back to what state has.
			return r.m.Edit(ctx, anchor.Ref(), anchor.UID, func(*kube.Object) kube.Fields {
				return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{attemptMark: r.attempt, lifecycle.UnfinishedUpdate: "true"}}}
			})
		}
	}
	return nil
}

func (r *run) outcome(writes []*write, stayed []Item) Outcome {
	outcome := Outcome{Holder: r.Holder, Items: stayed}
	for _, w := range writes {
		switch {
		case w.applied.Object != nil:
			item := w.Item
			item.UID, item.Declared = w.applied.Object.GetUID(), item.Declared.DeepCopy()
			item.Declared.SetNamespace(w.applied.Object.GetNamespace())
			outcome.Items = append(outcome.Items, item)
		case w.Prior != nil:
			outcome.Items = append(outcome.Items, *w.Prior)
		}
		// The first object loses its marks last, so that the record of the attempt outlasts the others.
		if w.applied.Object != nil && w.carries {
			outcome.Written = slices.Insert(outcome.Written, 0, w.applied)
		} else if w.applied.Object != nil && !w.skipped {
			outcome.Written = append(outcome.Written, w.applied)
		}
	}
	return outcome
}

// applyWave first writes the kinds that the cluster has. One of those objects may be what installs the other kinds.
func (r *run) applyWave(ctx context.Context, wave []*write) error {
	served := map[kube.Type]bool{}
	var now, later []*write
	for _, w := range wave {
		ref := w.Ref()
		if _, asked := served[ref.Type]; !asked {
			served[ref.Type] = len(wave) == 1 || r.m.CheckKindServed(ctx, ref.Cluster, ref.Type) == nil
		}
		if served[ref.Type] {
			now = append(now, w)
		} else {
			later = append(later, w)
		}
	}
	if err := r.writeAll(ctx, now, wave); err != nil {
		return err
	}
	if err := r.writeAll(ctx, later, wave); err != nil {
		return err
	}
	return r.await(ctx, wave)
}

// writeAll writes a part of wave. It tries a second time where the server has refused an object, which may have come
// before one that it needs.
func (r *run) writeAll(ctx context.Context, writes, wave []*write) error {
	try := func(_ int, w *write) error { return w.Explain(r.write(ctx, w)) }
	var refused []*write
	var failures []error
	final, needsWebhook := false, false
	for _, stage := range inStages(writes) {
		for i, err := range SideBySide(stage, try) {
			failures = append(failures, err)
			if ctx.Err() == nil && kube.IsFromServer(err) {
				refused, needsWebhook = append(refused, stage[i]), needsWebhook || kube.Classify(err) == kube.Transient
			} else if err != nil {
				final = true
			}
		}
		if final {
			break
		}
	}
	if final || len(refused) == 0 || len(refused) == len(wave) {
		return FirstFew(failures)
	}
	// A chart's webhook refuses the chart's own objects until its Deployment is up, and so does that of a Crossplane package.
	if stages := inStages(wave); needsWebhook {
		if err := r.await(ctx, slices.Concat(stages[workloads], stages[extensions])); err != nil {
			return errors.Join(FirstFew(failures), errors.New("the rest of that wave did not become ready either"))
		}
	}
	for _, w := range refused {
		r.m.FreeName(w.Ref())
	}
	return FirstFew(SideBySide(refused, try))
}

func (r *run) write(ctx context.Context, w *write) error {
	if w.Unchanged() && !w.InGit {
		live, err := r.m.Find(ctx, w.Prior.Managed)
		if err != nil || (live != nil && r.m.NeedsNoWrite(ctx, w.Managed, live)) {
			w.applied, w.skipped = lifecycle.Applied{Cluster: w.Cluster, Object: live}, true
			return err
		}
	}
	change := w.AsChange()
	change.Prepared = true
	if w.carries {
		change.Adjust = func(desired, _ *kube.Object) { kube.Annotate(desired, attemptMark, r.attempt) }
	}
	var applied lifecycle.Applied
	err := r.m.CreatedByAnotherHolder(ctx, change)
	if err == nil {
		applied, err = r.m.ApplyAsKind(ctx, change)
	}
	exists, takesOver := errors.AsType[*lifecycle.ExistsError](err)
	if takesOver && !exists.Unfinished {
		applied, err = r.takeOver(ctx, w)
	} else if takesOver {
		err = errors.New(exists.Error()) // The advice that comes with that type, an import of one object, does not apply.
	}
	if err != nil {
		return err
	}
	applied.OnFinish = r.m.Hold(applied.Object, r.Holder, takesOver && r.Adopt)
	if kube.Annotation(applied.Object, attemptMark) != "" {
		kube.Set(applied.OnFinish, nil, "metadata", "annotations", attemptMark)
	}
	w.applied = applied
	return nil
}

// takeOver writes an object that exists already as an update, so that a failure does not make it look like our own create.
func (r *run) takeOver(ctx context.Context, w *write) (lifecycle.Applied, error) {
	live, err := r.m.Await(ctx, w.Ref())
	if err != nil {
		return lifecycle.Applied{}, err
	}
	if !r.Adopt && !r.m.MayShare(live) {
		return lifecycle.Applied{}, existAlready(w.Item)
	}
	prior := w.Managed
	prior.Declared, prior.UID = w.Ref().New(), live.GetUID()
	return r.m.ApplyAsKind(ctx, lifecycle.Change{Desired: w.Managed, Prior: &prior})
}

// await waits for what has been written of a wave. Kinds with no wait of their own share one, whose error names them all.
func (r *run) await(ctx context.Context, wave []*write) error {
	if len(wave) == 0 {
		return nil
	}
	if at, _ := waveOf(wave[0].Declared); !r.Waits && at.phase != foundations {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	var plain []*write
	for _, w := range wave {
		switch {
		case w.applied.Object == nil || w.skipped:
		case r.m.Guards.Of(w.Declared).Await == nil:
			plain = append(plain, w)
		default:
			group.Go(func() error {
				_, err := r.m.AwaitReady(ctx, w.applied, readiness.Target{})
				return err
			})
		}
	}
	if len(plain) > 0 {
		group.Go(func() error {
			_, err := r.m.Waiter.Until(ctx, allReady(plain))
			return err
		})
	}
	return group.Wait()
}

func allReady(writes []*write) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		nodes := make([]*readiness.Node, len(writes))
		for i, w := range writes {
			nodes[i] = w.applied.Target(readiness.Target{}).Check(ctx, view)
			nodes[i].Title = fmt.Sprintf("%s of %s", w.applied.Ref(), w.Source)
		}
		if len(nodes) == 1 {
			return nodes[0]
		}
		return readiness.Group(fmt.Sprintf("A wave of %d objects", len(nodes)), nodes...)
	}
}
