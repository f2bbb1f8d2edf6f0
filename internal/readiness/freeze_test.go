package readiness

import (
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

func TestAWindowThatCannotBeParsedForbidsSyncs(t *testing.T) {
	app := kinds.Application.Named("argocd", "web").New()
	for schedule, want := range map[string]bool{"* * * * *": false, "every day": true, "TZ=UTC": true, "CRON_TZ=UTC": true} {
		window := kube.Fields{"kind": "allow", "schedule": schedule, "duration": "1h", "applications": []any{"*"}}
		if got := windowsForbid([]kube.Fields{window}, app, time.Now()); got != want {
			t.Errorf("with the schedule %q, forbidden is %t, want %t", schedule, got, want)
		}
	}
}
