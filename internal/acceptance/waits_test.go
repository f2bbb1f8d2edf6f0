package acceptance

import (
	"os"
	"slices"
	"strings"
	"time"
)

// A short timeout cannot be relied on both to expire and to let the run get far enough to see
// something. These helpers end a wait without that race.

// startLogged is start with the provider's log, which has a line for each change of a verdict.
func (w *world) startLogged(command string) *running {
	w.Helper()
	log := w.file("provider.log", "\n") // Terraform appends, so the last run's lines must go.
	env := w.Env
	w.Env = append(slices.Clone(env), "TF_LOG_PROVIDER=INFO", "TF_LOG_PATH="+log)
	// The SDK would log the plan's warnings, which can have the same words as a verdict.
	w.Env = append(w.Env, "TF_LOG_SDK=OFF", "TF_LOG_SDK_PROTO=OFF", "TF_LOG_SDK_FRAMEWORK=OFF")
	defer func() { w.Env = env }()
	r := w.start(command)
	r.log = log
	return r
}

func (r *running) logged() string {
	r.w.Helper()
	return string(must(os.ReadFile(r.log))(r.w))
}

// await returns once a run from startLogged has logged each of phrases.
func (r *running) await(phrases ...string) *running {
	r.w.Helper()
	return r.awaitIn(r.logged, phrases)
}

// awaitOutput returns once the run has printed each of phrases.
func (r *running) awaitOutput(phrases ...string) *running {
	r.w.Helper()
	return r.awaitIn(r.printed, phrases)
}

func (r *running) awaitIn(read func() string, phrases []string) *running {
	r.w.Helper()
	deadline := time.Now().Add(patience)
	for {
		ended := r.ended()
		seen := read()
		if len(r.w.missing(seen, phrases)) == 0 {
			return r
		}
		if ended || time.Now().After(deadline) {
			r.w.Fatalf("the run never reported %q in:\n%s\nIts output:\n%s", r.w.missing(seen, phrases), seen, r.printed())
		}
		time.Sleep(pollInterval)
	}
}

// interruptAt runs a command until its wait has reached a verdict, and then interrupts it. The
// explanation is that of a timeout, under another headline and without Kubernetes events.
func (w *world) interruptAt(command string, verdict ...string) *running {
	w.Helper()
	return w.startLogged(command).await(verdict...).interrupt()
}

// timesOut lets a real timeout expire, for a run that can be repeated. Where the timeout came before
// the run had seen what phrases describe, it tries again with a longer one.
func (w *world) timesOut(start func(timeout string) *running, phrases ...string) {
	w.Helper()
	for timeout := time.Second; ; timeout *= 2 {
		r := start(timeout.String())
		r.exits(1)
		if len(w.missing(r.printed(), phrases)) == 0 || timeout > patience/4 {
			w.contains(r.printed(), phrases...)
			return
		}
	}
}

// gateTimesOut is timesOut for a gate with that body.
func (w *world) gateTimesOut(body string, phrases ...string) {
	w.Helper()
	w.timesOut(func(timeout string) *running { return w.config(gate(body, timeout)).start("apply") }, phrases...)
}

// missing returns the phrases that are not in output. It ignores how Terraform has wrapped the lines.
func (w *world) missing(output string, phrases []string) []string {
	unwrapped := strings.Join(strings.Fields(output), " ")
	var absent []string
	for _, phrase := range phrases {
		if !strings.Contains(unwrapped, w.expand(phrase)) {
			absent = append(absent, w.expand(phrase))
		}
	}
	return absent
}
