package kube

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A webhook, a policy or a gateway may quote what it was sent. This file removes secrets from such errors.

const (
	hiddenValue = "<hidden>"
	// fragmentLength is the shortest part of a secret that is hidden. A shorter secret is hidden where it is a whole word.
	fragmentLength = 12
	// maxScannedMessage keeps the search for fragments small. The rest of a message is dropped.
	maxScannedMessage = 8 << 10
)

// HideSecrets returns a server's error without any echo of the secrets: whole or in part, plain, quoted or in base64.
// Other errors quote no response, and are returned as they are.
func HideSecrets(err error, secrets []string) error {
	failure, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus || len(secrets) == 0 {
		return err
	}
	status := failure.ErrStatus.DeepCopy()
	status.Message = HideSecretsIn(status.Message, secrets)
	if status.Details != nil {
		// The causes repeat the message. Their types are kept for Classify.
		status.Details.Causes = MapSlice(status.Details.Causes, func(cause metav1.StatusCause) metav1.StatusCause {
			return metav1.StatusCause{Type: cause.Type, Field: cause.Field}
		})
	}
	return &apierrors.StatusError{ErrStatus: *status}
}

// HideSecretsIn does for a server's text what HideSecrets does for its error.
func HideSecretsIn(message string, secrets []string) string {
	if len(message) > maxScannedMessage {
		message = strings.ToValidUTF8(message[:maxScannedMessage], "") + "..."
	}
	fragments := map[string][]int{}
	for start := 0; start+fragmentLength <= len(message); start++ {
		fragment := message[start : start+fragmentLength]
		fragments[fragment] = append(fragments[fragment], start)
	}
	hidden := make([]bool, len(message))
	for _, secret := range secrets {
		for _, spelling := range spellings(secret) {
			markWords(hidden, message, spelling)
			markFragments(hidden, fragments, spelling)
		}
	}
	var kept strings.Builder
	for i := range len(message) {
		switch {
		case !hidden[i]:
			kept.WriteByte(message[i])
		case i == 0 || !hidden[i-1]:
			kept.WriteString(hiddenValue)
		}
	}
	return strings.ToValidUTF8(kept.String(), "")
}

// nestedCredential finds a credential inside a larger value, such as a kubeconfig, a cluster's JSON or a URL.
var nestedCredential = regexp.MustCompile(`(?i)(?:token|password|secret|key)\w*["']?\s*[:=]\s*["']?([^\s"',}]+)|://[^/:@\s]*:([^@\s]+)@`)

// spellings lists the ways in which a server may write a secret.
func spellings(secret string) []string {
	parts := []string{secret, strings.TrimSpace(secret)}
	for _, match := range nestedCredential.FindAllStringSubmatch(secret, -1) {
		parts = append(parts, match[1]+match[2])
	}
	var all []string
	for _, part := range parts {
		asJSON, _ := json.Marshal(part) //nolint:errchkjson // A string always encodes.
		all = append(all, part, strings.Trim(string(asJSON), `"`), strings.Trim(strconv.Quote(part), `"`), url.QueryEscape(part),
			base64.StdEncoding.EncodeToString([]byte(part)), base64.RawURLEncoding.EncodeToString([]byte(part)))
	}
	// Inside a longer text, the base64 of a secret depends on its offset.
	for offset := 1; offset < min(3, len(secret)-fragmentLength/2); offset++ {
		all = append(all, base64.RawStdEncoding.EncodeToString([]byte(secret[offset:])))
	}
	return all
}

func markWords(hidden []bool, message, secret string) {
	if secret == "" || len(secret) >= fragmentLength {
		return
	}
	// A secret of half a fragment's length is unlikely to be part of another word by chance.
	anywhere := len(secret) >= fragmentLength/2
	for start := range len(message) {
		end := start + len(secret)
		if strings.HasPrefix(message[start:], secret) && (anywhere || (!isWordByte(message, start-1) && !isWordByte(message, end))) {
			mark(hidden[start:end])
		}
	}
}

func markFragments(hidden []bool, fragments map[string][]int, secret string) {
	for i := 0; i+fragmentLength <= len(secret); i++ {
		fragment := secret[i : i+fragmentLength]
		for _, start := range fragments[fragment] {
			mark(hidden[start : start+fragmentLength])
		}
		delete(fragments, fragment)
	}
}

func mark(hidden []bool) {
	for i := range hidden {
		hidden[i] = true
	}
}

func isWordByte(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	b := text[i]
	return ('a' <= b && b <= 'z') || ('A' <= b && b <= 'Z') || ('0' <= b && b <= '9')
}

// secretValues lists the decoded values in a Secret, or in a patch for one, and any copy of them in its annotation.
func secretValues(secret Fields) []string {
	var values []string
	for _, value := range Map(secret, "stringData") {
		if text, ok := value.(string); ok {
			values = append(values, text)
		}
	}
	for key := range Map(secret, "data") {
		values = append(values, SecretValue(&Object{Object: secret}, key))
	}
	var lastApplied Fields
	if json.Unmarshal([]byte(String(secret, "metadata", "annotations", LastAppliedAnnotation)), &lastApplied) == nil {
		values = append(values, secretValues(lastApplied)...)
	}
	return values
}

// hideAuthorization removes a request's own credential from a response. It replaces only exact copies
// of some length, because the body still has to be parsed.
func hideAuthorization(body []byte, req *http.Request) []byte {
	const minLength = 8
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	_, password, _ := req.BasicAuth()
	for _, secret := range []string{credential, password} {
		if len(secret) >= minLength {
			body = bytes.ReplaceAll(body, []byte(secret), []byte(hiddenValue))
			body = bytes.ReplaceAll(body, []byte(base64.StdEncoding.EncodeToString([]byte(secret))), []byte(hiddenValue))
		}
	}
	return body
}
