// Package readiness decides whether objects are ready, waits until they are, and explains why they
// are not. Rules are pure functions from an object to a Verdict; reading and waiting are apart from them.
package readiness

import (
	"fmt"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// State is Pending unless there is evidence for something else.
type State int

// The states of a Verdict.
const (
	Pending State = iota
	Ready
	Failed
)

func (s State) String() string {
	return [...]string{"pending", "ready", "failed"}[s]
}

// How long an error that may heal is tolerated when the user sets no failure_grace.
const (
	// ShortGrace is for errors that nearly always need a person, such as a refused credential.
	ShortGrace = 30 * time.Second
	// LongGrace is for errors that controllers routinely report on their way to ready.
	LongGrace = 5 * time.Minute
)

// Verdict is what a rule concludes from one object.
type Verdict struct {
	State State
	// Reason is a few words, such as "Ready=False (Creating)".
	Reason string
	// Message is usually the controller's own text.
	Message string
	// Hint is the next step for the user, where the rule knows one.
	Hint string
	// Since is when the object entered this state, if it says so.
	Since time.Time
	// Grace is set on a pending verdict whose error may heal. It fails once it has lasted this long.
	Grace time.Duration

	// rechecking means that the controller is trying again after an error, if there was one.
	rechecking bool
	// symptom means that Message only follows from another error, which the controller shows now and then.
	symptom bool
	// noEvidence means that the object gave no evidence either way.
	noEvidence bool
	// needsNoController means that the object is ready whatever a controller makes of its spec.
	needsNoController bool
	// unread means that the verdict is about our request and not about the object.
	unread bool
}

// ReadyVerdict is the verdict for an object with nothing left to wait for.
func ReadyVerdict() Verdict { return Verdict{State: Ready} }

// Waiting is a pending verdict.
func Waiting(reason, message string) Verdict { return Verdict{Reason: reason, Message: message} }

func waitingf(format string, args ...any) Verdict { return Waiting(fmt.Sprintf(format, args...), "") }

// Terminal turns v into a failure that waiting cannot fix.
func (v Verdict) Terminal() Verdict {
	v.State, v.Grace = Failed, 0
	return v
}

// FailAfter turns v into an error that may heal within grace.
func (v Verdict) FailAfter(grace time.Duration) Verdict {
	v.State, v.Grace = Pending, grace
	return v
}

// Rechecking marks a pending verdict as a new attempt. It cannot fail, but if the attempt ends in the same
// error as the one before it, that error's grace has gone on running.
func (v Verdict) Rechecking() Verdict {
	v.rechecking = true
	return v
}

// IsRechecking reports whether v comes from Rechecking.
func (v Verdict) IsRechecking() bool { return v.rechecking }

// WithHint adds the next step.
func (v Verdict) WithHint(hint string) Verdict {
	v.Hint = hint
	return v
}

// Text is the reason and the message on one line.
func (v Verdict) Text() string { return joinNonEmpty(": ", oneLine(v.Reason), oneLine(v.Message)) }

// FromError is the verdict on an object that could not be read.
func FromError(err error) Verdict {
	verdict := Verdict{Reason: "cannot be read", Message: err.Error(), unread: true}
	switch kube.Classify(err) {
	case kube.Gone:
		return waitingf("not found")
	case kube.NotYet:
		return Waiting("not found", err.Error())
	case kube.Transient:
		return verdict
	case kube.Untrusted:
		return verdict.FailAfter(ShortGrace).WithHint("Check the connection's credential and CA certificate.")
	case kube.Forbidden:
		// Not terminal at once: an API server that has just started refuses until it has loaded RBAC.
		return verdict.FailAfter(ShortGrace).WithHint("Grant the provider's identity get, list and watch on this kind.")
	default:
		return verdict.Terminal()
	}
}
