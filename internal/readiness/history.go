package readiness

import (
	"cmp"
	"fmt"
	"time"
)

// history is what a wait remembers from one poll to the next.
type history struct {
	waiter     Waiter
	nodes      map[string]memory
	readySince time.Time
	// held has the names of the nodes that have been reported as awaiting a sign.
	held map[string]bool
}

type memory struct {
	reported     string
	reason       string
	reasonSince  time.Time
	failingSince time.Time
	// failure is the reason of the error that is in its grace, and rechecked is set if a new attempt has followed it.
	failure   string
	rechecked bool
	// cause is the last message of that error that was not a symptom.
	cause string
	// lastSeen is the last verdict that was about the object itself.
	lastSeen string
}

func newHistory(w Waiter) *history { return &history{waiter: w, held: map[string]bool{}} }

// record applies the clock to tree: errors that have outlasted their grace become failures. It
// reports whether the wait is over, and otherwise when time alone could end it.
func (h *history) record(tree *Node, now time.Time) (done bool, wake time.Time) {
	previous := h.nodes
	h.nodes = map[string]memory{}
	// Two targets can name one object and ask different things of it.
	occurrences := map[string]int{}
	for node := range tree.All() {
		name := node.Ref.Cluster + " " + node.Name()
		key := fmt.Sprint(name, occurrences[name])
		occurrences[name]++
		m := previous[key]
		wake = earliest(wake, h.applyGrace(node, &m, now))
		wake = earliest(wake, node.pollAt)
		m.recallCause(node)
		h.report(node, &m)
		m.date(node, now)
		h.nodes[key] = m
	}

	outcome := tree.Outcome()
	if outcome != Ready {
		h.readySince = time.Time{}
		return outcome == Failed, wake
	}
	if h.readySince.IsZero() {
		h.readySince = now
	}
	stable := h.readySince.Add(h.waiter.StableFor)
	return !now.Before(stable), earliest(wake, stable)
}

func (h *history) applyGrace(node *Node, m *memory, now time.Time) (expires time.Time) {
	if node.Grace == 0 {
		m.rechecked = node.rechecking
		if !node.rechecking {
			m.failingSince = time.Time{}
		}
		return time.Time{}
	}
	if m.failingSince.IsZero() || (m.rechecked && node.Reason != m.failure) {
		m.failingSince = now
	}
	m.failure = node.Reason
	m.rechecked = false
	expires = m.failingSince.Add(*cmp.Or(h.waiter.Grace, &node.Grace))
	if now.Before(expires) {
		return expires
	}
	node.State = Failed
	return time.Time{}
}

// recallCause puts an error's cause, if the wait has seen it, in place of a symptom.
func (m *memory) recallCause(node *Node) {
	switch {
	case node.Grace == 0:
		m.cause = ""
	case node.symptom:
		node.Message = cmp.Or(m.cause, node.Message)
	default:
		m.cause = node.Message
	}
}

func (h *history) report(node *Node, m *memory) {
	text := cmp.Or(node.Text(), node.State.String())
	// A ready child, or a group with nothing to say, is not news unless it was something else before.
	quiet := node.State == Ready && node.Reason == "" && m.reported == "" && (node.parent != nil || node.Ref.Name == "")
	if text != m.reported && !quiet {
		m.reported = text
		if h.waiter.Progress != nil {
			h.waiter.Progress(node.Name() + ": " + text)
		}
	}
}

// hold makes a node pending for the settling time. It comes after record, so stable_for runs meanwhile.
func (h *history) hold(node *Node) {
	node.Verdict = awaitingSign
	if !h.held[node.Name()] && h.waiter.Progress != nil {
		h.waiter.Progress(node.Name() + ": " + node.Text())
	}
	h.held[node.Name()] = true
}

// date fills in how long the node has been in its state, and keeps an outage from erasing what we knew.
func (m *memory) date(node *Node, now time.Time) {
	if node.Reason != m.reason || m.reasonSince.IsZero() {
		m.reason, m.reasonSince = node.Reason, now
	}
	if node.Since.IsZero() {
		node.Since = m.reasonSince
	}
	if !node.unread {
		m.lastSeen = node.Text()
	} else if m.lastSeen != "" {
		node.events = append(node.events, "Last seen: "+m.lastSeen)
	}
}
