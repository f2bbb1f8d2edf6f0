package tfkube

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider/otherstate"
)

func TestAMoveToAnObjectBringsNoCredential(t *testing.T) {
	const password = "hunter2"
	for manifest, want := range map[string]string{
		`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {k: ` + password + `}}`:                          "it holds a Secret",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {url: "https://ann:` + password + `@example.com"}}`: "@example.com",
	} {
		state, err := json.Marshal(map[string]string{"yaml_body": manifest, "override_namespace": "team"})
		if err != nil {
			t.Fatal(err)
		}
		old, err := otherstate.Read("kubectl_manifest", state)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(moveToAnyObject(old)); strings.Contains(got, password) || !strings.Contains(got, want) {
			t.Errorf("got %s, want %q and no password", got, want)
		}
	}
}
