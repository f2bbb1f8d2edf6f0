package kubetest

import (
	"cmp"
	"context"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// change is one write. before is nil for a creation, and after is nil for a removal.
type change struct {
	version       int
	at            time.Time
	before, after *kube.Object
}

func (s *Store) publish(c change) {
	c.at = time.Now()
	s.history = append(s.history, c)
	close(s.changed)
	s.changed = make(chan struct{})
}

// Watch implements kube.Store. It needs the version of a list or of an event.
func (s *Store) Watch(ctx context.Context, query kube.Query, resourceVersion string) (watch.Interface, error) {
	var matches func(*kube.Object) bool
	var since int
	err := s.handle(ctx, queryRequest(Watch, query), func() (err error) {
		if s.NoWatch {
			return apierrors.NewMethodNotSupported(resourceOf(query.Named("", "")), "watch")
		}
		if since, err = strconv.Atoi(resourceVersion); err != nil {
			return apierrors.NewBadRequest("invalid resource version: " + resourceVersion)
		}
		matches, err = s.matcher(query)
		return err
	})
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	w := stream{events: make(chan watch.Event), stop: stop}
	go func() {
		defer close(w.events)
		for position := 0; ; position++ {
			c, ok := s.awaitChange(ctx, position)
			if !ok {
				return
			}
			if c.version <= since {
				continue
			}
			if event, ok := c.event(query.Type, matches); ok && !w.send(ctx, event, c.at.Add(s.WatchLag+s.WatchLagOf[query.Kind])) {
				return
			}
		}
	}()
	return w, nil
}

func (s *Store) awaitChange(ctx context.Context, position int) (change, bool) {
	for {
		s.mu.Lock()
		history := s.history
		changed := s.changed
		s.mu.Unlock()
		if position < len(history) {
			return history[position], true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return change{}, false
		}
	}
}

// event reports an object that enters or leaves a selection as added or deleted.
func (c change) event(t kube.Type, matches func(*kube.Object) bool) (watch.Event, bool) {
	matched := c.before != nil && matches(c.before)
	stillMatches := c.after != nil && matches(c.after)
	switch {
	case matched && stillMatches:
		return watch.Event{Type: watch.Modified, Object: inVersion(c.after, t)}, true
	case stillMatches:
		return watch.Event{Type: watch.Added, Object: inVersion(c.after, t)}, true
	case matched:
		last := inVersion(c.before, t)
		last.SetResourceVersion(strconv.Itoa(c.version))
		return watch.Event{Type: watch.Deleted, Object: last}, true
	}
	return watch.Event{}, false
}

type stream struct {
	events chan watch.Event
	stop   context.CancelFunc
}

func (w stream) Stop()                          { w.stop() }
func (w stream) ResultChan() <-chan watch.Event { return w.events }

func (w stream) send(ctx context.Context, event watch.Event, due time.Time) bool {
	select {
	case <-time.After(time.Until(due)):
	case <-ctx.Done():
		return false
	}
	select {
	case w.events <- event:
		return true
	case <-ctx.Done():
		return false
	}
}

func (s *Store) matcher(query kube.Query) (func(*kube.Object) bool, error) {
	kind, err := s.kind(query.Type)
	if err != nil {
		return nil, err
	}
	byLabel, err := labels.Parse(query.Labels)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	byField, err := fields.ParseSelector(query.Fields)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	for _, requirement := range byField.Requirements() {
		if !selectableFields(query.Named("", "").New()).Has(requirement.Field) {
			return nil, apierrors.NewBadRequest("field label not supported: " + requirement.Field)
		}
	}
	return func(obj *kube.Object) bool {
		return obj.GroupVersionKind().GroupKind() == query.GroupKind() &&
			(kind.ClusterScoped || query.Namespace == "" || query.Namespace == obj.GetNamespace()) &&
			byLabel.Matches(labels.Set(obj.GetLabels())) && byField.Matches(selectableFields(obj))
	}, nil
}

func selectableFields(obj *kube.Object) fields.Set {
	set := fields.Set{"metadata.name": obj.GetName(), "metadata.namespace": obj.GetNamespace()}
	switch obj.GetKind() {
	case "Secret":
		set["type"] = secretType(obj)
	case "Event":
		set["type"] = kube.String(obj.Object, "type")
		set["reason"] = kube.String(obj.Object, "reason")
		for _, name := range []string{"kind", "namespace", "name", "uid"} {
			set["involvedObject."+name] = kube.String(obj.Object, "involvedObject", name)
		}
	}
	return set
}

func byNamespaceAndName(a, b *kube.Object) int {
	return cmp.Compare(a.GetNamespace()+"/"+a.GetName(), b.GetNamespace()+"/"+b.GetName())
}
