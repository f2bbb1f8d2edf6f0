package gitrepo

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// batcher serves together the calls that wait at the same time, one batch after another. A call never joins a batch that has begun.
type batcher[In, Out any] struct {
	// window is how long the first call waits for company.
	window time.Duration
	// serve must finish every call. Its context ends when all the callers have left.
	serve func(context.Context, []*call[In, Out])

	mu      sync.Mutex
	waiting []*call[In, Out]
	running bool
}

type call[In, Out any] struct {
	ctx   context.Context //nolint:containedctx // The call is handed to another goroutine.
	input In

	once   sync.Once
	done   chan struct{}
	output Out
	err    error
}

// finish does nothing to a call that is finished.
func (c *call[In, Out]) finish(output Out, err error) {
	c.once.Do(func() {
		c.output, c.err = output, err
		close(c.done)
	})
}

func (c *call[In, Out]) isOver() bool {
	select {
	case <-c.done:
		return true
	default:
		return c.ctx.Err() != nil
	}
}

func finishAll[In, Out any](calls []*call[In, Out], output Out, err error) {
	for _, c := range calls {
		c.finish(output, err)
	}
}

func (b *batcher[In, Out]) do(ctx context.Context, input In) (none Out, err error) {
	c := &call[In, Out]{ctx: ctx, input: input, done: make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, c)
	if !b.running {
		b.running = true
		go b.run() // It outlives this caller for the sake of the others.
	}
	b.mu.Unlock()
	select {
	case <-c.done:
		if c.err == nil || ctx.Err() == nil {
			return c.output, c.err
		}
	case <-ctx.Done():
	}
	return none, interruptedError{ctx.Err()}
}

// interruptedError means that the caller's context ended first.
type interruptedError struct{ error }

func (e interruptedError) Error() string { return "waiting for the Git server: " + e.error.Error() }
func (e interruptedError) Unwrap() error { return e.error }

func (b *batcher[In, Out]) run() {
	for {
		time.Sleep(b.window)
		b.mu.Lock()
		calls := b.waiting
		b.waiting, b.running = nil, len(calls) > 0
		b.mu.Unlock()
		if len(calls) == 0 {
			return
		}
		b.serveWhileWanted(calls)
	}
}

func (b *batcher[In, Out]) serveWhileWanted(calls []*call[In, Out]) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var left atomic.Int64
	for _, c := range calls {
		go func() {
			select {
			case <-c.done:
			case <-c.ctx.Done():
			}
			if left.Add(1) == int64(len(calls)) {
				cancel()
			}
		}()
	}
	b.serve(ctx, calls)
}
