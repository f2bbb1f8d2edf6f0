package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
)

// TokenSource gives a bearer token that may change from one request to the next.
type TokenSource interface {
	Bearer(ctx context.Context) (string, error)
	// Refused reports that the server answered this token with a 401, so that Bearer does not return it again.
	Refused(token string)
}

// tokenFile is read for every request. client-go would keep a revoked token for a minute.
type tokenFile string

func (path tokenFile) Bearer(context.Context) (string, error) {
	token, err := readFile(string(path))
	if err != nil {
		return "", fmt.Errorf("reading token_file: %w", err)
	}
	return CleanText(string(token)), nil
}

func (tokenFile) Refused(string) {}

type bearerTransport struct {
	tokens TokenSource
	next   http.RoundTripper
}

func (t bearerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := t.tokens.Bearer(req.Context())
	if err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := t.next.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusUnauthorized {
		t.tokens.Refused(token)
	}
	return resp, err
}

// headerProbe ends a request before it is sent, and keeps its Authorization header.
type headerProbe struct{ authorization string }

var errProbed = errors.New("probed")

func (p *headerProbe) RoundTrip(req *http.Request) (*http.Response, error) {
	p.authorization = req.Header.Get("Authorization")
	return nil, errProbed
}

// CurrentToken returns the bearer token that config would send now, or "". It may run a credential plugin.
func CurrentToken(ctx context.Context, config *rest.Config) (string, error) {
	var probe headerProbe
	wrapped, err := rest.HTTPWrappersForConfig(config, &probe)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, config.Host, nil)
	if err != nil {
		return "", err
	}
	if _, err := (pluginTransport{config.ExecProvider, wrapped}).RoundTrip(req); !errors.Is(err, errProbed) { //nolint:bodyclose // The probe returns no response.
		return "", err
	}
	if token, isBearer := strings.CutPrefix(probe.authorization, "Bearer "); isBearer {
		return token, nil
	}
	return "", nil
}
