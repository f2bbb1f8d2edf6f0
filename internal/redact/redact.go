// Package redact finds and hides the credentials that arrive from a cluster outside the places meant for
// them: in a URL, or in an annotation that holds a copy of a Secret. It goes by form, so it cannot find a
// password that stands alone in ordinary text.
package redact

import (
	"regexp"
	"strings"
)

// Placeholder stands where a credential was. A URL with it in place of the user is still a valid URL.
const Placeholder = "REDACTED"

// Text hides the credential of each URL in free text.
func Text(text string) string { return Redactor{}.Field("", text) }

// URL hides the credential in a value that is known to be one URL, however malformed.
func URL(value string) string { return Redactor{}.Field("url", value) }

// Redactor hides every credential but those that it has been told to keep. The zero value keeps none.
type Redactor struct{ kept map[string]bool }

// Keep spares the credentials in a field that the user has written. State has those anyway, and
// hiding them would show as a change in every plan.
func (r *Redactor) Keep(name, value string) {
	for _, at := range credentialsInField(name, value) {
		if r.kept == nil {
			r.kept = map[string]bool{}
		}
		r.kept[value[at.start:at.end]] = true
	}
}

// Field hides the credentials in a field's value. The name tells whether the whole value is a URL.
func (r Redactor) Field(name, value string) string {
	var out strings.Builder
	done := 0
	for _, at := range credentialsInField(name, value) {
		if r.kept[value[at.start:at.end]] {
			continue
		}
		if at.start >= done {
			out.WriteString(value[done:at.start] + Placeholder)
		}
		done = max(done, at.end)
	}
	if done == 0 {
		return value
	}
	return out.String() + value[done:]
}

var urlFieldName = regexp.MustCompile(`(?i)(url|^repo|proxy|^server)$`)

func credentialsInField(name, value string) []span {
	switch {
	case name == "username" && tokenPrefix.MatchString(value):
		return []span{{0, len(value)}}
	case !strings.ContainsAny(value, credentialSigns):
		return nil
	}
	found := credentialsInText(value)
	if urlFieldName.MatchString(name) && !strings.Contains(strings.TrimSpace(value), "\n") {
		found = append(found, userInfo(value, 0)...)
	}
	return sorted(found)
}
