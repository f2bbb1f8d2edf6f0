// Package rest presents Argo CD's REST API as a store of Kubernetes objects, so that the lifecycle
// and the waits serve a hub whose Kubernetes API is out of reach.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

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
	http      *kube.HTTPClient

	mu       sync.Mutex
	session  string
	loginErr error
}

// New returns a client for the Argo CD that runs in namespace. It sends no request.
func New(config Config, namespace string) (*Client, error) {
	base, transport, err := config.endpoint()
	if err != nil {
		return nil, err
	}
	return &Client{config: config, base: base, namespace: namespace, http: kube.NewHTTPClient(transport, requestTimeout)}, nil
}

// URL returns the server's address, with its root path.
func (c *Client) URL() string { return c.base }

// Version returns Argo CD's version, such as "v2.14.21+abcdef0".
func (c *Client) Version(ctx context.Context) (string, error) {
	answer, err := c.call(ctx, http.MethodGet, "/api/version", nil)
	return kube.String(answer, "Version"), err
}

// call sends an authenticated request, and logs in again once if the session has expired. Retries
// are safe for a create too, because Argo CD answers an identical second create with success.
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

// token returns the configured token or the current session. It logs in if there is no session, or
// if the session is the one that the server has just refused.
func (c *Client) token(ctx context.Context, refused string) (string, error) {
	if c.config.Token != "" {
		return kube.CleanText(c.config.Token), nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loginErr != nil || (c.session != "" && c.session != refused) {
		return c.session, c.loginErr
	}
	credentials := kube.Fields{"username": c.config.Username, "password": c.config.Password}
	// Five failed logins lock the account, so a login is not repeated.
	answer, err := c.send(kube.AtMostOnce(ctx), http.MethodPost, sessionPath, "", credentials)
	if apierrors.IsUnauthorized(err) {
		// The error is remembered, and does not wrap the 401, so that no caller tries the wrong password again.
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
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	for _, header := range c.config.Headers {
		name, value, _ := strings.Cut(header, ":")
		req.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	// Argo CD answers 415 to any other content type, even on a DELETE.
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

// interpret decodes a response. It turns a failure into the error that a Kubernetes API would give, for kube.Classify.
func (c *Client) interpret(method string, resp *http.Response, text []byte) (kube.Fields, error) {
	var answer kube.Fields
	isJSON := utiljson.Unmarshal(text, &answer) == nil
	code := resp.StatusCode
	message := kube.String(answer, "message")
	switch {
	case code == http.StatusOK && isJSON:
		return answer, nil
	case !isJSON && (code < http.StatusUnauthorized || code == http.StatusNotFound || code == http.StatusMethodNotAllowed):
		return nil, fmt.Errorf("%s answers %s and not as Argo CD's API does: "+
			"check server_addr, plain_text and grpc_web_root_path", c.base, resp.Status)
	case code == http.StatusBadRequest && strings.Contains(message, "spec is different"):
		// Argo CD answers 400, not 409, to a create of an object that exists.
		code = http.StatusConflict
	case code == http.StatusInternalServerError && method != http.MethodGet && kube.Int(answer, "code") == grpcUnknown:
		// Argo CD itself is up, but could not reach the cluster or repository in the request. Waiting will not fix that.
		code = http.StatusUnprocessableEntity
	}
	status := metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: "Argo CD: " + cmp.Or(message, resp.Status)}
	if code == http.StatusNotFound && message != "" {
		// kube.Classify takes a 404 as proof that an object is gone only if the details name one.
		status.Details = &metav1.StatusDetails{Name: resp.Request.URL.Path}
	}
	return nil, &apierrors.StatusError{ErrStatus: status}
}
