// Package rest presents Argo CD's REST API as a store of Kubernetes objects, so that the lifecycle
// and the waits serve a hub whose Kubernetes API is out of reach.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	// requestTimeout allows for the hub dialling a cluster or a repository before it answers.
	requestTimeout = 90 * time.Second
	sessionPath    = "/api/v1/session"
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

	// servers maps the name of a cluster's Secret to its URL, for each cluster seen so far.
	servers sync.Map
	// repositoryPaths maps the Secret name of each repository seen so far to the path that reads it alone.
	repositoryPaths sync.Map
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
	version := kube.String(answer, "Version")
	if err == nil && version == "" {
		err = c.unexpected("its version")
	}
	return version, err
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
	if err == nil && c.session == "" {
		err = c.unexpected("a session")
	}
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
		req.Header.Add(splitHeader(header))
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
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("reading Argo CD's answer: %w", err)
	}
	answer, err := c.interpret(method, resp, text)
	if err != nil {
		return nil, kube.HideSecrets(err, c.secretsOf(token, body))
	}
	return answer, nil
}

// credentialFields are those that hold a secret in the request for a session, a cluster or a repository.
var credentialFields = []string{
	"password", "bearerToken", "config", "sshPrivateKey", "tlsClientCertKey", "githubAppPrivateKey", "gcpServiceAccountKey", "proxy",
}

// secretsOf lists what an error must not echo of a request.
func (c *Client) secretsOf(token string, body kube.Fields) []string {
	secrets := []string{token}
	for _, header := range c.config.Headers {
		_, value := splitHeader(header)
		secrets = append(secrets, value)
	}
	for _, field := range credentialFields {
		switch value := body[field].(type) {
		case string:
			secrets = append(secrets, value)
		case json.RawMessage:
			var nested any
			_ = json.Unmarshal(value, &nested) // It was valid when the request was encoded.
			secrets = append(secrets, string(value))
			secrets = append(secrets, stringsIn(nested)...)
		}
	}
	return secrets
}

// stringsIn lists the strings in nested JSON objects. It leaves out lists, which hold the arguments of a credential plugin.
func stringsIn(value any) []string {
	if text, isText := value.(string); isText {
		return []string{text}
	}
	var found []string
	fields, _ := value.(kube.Fields)
	for _, nested := range fields {
		found = append(found, stringsIn(nested)...)
	}
	return found
}
