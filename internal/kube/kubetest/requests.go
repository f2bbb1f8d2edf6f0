package kubetest

import (
	"context"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Verb is a method of kube.Store.
type Verb string

// The verbs. Review is Allowed, and Discover is any method of kube.Discovery.
const (
	Get      Verb = "get"
	List     Verb = "list"
	Watch    Verb = "watch"
	Create   Verb = "create"
	Apply    Verb = "apply"
	Patch    Verb = "patch"
	Delete   Verb = "delete"
	DryRun   Verb = "dry-run"
	Review   Verb = "review"
	Discover Verb = "discover"
)

// Errors for hooks to return, one for each class that a Store does not produce by itself.
var (
	ErrUnavailable  error = apierrors.NewServiceUnavailable("the server is restarting")
	ErrUnauthorized error = apierrors.NewUnauthorized("the token has expired")
	ErrForbidden    error = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("the user lacks a permission"))
	ErrDenied       error = apierrors.NewBadRequest(`admission webhook "policy.example.com" denied the request`)
)

var errNoApply = apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, "patch", schema.GroupResource{}, "", "", 0, false)

// Request is one call of a kube.Store method.
type Request struct {
	Verb Verb
	// Ref has no name in a list or a watch.
	kube.Ref
	// Labels and Fields are the selectors of a list or a watch.
	Labels, Fields string
	// Body is the object or the patch that was sent.
	Body kube.Fields
}

// String gives, for example, "patch Secret default/token".
func (r Request) String() string { return string(r.Verb) + " " + r.Ref.String() }

func objectRequest(verb Verb, obj *kube.Object) Request {
	return Request{Verb: verb, Ref: kube.RefOf(obj), Body: overWire(obj.Object)}
}

func queryRequest(verb Verb, query kube.Query) Request {
	return Request{Verb: verb, Ref: query.Named(query.Namespace, ""), Labels: query.Labels, Fields: query.Fields}
}

// Match selects requests. Each empty field matches everything.
type Match struct {
	Verbs      []Verb
	Kind, Name string
}

// Verbs matches the requests that have one of these verbs.
func Verbs(verbs ...Verb) Match { return Match{Verbs: verbs} }

// Writes matches the requests that can change an object.
func Writes() Match { return Verbs(Create, Apply, Patch, Delete) }

// Of narrows a Match to one kind.
func (m Match) Of(kind string) Match {
	m.Kind = kind
	return m
}

// Named narrows a Match to one name.
func (m Match) Named(name string) Match {
	m.Name = name
	return m
}

func (m Match) matches(r Request) bool {
	return (len(m.Verbs) == 0 || slices.Contains(m.Verbs, r.Verb)) &&
		(m.Kind == "" || m.Kind == r.Kind) &&
		(m.Name == "" || m.Name == r.Name)
}

// Requests returns the matching requests in order, failed ones included.
func (s *Store) Requests(match Match) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !match.matches(r) })
}

// Log returns the matching requests as text, and nil if there are none.
func (s *Store) Log(match Match) []string {
	var lines []string
	for _, request := range s.Requests(match) {
		lines = append(lines, request.String())
	}
	return lines
}

// ClearLog forgets the requests so far.
func (s *Store) ClearLog() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// Hook observes or fails requests. The test fails if a hook never runs, as its case was then not tested.
type Hook struct {
	store *Store
	match Match
	after bool
	run   func(Request) error
	// These are guarded by store.mu.
	once, removed, ran bool
}

// Before calls run ahead of each matching request. An error fails the request, which then has no effect.
// run may use the Store, for example to let another writer win a race.
func (s *Store) Before(match Match, run func(Request) error) *Hook {
	return s.addHook(&Hook{match: match, run: run})
}

// After calls run once a matching request has succeeded. An error replaces the answer, as when a reply is lost.
func (s *Store) After(match Match, run func(Request) error) *Hook {
	return s.addHook(&Hook{match: match, run: run, after: true})
}

// Fail refuses each matching request.
func (s *Store) Fail(match Match, err error) *Hook {
	return s.Before(match, func(Request) error { return err })
}

// Once limits the hook to its first request.
func (h *Hook) Once() *Hook {
	h.store.mu.Lock()
	defer h.store.mu.Unlock()
	h.once = true
	return h
}

// Remove ends the hook.
func (h *Hook) Remove() {
	h.store.mu.Lock()
	defer h.store.mu.Unlock()
	h.removed = true
}

func (s *Store) addHook(hook *Hook) *Hook {
	s.mu.Lock()
	defer s.mu.Unlock()
	hook.store = s
	s.hooks = append(s.hooks, hook)
	s.t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !hook.ran {
			s.t.Errorf("no request matched the hook for %+v", hook.match)
		}
	})
	return hook
}

// handle logs a request, and calls do under the lock, between the hooks.
func (s *Store) handle(ctx context.Context, request Request, do func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	hooks := slices.Clone(s.hooks)
	s.mu.Unlock()

	if err := runHooks(hooks, request, false); err != nil {
		return err
	}
	if err := s.locked(do); err != nil {
		return err
	}
	return runHooks(hooks, request, true)
}

func (s *Store) locked(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return do()
}

func runHooks(hooks []*Hook, request Request, after bool) error {
	for _, hook := range hooks {
		if hook.after != after || !hook.match.matches(request) || !hook.take() {
			continue
		}
		if err := hook.run(request); err != nil {
			return err
		}
	}
	return nil
}

// take reports whether the hook is still active, and records that it runs.
func (h *Hook) take() bool {
	h.store.mu.Lock()
	defer h.store.mu.Unlock()
	if h.removed || (h.once && h.ran) {
		return false
	}
	h.ran = true
	return true
}
