package lifecycle_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

func TestAReminderAsksOnlyWhenItCanHelp(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		var second int
		var askedAt []int
		reminder := lifecycle.Manager{}.NewReminder(3*time.Second, func(context.Context, *kube.Object) error {
			askedAt = append(askedAt, second)
			return kubetest.ErrForbidden
		})
		reminder.NotBefore = time.Now().Add(time.Second)
		const unansweredAt, caughtUpAt = 7, 10
		for second = range 15 {
			app := kinds.Application.Named("argocd", "carrier").New()
			if second == unansweredAt {
				kube.Annotate(app, kinds.RefreshAnnotation, "normal")
			}
			if second < caughtUpAt {
				reminder.Behind(app)
			}
			reminder.Nudge(t.Context(), &readiness.Node{})
			time.Sleep(time.Second)
		}
		if want := []int{1, 4, 8}; !slices.Equal(askedAt, want) {
			t.Errorf("asked at the seconds %v, want %v", askedAt, want)
		}
	})
}
