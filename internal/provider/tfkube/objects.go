package tfkube

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/bundle"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// ObjectsResource is idp_objects.
func ObjectsResource() *engine.Definition[objectsModel] {
	manifests := schema.MapAttribute{Computed: true, ElementType: types.StringType,
		MarkdownDescription: "Each object as YAML for a file in Git, by the same keys as `objects`. Null with `sensitive = true`."}
	sensitiveManifests := manifests
	sensitiveManifests.Sensitive, sensitiveManifests.MarkdownDescription = true, "With `sensitive = true`, the manifests. Null otherwise."
	return &engine.Definition[objectsModel]{
		Name: "objects", Noun: "set of objects in cluster",
		Description: "All Kubernetes objects of a YAML text, such as an install manifest or the output of `helm template` or `kustomize build`. " +
			"Namespaces and CRDs go first, and the rest by sync wave, each wave once the one before is ready. " +
			"An object that leaves the text is deleted. It plans before its cluster or its CRDs exist, and each kind gets the same wait and the same " +
			"checks before a deletion as in `idp_object`. See [Any YAML](../guides/any-yaml.md).",
		Identity:    []string{"cluster"},
		Local:       []string{"deletion_protection", "abandon_managed_resources", "delete_contents", "adopt_existing", "keep"},
		ProtectedBy: "deletion_protection",
		Timeout:     20 * time.Minute,
		Attributes: tfschema.Attributes{
			"cluster": tfschema.ForcesReplacement(tfschema.DefaultedString("Where the objects are: "+tfschema.ClusterNames,
				clusters.Kubernetes, clusters.ValidateName)),
			"yaml": schema.StringAttribute{Required: true,
				MarkdownDescription: "Any number of YAML or JSON documents, each an object or a List. A Secret is allowed only if it has no values."},
			"namespace": tfschema.OptionalString("The namespace of the objects that name none. Changing it deletes them and makes them again.",
				tfschema.IsDNSLabel),
			"ignore_fields": tfschema.StringList("JSON pointers to fields that are written when an object is created, and then left to "+
				"others. `/spec/replicas` is for every object, and `Deployment.apps/web:/spec/replicas` for the one with that key.", checkIgnoredField),
			"managed_by": engine.ManagedByAttribute(),
			"wait_for": tfschema.DefaultedEnum("What a create or update waits for. With `none` the objects are still written in order, and only "+
				"Namespaces and CRDs are waited for.", engine.WaitReady, engine.WaitReady, engine.WaitNone),
			"deletion_protection": tfschema.DefaultedBool(
				"Refuse any plan that would delete one of the objects. Turn it off in an apply of its own.", false),
			"keep": tfschema.StringList("Keys of objects that stay on the cluster when they leave the text or the resource is destroyed. " +
				"So does an object with the annotation `helm.sh/resource-policy: keep`, or with `Prune=false` or `Delete=false` in " +
				"`argocd.argoproj.io/sync-options`. The Namespace and the CRD of such an object stay too."),
			"adopt_existing": tfschema.OptionalBool("Take over objects that exist already, where that would otherwise be an error. " +
				"The plan names them, and from then on they are deleted like the others."),
			"abandon_managed_resources": abandonAttribute(),
			"delete_contents":           deleteContentsAttribute(),
			"sensitive": tfschema.OptionalBool("Export `sensitive_manifests` in place of `manifests`. " +
				"Set it if `yaml` holds a sensitive value: Terraform does not tell a provider which values are sensitive, so a plan would print that " +
				"value. State holds it either way."),
			"objects": schema.MapAttribute{Computed: true, ElementType: types.ObjectType{AttrTypes: engine.RefType},
				MarkdownDescription: "Each object, for the `ref` of a gate's target. A key is `Kind.group/namespace/name`, without the parts " +
					"that the document leaves out: `Namespace/web`, `Deployment.apps/web/api`."},
			"manifests":           manifests,
			"sensitive_manifests": sensitiveManifests,
			"moved_away": tfschema.ComputedList(
				"The keys of the objects that the last edit removed from `yaml` and did not delete, because another `idp_objects` took them over."),
			"holder": tfschema.StableComputedString("A random id of this resource. Each of its objects carries it in its metadata, so that resources " +
				"which share an object know of each other."),
		},
		ValidateModel: func(m *objectsModel) error {
			_, err := m.text()
			return err
		},
		Needs:       func(m *objectsModel) []string { return []string{m.Cluster.ValueString()} },
		Plan:        planObjects,
		PlanDestroy: planObjectsDestroy,
		Write:       writeObjects,
		Refresh:     refreshObjects,
		Protect: func(ctx context.Context, op *engine.Operation, m *objectsModel) error {
			return bundle.FirstFew(bundle.SideBySide(m.items(), func(_ int, item bundle.Item) error { return op.Lifecycle.UpdateShield(ctx, item.Managed) }))
		},
		Destroy: func(ctx context.Context, op *engine.Operation, m *objectsModel) error {
			change := m.asRemoval()
			change.Keep = append(change.Keep, op.MovingAway...)
			return bundle.Destroy(ctx, op.Lifecycle, change)
		},
	}
}

