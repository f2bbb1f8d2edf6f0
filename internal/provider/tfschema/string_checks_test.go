package tfschema

import (
	"strings"
	"testing"
)

func TestIsRepositoryURL(t *testing.T) {
	for url, accepted := range map[string]bool{
		"git@git.example.com:team/a.git":               true,
		"ssh://git@git.example.com/a":                  true,
		"https://org@dev.azure.com/org/project/_git/a": true,
		"{{ .metadata.annotations.repo }}":             true,
		"https://ann:hun/ter2@git.example.com/a":       false,
		"https://ann:hun%ter2@git.example.com/a":       false,
		"ann:hunter2@proxy":                            false,
		"https://glpat-hunter2hunter2@example.com/a":   false,
		"https://ghp_hunter2hunter2@example.com/a":     false,
		"https://REDACTED@git.example.com/a":           false,
		" https://ann:hunter2@git.example.com/a":       false,
	} {
		if err := IsRepositoryURL(url); (err == nil) != accepted || (err != nil && strings.Contains(err.Error(), "ter2")) {
			t.Errorf("%q gave the error %v", url, err)
		}
	}
}
