package sandbox

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CloudOrganization is the only one that the Cloud stand-in knows.
const CloudOrganization = "acme"

// Cloud shows the Spaces stand-in as Upbound Cloud would: behind a token exchange, with no watch,
// no server-side apply and no readable Secrets. One URL serves the exchange, the Space and its planes.
type Cloud struct {
	URL string
	// Token is the long-lived one to exchange.
	Token string
	// RobotToken is a second one, for Argo CD.
	RobotToken string
	// Exchanges counts the tokens given out, and Expired the requests that came with an old one.
	Exchanges, Expired atomic.Int32
	// Leeway is how long after its expiry a token is still accepted. Set it before the first request.
	Leeway time.Duration

	spaces   *Spaces
	lifetime time.Duration
	issued   sync.Map
}

// StartCloud gives out tokens that last for lifetime.
func (sp *Spaces) StartCloud(lifetime time.Duration) *Cloud {
	c := &Cloud{Token: newToken(), spaces: sp, lifetime: lifetime}
	// The stand-in for the up program hands a robot token on as it is.
	c.RobotToken = newToken()
	c.issued.Store(c.RobotToken, time.Now().Add(24*time.Hour))
	mux := http.NewServeMux()
	mux.HandleFunc("POST /apis/tokenexchange.upbound.io/v1alpha1/orgscopedtokens", c.exchange)
	mux.Handle(planePath("{group}", "{name}")+"/", c.authenticated(sp.router()))
	mux.Handle("/", c.authenticated(http.HandlerFunc(c.space)))
	c.URL = sp.sandbox.Serve(mux)
	return c
}

func bearer(req *http.Request) string {
	return strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
}

func (c *Cloud) exchange(w http.ResponseWriter, req *http.Request) {
	wellFormed := req.ParseForm() == nil && req.PostForm.Get("grant_type") == "urn:ietf:params:oauth:grant-type:token-exchange" &&
		req.PostForm.Get("subject_token_type") == "urn:ietf:params:oauth:token-type:id_token" &&
		slices.Equal(req.PostForm["audience"], []string{"upbound:spaces:api", "upbound:spaces:controlplanes"})
	if !wellFormed || bearer(req) != c.Token || req.PostForm.Get("subject_token") != c.Token || req.PostForm.Get("scope") != "upbound:org:"+CloudOrganization {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, toJSON(kube.Fields{"status": http.StatusUnauthorized, "detail": "cannot exchange " + bearer(req)}))
		return
	}
	token := newToken()
	c.issued.Store(token, time.Now().Add(c.lifetime))
	c.Exchanges.Add(1)
	_, _ = io.WriteString(w, toJSON(kube.Fields{"access_token": token, "token_type": "Bearer", "expires_in": int(c.lifetime.Seconds())}))
}

func (c *Cloud) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		stored, _ := c.issued.Load(bearer(req))
		if expires, issued := stored.(time.Time); !issued || time.Now().After(expires.Add(c.Leeway)) {
			c.Expired.Add(1)
			Refuse(w, http.StatusUnauthorized)
			return
		}
		req.Header.Set("Authorization", "Bearer "+c.spaces.host.Token)
		next.ServeHTTP(w, req)
	})
}

func (c *Cloud) space(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	switch {
	case Verb(req) == "WATCH":
		Refuse(w, http.StatusMethodNotAllowed)
	case strings.Contains(req.Header.Get("Content-Type"), "apply-patch"):
		Refuse(w, http.StatusUnsupportedMediaType)
	case strings.Contains(req.URL.Path, "/secrets"), strings.Contains(req.URL.Path, "/configmaps"),
		strings.HasPrefix(req.URL.Path, "/api/v1/namespaces") && bytes.Contains(body, []byte(`"annotations"`)):
		Refuse(w, http.StatusForbidden)
	default:
		c.spaces.sandbox.forwardTo(c.spaces.host.URL).ServeHTTP(w, req)
	}
}

// upProgram stands in for `up org token` in Argo CD's image.
const upProgram = `#!/bin/sh
[ "$*" = "org token" ] && [ "$ORGANIZATION" = ` + CloudOrganization + ` ] || exit 1
printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "$UP_TOKEN"
`
