// Package notify posts the start, the changes and the end of each wait to a URL, as CloudEvents.
// Delivery is best effort: a wait only puts its events in a queue, and never waits for the receiver.
package notify

import (
	"context"
	"sync/atomic"

	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Notifier tells one receiver about the waits of one run.
type Notifier struct {
	Queue    *Queue
	Receiver *Receiver
	Origin   Origin
	// Log hears of each event that is given up. It may be called after the wait has ended.
	Log func(line string)

	firstLoss atomic.Pointer[error]
	told      atomic.Bool
}

// Tell queues the event for a report, and returns at once.
func (n *Notifier) Tell(resource Resource, report readiness.Report) {
	switch {
	case report.AtOnce && report.Status == readiness.StatusSucceeded && !resource.OnlyWaits:
		return // Nearly every write makes several such checks, and none of them has kept anyone waiting.
	case report.Phase == readiness.Changed && resource.Sensitive:
		return // Without the status it would only repeat the start.
	}
	e := newEvent(n.Origin, resource, report)
	n.Queue.add(delivery{
		waitID: report.WaitID, rank: rankOf(report),
		send: func(ctx context.Context) error { return n.Receiver.post(ctx, e) },
		lost: func(err error) {
			n.firstLoss.CompareAndSwap(nil, &err)
			n.Log("notify: an event of the type " + e.Type + " was not delivered: " + err.Error())
		},
	})
}

// TakeLoss returns why the first event was lost, to one caller only. Otherwise it returns nil.
func (n *Notifier) TakeLoss() error {
	if loss := n.firstLoss.Load(); loss != nil && n.told.CompareAndSwap(false, true) {
		return *loss
	}
	return nil
}

func rankOf(report readiness.Report) rank {
	switch {
	case report.Phase == readiness.Changed:
		return change
	case report.Phase == readiness.Started:
		return start
	case report.Status == readiness.StatusSucceeded:
		return goodEnd
	}
	return badEnd
}
