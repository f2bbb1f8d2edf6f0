package acceptance

import (
	"strings"
	"testing"
)

func TestNormalizeName(t *testing.T) {
	w := newOfflineWorld(t)
	w.config(`output "names" {
	  value = [for name in ["default/My_CP", "-a//b.", "é1", join("", [for i in range(300) : "x"])] : provider::idp::normalize_name(name)]
	}`).apply()
	w.equal("the names", w.output("names"), []any{"default-my-cp", "a--b", "1", strings.Repeat("x", 253)})
}
