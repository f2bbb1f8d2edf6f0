package kube

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	firstDelay = 200 * time.Millisecond
	maxDelay   = 3 * time.Second
	// jitter lengthens each delay by up to this fraction, so that callers that failed together do not retry together.
	jitter = 0.25
)

// Backoff doubles a delay from 200 ms up to 3 s, and adds jitter. Its zero value is ready to use.
type Backoff struct{ delays wait.Backoff }

// Next returns the next delay.
func (b *Backoff) Next() time.Duration {
	if b.delays.Duration == 0 {
		b.delays = wait.Backoff{Duration: firstDelay, Factor: 2, Jitter: jitter, Cap: maxDelay, Steps: math.MaxInt}
	}
	return b.delays.Step()
}

// Sleep waits for the next delay. It returns false if ctx ends first.
func (b *Backoff) Sleep(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(b.Next()):
		return true
	}
}
