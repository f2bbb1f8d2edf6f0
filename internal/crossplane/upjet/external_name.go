package upjet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// separators divide the parts of an id.
const separators = "/:|,"

// namingArgument finds the argument that Upjet took out of the CRD to make it the external name. A sensitive output
// is missing from the CRD too, so an attribute counts only if it is called name or the id gives its value away.
func (k *Kind) namingArgument(from kube.Fields, id string) string {
	best, bestRank := "", 0
	for _, name := range keysOf(from) {
		value := kube.String(from, name)
		if value == "" || k.root.child(name) != nil || k.root.secretFor(name) != nil {
			continue
		}
		rank := 0
		if name == "name" {
			rank += 2
		}
		if len(value) <= len(id) {
			part := `(?i)(^|[` + separators + `])` + regexp.QuoteMeta(strings.ToValidUTF8(value, "?"))
			if regexp.MustCompile(part + `$`).MatchString(id) {
				rank += 3
			} else if name != "region" && regexp.MustCompile(part+`[@`+separators+`]`).MatchString(id) {
				rank++ // With "@", it is the start of an address, as in a service account's id.
			}
		}
		if rank > bestRank {
			best, bestRank = name, rank
		}
	}
	return best
}

// externalNames returns the likeliest external name, and those that hand-written rules use instead.
func (k *Kind) externalNames(from kube.Fields, id, namingArgument string) (first string, others []string) {
	first = id
	if namingArgument != "" {
		first = kube.String(from, namingArgument)
	}
	guesses := []string{id, id[strings.LastIndexAny(id, separators)+1:]}
	for _, name := range []string{"name", "arn"} {
		if k.root.secretFor(name) == nil {
			guesses = append(guesses, kube.String(from, name))
		}
	}
	for _, guess := range guesses {
		if guess != "" && guess != first && !slices.Contains(others, guess) {
			others = append(others, guess)
		}
	}
	return first, others
}