func writeObjects(ctx context.Context, op *engine.Operation, c engine.Change[objectsModel]) (engine.Pending, error) {
	change, _, err := changeOf(c)
	if err != nil {
		return engine.Pending{}, err
	}
	outcome, err := bundle.Apply(ctx, op.Lifecycle, change)
	m := c.Planned
	if err != nil && c.Prior != nil {
		m = c.Prior
		m.Sensitive = c.Planned.Sensitive // What has been written is from the new text.
	}
	m.record(outcome, specVersions(change, c.Prior))
	return engine.Pending{Written: outcome.Written, PriorHasProgress: true}, err
}

// refreshObjects forgets each object that is gone, so that the plan adds it again.
func refreshObjects(ctx context.Context, op *engine.Operation, m *objectsModel) (lifecycle.Presence, error) {
	items := m.items()
	found := make([]lifecycle.Observation, len(items))
	err := bundle.FirstFew(bundle.SideBySide(items, func(i int, item bundle.Item) (err error) {
		found[i], err = op.Lifecycle.Refresh(ctx, item.Managed)
		return err
	}))
	if err != nil || len(items) == 0 {
		return lifecycle.Present, err
	}
	presence, settled, manifests := lifecycle.Gone, true, m.storedManifests()
	for i, item := range items {
		switch seen := found[i]; {
		case seen.OnlyRemnants:
			delete(manifests, item.Key)
			presence, settled = lifecycle.Present, false
			continue
		case seen.Presence == lifecycle.Deleting && seen.Live == nil:
			return lifecycle.Deleting, nil // Their control plane is being deleted.
		case !seen.Presence.Exists():
			presence = max(presence, seen.Presence)
			delete(m.Objects, item.Key)
			delete(manifests, item.Key)
			continue
		case seen.Presence == lifecycle.Deleting:
			delete(manifests, item.Key)
		case seen.Drift != nil && item.Manifest != "":
			if manifests[item.Key], err = lifecycle.Manifest(withNamespaceOf(seen.Drift, item.Manifest)); err != nil {
				return presence, err
			}
		}
		if !item.InGit && !lifecycle.LastWrittenBy(found[i].Live, m.Holder.ValueString()) {
			op.CheckOwnerOf(found[i].Live)
		}
		presence, settled = lifecycle.Present, settled && found[i].Settled
		m.Objects[item.Key].UID = types.StringValue(string(found[i].Live.GetUID()))
	}
	// Objects in Git carry no mark, so for them only state remembers a wait that failed.
	if !engine.InGit(m.ManagedBy) {
		m.Settled = types.BoolValue(settled)
	}
	return presence, nil
}

// withNamespaceOf puts back the namespace that a manifest gives an object which can have none, so that it does not show as drift.
func withNamespaceOf(drift *kube.Object, manifest string) *kube.Object {
	drift.SetNamespace(parseManifest(manifest).GetNamespace())
	return drift
}
