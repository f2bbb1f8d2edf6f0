package bootstrap

import (
	"cmp"
	"encoding/json"
	"maps"
	"strconv"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// This file is about the JSON under a cluster Secret's key "config", which we share with whoever else edits it.

// proxyMark is "true" while the config's proxy is one that we wrote, and so may remove. State cannot tell,
// as the argument may be write-only.
const proxyMark = lifecycle.MarkPrefix + "declared-proxy"

// accessConfig is the part of a config that a write replaces. Released digests depend on the order of its fields.
type accessConfig struct {
	BearerToken string    `json:"bearerToken,omitempty"`
	Exec        *Exec     `json:"execProviderConfig,omitempty"`
	TLS         tlsConfig `json:"tlsClientConfig"`
	AWS         *AWS      `json:"awsAuthConfig,omitempty"`
	ProxyURL    string    `json:"proxyUrl,omitempty"`
	// Username and Password are only ever read.
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

type tlsConfig struct {
	Insecure   bool   `json:"insecure"`
	ServerName string `json:"serverName,omitempty"`
	CA         []byte `json:"caData,omitempty"`
	Cert       []byte `json:"certData,omitempty"`
	Key        []byte `json:"keyData,omitempty"`
}

const tlsKey = "tlsClientConfig"

func jsonOf[T accessConfig | kube.Fields](config T) string {
	text, _ := json.Marshal(config) //nolint:errchkjson // Plain fields and decoded JSON always encode.
	return string(text)
}

// configText is a Secret's config, or as much of it as Argo CD's API shows.
func configText(secret *kube.Object) []byte {
	return []byte(cmp.Or(kube.SecretValue(secret, "config"), kube.SecretValue(secret, argocd.VisibleConfigKey), "{}"))
}

// configIn keeps what it can of a config that does not parse, which then differs from any we would write.
func configIn(secret *kube.Object) (config accessConfig) {
	if text := configText(secret); json.Unmarshal(text, &config) != nil {
		config.BearerToken = string(text)
	}
	return config
}

// accessIn leaves out a proxy that someone else has set.
func accessIn(secret *kube.Object) Access {
	access := Access{Server: argocd.ServerOf(secret), config: configIn(secret), chosen: saltIn(secret).text != ""}
	if othersProxy(secret) != "" {
		access.config.ProxyURL = ""
	}
	return access
}

// othersProxy returns the proxy that someone else has set in secret, which may be nil.
func othersProxy(secret *kube.Object) string {
	if secret == nil || kube.Annotation(secret, proxyMark) == "true" {
		return ""
	}
	return configIn(secret).ProxyURL
}

// proxyOver returns the proxy that the hub uses once a has been written over live, which may be nil.
// Another's proxy stays only for the address that it was set for.
func (a Access) proxyOver(live *kube.Object) string {
	if live == nil || argocd.ServerOf(live) != a.Server {
		return a.config.ProxyURL
	}
	return cmp.Or(a.config.ProxyURL, othersProxy(live))
}

// configOver returns a's config with the keys of live's that no argument stands for. live may be nil.
func (a Access) configOver(live *kube.Object) string {
	config := a.config
	config.ProxyURL = a.proxyOver(live)
	var merged, ours kube.Fields
	if live == nil || json.Unmarshal(configText(live), &merged) != nil || merged == nil {
		return jsonOf(config)
	}
	for _, key := range []string{"bearerToken", "execProviderConfig", "awsAuthConfig", "proxyUrl", "username", "password"} {
		delete(merged, key)
	}
	othersTLS := kube.Map(merged, tlsKey)
	for _, key := range []string{"insecure", "serverName", "caData", "certData", "keyData"} {
		delete(othersTLS, key)
	}
	_ = json.Unmarshal([]byte(jsonOf(config)), &ours) // It has just been encoded.
	maps.Copy(kube.Map(ours, tlsKey), othersTLS)
	maps.Copy(merged, ours)
	return jsonOf(merged)
}

// writeAccess puts access in secret, which is to replace live. live is nil for a new Secret.
func (r Registrar) writeAccess(access Access, secret, live *kube.Object) {
	kube.SetSecretValue(secret, "server", access.Server)
	kube.SetSecretValue(secret, "config", access.configOver(live))
	salt := access.saltFor(live, r.hub.Transport().Can(argocd.StoredSecrets))
	salt.writeTo(secret)
	kube.Annotate(secret, digestAnnotation, access.digest(salt))
	// The mark is set to "false" and not left out, because a write through Argo CD's API would keep it.
	if declared := access.config.ProxyURL != ""; declared || (live != nil && kube.Annotation(live, proxyMark) != "") {
		kube.Annotate(secret, proxyMark, strconv.FormatBool(declared))
	}
}
