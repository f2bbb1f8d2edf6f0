package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// userAgent starts with git/, by which some hosts tell a Git client from a browser.
const userAgent = "git/terraform-provider-idp"

type httpTransport struct {
	client             *http.Client
	url                string
	username, password string
	quote              func(string) string
}

func newHTTPTransport(c Config, at address) (transport, error) {
	roots, err := c.roots()
	if err != nil {
		return nil, err
	}
	base, err := url.Parse(c.URL)
	if err != nil {
		return nil, err
	}
	base.User = nil
	return &httpTransport{
		url: strings.TrimRight(base.String(), "/"), quote: c.quote,
		// Hosts that take a token as the password want some user name, and most accept any.
		username: cmp.Or(c.Username, at.user, "git"), password: c.Password,
		client: &http.Client{CheckRedirect: checkRedirect, Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: dial, IdleConnTimeout: maxSilence / 2,
			TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		}},
	}, nil
}

// checkRedirect follows a repository that has moved within its server, and takes the credential nowhere else.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	if first.Method != http.MethodGet || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host || len(via) > 5 {
		return http.ErrUseLastResponse
	}
	return nil
}

func (t *httpTransport) open(ctx context.Context, service string) (session, error) {
	s := &httpSession{httpTransport: t, service: service}
	if err := s.do(ctx, http.MethodGet, t.url+"/info/refs?service="+service, nil, "advertisement"); err != nil {
		return nil, s.close(err)
	}
	return s, nil
}

type httpSession struct {
	*httpTransport
	service  string
	response *http.Response
}

func (s *httpSession) advertisement() io.Reader { return s.response.Body }

func (s *httpSession) send(ctx context.Context, request []byte) (io.Reader, error) {
	// The refs may have come through a redirect, and the request goes where they came from.
	target := s.response.Request.URL.JoinPath("..", "..", s.service)
	target.RawQuery = ""
	_ = s.close(nil)
	if err := s.do(ctx, http.MethodPost, target.String(), request, "result"); err != nil {
		return nil, err
	}
	return s.response.Body, nil
}

func (s *httpSession) close(failure error) error {
	if s.response != nil {
		if failure == nil {
			// A connection is used again only if its response was read to the end.
			_, _ = io.CopyN(io.Discard, s.response.Body, maxQuoted)
		}
		_ = s.response.Body.Close()
	}
	return failure
}

func (s *httpSession) do(ctx context.Context, method, target string, body []byte, answer string) error {
	req, err := http.NewRequestWithContext(ctx, method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	contentType := "application/x-" + s.service + "-" + answer
	req.Header.Set("User-Agent", userAgent)
	req.Header.Set("Cache-Control", "no-cache")
	if method == http.MethodPost {
		req.Header.Set("Content-Type", "application/x-"+s.service+"-request")
		req.Header.Set("Accept", contentType)
	}
	if s.password != "" {
		req.SetBasicAuth(s.username, s.password)
	}
	if s.response, err = s.client.Do(req); err != nil { //nolint:bodyclose // The session's close does it.
		return connectionError(err)
	}
	if s.response.StatusCode != http.StatusOK {
		return s.refusal()
	}
	if !strings.HasPrefix(s.response.Header.Get("Content-Type"), contentType) {
		return transientError{errors.New("the answer is not Git's, and may be a sign-in page or a proxy's: " +
			"check that repo_url is the URL that git clone takes")}
	}
	return nil
}

func connectionError(err error) error {
	// The URL that it quotes may be a redirect's, with a token in the query.
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return fmt.Errorf("%w: check the host in repo_url, and if a private CA signs for it, give that in ca_certificate", err)
	}
	return transientError{err}
}

func (s *httpSession) refusal() error {
	code := s.response.StatusCode
	said := fmt.Sprintf("the server answered %d %s", code, http.StatusText(code))
	if body, _ := io.ReadAll(io.LimitReader(s.response.Body, maxQuoted)); len(bytes.TrimSpace(body)) > 0 && !kube.IsWebPage(body) {
		said += " (" + s.quote(string(body)) + ")"
	}
	location, err := s.response.Location()
	switch {
	case code/100 == 3 && err == nil:
		moved := url.URL{Scheme: location.Scheme, Host: location.Host, Path: strings.TrimSuffix(location.Path, "/info/refs")}
		return fmt.Errorf("the server redirects to %s, where no credential is sent: if the repository has moved, put that in repo_url",
			s.quote(moved.String()))
	case code == http.StatusUnauthorized && s.password == "":
		return fmt.Errorf("%s: give username and password", said)
	case code == http.StatusUnauthorized:
		return fmt.Errorf("%s: check username and password, and whether the token has expired", said)
	case code == http.StatusForbidden && s.service == receivePack:
		return fmt.Errorf("%s: give a credential that may push to the repository", said)
	case code == http.StatusForbidden || code == http.StatusNotFound:
		return fmt.Errorf("%s: check repo_url, and that the credential may read the repository", said)
	case code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout:
		return transientError{errors.New(said)}
	}
	return errors.New(said)
}
