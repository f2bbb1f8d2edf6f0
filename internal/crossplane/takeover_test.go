package crossplane

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

func TestAShortenedValueShowsNoCredential(t *testing.T) {
	long := "amqps://worker:hunter2" + strings.Repeat("x", 60) + "@mq.example.com"
	for _, observed := range []any{long, []any{long}} {
		table := Resource{}.table(upjet.Differences{{Path: "endpoint", Want: "amqps://mq.example.com", Observed: observed}})
		if printed := redact.Text(table); strings.Contains(printed, "hunter2") || !strings.Contains(printed, "amqps://") {
			t.Errorf("the table is\n%s", printed)
		}
	}
}

func TestATakeOverNamesTheSecretsThatItMayErase(t *testing.T) {
	inWorld(t, "unmanaged", func(w *world) {
		from := terraformDisk()
		from["password"] = "hunter2"
		w.has(w.resource(Update, from, upjet.Overrides{Unmanaged: []string{"password"}}).TakeOverWrites(nil), "may erase password")
		referred := w.resource(Update, from, upjet.Overrides{SecretRefs: map[string]string{"password": "db/password"}})
		if writes := referred.TakeOverWrites(nil); strings.Contains(writes, "erase") {
			w.t.Errorf("got %s", writes)
		}
	})
}
