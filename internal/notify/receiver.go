package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/transport"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	attemptTimeout = 5 * time.Second
	// eventTimeout also bounds the pause that a Retry-After asks for.
	eventTimeout = 15 * time.Second
	// maxAnswerBytes is how much of an answer is read, so that its connection can be used again.
	maxAnswerBytes = 64 << 10
)

// Config is the notify block. The URL counts as a credential, as that of a webhook often is one, so no error quotes it.
type Config struct{ URL, Token, CACertificate string }

// CheckURL accepts the address of a receiver.
func CheckURL(address string) error {
	parsed, err := url.Parse(kube.CleanText(address))
	switch {
	case err != nil || parsed.Hostname() == "" || (parsed.Scheme != "https" && parsed.Scheme != "http"):
		return errors.New("url must be an https:// or http:// URL, such as https://events.example.com/terraform")
	case parsed.User != nil:
		return errors.New("url must not hold a user name or password: give the credential as token")
	}
	return nil
}

// CheckToken accepts what can be sent in a header.
func CheckToken(token string) error {
	if !httpguts.ValidHeaderFieldValue(kube.CleanText(token)) {
		return errors.New("token has a line break or a control character inside it: give the token alone")
	}
	return nil
}

// Receiver is where events go.
type Receiver struct {
	url, token string
	client     *kube.HTTPClient
}

// NewReceiver sends no request.
func NewReceiver(config Config) (*Receiver, error) {
	err := errors.Join(CheckURL(config.URL), CheckToken(config.Token))
	// Naming the protocols gets a transport of its own, which keeps enough idle connections for all senders.
	tls := transport.TLSConfig{NextProtos: []string{"h2", "http/1.1"}}
	if err == nil && config.CACertificate != "" {
		tls.CAData, err = kube.CleanPEM("ca_certificate", config.CACertificate)
	}
	if err != nil {
		return nil, err
	}
	roundTripper, err := transport.New(&transport.Config{TLS: tls})
	if err != nil {
		return nil, fmt.Errorf("setting up TLS: %w", err)
	}
	return newReceiver(config, roundTripper), nil
}

func newReceiver(config Config, roundTripper http.RoundTripper) *Receiver {
	return &Receiver{url: kube.CleanText(config.URL), token: kube.CleanText(config.Token), client: kube.NewHTTPClient(roundTripper, attemptTimeout)}
}

// post uses the structured mode of the HTTP binding, so a receiver that knows nothing of CloudEvents has it all in the body.
// A retry has the same id, by which the receiver can tell a duplicate.
func (r *Receiver) post(ctx context.Context, e event) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), eventTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, &body)
	if err != nil {
		return withoutURL(err)
	}
	req.Header.Set("Content-Type", "application/cloudevents+json; charset=utf-8")
	if r.token != "" {
		req.Header.Set("Authorization", "Bearer "+r.token)
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return withoutURL(err)
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, maxAnswerBytes) // Only the status counts.
	if resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("the receiver answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return nil
}

// withoutURL also leaves out where a redirect leads, which usually repeats the URL's path.
func withoutURL(err error) error {
	if redirect, ok := errors.AsType[*kube.RedirectError](err); ok {
		return fmt.Errorf("the receiver answered %d, and the provider follows no redirect: give url the final address", redirect.Code)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
