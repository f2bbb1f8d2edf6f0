package lifecycle

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// A prune goes round Terraform, so deletion_protection alone does not stop it. A protected object therefore has a
// shield: the sync options that tell Argo CD never to delete it.

// shieldOptions come after any options of the user's. Argo CD ignores the last one, by which we tell ours from theirs.
// It is a released format.
const shieldOptions = "Prune=false,Delete=false,Reason=deletion_protection"

// SyncOptionsOf returns the options in an object's own annotation. As for Argo CD, only a comma divides two.
func SyncOptionsOf(obj *kube.Object) []string {
	options := kube.MapSlice(strings.Split(kube.Annotation(obj, kinds.SyncOptionsAnnotation), ","), strings.TrimSpace)
	return slices.DeleteFunc(options, func(option string) bool { return option == "" })
}

func isShielded(obj *kube.Object) bool {
	return strings.HasSuffix(kube.Annotation(obj, kinds.SyncOptionsAnnotation), shieldOptions)
}

// ownOptions returns the sync options that obj has apart from a shield.
func ownOptions(obj *kube.Object) string {
	return strings.TrimSuffix(strings.TrimSuffix(kube.Annotation(obj, kinds.SyncOptionsAnnotation), shieldOptions), ",")
}

// UnprunableBeforeTakeBack reports whether obj, which Git has, got a Prune=false from another source than a take-back.
func UnprunableBeforeTakeBack(obj *kube.Object) bool {
	if weWrote(obj, kinds.SyncOptionsAnnotation) {
		obj = WithoutShield(obj)
	}
	return slices.Contains(SyncOptionsOf(obj), "Prune=false")
}

func plusShield(options string) string { return strings.TrimPrefix(options+","+shieldOptions, ",") }

func withShield(obj *kube.Object) *kube.Object {
	obj = obj.DeepCopy()
	kube.Annotate(obj, kinds.SyncOptionsAnnotation, plusShield(ownOptions(obj)))
	return obj
}

// WithoutShield returns obj as it would be if it were not protected. It does not change obj.
func WithoutShield(obj *kube.Object) *kube.Object {
	if !isShielded(obj) {
		return obj
	}
	obj = &kube.Object{Object: kube.MergePatch(obj.DeepCopy().Object, shieldPatch(obj, false))}
	if len(obj.GetAnnotations()) == 0 {
		obj.SetAnnotations(nil)
	}
	return obj
}

// shieldPatch puts a shield on live or takes it off. It is empty if there is nothing to do.
func shieldPatch(live *kube.Object, wanted bool) kube.Fields {
	patch := kube.Fields{}
	switch options := ownOptions(live); {
	case isShielded(live) == wanted:
	case wanted:
		kube.Set(patch, plusShield(options), "metadata", "annotations", kinds.SyncOptionsAnnotation)
	case options == "":
		kube.Set(patch, nil, "metadata", "annotations", kinds.SyncOptionsAnnotation)
	default:
		kube.Set(patch, options, "metadata", "annotations", kinds.SyncOptionsAnnotation)
	}
	return patch
}

// takesAnnotations is false for a Namespace that may be a group, on which the Spaces API by default allows only kubectl's.
func takesAnnotations(live *kube.Object) bool {
	others := live.GetAnnotations()
	delete(others, kube.LastAppliedAnnotation)
	return kube.RefOf(live).Type != kube.Namespace || len(others) > 0
}

// needsShield leaves out a Namespace that may refuse it, unless Argo CD has applied it and it is not known to be a group.
// live is nil for a new object.
func (o Managed) needsShield(live *kube.Object) bool {
	if !o.Protected || live == nil {
		return o.Protected && o.Ref().Type != kube.Namespace
	}
	return takesAnnotations(live) || (o.Cluster != clusters.Spaces && !kube.FieldsOwnedBy(live, kinds.ArgoCDFieldManager).Empty())
}

// addShield edits what is about to be written, and keeps the sync options that someone else has put on live.
func (c Change) addShield(desired, live *kube.Object) {
	options := ownOptions(desired)
	if options == "" && live != nil && (c.Prior == nil || ownOptions(c.Prior.Declared) == "") {
		options = ownOptions(live)
	}
	switch {
	case c.Desired.needsShield(live):
		kube.Annotate(desired, kinds.SyncOptionsAnnotation, plusShield(options))
	case live != nil && isShielded(live) && options != "":
		kube.Annotate(desired, kinds.SyncOptionsAnnotation, options)
	}
}

// UpdateShield gives an object a shield if it is protected, and takes it off if not. It changes nothing else.
func (m Manager) UpdateShield(ctx context.Context, o Managed) error {
	if o.InGit {
		return nil
	}
	_, err := m.updateShield(ctx, o, o.UID)
	return err
}

func (m Manager) updateShield(ctx context.Context, o Managed, uid types.UID) (*kube.Object, error) {
	return m.edited(ctx, o.Ref(), uid, func(live *kube.Object) kube.Fields { return shieldPatch(live, o.needsShield(live)) })
}

// Manifest is the declared fields as YAML, with the shield of a protected object.
func (o Managed) Manifest() (string, error) {
	if o.Protected {
		return Manifest(withShield(o.Declared))
	}
	return Manifest(o.Declared)
}
