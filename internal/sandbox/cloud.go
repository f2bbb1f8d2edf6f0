package sandbox

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// CloudOrganization is the only one that the Cloud stand-in knows.
const CloudOrganization = "acme"

// Cloud shows the Spaces stand-in as Upbound Cloud would: behind a token exchange, with rights by group, and
// with only the APIs that Upbound documents. One URL serves the exchange, the Space and its planes.
type Cloud struct {
	URL string
	// Token is the long-lived one of the organization's owner.
	Token string
	// RobotToken has only the roles that are bound to RobotTeam.
	RobotToken, RobotTeam string
	// Exchanges counts the tokens given out, and Expired the requests that came with an old one.
	Exchanges, Expired atomic.Int32
	// Applies and DryRuns count those that were sent to the Space.
	Applies, DryRuns atomic.Int32
	// Leeway is how long after its expiry a token is still accepted. Set it before the first request.
	Leeway time.Duration
	// Answers settles what Upbound does not document. Set it before the first request.
	Answers CloudAnswers

	spaces   *Spaces
	lifetime time.Duration
	// issued maps an access token to its session.
	issued sync.Map
}

type session struct {
	robot   bool
	expires time.Time
}

// StartCloud gives out tokens that last for lifetime.
func (sp *Spaces) StartCloud(lifetime time.Duration) *Cloud {
	c := &Cloud{Token: newToken(), RobotToken: newToken(), RobotTeam: "5f0c1a52-7d3e-4b6a-9c11-2e8a4d7b9f30", spaces: sp, lifetime: lifetime}
	c.issued.Store(exchangedByUp+c.Token, session{expires: time.Now().Add(24 * time.Hour)})
	c.issued.Store(exchangedByUp+c.RobotToken, session{robot: true, expires: time.Now().Add(24 * time.Hour)})
	mux := http.NewServeMux()
	mux.HandleFunc("POST /apis/tokenexchange.upbound.io/v1alpha1/orgscopedtokens", c.exchange)
	router := sp.router()
	mux.Handle(planePath("{group}", "{name}")+"/", c.authenticated(func(w http.ResponseWriter, req *http.Request, caller session) {
		if c.mayInPlane(req, caller) {
			router.ServeHTTP(w, req)
		} else {
			Refuse(w, http.StatusForbidden)
		}
	}))
	mux.Handle("/", c.authenticated(c.space))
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
	subject := bearer(req)
	known := (subject == c.Token || subject == c.RobotToken) && req.PostForm.Get("subject_token") == subject
	if !wellFormed || !known || req.PostForm.Get("scope") != "upbound:org:"+CloudOrganization {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, toJSON(kube.Fields{"status": http.StatusUnauthorized, "detail": "cannot exchange " + subject}))
		return
	}
	token := newToken()
	c.issued.Store(token, session{robot: subject == c.RobotToken, expires: time.Now().Add(c.lifetime)})
	c.Exchanges.Add(1)
	_, _ = io.WriteString(w, toJSON(kube.Fields{"access_token": token, "token_type": "Bearer", "expires_in": int(c.lifetime.Seconds())}))
}

func (c *Cloud) authenticated(next func(http.ResponseWriter, *http.Request, session)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		stored, _ := c.issued.Load(bearer(req))
		caller, issued := stored.(session)
		if !issued || time.Now().After(caller.expires.Add(c.Leeway)) {
			c.Expired.Add(1)
			Refuse(w, http.StatusUnauthorized)
			return
		}
		req.Header.Set("Authorization", "Bearer "+c.spaces.host.Token)
		next(w, req, caller)
	})
}

// exchangedByUp starts each access token of upProgram, which has no HTTP client to ask for one. No
// long-lived token is accepted as it is.
const exchangedByUp = "exchanged-by-up."

// upProgram stands in for `up org token`.
const upProgram = `#!/bin/sh
[ "$*" = "org token" ] || [ "$*" = "organization token" ] || exit 1
[ "$ORGANIZATION" = ` + CloudOrganization + ` ] || exit 1
printf '{"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential","status":{"token":"%s"}}' "` + exchangedByUp + `$UP_TOKEN"
`

// UpKubeconfig returns a kubeconfig such as `up ctx` writes for the Space, or for the plane "<group>/<name>" if that is
// set. Its plugin goes in dir, and logs in with UP_TOKEN.
func (c *Cloud) UpKubeconfig(dir, plane string) (string, error) {
	server, program := c.URL, filepath.Join(dir, "up")
	group, name, inPlane := strings.Cut(plane, "/")
	if inPlane {
		server += planePath(group, name)
	}
	named := func(key string, value kube.Fields) []kube.Fields {
		return []kube.Fields{{"name": "upbound", key: value}}
	}
	return toJSON(kube.Fields{
		"apiVersion": "v1", "kind": "Config", "current-context": "upbound",
		"clusters": named("cluster", kube.Fields{"server": server, "certificate-authority-data": []byte(c.spaces.sandbox.CA())}),
		"users": named("user", kube.Fields{"exec": kube.Fields{
			"apiVersion": "client.authentication.k8s.io/v1", "command": program, "args": []string{"organization", "token"},
			"env": []kube.Fields{{"name": "ORGANIZATION", "value": CloudOrganization}}, "interactiveMode": "IfAvailable",
		}}),
		"contexts": named("context", kube.Fields{
			"cluster": "upbound", "user": "upbound", "namespace": cmp.Or(group, "default"),
			"extensions": []kube.Fields{{"name": "spaces.upbound.io/space", "extension": kube.Fields{
				"apiVersion": "upbound.io/v1alpha1", "kind": "SpaceExtension", "spec": kube.Fields{"cloud": kube.Fields{"organization": CloudOrganization}},
			}}},
		}),
	}), os.WriteFile(program, []byte(upProgram), 0o700)
}
