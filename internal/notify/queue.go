package notify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	maxQueued = 2000
	// maxSenders is how many requests may be open at a time.
	maxSenders = 16
	// flushTime has to be under the two seconds after which Terraform kills a provider that it has told to exit.
	flushTime = time.Second
)

var (
	errQueueFull = errors.New("the receiver takes events more slowly than the run makes them")
	errRunOver   = errors.New("the run ended before the receiver had answered")
)

// rank is how much an event matters. The lowest is given up first.
type rank int

const (
	change rank = iota
	start
	goodEnd
	badEnd
)

type delivery struct {
	waitID string
	rank   rank
	send   func(context.Context) error
	lost   func(error)
}

// Queue sends events in the background: those of one wait one after the other, and those of different waits
// side by side. Its zero value is ready to use, and has no goroutine while it is empty.
type Queue struct {
	mu     sync.Mutex
	queued []delivery
	// sending maps the id of each wait that has a request open to the function that cancels it.
	sending map[string]context.CancelCauseFunc
	// drained is set by Flush, and is closed when nothing is left to send.
	drained chan struct{}
}

func (q *Queue) add(d delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	// A change that has not left yet is out of date now.
	q.queued = slices.DeleteFunc(q.queued, func(old delivery) bool { return old.waitID == d.waitID && old.rank == change })
	q.queued = append(q.queued, d)
	if len(q.queued) > maxQueued {
		lowest := slices.MinFunc(q.queued, func(a, b delivery) int { return cmp.Compare(a.rank, b.rank) })
		oldest := slices.IndexFunc(q.queued, func(old delivery) bool { return old.rank == lowest.rank })
		q.queued = slices.Delete(q.queued, oldest, oldest+1)
		lowest.lost(errQueueFull)
	}
	q.dispatch()
}

// dispatch starts as many requests as it may. The caller holds the lock.
func (q *Queue) dispatch() {
	if q.sending == nil {
		q.sending = map[string]context.CancelCauseFunc{}
	}
	for len(q.sending) < maxSenders {
		next := slices.IndexFunc(q.queued, func(d delivery) bool { return q.sending[d.waitID] == nil })
		if next < 0 {
			break
		}
		d := q.queued[next]
		q.queued = slices.Delete(q.queued, next, next+1)
		// The wait's own context would not do: the event that tells of an interrupt has to outlive it.
		ctx, cancel := context.WithCancelCause(context.Background())
		q.sending[d.waitID] = cancel
		go func() {
			defer cancel(nil)
			err := d.send(ctx)
			q.finish(d, cmp.Or(context.Cause(ctx), err))
		}()
	}
	if len(q.sending) == 0 && q.drained != nil {
		close(q.drained)
		q.drained = nil
	}
}

func (q *Queue) finish(d delivery, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.sending, d.waitID)
	if err != nil {
		d.lost(err)
	}
	if q.drained != nil && kube.IsUnreachable(err) && !errors.Is(err, context.DeadlineExceeded) {
		q.giveUp(func(delivery) bool { return true }, err) // A receiver that is down is not worth the rest of flushTime.
	}
	q.dispatch()
}

func (q *Queue) giveUp(unwanted func(delivery) bool, why error) {
	for _, d := range q.queued {
		if unwanted(d) {
			d.lost(why)
		}
	}
	q.queued = slices.DeleteFunc(q.queued, unwanted)
}

// Flush is for the end of the process. It gives what is left a moment to arrive, and returns at once if that is nothing.
func (q *Queue) Flush() {
	drained := q.hurry()
	select {
	case <-drained:
		return
	case <-time.After(flushTime / 2):
		q.overtake()
	}
	select {
	case <-drained:
	case <-time.After(flushTime / 2):
		q.abandon()
		<-drained
	}
}

// overtake stops waiting for the answer to each event that holds up the end of its wait. A slow receiver has that
// event by now, and would otherwise never be sent the one that matters most.
func (q *Queue) overtake() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, d := range q.queued {
		if cancel := q.sending[d.waitID]; cancel != nil {
			cancel(errRunOver)
		}
	}
}

// hurry reduces the queue to the ends of waits, failures first.
func (q *Queue) hurry() <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.giveUp(func(d delivery) bool { return d.rank < goodEnd }, errRunOver)
	slices.SortStableFunc(q.queued, func(a, b delivery) int { return cmp.Compare(b.rank, a.rank) })
	drained := make(chan struct{})
	q.drained = drained
	q.dispatch()
	return drained
}

func (q *Queue) abandon() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.giveUp(func(delivery) bool { return true }, errRunOver)
	for _, cancel := range q.sending {
		cancel(errRunOver)
	}
}
