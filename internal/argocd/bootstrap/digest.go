package bootstrap

import (
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"reflect"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

const (
	// digestAnnotation stands in for the credential where it cannot be read back, as over REST.
	digestAnnotation = lifecycle.MarkPrefix + "credentials-digest"
	// saltKey holds the digest's salt in the Secret's data, where only those who can read the credential see it.
	saltKey = "idp-bridge.io.credentials-salt"
	// saltAnnotation holds it instead where the API stores no data of ours.
	saltAnnotation = lifecycle.MarkPrefix + "credentials-salt"
	// visibleSaltRounds slows down guessing by those who can read saltAnnotation.
	visibleSaltRounds = 100_000
	digestBytes       = 16
)

// salt keeps a credential that a person chose from being guessed from its digest. The zero value is no salt.
type salt struct {
	text string
	// visible means that the salt is an annotation.
	visible bool
}

func saltIn(secret *kube.Object) salt {
	if secret == nil {
		return salt{}
	}
	if text := kube.SecretValue(secret, saltKey); text != "" {
		return salt{text: text}
	}
	text := kube.Annotation(secret, saltAnnotation)
	return salt{text: text, visible: text != ""}
}

// saltFor keeps live's salt, so that the digest changes only with the credential. live may be nil.
func (a Access) saltFor(live *kube.Object, storesData bool) salt {
	if !a.guessable() {
		return salt{}
	}
	if existing := saltIn(live); existing.text != "" {
		return existing
	}
	return salt{text: rand.Text(), visible: !storesData}
}

// guessable is false for the tokens and keys that a cluster generates.
func (a Access) guessable() bool {
	return a.chosen || (a.config.Exec != nil && len(a.config.Exec.Env) > 0)
}

// masked shows which guessable values there are, and not what they are.
func (a Access) masked() Access {
	config := &a.config
	for _, value := range []*string{&config.BearerToken, &config.Password, &config.ProxyURL} {
		if *value != "" {
			*value = "masked"
		}
	}
	if config.Exec != nil {
		// Another tool may have put a secret among the arguments too.
		config.Exec = &Exec{Command: config.Exec.Command, APIVersion: "masked"}
	}
	return a
}

func (s salt) writeTo(secret *kube.Object) {
	if s.visible {
		kube.Annotate(secret, saltAnnotation, s.text)
	} else {
		kube.SetSecretValue(secret, saltKey, s.text)
	}
}

// digest changes when the address, the CA or the credential does, and reveals none of them.
func (a Access) digest(s salt) string {
	plain := digest(a.Server, jsonOf(a.config))
	if s.text == "" || !a.guessable() {
		return plain[:2*digestBytes]
	}
	rounds := 1
	if s.visible {
		rounds = visibleSaltRounds
	}
	key, _ := pbkdf2.Key(sha256.New, plain, []byte(s.text), rounds, digestBytes) // It fails only for other lengths or hashes.
	return hex.EncodeToString(key)
}

// HasDigest can confirm only a digest that has no salt. IsIn is the full check.
func (a Access) HasDigest(recorded string) bool { return a.digest(salt{}) == recorded }

// IsIn reports whether secret registers this address and credential.
func (a Access) IsIn(secret *kube.Object) bool {
	if DigestOf(secret) != "" && kube.SecretValue(secret, "config") != "" {
		return a.digest(salt{}) == accessIn(secret).digest(salt{})
	}
	// Argo CD's API withholds the credential, and shows only these of what we write.
	shown := accessIn(secret).config
	return reflect.DeepEqual(shown.AWS, a.config.AWS) && shown.ProxyURL == a.config.ProxyURL && a.digest(saltIn(secret)) == DigestOf(secret)
}

// DigestOf identifies the address and credential in a cluster Secret. It is empty for a Secret that
// Argo CD no longer recognises.
func DigestOf(secret *kube.Object) string {
	if secret.GetLabels()[kinds.SecretTypeLabel] != "cluster" {
		return ""
	}
	recorded := kube.Annotation(secret, digestAnnotation)
	if kube.SecretValue(secret, "config") == "" {
		return recorded
	}
	access := accessIn(secret)
	found := saltIn(secret)
	// An imported Secret has no salt, and Argo CD drops it when it rewrites one. The digest then leaves out
	// what could be guessed, unless the provider has recorded it already.
	if found.text == "" && !access.HasDigest(recorded) {
		access = access.masked()
	}
	return access.digest(found)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])
}
