package kube

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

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
	Transient         // could not tell: overload, a restart, a broken connection or a stranger's answer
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
	_, redirected := errors.AsType[*RedirectError](err)
	_, tooLarge := errors.AsType[*TooLargeError](err)
	if redirected || tooLarge {
		return Fatal
	}
	if _, unexpected := errors.AsType[*UnexpectedAnswerError](err); unexpected || isBrokenConnection(err) {
		return Transient
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		// The connection was made, so the failure is in TLS or in the credential plugin.
		return Untrusted
	}
	return Fatal
}

func classifyStatus(err *apierrors.StatusError) Class {
	status := err.Status()
	if IsSchemaError(err) || IsDenial(err) {
		return Fatal
	}
	if refusesPatchType(status) {
		return Unsupported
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

// IsUnreachable reports whether a request failed to connect or timed out.
func IsUnreachable(err error) bool {
	op, isOp := errors.AsType[*net.OpError](err)
	timeout, isNet := errors.AsType[net.Error](err)
	return (isOp && (op.Op == "dial" || op.Op == "proxyconnect")) || (isNet && timeout.Timeout())
}

func isBrokenConnection(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" // crypto/tls reports the peer's alert, such as a rejected certificate, under this name.
	}
	timeout, isNet := errors.AsType[net.Error](err)
	_, isStream := errors.AsType[http2.StreamError](err)
	return isStream || (isNet && timeout.Timeout()) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}

// is404 holds for anyone's 404, whether or not it proves anything.
func is404(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.Status().Code == http.StatusNotFound
}

// IsFromServer reports whether an API server has answered a request with err.
func IsFromServer(err error) bool {
	_, answered := errors.AsType[*apierrors.StatusError](err)
	return answered
}
