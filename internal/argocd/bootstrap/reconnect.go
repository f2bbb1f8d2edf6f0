package bootstrap

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Argo CD's controller keeps one connection for each URL. That can outlive its registration: if the server is changed, or
// if a refresh is under way as the Secret is deleted. A new Secret does not update it, and only a change of a config does.

// reconnect is the Nudge that has the controller read our credential again, once, if the cluster refuses the one that it sends.
func (w *syncedWait) reconnect(ctx context.Context, tree *readiness.Node) {
	if w.reconnected || w.spec.External || !w.hub.Transport().Can(argocd.StoredSecrets) {
		return
	}
	for node := range tree.All() {
		if node.Ref.Type == kinds.Application && node.Object != nil && readiness.SaysCredentialRefused(node.Message) &&
			argocd.AimedAt(node.Object, w.registered.Secret) {
			// After any other error the wait's own hint tells the user what to do.
			w.reconnected = kube.Classify(touchConfig(ctx, w.hub.Lifecycle, w.registered.Secret)) != kube.Transient
			return
		}
	}
}

// touchConfig changes a setting that has no bearing on access, and puts it back. It returns the error of the change.
func touchConfig(ctx context.Context, m lifecycle.Manager, secret *kube.Object) error {
	const setting = "disableCompression"
	ref := clusters.RefOf(clusters.ArgoCD, secret)
	var original, touched string
	changeErr := m.Edit(ctx, ref, secret.GetUID(), func(live *kube.Object) kube.Fields {
		var config kube.Fields
		if original = kube.SecretValue(live, "config"); json.Unmarshal([]byte(original), &config) != nil || config == nil {
			return nil
		}
		config[setting] = !kube.Bool(config, setting)
		touched = jsonOf(config)
		return configPatch(touched)
	})
	if touched == "" {
		return changeErr
	}
	// A change that has returned an error may still have been made.
	ctx, cancel := lifecycle.ForUndo(ctx)
	defer cancel()
	err := m.Edit(ctx, ref, secret.GetUID(), func(live *kube.Object) kube.Fields {
		if kube.SecretValue(live, "config") != touched {
			return nil
		}
		return configPatch(original)
	})
	if err != nil {
		m.Warn(fmt.Sprintf("%s may have a changed %s", ref, setting), fmt.Sprintf(
			"The provider switched that setting of its config so that Argo CD would reconnect, and could not switch it back: %v.\n\n"+
				"It does not affect access, and no apply resets it. Check it, and switch it back by hand.", err))
	}
	return changeErr
}

func configPatch(config string) kube.Fields {
	patch := &kube.Object{Object: kube.Fields{}}
	kube.SetSecretValue(patch, "config", config)
	return patch.Object
}
