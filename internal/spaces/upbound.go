package spaces

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/transport"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// DefaultAuthURL is where Upbound exchanges tokens.
const DefaultAuthURL = "https://auth.upbound.io"

const (
	exchangePath    = "/apis/tokenexchange.upbound.io/v1alpha1/orgscopedtokens"
	exchangeTimeout = 20 * time.Second
)

// Upbound is how to reach a Space in Upbound Cloud.
type Upbound struct {
	Host, Organization, Token string
	CACertificate             string
	// AuthURL replaces DefaultAuthURL. If it is set, its certificate is also checked against CACertificate.
	AuthURL string
}

// Connection returns a connection that exchanges Token for short-lived access tokens. It sends no request.
func (u Upbound) Connection() (kube.Connection, error) {
	u.Token = kube.CleanText(u.Token)
	if u.Token == "" {
		return kube.Connection{}, errors.New("it has no Upbound token: set token or UP_TOKEN")
	}
	base, err := kube.CleanServer(cmp.Or(u.AuthURL, DefaultAuthURL))
	if err != nil {
		return kube.Connection{}, err
	}
	var tls transport.TLSConfig
	if u.AuthURL != "" && u.CACertificate != "" {
		if tls.CAData, err = kube.CleanPEM("ca_certificate", u.CACertificate); err != nil {
			return kube.Connection{}, err
		}
	}
	roundTripper, err := transport.New(&transport.Config{TLS: tls})
	if err != nil {
		return kube.Connection{}, fmt.Errorf("setting up TLS: %w", err)
	}
	tokens := &exchange{Upbound: u, url: base + exchangePath, client: kube.NewHTTPClient(roundTripper, exchangeTimeout)}
	return kube.Connection{Host: u.Host, CACertificate: u.CACertificate, Tokens: tokens}, nil
}

// Account is who the provider is in Upbound Cloud.
func (u Upbound) Account() *clusters.CloudAccount {
	return &clusters.CloudAccount{Organization: u.Organization, Token: u.Token, Exchange: func(token string) (kube.TokenSource, error) {
		other := u
		other.Token = token
		connection, err := other.Connection()
		return connection.Tokens, err
	}}
}

// exchange is a kube.TokenSource. Upbound gives no refresh token, so renewing is exchanging again.
type exchange struct {
	Upbound
	url    string
	client *kube.HTTPClient

	mu      sync.Mutex
	current string
	renewAt time.Time
}

func (e *exchange) Bearer(ctx context.Context) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current != "" && time.Now().Before(e.renewAt) {
		return e.current, nil
	}
	asked := time.Now()
	token, lifetime, err := e.request(ctx)
	if err != nil {
		return "", fmt.Errorf("exchanging the Upbound token for organization %q: %w", e.Organization, err)
	}
	// Renewing early leaves time for clock skew and for a request in flight.
	e.renewAt = asked.Add(lifetime * 2 / 3)
	e.current = token
	return token, nil
}

func (e *exchange) Refused(token string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current == token {
		e.current = ""
	}
}

func (e *exchange) request(ctx context.Context) (token string, lifetime time.Duration, err error) {
	form := url.Values{
		"grant_type":         {"urn:ietf:params:oauth:grant-type:token-exchange"},
		"subject_token":      {e.Token},
		"subject_token_type": {"urn:ietf:params:oauth:token-type:id_token"},
		"audience":           {"upbound:spaces:api", "upbound:spaces:controlplanes"},
		"scope":              {"upbound:org:" + e.Organization},
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, strings.NewReader(form.Encode()))
	if err != nil {
		return "", 0, err
	}
	req.Header.Set("Authorization", "Bearer "+e.Token)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := e.client.Do(req)
	if err != nil {
		return "", 0, err
	}
	defer resp.Body.Close()
	var answer struct {
		AccessToken string `json:"access_token"`
		ExpiresIn   int    `json:"expires_in"`
		Detail      string `json:"detail"`
	}
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&answer) // An error's body need not be JSON.
	refusal := strings.TrimSpace(resp.Status + " " + kube.HideSecretsIn(answer.Detail, []string{e.Token}))
	switch {
	case resp.StatusCode >= http.StatusInternalServerError, resp.StatusCode == http.StatusTooManyRequests:
		unavailable := apierrors.NewServiceUnavailable(refusal)
		if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); err == nil {
			unavailable.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
		}
		return "", 0, unavailable
	case resp.StatusCode >= http.StatusBadRequest:
		return "", 0, fmt.Errorf("%s; check the token, and that it belongs to the organization", refusal)
	case answer.AccessToken == "":
		return "", 0, &kube.UnexpectedAnswerError{Reason: "the answer holds no access token; check auth_url"}
	}
	return answer.AccessToken, time.Duration(cmp.Or(answer.ExpiresIn, 60)) * time.Second, nil
}
