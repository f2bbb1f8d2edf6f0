package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// Refresh does what a webhook would, and waits for the answer. Without one Argo CD looks at Git every three minutes.
func (s *Sandbox) Refresh(ctx context.Context, app kube.Ref) error {
	return s.askArgoCD(ctx, app, `{metadata: {annotations: {`+kinds.RefreshAnnotation+`: normal}}}`, "refreshed", func(live *kube.Object) bool {
		return kube.Annotation(live, kinds.RefreshAnnotation) == ""
	})
}

// SyncByHand does what a person would with argocd app sync, and waits until that has succeeded. sync is YAML, such as {prune: true}.
func (s *Sandbox) SyncByHand(ctx context.Context, app kube.Ref, sync string) error {
	if err := await(ctx, s.Hub, app, "idle", func(live *kube.Object) bool { return live.Object["operation"] == nil }); err != nil {
		return err
	}
	user := rand.Text()
	operation := fmt.Sprintf(`{operation: {initiatedBy: {username: %q}, sync: %s}}`, user, sync)
	return s.askArgoCD(ctx, app, operation, "synced by hand", func(live *kube.Object) bool {
		state := kube.Map(live.Object, "status", "operationState")
		return kube.String(state, "operation", "initiatedBy", "username") == user && kube.String(state, "phase") == "Succeeded"
	})
}

// askArgoCD touches the Application while there is no answer, because the controller can lose a request until the next change.
func (s *Sandbox) askArgoCD(ctx context.Context, app kube.Ref, request, what string, answered func(*kube.Object) bool) error {
	if err := s.Hub.Edit(ctx, app, request); err != nil {
		return err
	}
	asked := time.Now()
	return poll(ctx, app.String()+" is "+what, func(ctx context.Context) (bool, error) {
		live, err := s.Hub.Get(ctx, app)
		if err != nil || answered(live) {
			return err == nil, err
		}
		if time.Since(asked) < 10*time.Second {
			return false, nil
		}
		asked = time.Now()
		return false, s.Hub.Edit(ctx, app, fmt.Sprintf(`{metadata: {annotations: {sandbox.invalid/touched: %q}}}`, rand.Text()))
	})
}
