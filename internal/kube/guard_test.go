package kube

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"
)

func TestNoRedirectIsFollowed(t *testing.T) {
	all := maps.Clone(requests)
	maps.Copy(all, discoveryRequests)
	for verb, request := range all {
		for _, code := range []int{301, 302, 303, 307, 308} {
			redirect := func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/login" {
					t.Errorf("%s followed a %d", verb, code)
				}
				http.Redirect(w, r, "http://me:marker@localhost:1/login?state=marker", code)
			}
			if requests[verb] != nil {
				redirect = afterDiscovery(redirect)
			}
			err := request(t.Context(), clientFor(t, redirect))
			if Classify(err) != Fatal || !strings.Contains(err.Error(), `redirect to "http://localhost:1/login"`) || strings.Contains(err.Error(), "marker") {
				t.Errorf("%s, %d: got %v (class %d), want a fatal error with the bare target", verb, code, err, Classify(err))
			}
		}
	}
}

// endless is a body that is one unfinished JSON string, and that counts what is read of it.
type endless struct{ read int }

func (e *endless) Read(buffer []byte) (int, error) {
	copy(buffer, strings.Repeat("x", len(buffer)))
	if e.read == 0 {
		buffer[0] = '"'
	}
	e.read += len(buffer)
	return len(buffer), nil
}

func clientOver(t *testing.T, transport roundTripFunc) *Client {
	t.Helper()
	client, err := NewClient(&rest.Config{Host: "http://localhost", Transport: transport})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAnEndlessBodyIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		verb    string
		code    int
		limit   int
		message string
	}{
		"an object": {"get", 200, maxObjectBytes, "larger than the limit of 32 MiB"},
		"an event":  {"watch", 200, maxObjectBytes, "larger than the limit of 32 MiB"},
		"an error":  {"get", 400, maxErrorBytes, "rejected our request"},
	} {
		t.Run(name, func(t *testing.T) {
			body := &endless{}
			err := requests[c.verb](t.Context(), clientOver(t, func(req *http.Request) (*http.Response, error) {
				resp, err := afterDiscovery(answering(c.code, "")).RoundTrip(req)
				if strings.Contains(req.URL.Path, "/widgets") {
					resp.Body = io.NopCloser(body)
				}
				return resp, err
			}))
			if err == nil || !strings.Contains(err.Error(), c.message) || body.read > 2*c.limit {
				t.Errorf("got %.200v after %d bytes, want %q after about %d", err, body.read, c.message, c.limit)
			}
		})
	}
}

func TestAListHasALargerLimit(t *testing.T) {
	client := NewHTTPClient(roundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(&endless{})}, nil
	}), time.Minute)
	req, _ := http.NewRequestWithContext(ExpectingList(t.Context()), http.MethodGet, "http://localhost/", nil)
	resp, err := client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	read, err := io.Copy(io.Discard, resp.Body)
	if _, tooLarge := errors.AsType[*TooLargeError](err); !tooLarge || read != maxListBytes {
		t.Errorf("got %v after %d bytes, want a size error after %d", err, read, maxListBytes)
	}
}

func TestTheLimitOfAWatchIsForEachEvent(t *testing.T) {
	const events = 3
	event := strings.Repeat(" ", maxObjectBytes/(events-1)) + `{"type":"ADDED","object":` + objectJSON("Widget", "team", "gear") + `}`
	stream := io.MultiReader(strings.NewReader(event), strings.NewReader(event), strings.NewReader(event))
	objects := 0
	for event := range newWatcher(collection{servedKind: servedKind{Type: widget}}, io.NopCloser(stream)).ResultChan() {
		if _, isObject := event.Object.(*Object); isObject {
			objects++
		}
	}
	if objects != events {
		t.Errorf("got %d objects, want %d", objects, events)
	}
}

func TestAListWithoutALastPageIsRefused(t *testing.T) {
	page := strings.Replace(listJSON("WidgetList", ""), `"7"`, `"7","continue":"again"`, 1)
	err := requests["list"](t.Context(), clientFor(t, afterDiscovery(answering(200, page))))
	if Classify(err) != Fatal || !strings.Contains(err.Error(), "limit of 2000 pages") {
		t.Errorf("got %v (class %d)", err, Classify(err))
	}
}

func TestASilentAPIIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clientFor(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		short, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := client.Serves(short, widget); err == nil || !strings.Contains(err.Error(), "the API example.com/v1 has not answered") {
			t.Errorf("a caller that gives up first got %v", err)
		}
		err := client.Serves(t.Context(), widget)
		named := err != nil && strings.Contains(err.Error(), "the API example.com/v1") && strings.Contains(err.Error(), "no answer within 15s")
		if !named || Classify(err) != Transient || !IsUnreachable(err) {
			t.Errorf("got %v (class %d)", err, Classify(err))
		}
	})
}

func TestAListOrAWriteMayBeSlow(t *testing.T) {
	for verb, body := range map[string]string{"list": listJSON("WidgetList", ""), "apply": objectJSON("Widget", "team", "gear")} {
		synctest.Test(t, func(t *testing.T) {
			client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
				time.Sleep(silenceTimeout + time.Second)
				answering(200, body)(w, r)
			}))
			if err := requests[verb](t.Context(), client); err != nil {
				t.Errorf("%s: %v", verb, err)
			}
		})
	}
}
