package readiness

import (
	"testing"
	"time"
)

func TestStableForCountsFromTheLastRecovery(t *testing.T) {
	history := newHistory(Waiter{StableFor: time.Minute})
	start := time.Now()
	for _, poll := range []struct {
		why      string
		after    time.Duration
		verdict  Verdict
		wantDone bool
	}{
		{"it has only just become ready", 0, ReadyVerdict(), false},
		{"it has flapped", 30 * time.Second, waitingf("a replica is down"), false},
		{"the time before the flap does not count", 70 * time.Second, ReadyVerdict(), false},
		{"one second is missing", 129 * time.Second, ReadyVerdict(), false},
		{"it has stayed ready for a minute", 130 * time.Second, ReadyVerdict(), true},
	} {
		done, _ := history.record(&Node{Title: "db", Verdict: poll.verdict}, start.Add(poll.after))
		if done != poll.wantDone {
			t.Errorf("%s: done is %t, want %t", poll.why, done, poll.wantDone)
		}
	}
}
