package argocd

import (
	"context"
	"fmt"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Guards returns those of Argo CD's kinds. They serve an Argo CD in any cluster and any namespace.
func Guards() lifecycle.Guards {
	return lifecycle.Guards{
		kinds.AppProject.GroupKind(): projectGuard(),
		kinds.Application.GroupKind(): {
			Adjust:        refreshOnWrite,
			HasNoDefaults: true,
			Indivisible:   indivisibleIn("spec"),
			IgnoreDrift:   restoreEmptyFields,
			CheckUpdate:   refuseOverridden,
			CheckWritten:  refuseDropped,
			Await: func(ctx context.Context, m lifecycle.Manager, app lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
				return hubOf(m, app.Cluster, app.Object).awaitApplication(ctx, app, target)
			},
			Harm:    harmIf(DeletesWorkloads),
			Preview: previewWorkloads(Cascades, "the finalizer "+cascadeFinalizer),
			Delete: func(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
				return hubOf(m, d.Cluster, d.Live).ApplicationDeleter(Cascades(d.Declared))(ctx, d.Cluster, d.Live)
			},
		},
		kinds.ApplicationSet.GroupKind(): {
			Adjust:        refreshOnWrite,
			HasNoDefaults: true,
			Indivisible:   indivisibleIn("spec", "template", "spec"),
			IgnoreDrift:   restoreEmptyFields,
			CheckUpdate:   refuseOverridden,
			CheckWritten:  refuseDropped,
			Await: func(ctx context.Context, m lifecycle.Manager, set lifecycle.Applied, target readiness.Target) (readiness.Result, error) {
				return hubOf(m, set.Cluster, set.Object).awaitApplicationSet(ctx, set, target, 0)
			},
			PreviewUpdate: warnOfDroppedWorkloads,
			BeforeUpdate:  detachDroppedApplications,
			AfterUpdate:   resumeAfterUpdate,
			Harm:          harmIf(setCascades),
			Preview: previewWorkloads(setAsksToDeleteWorkloads,
				"spec.syncPolicy.preserveResourcesOnDeletion: false, or the template finalizer "+cascadeFinalizer),
			Delete: func(ctx context.Context, m lifecycle.Manager, d lifecycle.Deletion) error {
				return hubOf(m, d.Cluster, d.Live).ApplicationSetDeleter(setAsksToDeleteWorkloads(d.Declared))(ctx, d.Cluster, d.Live)
			},
			Remnants: applicationsLeaving,
			AwaitRemnants: func(ctx context.Context, m lifecycle.Manager, cluster string, apps []*kube.Object) error {
				return hubOf(m, cluster, apps[0]).AwaitGone(ctx, apps)
			},
		},
	}
}

// indivisibleIn takes the path of an Application's spec. The rest of a source is invalid without its URL, and
// the enabled: true that the UI leaves in automated would keep it on.
func indivisibleIn(spec ...string) [][]string {
	return kube.MapSlice([][]string{{"source"}, {"syncPolicy", "automated"}, {"syncPolicy", "retry"}},
		func(path []string) []string { return slices.Concat(spec, path) })
}

// hubOf is the Argo CD that serves obj. A set's Applications are always in its own namespace.
func hubOf(m lifecycle.Manager, cluster string, obj *kube.Object) Hub {
	h := NewHub(m)
	h.Cluster = cluster
	h.Namespace = obj.GetNamespace()
	return h
}

func refreshOnWrite(desired, _, _ *kube.Object) { RequestRefresh(desired) }

// setAsksToDeleteWorkloads does not count Argo CD's default, which deletes them, as a request.
func setAsksToDeleteWorkloads(declared *kube.Object) bool {
	explicit := kube.Value(declared.Object, "spec", "syncPolicy", "preserveResourcesOnDeletion") != nil
	return setCascades(declared) && (explicit || Cascades(declared) || Cascades(templateOf(declared)))
}

// setCascades reports whether a plain deletion of a set would delete workloads. A template's own finalizers
// take the place of the default one.
func setCascades(set *kube.Object) bool {
	if template := templateOf(set); len(template.GetFinalizers()) > 0 {
		return Cascades(template)
	}
	return !Preserves(set)
}

func templateOf(set *kube.Object) *kube.Object {
	return &kube.Object{Object: kube.Map(set.Object, "spec", "template")}
}

func harmIf(cascades func(*kube.Object) bool) func(*kube.Object) string {
	return func(live *kube.Object) string {
		if cascades(live) {
			return "would delete its workloads"
		}
		return ""
	}
}

// previewWorkloads says what becomes of the workloads. request names what in a manifest makes asks true.
func previewWorkloads(asks func(declared *kube.Object) bool, request string) func(context.Context, lifecycle.Manager, lifecycle.Deletion) {
	return func(_ context.Context, m lifecycle.Manager, d lifecycle.Deletion) {
		switch {
		case !d.AnyKind:
			// The kind's own resource has an argument for this, which the plan shows.
		case asks(d.Declared):
			m.Warn(fmt.Sprintf("Deleting %s deletes its workloads", d.Ref()), fmt.Sprintf(
				"Its YAML asks for that with %s. To keep them, remove that and apply the edit alone first.", request))
		default:
			m.Warn(fmt.Sprintf("Deleting %s keeps its workloads", d.Ref()), fmt.Sprintf(
				"They stay on their clusters, and no delete hook runs. To delete them too, give its YAML %s, and apply the edit alone first.",
				request))
		}
	}
}

// afterRefresh keeps the user's ready_when and failed_when from judging the status from before a write. An
// object with no status has no such evidence, and may have no Argo CD to answer.
func afterRefresh(target readiness.Target) readiness.Check {
	return func(ctx context.Context, view clusters.View) *readiness.Node {
		node := target.Check(ctx, view)
		obj := node.Object
		if (target.ReadyWhen == nil && target.FailedWhen == nil) || obj == nil || obj.GetUID() != target.UID {
			return node
		}
		asked := kube.Annotation(obj, kinds.RefreshAnnotation) != "" || kube.Annotation(obj, kinds.SetRefreshAnnotation) != ""
		if asked && len(kube.Map(obj.Object, "status")) > 0 {
			// The built-in rule says why there is no answer yet, such as a set that fails to generate.
			node.Verdict = readiness.Judge(obj)
			node.Children = nil
		}
		return node
	}
}
