package kube

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// The limits on what a server may send, after decompression. The authentication guide states them.
const (
	// maxObjectBytes applies to one object, one event of a watch and one discovery document. etcd stores 1.5 MiB by default.
	maxObjectBytes = 32 << 20
	// maxListBytes applies to one response that holds a list, and maxPagedBytes to all pages of a list together.
	maxListBytes  = 256 << 20
	maxPagedBytes = 512 << 20
	// maxSmallPageBytes applies to a page of a list that the provider can do without.
	maxSmallPageBytes = 8 << 20
	// maxErrorBytes is where the body of an error is cut off.
	maxErrorBytes = 4 << 20
)

// responseShape is what a request expects, which decides how large and how slow the response may be.
type responseShape int

const (
	oneObject responseShape = iota
	manyObjects
	smallPage
	eventStream
)

type responseShapeKey struct{}

// ExpectingList gives a request the size limit of a list, in place of that of one object.
func ExpectingList(ctx context.Context) context.Context { return expecting(ctx, manyObjects) }

func expecting(ctx context.Context, shape responseShape) context.Context {
	return context.WithValue(ctx, responseShapeKey{}, shape)
}

func expectedShape(ctx context.Context) responseShape {
	shape, _ := ctx.Value(responseShapeKey{}).(responseShape)
	return shape
}

// RedirectError says that a server answered with a redirect. None is followed, because that would
// send the credential, or a body that holds secrets, to an address that nobody configured.
type RedirectError struct {
	Code int
	// Target lacks the URL's user, query and fragment, where a sign-in page keeps its tokens.
	Target string
}

func (e *RedirectError) Error() string {
	return fmt.Sprintf("the server answered %d, a redirect to %q, and the provider follows no redirect: "+
		"give the connection the API's final address, or let API requests past the sign-in page in front of it", e.Code, e.Target)
}

// TooLargeError says that a response or a document is larger than the provider accepts.
type TooLargeError struct {
	What     string
	Limit    int64
	NextStep string
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("%s is larger than the limit of %d MiB: %s", e.What, e.Limit>>20, e.NextStep)
}

func responseTooLarge(limit int64) error {
	return &TooLargeError{What: "the server's answer", Limit: limit, NextStep: "check that the connection's address leads to the API itself"}
}

// guardedTransport is under every client of the provider. It refuses redirects, limits the size of
// responses, and removes the request's credential from an error that echoes it.
type guardedTransport struct{ next http.RoundTripper }

func (t guardedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	switch shape := expectedShape(req.Context()); {
	case resp.StatusCode >= http.StatusBadRequest:
		defer resp.Body.Close()
		body, err := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
		if err != nil {
			return nil, err
		}
		failure := *resp
		failure.Body = io.NopCloser(bytes.NewReader(hideAuthorization(body, req)))
		return &failure, nil
	case resp.StatusCode >= http.StatusMultipleChoices:
		defer resp.Body.Close()
		return nil, &RedirectError{Code: resp.StatusCode, Target: redirectTarget(req, resp)}
	case shape == oneObject:
		resp.Body = limitBody(resp.Body, maxObjectBytes)
	case shape == manyObjects:
		resp.Body = limitBody(resp.Body, maxListBytes)
	case shape == smallPage:
		resp.Body = limitBody(resp.Body, maxSmallPageBytes)
	}
	return resp, nil
}

func redirectTarget(req *http.Request, resp *http.Response) string {
	location, err := req.URL.Parse(resp.Header.Get("Location"))
	if err != nil {
		return ""
	}
	target := url.URL{Scheme: location.Scheme, Host: location.Host, Path: location.Path}
	return string(hideAuthorization([]byte(target.String()), req))
}

// limitedBody fails once more than limit bytes have been read. io.LimitReader would end in silence.
type limitedBody struct {
	io.ReadCloser
	limit, read int64
}

func limitBody(body io.ReadCloser, limit int64) *limitedBody {
	return &limitedBody{ReadCloser: body, limit: limit}
}

func (b *limitedBody) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	b.read += int64(n)
	if b.read > b.limit {
		return 0, responseTooLarge(b.limit)
	}
	return n, err
}
