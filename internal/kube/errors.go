package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Class is what an error means to a caller that has to choose between waiting and giving up.
type Class int

// The classes of error.
const (
	OK          Class = iota
	Fatal             // trying again cannot help
	Gone              // the API server itself says that the object does not exist
	NotYet            // the kind, or the cluster, does not exist yet
	Transient         // overload, a restart or a broken connection
	Untrusted         // one side does not accept the other's credential or certificate
	Forbidden         // the identity lacks a permission
	Conflict          // another writer came first
	Unsupported       // the API lacks the verb or the patch type
)

// NotYetError says that something a request needs may still come to exist.
type NotYetError struct{ Reason string }

func (e *NotYetError) Error() string { return e.Reason }

// NotYetf formats a NotYetError.
func NotYetf(format string, args ...any) error {
	return &NotYetError{Reason: fmt.Sprintf(format, args...)}
}

// Classify sorts an error from a Store.
func Classify(err error) Class {
	if err == nil {
		return OK
	}
	if _, ok := errors.AsType[*NotYetError](err); ok {
		return NotYet
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return classifyStatus(status)
	}
	if isBrokenConnection(err) {
		return Transient
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		// The network worked, which leaves TLS and the credential plugin.
		return Untrusted
	}
	return Fatal
}

func classifyStatus(err *apierrors.StatusError) Class {
	status := err.Status()
	if IsSchemaError(err) || IsDenial(err) {
		return Fatal
	}
	switch status.Code {
	case http.StatusNotFound:
		// A proxy or a router answers 404 too, and that proves nothing about the object.
		if apierrors.IsUnexpectedServerError(err) || status.Details == nil || status.Details.Name == "" {
			return Transient
		}
		return Gone
	case http.StatusUnauthorized:
		return Untrusted
	case http.StatusForbidden:
		return Forbidden
	case http.StatusConflict:
		return Conflict
	case http.StatusMethodNotAllowed, http.StatusUnsupportedMediaType, http.StatusNotImplemented:
		return Unsupported
	case http.StatusRequestTimeout, http.StatusGone, http.StatusTooManyRequests:
		return Transient
	}
	if status.Code >= http.StatusInternalServerError {
		return Transient
	}
	return Fatal
}

// IsUnreachable reports whether a request got no sign of life from a server.
func IsUnreachable(err error) bool {
	op, isOp := errors.AsType[*net.OpError](err)
	timeout, isNet := errors.AsType[net.Error](err)
	return (isOp && (op.Op == "dial" || op.Op == "proxyconnect")) || (isNet && timeout.Timeout())
}

func isBrokenConnection(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // a TLS alert
	}
	timeout, isNet := errors.AsType[net.Error](err)
	_, isStream := errors.AsType[http2.StreamError](err)
	return isStream || (isNet && timeout.Timeout()) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// Backoff doubles a pause from 200 ms up to 3 s. Its zero value is ready to use.
type Backoff struct{ last time.Duration }

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, 200*time.Millisecond), 3*time.Second)
	return b.last
}

// Sleep takes the next pause and reports whether ctx is still alive after it.
func (b *Backoff) Sleep(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(b.Next()):
		return true
	}
}
