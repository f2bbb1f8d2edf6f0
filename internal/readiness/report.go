package readiness

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
)

// Phase is the point in a wait that a Report comes from.
type Phase string

// A wait has Started if its first poll did not end it. Every wait has one report of the phase Ended.
const (
	Started Phase = "started"
	Changed Phase = "changed"
	Ended   Phase = "ended"
)

// Status is how a wait stands, or how it has ended.
type Status string

// StatusWaiting is the status of every report but the last.
const (
	StatusWaiting     Status = "waiting"
	StatusSucceeded   Status = "succeeded"
	StatusFailed      Status = "failed"
	StatusTimedOut    Status = "timed_out"
	StatusInterrupted Status = "interrupted"
)

// Goal is what a wait wants its objects to be.
type Goal string

// The goals of Until and UntilGone.
const (
	GoalReady Goal = "ready"
	GoalGone  Goal = "gone"
)

// Report is one moment of a wait. It shares no memory with the wait, so it can be kept.
type Report struct {
	// WaitID is the same in all reports of one wait.
	WaitID string
	Phase  Phase
	Goal   Goal
	Status Status
	Waited time.Duration
	// AtOnce marks the end of a wait that had no report of the phase Started.
	AtOnce bool
	// Name and Objects say what is waited for. They are empty if no poll was answered.
	Name    string
	Objects []clusters.Ref
	// Summary quotes nothing from an object but its name. Reason and Explanation quote its status.
	// At the end of a wait that has not succeeded, Summary and Explanation are those of its error.
	Summary, Reason, Explanation string
}

// reporter makes the reports of one wait. It does no work if the waiter has no observer.
type reporter struct {
	waiter  Waiter
	goal    Goal
	started time.Time
	id      string
	// waiting is set once the start has been reported, and verdicts is what the last report was about.
	waiting  bool
	verdicts string
}

func newReporter(w Waiter, goal Goal) *reporter {
	r := &reporter{waiter: w, goal: goal, started: time.Now()}
	if w.Observe != nil {
		r.id = string(uuid.NewUUID())
	}
	return r
}

// goesOn reports a poll that has not ended the wait, unless its verdicts are those of the last report.
func (r *reporter) goesOn(tree *Node) {
	if r.waiter.Observe == nil || tree == nil {
		return
	}
	var verdicts strings.Builder
	for _, node := range tree.allAtFault() {
		verdicts.WriteString(node.Name() + ": " + node.Text() + "\n")
	}
	phase := Started
	if r.waiting {
		if verdicts.String() == r.verdicts {
			return
		}
		phase = Changed
	}
	r.waiting, r.verdicts = true, verdicts.String()
	report := r.report(phase, StatusWaiting, tree)
	if tree.Outcome() == Ready {
		report.Summary = tree.Name() + " is ready, and has to stay so"
	} else {
		report.Summary = tree.Name() + " is not " + string(r.goal) + " yet"
		report.Explanation = tree.explain("", time.Now())
	}
	r.waiter.Observe(report)
}

func (r *reporter) succeeded(tree *Node) {
	if r.waiter.Observe == nil {
		return
	}
	report := r.report(Ended, StatusSucceeded, tree)
	report.Summary = tree.Name() + " is " + string(r.goal) + " after " + brief(report.Waited)
	r.waiter.Observe(report)
}

func (r *reporter) failed(failure *NotReadyError) {
	if r.waiter.Observe == nil {
		return
	}
	status := StatusTimedOut
	if failure.Cause == nil {
		status = StatusFailed
	} else if errors.Is(failure.Cause, context.Canceled) {
		status = StatusInterrupted
	}
	report := r.report(Ended, status, failure.Tree)
	report.Summary, report.Explanation = failure.Summary(), failure.Detail()
	r.waiter.Observe(report)
}

func (r *reporter) report(phase Phase, status Status, tree *Node) Report {
	report := Report{WaitID: r.id, Phase: phase, Goal: r.goal, Status: status, Waited: time.Since(r.started), AtOnce: !r.waiting}
	if tree != nil {
		report.Name, report.Objects, report.Reason = tree.Name(), tree.topObjects(), tree.Why()
	}
	return report
}

// topObjects returns the node's own object, or those that a group or a selector stands for.
func (n *Node) topObjects() []clusters.Ref {
	if n.Ref.Name != "" {
		return []clusters.Ref{n.Ref}
	}
	var refs []clusters.Ref
	for _, child := range n.Children {
		refs = append(refs, child.topObjects()...)
	}
	return refs
}
