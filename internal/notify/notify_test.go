package notify

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	secretPath = "/hooks/path-secret"
	token      = "token-secret"
)

// fixture is a notifier and its receiver. The times in these tests are on synctest's clock, so they are exact.
type fixture struct {
	*testing.T
	*Notifier

	mu       sync.Mutex
	bodies   []string
	received []event
	logged   []string
}

// newFixture has a receiver that records each event as it arrives, and then calls answer.
func newFixture(t *testing.T, answer http.HandlerFunc) *fixture {
	f := &fixture{T: t}
	f.Notifier = &Notifier{Queue: &Queue{}, Origin: Origin{Owner: "acme/platform one", Run: "run-1"}, Log: func(line string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.logged = append(f.logged, line)
	}}
	f.connect(handlertest.Transport(func(rw http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		var e event
		if err := json.Unmarshal(body, &e); err != nil {
			t.Error(err)
		}
		f.mu.Lock()
		f.bodies, f.received = append(f.bodies, string(body)), append(f.received, e)
		f.mu.Unlock()
		answer(rw, req)
	}))
	return f
}

func (f *fixture) connect(transport http.RoundTripper) {
	f.Receiver = newReceiver(Config{URL: "https://events.example.com" + secretPath, Token: token + "\n"}, transport)
}

func answerAfter(delay time.Duration) http.HandlerFunc {
	return func(_ http.ResponseWriter, req *http.Request) {
		select {
		case <-time.After(delay):
		case <-req.Context().Done():
		}
	}
}

// tell fails if the wait would have been held up.
func (f *fixture) tell(wait string, phase readiness.Phase, status readiness.Status) {
	before := time.Now()
	f.Tell(Resource{}, readiness.Report{WaitID: wait, Phase: phase, Status: status})
	if held := time.Since(before); held > 0 {
		f.Errorf("the wait was held up for %s", held)
	}
}

func (f *fixture) wholeWait(wait string, end readiness.Status) {
	f.tell(wait, readiness.Started, readiness.StatusWaiting)
	f.tell(wait, readiness.Changed, readiness.StatusWaiting)
	f.tell(wait, readiness.Ended, end)
}

func (f *fixture) flush() time.Duration {
	before := time.Now()
	f.Queue.Flush()
	return time.Since(before)
}

// phases lists what has arrived of one wait.
func (f *fixture) phases(wait string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var phases []string
	for _, e := range f.received {
		if e.Data.WaitID == wait {
			phases = append(phases, strings.TrimPrefix(e.Type, typePrefix))
		}
	}
	return strings.Join(phases, " ")
}

var failure = readiness.Report{
	WaitID: "w", Phase: readiness.Ended, Goal: readiness.GoalReady, Status: readiness.StatusFailed, Waited: 90 * time.Second,
	Name: "ConfigMap default/a", Objects: []clusters.Ref{{Cluster: "kubernetes", Ref: kube.ConfigMap.Named("default", "a")}},
	Summary: "ConfigMap default/a failed", Reason: "bad value <x>", Explanation: "cannot clone \x1b[31mhttps://ann:hunter2@git.example.com/repo",
}

func TestTheRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var request string
		f := newFixture(t, func(_ http.ResponseWriter, req *http.Request) {
			request = strings.Join([]string{req.Method, req.URL.Path, req.Header.Get("Content-Type"), req.Header.Get("Authorization")}, " | ")
		})
		f.Tell(Resource{Type: "idp_object", ID: "a", Operation: "create"}, failure)
		f.flush()
		if want := "POST | /hooks/path-secret | application/cloudevents+json; charset=utf-8 | Bearer token-secret"; request != want {
			t.Errorf("got %q, want %q", request, want)
		}
		want := `{"specversion":"1.0","id":"` + f.received[0].ID + `","source":"/terraform-provider-idp/acme%2Fplatform%20one",` +
			`"type":"io.idp-bridge.wait.ended","subject":"ConfigMap default/a","time":"2000-01-01T00:00:00Z","datacontenttype":"application/json",` +
			`"data":{"wait_id":"w","goal":"ready","status":"failed","waited_seconds":90,"summary":"ConfigMap default/a failed",` +
			`"reason":"bad value <x>","explanation":"cannot clone https://REDACTED@git.example.com/repo",` +
			`"objects":[{"cluster":"kubernetes","api_version":"v1","kind":"ConfigMap","namespace":"default","name":"a"}],` +
			`"resource":{"type":"idp_object","id":"a","operation":"create"},"owner":"acme/platform one","run":"run-1"}}` + "\n"
		if diff := cmp.Diff([]string{want}, f.bodies); diff != "" || f.received[0].ID == "" {
			t.Errorf("the id is %q, and the body differs by:\n%s", f.received[0].ID, diff)
		}
	})
}

func TestWhatIsLeftOut(t *testing.T) {
	atOnce := readiness.Report{Phase: readiness.Ended, Status: readiness.StatusSucceeded, AtOnce: true}
	failedAtOnce, changed, huge := failure, failure, failure
	failedAtOnce.AtOnce, changed.Phase = true, readiness.Changed
	huge.Explanation, huge.Objects = strings.Repeat(`"└`, 1<<16)+"next step", slices.Repeat(failure.Objects, 5000)
	for name, c := range map[string]struct {
		resource   Resource
		report     readiness.Report
		has, lacks string
	}{
		"a write that was ready at once": {report: atOnce},
		"a gate that was ready at once":  {resource: Resource{OnlyWaits: true}, report: atOnce, has: "succeeded"},
		"a write that failed at once":    {report: failedAtOnce, has: "bad value"},
		"a sensitive reason":             {resource: Resource{Sensitive: true}, report: failure, has: "default/a failed", lacks: "bad value"},
		"a sensitive explanation":        {resource: Resource{Sensitive: true}, report: failure, has: "default/a failed", lacks: "clone"},
		"a sensitive change":             {resource: Resource{Sensitive: true}, report: changed},
		"a huge explanation":             {report: huge, has: "next step", lacks: `\ufffd`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, answerAfter(0))
				f.Tell(c.resource, c.report)
				f.flush()
				got := strings.Join(f.bodies, "")
				if (got == "") != (c.has == "") || !strings.Contains(got, c.has) || (c.lacks != "" && strings.Contains(got, c.lacks)) || len(got) > 64_000 {
					t.Errorf("got %d bytes: %.1000s", len(got), got)
				}
			})
		})
	}
}

