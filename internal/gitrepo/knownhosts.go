package gitrepo

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // OpenSSH hashes host names with it.
	"encoding/base64"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// knownHost is a line of known_hosts. The knownhosts package would match them for us, but it reads only files.
type knownHost struct {
	marker   string
	patterns []string
	key      ssh.PublicKey
}

func parseKnownHosts(text string) ([]knownHost, error) {
	var hosts []knownHost
	for i, line := range strings.Split(kube.CleanText(text), "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 || strings.HasPrefix(fields[0], "#") {
			continue
		}
		// The parser refuses a comment of several words after the key, which OpenSSH allows.
		marker, patterns, key, _, _, err := ssh.ParseKnownHosts([]byte(strings.Join(fields[:min(len(fields), 4)], " ")))
		if err != nil {
			return nil, fmt.Errorf("line %d of known_hosts is not a host, a key type and a key: "+
				"give the text that ssh-keyscan prints, using file() if it is in a file", i+1)
		}
		hosts = append(hosts, knownHost{marker, patterns, key})
	}
	return hosts, nil
}

func (h knownHost) matches(name string) bool {
	matched := false
	for _, pattern := range h.patterns {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matchesHost(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

func matchesHost(pattern, name string) bool {
	if hashed, ok := strings.CutPrefix(pattern, "|1|"); ok {
		encodedSalt, digest, _ := strings.Cut(hashed, "|")
		salt, err := base64.StdEncoding.DecodeString(encodedSalt)
		mac := hmac.New(sha1.New, salt)
		mac.Write([]byte(name))
		return err == nil && base64.StdEncoding.EncodeToString(mac.Sum(nil)) == digest
	}
	// Brackets go around a host that has a port. Only * and ? are wildcards.
	matched, _ := path.Match(strings.NewReplacer("[", `\[`, "]", `\]`).Replace(strings.ToLower(pattern)), name)
	return matched
}

// hostKeys is what known_hosts says of one server.
type hostKeys struct {
	at                            address
	trusted, authorities, revoked []ssh.PublicKey
}

func hostKeysFor(at address, text string) (hostKeys, error) {
	keys, name := hostKeys{at: at}, knownhosts.Normalize(at.hostPort())
	hosts, err := parseKnownHosts(text)
	if err != nil {
		return keys, err
	}
	for _, host := range hosts {
		switch {
		case !host.matches(name):
		case host.marker == "revoked":
			keys.revoked = append(keys.revoked, host.key)
		case host.marker == "cert-authority":
			keys.authorities = append(keys.authorities, host.key)
		case host.marker == "":
			keys.trusted = append(keys.trusted, host.key)
		}
	}
	if len(keys.trusted)+len(keys.authorities) == 0 {
		return keys, fmt.Errorf("known_hosts has no key for %s: %s", name, keyscanAdvice(at))
	}
	return keys, nil
}

// algorithms puts first those that we can verify, because a server with several keys shows only the first that we ask for.
func (k hostKeys) algorithms() []string {
	var verifiable, others []string
	for _, algorithm := range ssh.SupportedAlgorithms().HostKeys {
		isCertificate := strings.Contains(algorithm, "-cert-")
		fits := func(key ssh.PublicKey) bool {
			return key.Type() == algorithm || (key.Type() == ssh.KeyAlgoRSA && strings.HasPrefix(algorithm, "rsa-sha2-"))
		}
		switch {
		case isCertificate && len(k.authorities) > 0, !isCertificate && slices.ContainsFunc(k.trusted, fits):
			verifiable = append(verifiable, algorithm)
		case !isCertificate:
			others = append(others, algorithm)
		}
	}
	return append(verifiable, others...)
}

func (k hostKeys) verify(hostPort string, remote net.Addr, key ssh.PublicKey) error {
	certified := false
	if certificate, ok := key.(*ssh.Certificate); ok {
		checker := ssh.CertChecker{IsHostAuthority: func(authority ssh.PublicKey, _ string) bool {
			return hasKey(k.authorities, authority) && !hasKey(k.revoked, authority)
		}}
		certified, key = checker.CheckHostKey(hostPort, remote, certificate) == nil, certificate.Key
	}
	shown := fmt.Sprintf("the server's host key (%s %s)", key.Type(), ssh.FingerprintSHA256(key))
	switch {
	case hasKey(k.revoked, key):
		return fmt.Errorf("known_hosts marks %s as revoked: ask whoever runs the server", shown)
	case certified || hasKey(k.trusted, key):
		return nil
	}
	return fmt.Errorf("%s is not the one in known_hosts. Either the key has changed or another machine is answering. If it has changed, %s",
		shown, keyscanAdvice(k.at))
}

func hasKey(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(other ssh.PublicKey) bool { return bytes.Equal(other.Marshal(), key.Marshal()) })
}

func keyscanAdvice(at address) string {
	command := []string{"ssh-keyscan", at.host}
	if at.port != "" {
		command = []string{"ssh-keyscan", "-p", at.port, at.host}
	}
	return "run `" + shellquote.Join(command...) + "`, compare the keys with those that the server's owner publishes, " +
		"and put them in known_hosts"
}
