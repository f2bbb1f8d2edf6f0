package acceptance

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// These sweeps fail one read of a run every time that it is sent, which no retry can ride out.

func answer(code int, contentType, body string) http.HandlerFunc {
	return func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Type", contentType)
		rw.WriteHeader(code)
		_, _ = io.WriteString(rw, body)
	}
}

var readFaults = map[string]http.HandlerFunc{
	"403":             func(rw http.ResponseWriter, _ *http.Request) { sandbox.Refuse(rw, http.StatusForbidden) },
	"503":             func(rw http.ResponseWriter, _ *http.Request) { sandbox.Refuse(rw, http.StatusServiceUnavailable) },
	"reset":           func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"a gateway's 404": answer(http.StatusNotFound, "application/json", `{"message":"no Route matched with those values"}`),
	"HTML":            answer(http.StatusOK, "text/html", "<html><body>Sign in</body></html>"),
	"empty JSON":      answer(http.StatusOK, "application/json", "{}"),
	"another object": answer(http.StatusOK, "application/json",
		`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"other","namespace":"other","uid":"other","resourceVersion":"1"}}`),
}

// readSweep is a run that must keep a promise whichever of its reads fails.
type readSweep struct {
	// start begins the run, and may be called again and again.
	start func() *running
	// healthy checks the run with no fault, so that the sweep cannot pass because it is set up wrongly.
	healthy func(r *running)
	// check is the promise. failed describes the fault.
	check func(r *running, failed string)
	// others, if set, handles the requests that get no fault.
	others sandbox.Interceptor
}

// sweepReads runs each scenario under each fault, or under a sample of them.
func sweepReads(t *testing.T, scenarios map[string]func(*world) readSweep) {
	t.Helper()
	var cases [][2]string
	for _, scenario := range slices.Sorted(maps.Keys(scenarios)) {
		for _, fault := range slices.Sorted(maps.Keys(readFaults)) {
			cases = append(cases, [2]string{scenario, fault})
		}
	}
	for _, c := range draw(t, cases, 2) {
		t.Run(c[0]+"/"+c[1], func(t *testing.T) {
			w := newWorld(t)
			w.failEachRead(scenarios[c[0]](w), c[1])
		})
	}
}

func (w *world) failEachRead(sweep readSweep, fault string) {
	const sampledReads = 2
	var mu sync.Mutex
	seen, failing, fired := map[string]bool{}, "", false
	for name, proxy := range map[string]*sandbox.Proxy{"host": w.toHost, "hub": w.toHub, "plane": w.toPlane} {
		proxy.Intercept(func(rw http.ResponseWriter, req *http.Request, next http.Handler) {
			read := name + " " + req.URL.Path
			mu.Lock()
			seen[read] = seen[read] || sandbox.Verb(req) == http.MethodGet
			fails := read == failing && req.Method == http.MethodGet
			fired = fired || fails
			mu.Unlock()
			switch {
			case fails:
				readFaults[fault](rw, req)
			case sweep.others != nil:
				sweep.others(rw, req, next)
			default:
				next.ServeHTTP(rw, req)
			}
		})
	}
	run := func(read string) (*running, bool) {
		mu.Lock()
		failing, fired = read, false
		mu.Unlock()
		r := sweep.start()
		r.wait()
		mu.Lock()
		defer mu.Unlock()
		return r, fired
	}
	healthy, _ := run("")
	sweep.healthy(healthy)

	mu.Lock()
	reads := slices.DeleteFunc(slices.Sorted(maps.Keys(seen)), func(read string) bool { return !seen[read] })
	mu.Unlock()
	seeded(w.T).Shuffle(len(reads), func(i, j int) { reads[i], reads[j] = reads[j], reads[i] })
	checked := 0
	for _, read := range reads {
		if checked == sampledReads && !wholeSweep() {
			break
		}
		// A read that only some runs send, as when a wait polls, counts only if this run has sent it.
		if r, fired := run(read); fired {
			sweep.check(r, fault+" on "+read)
			checked++
		}
	}
	w.Logf("failed %d of %d reads", checked, len(reads))
	if checked == 0 {
		w.Fatal("no fault fired")
	}
}
