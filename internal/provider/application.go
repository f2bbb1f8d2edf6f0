package provider

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

type applicationModel struct {
	objectModel
	applicationSpecModel
	SyncTriggers map[string]string `tfsdk:"sync_triggers"`
	OnDestroy    types.String      `tfsdk:"on_destroy"`
	Revisions    []string          `tfsdk:"revisions"`
}

func applicationResource() *definition[applicationModel] {
	return forObject(definition[applicationModel]{
		name: "argocd_application", noun: "Application",
		description: "An Argo CD Application. An apply ends when it and every Application under it are Synced and Healthy at the current revision.",
		identity:    []string{"name"},
		volatile:    []string{"revisions"},
		moveFrom:    movesFromKind(kinds.Application, ""),
		timeout:     20 * time.Minute,
		attributes: merged(applicationSpecAttributes(), attributes{
			"name":          forcesReplacement(requiredString("The Application's name, in Argo CD's namespace.", isObjectName)),
			"labels":        labelsAttribute("Labels of the Application."),
			"annotations":   annotationsAttribute("Annotations of the Application."),
			"sync_triggers": stringMap("Any values. A sync starts when they change. If they are set and there is no `automated` block, one starts on create too."),
			"wait_for":      defaultedEnum("What a create or update waits for.", waitSynced, waitSynced, waitNone),
			"on_destroy":    onDestroyAttribute(""),
			"revisions":     computedList("The commit or chart version that Argo CD last compared, for each source."),
		}),
		blocks: applicationSpecBlocks(true),
		validate: func(a arguments) error {
			if a.stringValue("managed_by") == byGitOps && a.given("sync_triggers") {
				return errors.New(`a sync is a write, and with managed_by = "gitops" there are none: remove sync_triggers, and use the idp_argocd_sync action`)
			}
			return nil
		},
	})
}

func (*applicationModel) ClusterName() string { return clusters.ArgoCD }

func (m *applicationModel) ToObject(op *operation) *kube.Object {
	return m.application().Object(op.HubNamespace)
}

func (m *applicationModel) FromObject(obj *kube.Object, importing bool) error {
	m.applicationSpecModel = applicationSpecFrom(argocd.ReadApplication(obj))
	m.Labels, m.Annotations = metadataOf(obj, importing)
	return nil
}

func requestRefresh(desired, _ *kube.Object) { argocd.RequestRefresh(desired) }

func (m *applicationModel) prepare(ctx context.Context, op *operation, prior, _ mapping) (writeHooks, error) {
	hooks := writeHooks{adjust: requestRefresh}
	syncs := m.Automated == nil
	if before, updating := prior.(*applicationModel); updating {
		// State has the new triggers even after their sync has failed, so an unsettled one syncs too.
		syncs = !maps.Equal(before.SyncTriggers, m.SyncTriggers) || !before.Settled.ValueBool()
	}
	if syncs && len(m.SyncTriggers) > 0 {
		hooks.then = func(written *kube.Object) error {
			return op.hub().Sync(ctx, clusters.RefOf(clusters.ArgoCD, written), argocd.SyncRequest{Detach: !m.waits()})
		}
	}
	return hooks, nil
}

func (*applicationModel) await(ctx context.Context, op *operation, live *kube.Object) error {
	return op.hub().AwaitApplication(ctx, live)
}

func (m *applicationModel) export(_ context.Context, _ *operation, live *kube.Object) {
	m.Revisions = append([]string{}, kube.Strings(live.Object, "status", "sync", "revisions")...)
	if revision := kube.String(live.Object, "status", "sync", "revision"); revision != "" && len(m.Revisions) == 0 {
		m.Revisions = []string{revision}
	}
}

func (m *applicationModel) remove(ctx context.Context, op *operation, _ string, live *kube.Object) error {
	return op.hub().DeleteApplication(ctx, live, m.OnDestroy.ValueString() == deleteWorkloads)
}
