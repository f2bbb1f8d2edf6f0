// Package rest presents Argo CD's REST API as a store of Kubernetes objects, so that the lifecycle
// and the waits serve a hub whose Kubernetes API is out of reach.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	// requestTimeout allows for the hub dialling a cluster or a repository before it answers.
	requestTimeout = 90 * time.Second
	maxResponse    = 256 << 20
	sessionPath    = "/api/v1/session"
	// grpcUnknown is the code of an error that Argo CD passes on from elsewhere.
	grpcUnknown = 2
)

// Client is a kube.Store for Applications, ApplicationSets, AppProjects, and the Secrets of
// clusters and repositories.
type Client struct {
	config    Config
	base      string
	namespace string
	http      *retryablehttp.Client

	mu       sync.Mutex
	session  string
	loginErr error
}

// New sends no request.
func New(config Config, namespace string) (*Client, error) {
	base, transport, err := config.dialling()
	if err != nil {
		return nil, err
	}
	return &Client{config: config, base: base, namespace: namespace, http: &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport: transport, Timeout: requestTimeout,
			// A redirect would carry the token, or a body full of credentials, somewhere else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax: 4, RetryWaitMin: 200 * time.Millisecond, RetryWaitMax: 3 * time.Second,
		Backoff: retryablehttp.DefaultBackoff, CheckRetry: shouldRetry, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}}, nil
}

// URL is the server's, with its root path.
func (c *Client) URL() string { return c.base }

// Version is Argo CD's, such as "v2.14.21+abcdef0".
func (c *Client) Version(ctx context.Context) (string, error) {
	answer, err := c.call(ctx, http.MethodGet, "/api/version", nil)
	return kube.String(answer, "Version"), err
}

type onceKey struct{}

// once marks a request that must not take effect twice: a sync, or a login, of which five failures lock the account.
func once(ctx context.Context) context.Context { return context.WithValue(ctx, onceKey{}, true) }

// shouldRetry may repeat any other request, because Argo CD answers a repeated identical create with success.
func shouldRetry(ctx context.Context, resp *http.Response, err error) (bool, error) {
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	repeatable := ctx.Value(onceKey{}) == nil
	if err != nil {
		op, isOp := errors.AsType[*net.OpError](err)
		return (isOp && op.Op == "dial") || (repeatable && kube.Classify(err) == kube.Transient), nil
	}
	return resp.StatusCode == http.StatusTooManyRequests || (repeatable && resp.StatusCode >= 500 && resp.StatusCode != http.StatusNotImplemented), nil
}

// call logs in again, once, when a session has expired.
func (c *Client) call(ctx context.Context, method, path string, body kube.Fields) (kube.Fields, error) {
	token, err := c.token(ctx, "")
	if err != nil {
		return nil, err
	}
	answer, err := c.send(ctx, method, path, token, body)
	if !apierrors.IsUnauthorized(err) || c.config.Token != "" {
		return answer, err
	}
	if token, err = c.token(ctx, token); err != nil {
		return nil, err
	}
	return c.send(ctx, method, path, token, body)
}

func (c *Client) token(ctx context.Context, refused string) (string, error) {
	if c.config.Token != "" {
		return kube.CleanText(c.config.Token), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loginErr != nil || (c.session != "" && c.session != refused) {
		return c.session, c.loginErr
	}
	answer, err := c.send(once(ctx), http.MethodPost, sessionPath, "", kube.Fields{"username": c.config.Username, "password": c.config.Password})
	if apierrors.IsUnauthorized(err) {
		// Kept, and stripped of its class so that no wait tries the password again.
		c.loginErr = fmt.Errorf("logging in to Argo CD as %q: %s; check username and password", c.config.Username, err.Error())
		return "", c.loginErr
	}
	c.session = kube.String(answer, "token")
	return c.session, err
}

func (c *Client) send(ctx context.Context, method, path, token string, body kube.Fields) (kube.Fields, error) {
	var payload []byte
	if body != nil {
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return nil, fmt.Errorf("encoding a request to Argo CD: %w", err)
		}
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	for _, header := range c.config.Headers {
		name, value, _ := strings.Cut(header, ":")
		req.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	// Argo CD wants exactly this, even on a DELETE.
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", kube.FieldManager)
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse))
	if err != nil {
		return nil, fmt.Errorf("reading Argo CD's answer: %w", err)
	}
	return c.interpret(method, resp, text)
}

func (c *Client) interpret(method string, resp *http.Response, text []byte) (kube.Fields, error) {
	var answer kube.Fields
	isJSON := utiljson.Unmarshal(text, &answer) == nil
	code, message := resp.StatusCode, kube.String(answer, "message")
	switch {
	case code == http.StatusOK && isJSON:
		return answer, nil
	case !isJSON && (code < http.StatusUnauthorized || code == http.StatusNotFound || code == http.StatusMethodNotAllowed):
		return nil, fmt.Errorf("%s answers %s and not as Argo CD's API does: check server_addr, plain_text and grpc_web_root_path", c.base, resp.Status)
	case code == http.StatusBadRequest && strings.Contains(message, "spec is different"):
		// The API has no code of its own for "exists".
		code = http.StatusConflict
	case code == http.StatusInternalServerError && method != http.MethodGet && kube.Int(answer, "code") == grpcUnknown:
		code = http.StatusUnprocessableEntity // The hub is up, and could not reach a cluster or a repository.
	}
	status := metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: "Argo CD: " + cmp.Or(message, resp.Status)}
	if code == http.StatusNotFound && message != "" {
		status.Details = &metav1.StatusDetails{Name: resp.Request.URL.Path} // This makes it proof.
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}
