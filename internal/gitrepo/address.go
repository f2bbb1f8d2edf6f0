package gitrepo

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

const (
	schemeHTTP  = "http"
	schemeHTTPS = "https"
	schemeSSH   = "ssh"
)

var defaultPorts = map[string]string{schemeHTTP: "80", schemeHTTPS: "443", schemeSSH: "22"}

// address is a repository's URL in parts. The port is empty if it is the scheme's own.
type address struct{ scheme, user, host, port, path string }

func (a address) hostPort() string {
	return net.JoinHostPort(a.host, cmp.Or(a.port, defaultPorts[a.scheme]))
}

var scpLike = regexp.MustCompile(`^(?:([^@/:]+)@)?(\[[0-9A-Fa-f:.]+\]|[\w.-]{2,}):(.*)$`)

// splitURL takes a URL apart, and does not judge it.
func splitURL(text string) (at address, ok bool) {
	if !strings.Contains(text, "://") {
		parts := scpLike.FindStringSubmatch(text)
		if parts == nil {
			return at, false
		}
		return address{scheme: schemeSSH, user: parts[1], host: strings.ToLower(strings.Trim(parts[2], "[]")), path: parts[3]}, true
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return at, false
	}
	at = address{scheme: parsed.Scheme, user: parsed.User.Username(), host: strings.ToLower(parsed.Hostname()), path: parsed.Path}
	if parsed.Port() != defaultPorts[at.scheme] {
		at.port = parsed.Port()
	}
	if at.scheme == schemeSSH && strings.HasPrefix(at.path, "/~") {
		at.path = at.path[1:]
	}
	return at, true
}

var passwordInURL = regexp.MustCompile(`^(\w+://[^/]*:[^/]*|[^/@]*:[^/@]*)@`)

// parseAddress accepts the URLs that are safe to use and to print. Its errors never quote the URL.
func parseAddress(text string) (address, error) {
	at, ok := splitURL(text)
	switch {
	case strings.TrimSpace(text) != text || strings.ContainsFunc(text+at.path, unicode.IsControl):
		return at, errors.New("repo_url has white space around it or a line break: remove it, with trimspace() if it comes from a file")
	case passwordInURL.MatchString(text) || redact.URL(text) != text:
		return at, errors.New("repo_url holds a credential: take it out, and give it in username and password")
	case !ok || defaultPorts[at.scheme] == "" || at.host == "" || strings.HasPrefix(at.host, "-") || strings.HasPrefix(at.path, "-"):
		return at, errors.New("repo_url must be an HTTPS or SSH URL, such as https://host/team/repo.git or git@host:team/repo.git")
	case strings.ContainsAny(text, "?#"):
		return at, errors.New("repo_url has a query or a fragment: give the URL that git clone takes, and the branch in branch")
	case at.scheme == schemeSSH && strings.Trim(at.path, "/") == "":
		return at, errors.New("repo_url names a host and no repository: add its path, as in git@host:team/repo.git")
	case at.scheme == schemeHTTP && at.host != "localhost" && !net.ParseIP(at.host).IsLoopback():
		return at, errors.New("repo_url is plain HTTP, which anyone on the way can read and change: use https:// or SSH")
	}
	return at, nil
}

// SameRepository tells whether two URLs name one repository, even if one is for HTTPS and the other for SSH. Like Argo CD, it
// ignores case. It is false for a host that has another name or path for SSH, as Azure DevOps has.
func SameRepository(urlA, urlB string) bool {
	a, okA := splitURL(strings.TrimSpace(urlA))
	b, okB := splitURL(strings.TrimSpace(urlB))
	if !okA || !okB {
		return urlA == urlB && urlA != ""
	}
	name := func(at address) string {
		return strings.Trim(strings.TrimSuffix(strings.Trim(at.path, "/"), ".git"), "/")
	}
	// One server has a port for each protocol, so ports tell servers apart only within a protocol.
	return a.host == b.host && strings.EqualFold(name(a), name(b)) && (a.scheme != b.scheme || a.port == b.port)
}