func TestTheEndOfARun(t *testing.T) {
	for name, c := range map[string]struct{ answer, flush time.Duration }{
		"a quick receiver":       {50 * time.Millisecond, 100 * time.Millisecond},
		"a slow one":             {3 * time.Second, flushTime},
		"one that never answers": {time.Hour, flushTime},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, answerAfter(c.answer))
				if took := f.flush(); took != 0 {
					t.Errorf("an empty queue took %s", took)
				}
				f.wholeWait("w", readiness.StatusInterrupted)
				if took := f.flush(); took != c.flush || f.phases("w") != "started ended" {
					t.Errorf("got %q after %s, want the start and the end after %s", f.phases("w"), took, c.flush)
				}
			})
		})
	}
}

func TestATimeoutAtTheEndOfARunLosesOnlyItsOwnEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, answerAfter(time.Hour))
		f.wholeWait("w", readiness.StatusFailed)
		time.Sleep(attemptTimeout - flushTime/4)
		if f.flush(); f.phases("w") != "started ended" {
			t.Errorf("got %q, want the start and the end", f.phases("w"))
		}
	})
}

type refusingTransport struct{}

func (refusingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
}

func TestAReceiverThatIsDownIsGivenUpSoon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, nil)
		f.connect(refusingTransport{})
		for i := range 1000 {
			f.wholeWait(fmt.Sprint(i), readiness.StatusSucceeded)
		}
		if took := f.flush(); took > 250*time.Millisecond {
			t.Errorf("the flush took %s", took)
		}
		if got := strings.Join(f.logged, "\n"); !strings.Contains(got, "connection refused") || strings.Contains(got, "secret") {
			t.Errorf("the log is %.500s", got)
		}
	})
}

func TestAThousandWaitsKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, answerAfter(50*time.Millisecond))
		const waits, longEnough = 1000, 4 * time.Second
		for _, phase := range []readiness.Phase{readiness.Started, readiness.Changed, readiness.Ended} {
			for i := range waits {
				f.tell(fmt.Sprint(i), phase, readiness.StatusSucceeded)
			}
			if phase == readiness.Changed {
				time.Sleep(2 * longEnough)
			}
		}
		time.Sleep(longEnough)
		f.flush()
		for i := range waits {
			if got := f.phases(fmt.Sprint(i)); got != "started changed ended" {
				t.Fatalf("wait %d has %q", i, got)
			}
		}
		if err := f.TakeLoss(); err != nil {
			t.Error(err)
		}
	})
}

func TestAFailureOutlastsABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, answerAfter(100*time.Millisecond))
		for i := range 3 * maxQueued {
			f.wholeWait(fmt.Sprint(i), readiness.StatusSucceeded)
			if i == maxSenders {
				f.wholeWait("early", readiness.StatusFailed)
			}
		}
		f.wholeWait("last", readiness.StatusTimedOut)
		if queued := len(f.Queue.queued); queued != maxQueued || !errors.Is(f.TakeLoss(), errQueueFull) || f.TakeLoss() != nil {
			t.Errorf("%d events are queued, or the loss is not told exactly once", queued)
		}
		if took := f.flush(); took != flushTime || f.phases("early") != "ended" || f.phases("last") != "ended" {
			t.Errorf("after %s the failures have %q and %q", took, f.phases("early"), f.phases("last"))
		}
	})
}

func TestAnswersThatAreNoSuccess(t *testing.T) {
	for status, want := range map[int]struct {
		requests int
		loss     string
	}{
		http.StatusUnauthorized:       {1, "answered 401 Unauthorized"},
		http.StatusServiceUnavailable: {2, "answered 503"},
		http.StatusTemporaryRedirect:  {1, "follows no redirect"},
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, func(rw http.ResponseWriter, _ *http.Request) {
					rw.Header().Set("Location", "https://elsewhere.example.com"+secretPath)
					http.Error(rw, secretPath+" refuses "+token, status)
				})
				f.Tell(Resource{}, failure)
				f.flush()
				told := fmt.Sprint(f.TakeLoss(), f.logged)
				if len(f.bodies) != want.requests || f.bodies[0] != f.bodies[len(f.bodies)-1] || strings.Count(told, want.loss) != 2 || strings.Contains(told, "secret") {
					t.Errorf("got %q, and the requests %q", told, f.bodies)
				}
			})
		})
	}
}

func TestOnlyATrustedReceiverGetsTheToken(t *testing.T) {
	tokens := make(chan string, 4)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { tokens <- req.Header.Get("Authorization") }))
	defer server.Close()
	ca := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	for want, trusted := range []string{"", ca} {
		receiver, err := NewReceiver(Config{URL: server.URL, Token: token, CACertificate: trusted})
		if err != nil {
			t.Fatal(err)
		}
		if err := receiver.post(t.Context(), event{}); (err == nil) != (want == 1) || len(tokens) != want {
			t.Errorf("got %v and %d requests, want %d", err, len(tokens), want)
		}
	}
}
