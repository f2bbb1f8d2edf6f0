package tfargocd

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
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

type applicationModel struct {
	engine.ObjectModel
	applicationSpecModel
	Namespace    types.String      `tfsdk:"namespace"`
	SyncTriggers map[string]string `tfsdk:"sync_triggers"`
	OnDestroy    types.String      `tfsdk:"on_destroy"`
	Revisions    []string          `tfsdk:"revisions"`
}

// ApplicationResource defines idp_argocd_application.
func ApplicationResource() *engine.Definition[applicationModel] {
	return engine.ForObject(engine.Definition[applicationModel]{
		Name: "argocd_application", Noun: "Application",
		Description: "An Argo CD Application. An apply ends when it and every Application under it are Synced and Healthy at the " +
			"current revision.",
		Identity: []string{"namespace", "name"}, Qualified: true, MutableIdentity: true,
		Volatile: []string{"revisions"},
		MoveFrom: engine.MovesFromKind(kinds.Application, "namespace"),
		Local:    []string{"on_destroy"},
		Timeout:  20 * time.Minute,
		Attributes: tfschema.Merged(applicationSpecAttributes(
			"With that one, the workloads are deleted when anyone else deletes the Application, as a prune does. "+
				"A destroy by Terraform follows `on_destroy` instead."), tfschema.Attributes{
			"name":        tfschema.ForcesReplacement(tfschema.RequiredString("The Application's name.", tfschema.IsObjectName)),
			"namespace":   namespaceAttribute(),
			"labels":      tfschema.LabelsAttribute("Labels of the Application."),
			"annotations": tfschema.AnnotationsAttribute("Annotations of the Application."),
			"sync_triggers": tfschema.StringMap(
				"Any values. A sync starts when they change. If they are set and there is no `automated` block, one starts on create too. " +
					"The sync prunes if automated sync would, and is refused if that would delete every object. " +
					"If the wait fails or times out while the sync runs, the provider terminates the sync."),
			"wait_for":   tfschema.DefaultedEnum("What a create or update waits for.", engine.WaitSynced, engine.WaitSynced, engine.WaitNone),
			"on_destroy": onDestroyAttribute(""),
			"revisions":  tfschema.ComputedList("The commit or chart version that Argo CD last compared, for each source."),
		}),
		Blocks: applicationSpecBlocks(),
		Validate: func(a tfschema.Arguments) error {
			if a.StringValue("managed_by") == engine.ByGitOps && a.Given("sync_triggers") {
				return errors.New(
					`a sync is a write, and with managed_by = "gitops" there are none: remove sync_triggers, and use the idp_argocd_sync action`)
			}
			return requireSourceAndDestination(a)
		},
		ValidateModel: func(m *applicationModel) error { return m.application().Check("") },
		Plan: func(_ context.Context, op *engine.Operation, p *engine.Planning[applicationModel]) error {
			return planNamespace(op, p, func(m *applicationModel) (types.String, engine.MovedState) { return m.Namespace, m.MovedState })
		},
		PlanDestroy: planApplicationDestroy,
	}, engine.Object[applicationModel]{
		NotInManifest: []string{"sync_triggers"},
		Conform:       argocd.Conform,
		AlsoCompare:   argocd.CompareOverrides,
		Prepare:       prepareApplication,
		Await:         awaitApplication,
		Export:        exportApplication,
		Delete:        deleteApplication,
	})
}

func (*applicationModel) ClusterName() string { return clusters.ArgoCD }

func (m *applicationModel) ToObject(op *engine.Operation) *kube.Object {
	return m.application().Object(namespaceOf(op, m.Namespace))
}

func (m *applicationModel) FromObject(obj *kube.Object, importing bool) error {
	m.applicationSpecModel = applicationSpecFrom(argocd.SplitApplication(obj, m.application()))
	m.Labels, m.Annotations = engine.MetadataOf(obj, importing)
	if importing {
		m.Finalizers = argocd.DeclarableFinalizers(m.Finalizers)
	}
	return nil
}

func prepareApplication(_ context.Context, op *engine.Operation, c engine.Change[applicationModel]) (engine.WriteHooks, error) {
	m := c.Planned
	syncs := m.Automated == nil
	if c.Prior != nil {
		// State has the new triggers even after their sync has failed, so an Application that is not settled is synced again.
		syncs = !maps.Equal(c.Prior.SyncTriggers, m.SyncTriggers) || !c.Prior.Settled.ValueBool()
	}
	if !syncs || len(m.SyncTriggers) == 0 {
		return engine.WriteHooks{}, nil
	}
	return engine.WriteHooks{AfterWrite: func(ctx context.Context, applied lifecycle.Applied) error {
		return hubOf(op).Sync(ctx, applied.Ref(), argocd.SyncRequest{Detach: !m.Waits()})
	}}, nil
}

func awaitApplication(ctx context.Context, op *engine.Operation, _ *applicationModel, applied lifecycle.Applied) (readiness.Result, error) {
	return hubOf(op).AwaitApplication(ctx, applied)
}

func exportApplication(_ context.Context, _ clusters.View, m *applicationModel, live *kube.Object) {
	m.Revisions = append([]string{}, kube.Strings(live.Object, "status", "sync", "revisions")...)
	if revision := kube.String(live.Object, "status", "sync", "revision"); revision != "" && len(m.Revisions) == 0 {
		m.Revisions = []string{revision}
	}
}

func deleteApplication(ctx context.Context, op *engine.Operation, m *applicationModel, live *kube.Object) error {
	return hubOf(op).ApplicationDeleter(m.OnDestroy.ValueString() == deleteWorkloads)(ctx, clusters.ArgoCD, live)
}
