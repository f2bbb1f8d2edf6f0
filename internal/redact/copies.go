package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// WithoutCopies returns live without the annotations in which a tool keeps a copy of the object, or of a Secret.
func WithoutCopies(live *kube.Object) *kube.Object {
	cleaned := live.DeepCopy()
	for key, value := range live.GetAnnotations() {
		if isCopy(live, key, value) {
			delete(kube.Map(cleaned.Object, "metadata", "annotations"), key)
		}
	}
	return cleaned
}

var (
	// copyKey matches the keys of kubectl and the tools that follow it, of kapp, and of Rancher.
	copyKey    = regexp.MustCompile(`/last-applied(-configuration)?$|^kapp\.k14s\.io/original|\.cattle\.io/applied$`)
	secretKind = regexp.MustCompile(`\bkind["'\\]*:\s*["'\\]*Secret\b`)
	secretData = regexp.MustCompile(`\b(data|stringData)["'\\]*:`)
)

// publicKeys are those of Argo CD's Secrets whose values are arguments. People repeat them in annotations.
var publicKeys = []string{"name", "server", "url", "type", "project", "namespaces", "username", "proxy", "githubAppEnterpriseBaseUrl"}

// isCopy goes by the key for known tools, whose encoding may be anything, and by the content for the rest.
func isCopy(live *kube.Object, key, value string) bool {
	if copyKey.MatchString(key) {
		return true
	}
	return slices.ContainsFunc([]string{value, unpack(value)}, func(text string) bool {
		return (secretKind.MatchString(text) && secretData.MatchString(text)) || quotesValueOf(live, text)
	})
}

func quotesValueOf(live *kube.Object, text string) bool {
	const shortestSecret = 8 // A shorter value, such as "true", turns up by chance.
	if kube.RefOf(live).Type != kube.Secret {
		return false
	}
	for key, encoded := range kube.StringMap(live.Object, "data") {
		value := kube.SecretValue(live, key)
		if len(value) >= shortestSecret && !slices.Contains(publicKeys, key) && (strings.Contains(text, value) || strings.Contains(text, encoded)) {
			return true
		}
	}
	return false
}

// unpack undoes base64, and gzip inside it. It returns "" for other text.
func unpack(value string) string {
	const maxUnpacked = 4 << 20 // More than any object.
	packed, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "="))
	if err != nil {
		return ""
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return string(packed)
	}
	text, _ := io.ReadAll(io.LimitReader(reader, maxUnpacked)) // The start of a damaged copy still shows what it is.
	return string(text)
}
