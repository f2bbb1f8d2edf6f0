package carrier

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// checkFirstSync refuses a file whose first sync would do more than add Argo CD's tracking to the live object.
func (r reader) checkFirstSync(ctx context.Context, m lifecycle.Manager, flip lifecycle.Flip, label trackingLabel) error {
	file := flip.Committed()
	options := slices.Concat(kube.Strings(r.spec, "syncPolicy", "syncOptions"), lifecycle.SyncOptionsOf(file))
	serverSide := slices.Contains(options, "ServerSideApply=true") && !slices.Contains(options, "ServerSideApply=false")
	// The live object's options never choose server-side apply, but may ask for a replacement.
	err := cmp.Or(r.refuseReplacing(flip, append(options, lifecycle.SyncOptionsOf(flip.Live)...)), refuseHook(flip, file), label.refuseOverwriting(m, flip))
	if err != nil {
		return err
	}
	text, err := json.Marshal(file.Object)
	if err != nil {
		return err
	}
	if !serverSide && len(text) > validation.TotalAnnotationSizeLimitB {
		return lifecycle.Refusef("%s is too large for the annotation in which a client-side apply records it. "+
			"Add ServerSideApply=true to its annotation %s, or to the sync options of %s", flip.Ref(), kinds.SyncOptionsAnnotation, r)
	}
	if serverSide && migratesFromKubectl(flip.Live, options) {
		if err := m.Rehearse(ctx, flip, false); err != nil {
			return err
		}
	}
	return m.Rehearse(ctx, flip, serverSide)
}

// migratesFromKubectl reports whether Argo CD 3.2 puts a client-side apply before its server-side one.
func migratesFromKubectl(live *kube.Object, options []string) bool {
	return !kube.FieldsOwnedBy(live, "kubectl-client-side-apply").Empty() && !slices.Contains(options, "ClientSideApplyMigration=false")
}

func (r reader) refuseReplacing(flip lifecycle.Flip, options []string) error {
	for _, option := range []string{"Replace=true", "Force=true"} {
		if slices.Contains(options, option) {
			return lifecycle.Refusef("Argo CD would sync %s with %s, which erases what its file lacks, or makes it anew. "+
				"Remove that option from %s and from the object's annotation %s", flip.Ref(), option, r, kinds.SyncOptionsAnnotation)
		}
	}
	return nil
}

func refuseHook(flip lifecycle.Flip, file *kube.Object) error {
	for _, key := range []string{kinds.HookAnnotation, kinds.HelmHookAnnotation} {
		if hook := kube.Annotation(file, key); hook != "" && hook != "crd-install" {
			return lifecycle.Refusef("%s has the annotation %s. Argo CD would take it for a hook, which it skips, or deletes and makes again "+
				"at each sync. Remove the annotation, or leave the object to Terraform", flip.Ref(), key)
		}
	}
	return nil
}

// trackingLabel is the label in which Argo CD writes an Application's name.
type trackingLabel struct {
	// key is empty if it tracks by annotation alone.
	key string
	// unread is set if key is only Argo CD's default.
	unread error
}

// readTrackingLabel takes a hub that sets no method for one that labels, as Argo CD did before 3.0.
func readTrackingLabel(ctx context.Context, hub argocd.Hub, view clusters.View) trackingLabel {
	const defaultKey = "app.kubernetes.io/instance"
	settings, err := view.Get(ctx, hub.SettingsRef())
	if err != nil {
		return trackingLabel{key: defaultKey, unread: err}
	}
	if kube.String(settings.Object, "data", "application.resourceTrackingMethod") == "annotation" {
		return trackingLabel{}
	}
	return trackingLabel{key: cmp.Or(kube.String(settings.Object, "data", "application.instanceLabelKey"), defaultKey)}
}

func (l trackingLabel) refuseOverwriting(m lifecycle.Manager, flip lifecycle.Flip) error {
	value, has := flip.Live.GetLabels()[l.key]
	leftByArgoCD := flip.Tracking.Application != nil && strings.HasSuffix(value, flip.Tracking.Application.GetName())
	if !has || leftByArgoCD || flip.Live.GetKind() == kube.CustomResourceDefinition.Kind {
		return nil
	}
	if l.unread != nil {
		m.Warn("Argo CD may overwrite a label", fmt.Sprintf("If it tracks by label, it overwrites %s on %s. "+
			"How it tracks could not be read from %s: %v.", l.key, flip.Ref(), argocd.SettingsConfigMap, l.unread))
		return nil //nolint:nilerr // The warning reports it.
	}
	return lifecycle.Refusef("Argo CD may track by label, and would then overwrite %s=%s on %s. Have it track by annotation, "+
		`with tracking_method = "annotation" in an idp_argocd_settings, or remove the label first`, l.key, value, flip.Ref())
}
