package redact

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// net/url is of no use here: it rejects or misreads the very URLs that people get wrong, such as one
// whose password has a slash, and Git's own user@host:path.

// span is the place of a credential in a text.
type span struct{ start, end int }

func sorted(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

const (
	schemePattern = `[a-zA-Z][a-zA-Z0-9+.-]*://`
	// hostPattern is a name with a top-level domain, or an IPv4 address.
	hostPattern = `(?:[\w.-]+\.[a-zA-Z]{2,}|\d+\.\d+\.\d+\.\d+)`
	// tokenPattern starts the tokens of GitLab, GitHub, Atlassian, Docker Hub, Artifactory and Hugging Face.
	//nolint:gosec // These are prefixes, not a credential.
	tokenPattern = `(?:gl(?:pat|dt|ptt|cbt|oas|rt|soat|ft|agent)-|gh[pousr]_|github_pat_|ATBB|ATCTT|ATATT|BBDC-|dckr_[po]at_|AKCp|hf_)`
	// credentialSigns are characters of which any text with a credential has one. They save running the patterns.
	credentialSigns = "@?%;"
	// longestAccountName tells an account from a token that has no known prefix.
	longestAccountName = 30
)

var (
	scheme        = regexp.MustCompile(schemePattern)
	leadingScheme = regexp.MustCompile(`^\s*` + schemePattern)
	// word is a stretch of text that may hold a URL. A template's {{ ... }} may have spaces.
	word = regexp.MustCompile("(?:\\{\\{[^{}\n]*\\}\\}|[^\\s\"`])+")
	// withoutScheme needs a path or a port after the host, or it would match a subject such as oidc:ann@example.com.
	withoutScheme = regexp.MustCompile(`(?:^|[='(\[,])((?:[\w.%-]+:[^:]+|` + tokenPattern + `[^:@]+)@` + hostPattern + `[/:][\w~])`)
	// escaped is a URL inside another's path, as in a request to Argo CD's API.
	escaped = regexp.MustCompile(`(?i)[a-z]+%3A%2F%2F([^/?&]+)%40[^/?&]*`)
	// secretParam may follow a JDBC URL's semicolon, or an ampersand as Go writes it in JSON.
	secretParam = regexp.MustCompile(
		`(?i)(?:[?&;]|\\u0026)(?:(?:access_|private_|api_|auth_)?token|password|(?:client_)?secret|api_?key|sig|x-(?:amz|goog)-signature)=` +
			`(\$\(\w+\)|[^&#'),;\\]+)`)

	tokenPrefix = regexp.MustCompile(`^` + tokenPattern + `.{8}`)
	// standIn is a variable that is filled in later, or what another program has already hidden.
	standIn      = regexp.MustCompile(`^(?:\{\{.*\}\}|\$\(\w+\)|\$\{[\w.-]+(?::-)?\}|\$[A-Z_][A-Z0-9_]*|<[\w :/#-]+>|%s|\*+|x{5}|` + Placeholder + `)$`)
	hostAndPort  = regexp.MustCompile(`^(\[[^\]]*\]|[^:@/]+):(?:\d+|\{\{[^{}]*\}\})[/?#]`)
	hostWithPath = regexp.MustCompile(`^` + hostPattern + `(?::\d+)?/`)
)

func credentialsInText(text string) (found []span) {
	for _, at := range word.FindAllStringIndex(text, -1) {
		if candidate := text[at[0]:at[1]]; strings.ContainsAny(candidate, credentialSigns) {
			found = append(found, credentialsInWord(candidate, at[0])...)
		}
	}
	return found
}

// credentialsInWord adds offset to each place that it returns.
func credentialsInWord(text string, offset int) (found []span) {
	starts := scheme.FindAllStringIndex(text, -1)
	for i, at := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		found = append(found, userInfo(text[at[0]:end], offset+at[0])...)
	}
	if at := withoutScheme.FindStringSubmatchIndex(text); at != nil && len(starts) == 0 {
		found = append(found, userInfo(text[at[2]:], offset+at[2])...)
	}
	for _, at := range escaped.FindAllStringSubmatchIndex(text, -1) {
		if plain, err := url.PathUnescape(text[at[0]:at[1]]); err != nil || userInfo(plain, 0) != nil {
			found = append(found, span{offset + at[2], offset + at[3]})
		}
	}
	for _, at := range secretParam.FindAllStringSubmatchIndex(text, -1) {
		if len(starts) > 0 && !standIn.MatchString(text[at[2]:at[3]]) {
			found = append(found, span{offset + at[2], offset + at[3]})
		}
	}
	return found
}

// userInfo returns the place of one URL's user and password, plus offset, if they are a credential.
// The user is hidden along with the password, because some servers take the token there.
func userInfo(address string, offset int) []span {
	prefix := leadingScheme.FindString(address)
	rest := address[len(prefix):]
	end := endOfUserInfo(rest)
	if end < 0 {
		return nil
	}
	user, password, hasPassword := strings.Cut(rest[:end], ":")
	// Before an empty password the user is a token, unless it is empty too.
	if (hasPassword && user+password != "" && !standIn.MatchString(password)) || isToken(prefix, user, rest[end+1:]) {
		return []span{{offset + len(prefix), offset + len(prefix) + end}}
	}
	return nil
}

// endOfUserInfo returns the index of the @ before the host in a URL that has lost its scheme, or -1.
func endOfUserInfo(rest string) int {
	first := strings.Index(rest, "@")
	if first < 0 {
		return -1
	}
	// A slash before the first @ is either part of a password, or the start of a path that has an @.
	if slash := strings.IndexAny(rest[:first], "/?#"); slash >= 0 && !slashIsInPassword(rest, slash, first) {
		return -1
	}
	authority := rest
	if slash := strings.Index(rest[first:], "/"); slash >= 0 {
		authority = rest[:first+slash]
	}
	end := strings.LastIndex(authority, "@")
	// A password may have an @ and then a slash.
	if last := strings.LastIndex(rest, "@"); strings.Contains(rest[:first], ":") && hostWithPath.MatchString(rest[last+1:]) {
		return last
	}
	return end
}

func slashIsInPassword(rest string, slash, at int) bool {
	if !strings.Contains(rest[:slash], ":") || strings.HasPrefix(rest, "[") || strings.HasPrefix(rest[at:], "@sha256:") {
		return false
	}
	match := hostAndPort.FindStringSubmatch(rest)
	// In name:123/abc@host/path the digits are a port only if the name is more like a host than what follows the @.
	return match == nil || (!strings.Contains(match[1], ".") && hostWithPath.MatchString(rest[at+1:]))
}

// isToken reports whether a user name is a credential by itself. Over SSH it is an account, such as git.
func isToken(prefix, user, hostAndPath string) bool {
	host, path, _ := strings.Cut(hostAndPath, "/")
	overHTTP := slices.Contains([]string{"http://", "https://", "oci://"}, strings.ToLower(strings.TrimSpace(prefix))) ||
		(prefix == "" && !strings.Contains(host, ":"))
	// Azure DevOps and Bitbucket repeat the organisation in the path.
	namesOwner := strings.HasPrefix(path, user+"/")
	return tokenPrefix.MatchString(user) || (overHTTP && len(user) > longestAccountName && !namesOwner && !standIn.MatchString(user))
}
