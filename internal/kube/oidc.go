package kube

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// client-go's own plugin is not used. It gives all users of one server the first one's token, follows
// redirects with the refresh token, has no timeout, and quotes the issuer's whole answer in errors.

const (
	oidcIssuer       = "idp-issuer-url"
	oidcClientID     = "client-id"
	oidcClientSecret = "client-secret"
	oidcIDToken      = "id-token"
	oidcRefreshToken = "refresh-token"
)

// oidcLogin is the TokenSource of a kubeconfig's user with `auth-provider: oidc`.
type oidcLogin struct {
	// path is the file that holds the tokens, and users are its entries with them. A kubeconfig given as text has neither.
	path  string
	users []string

	mu sync.Mutex
	// saved is what the kubeconfig held when it was last read. settings is newer if a write has failed.
	settings, saved map[string]string
}

// oidcLogins lets connections share a login, because an issuer may accept each refresh token only once.
var oidcLogins sync.Map

func authProviderLogin(user *api.AuthInfo) (TokenSource, error) {
	settings := user.AuthProvider.Config
	switch {
	case user.AuthProvider.Name != "oidc":
		return nil, fmt.Errorf("the kubeconfig's user has the auth-provider %q, and only oidc is supported, as in kubectl: "+
			"use an exec plugin, such as gke-gcloud-auth-plugin for gcp or kubelogin for azure", user.AuthProvider.Name)
	case settings[oidcIssuer] == "" || settings[oidcClientID] == "":
		return nil, fmt.Errorf("the kubeconfig's oidc auth-provider needs %s and %s in its config", oidcIssuer, oidcClientID)
	}
	login := &oidcLogin{path: user.LocationOfOrigin, settings: settings, saved: settings}
	for name, other := range login.savedUsers() {
		if other.AuthProvider != nil && maps.Equal(other.AuthProvider.Config, settings) {
			login.users = append(login.users, name)
		}
	}
	shared, _ := oidcLogins.LoadOrStore(fmt.Sprintf("%q %q", login.path, settings), login)
	return shared.(*oidcLogin), nil //nolint:forcetypeassert // The map holds nothing else.
}

func (l *oidcLogin) savedUsers() map[string]*api.AuthInfo {
	if l.path != "" {
		if config, err := loadKubeconfigs([]string{l.path}); err == nil {
			return config.AuthInfos
		}
	}
	return nil
}

func (l *oidcLogin) Bearer(ctx context.Context) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !isCurrent(l.settings[oidcIDToken]) && len(l.users) > 0 {
		// kubectl, or another process of the provider, may have used up our refresh token.
		if user := l.savedUsers()[l.users[0]]; user != nil && user.AuthProvider != nil && !maps.Equal(user.AuthProvider.Config, l.saved) {
			l.settings, l.saved = user.AuthProvider.Config, user.AuthProvider.Config
		}
	}
	if !isCurrent(l.settings[oidcIDToken]) {
		if err := l.refresh(ctx); err != nil {
			return "", fmt.Errorf("the kubeconfig has no current OIDC id-token, and renewing it failed: %w", err)
		}
	}
	return l.settings[oidcIDToken], nil
}

// Refused keeps the token, as kubectl does: a new one would have the same claims.
func (*oidcLogin) Refused(string) {}

// isCurrent reads the token's expiry. Checking its signature is the server's job.
func isCurrent(idToken string) bool {
	const clockSkew = 10 * time.Second
	var claims struct {
		Expiry float64 `json:"exp"`
	}
	parts := strings.Split(idToken, ".")
	if len(parts) != 3 {
		return false
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	return err == nil && json.Unmarshal(payload, &claims) == nil && time.Until(time.Unix(int64(claims.Expiry), 0)) > clockSkew
}

func (l *oidcLogin) refresh(ctx context.Context) error {
	if l.settings[oidcRefreshToken] == "" {
		return errors.New("there is no refresh-token: log in again")
	}
	client, err := l.issuerClient()
	if err != nil {
		return err
	}
	tokenURL, err := l.tokenURL(ctx, client)
	if err != nil {
		return err
	}
	// A request that is cancelled halfway could use up the refresh token and lose its successor.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, client)
	config := oauth2.Config{ClientID: l.settings[oidcClientID], ClientSecret: l.settings[oidcClientSecret], Endpoint: oauth2.Endpoint{TokenURL: tokenURL}}
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: l.settings[oidcRefreshToken]}).Token()
	if refusal, refused := errors.AsType[*oauth2.RetrieveError](err); refused {
		reason := HideSecretsIn(refusal.ErrorCode+" "+refusal.ErrorDescription, []string{l.settings[oidcRefreshToken], config.ClientSecret})
		return issuerError(refusal.Response, strings.TrimSpace(reason), "log in again")
	} else if err != nil {
		return err
	}
	l.settings = maps.Clone(l.settings)
	l.settings[oidcRefreshToken] = token.RefreshToken
	l.settings[oidcIDToken], _ = token.Extra("id_token").(string)
	l.save()
	if l.settings[oidcIDToken] == "" {
		return errors.New("the issuer's answer has no id_token: log in again, with the scope openid")
	}
	return nil
}

// save writes the tokens back as kubectl does. If it cannot, they last as long as the process.
func (l *oidcLogin) save() {
	for _, user := range l.users {
		if clientcmd.PersisterForUser(&clientcmd.ClientConfigLoadingRules{ExplicitPath: l.path}, user).Persist(l.settings) == nil {
			l.saved = l.settings
		}
	}
}

func (l *oidcLogin) issuerClient() (*http.Client, error) {
	ca, err := base64.StdEncoding.DecodeString(l.settings["idp-certificate-authority-data"])
	var transport http.RoundTripper
	if err == nil {
		transport, err = rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: l.settings["idp-certificate-authority"], CAData: ca}})
	}
	if err != nil {
		return nil, fmt.Errorf("reading its idp-certificate-authority: %w", err)
	}
	return &http.Client{Transport: guardedTransport{transport}, Timeout: requestTimeout}, nil
}

func (l *oidcLogin) tokenURL(ctx context.Context, client *http.Client) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(l.settings[oidcIssuer], "/")+"/.well-known/openid-configuration", nil)
	if err != nil {
		return "", errors.New(oidcIssuer + " is not a URL")
	}
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	var discovered struct {
		TokenURL string `json:"token_endpoint"`
	}
	if json.NewDecoder(resp.Body).Decode(&discovered) != nil || discovered.TokenURL == "" {
		return "", issuerError(resp, "no token_endpoint", "check "+oidcIssuer)
	}
	return discovered.TokenURL, nil
}

// issuerError lets a wait outlast an issuer that is unwell.
func issuerError(resp *http.Response, reason, nextStep string) error {
	answer := fmt.Sprintf("the issuer answered %d (%s)", resp.StatusCode, reason)
	if resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests {
		return StatusError(http.StatusServiceUnavailable, answer)
	}
	return errors.New(answer + ": " + nextStep)
}
