package kube

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"
)

// eventDecoder reads a watch. client-go's would buffer an event of any size, and accept objects of any kind.
type eventDecoder struct {
	of     collection
	body   *limitedBody
	events *json.Decoder
}

func newWatcher(of collection, stream io.ReadCloser) watch.Interface {
	body := limitBody(stream, maxObjectBytes)
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcher(eventDecoder{of: of, body: body, events: json.NewDecoder(body)}, reporter)
}

// Decode implements watch.Decoder.
func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	d.body.read = 0 // The limit is for each event.
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	wanted := "an event about a " + d.of.Kind
	if err := d.events.Decode(&event); err != nil {
		if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
			err = unexpectedAnswer("something other than JSON", wanted)
		}
		return "", nil, err
	}
	obj := &Object{}
	decoded := utiljson.Unmarshal(event.Object, &obj.Object) == nil
	switch event.Type {
	case watch.Added, watch.Modified, watch.Deleted:
		if decoded && d.of.holds(obj) {
			return event.Type, obj, nil
		}
	case watch.Bookmark:
		if decoded && isOfType(obj, d.of.Type) {
			return event.Type, obj, nil
		}
	case watch.Error:
		var status metav1.Status
		if utiljson.Unmarshal(event.Object, &status) == nil {
			status.Details = nil // The end of a watch is no proof that an object is gone.
			return event.Type, &status, nil
		}
	}
	return "", nil, unexpectedAnswer(describeAnswer(event.Object), wanted)
}

// Close implements watch.Decoder.
func (d eventDecoder) Close() { _ = d.body.Close() }
