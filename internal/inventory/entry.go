package inventory

import (
	"cmp"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Entry is one object. Of a cluster Secret's data it holds only the cluster's name.
type Entry struct {
	Kind            Kind
	Namespace, Name string
	// ID is the one that the kind's resource type has.
	ID        string
	ManagedBy ManagedBy
	// Owner is nil unless Terraform has the object and its marks say which workspace.
	Owner *string
	// Unfinished is "create", "update" or "".
	Unfinished string
	TrackedBy  string
	// GeneratedBy names the object whose controller has made this one, or is "".
	GeneratedBy string
	// ImportAs and ImportID name the resource that would manage the object. They are empty for one that follows another.
	ImportAs Kind
	ImportID string

	labels labels.Set
	// follows is set if the object goes wherever the entry that GeneratedBy names goes.
	follows bool
}

// InTerraform reports whether some workspace has the object, alone or not.
func (e Entry) InTerraform() bool { return e.ManagedBy == Terraform || e.ManagedBy == Both }

// OwnerName is "" for an owner that is unknown, as for one that is empty.
func (e Entry) OwnerName() string {
	if e.Owner == nil {
		return ""
	}
	return *e.Owner
}

func (e Entry) group() string {
	return map[Kind]string{Group: e.Name, ControlPlane: e.Namespace}[e.Kind]
}

// entries returns all that was listed, in order. names are owners that a group's digest may stand for.
func (p *platform) entries(names []string) (entries []Entry) {
	for _, objects := range p.objects {
		for _, obj := range objects {
			if owner, marked := lifecycle.OwnerOf(obj); marked && !owner.IsDigest {
				names = append(names, owner.Mark)
			}
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	registeredAt := map[string]string{}
	for _, secret := range p.objects[Registration] {
		registeredAt[argocd.ServerOf(secret)] = argocd.ReadRegistration(secret).Name
	}
	// Kinds has each generator before what it generates.
	generators := map[string]Entry{}
	for _, kind := range Kinds {
		first := len(entries)
		for _, obj := range p.objects[kind] {
			e := p.identify(kind, obj)
			p.classify(&e, obj, names)
			p.follow(&e, obj, generators)
			if server := bootstrap.ServerOfApplication(obj); server != "" {
				e.ImportAs, e.ImportID = Registration, registeredAt[server]
			}
			generators[kube.RefOf(obj).String()] = e
			entries = append(entries, e)
		}
		slices.SortStableFunc(entries[first:], func(a, b Entry) int { return cmp.Compare(a.ID, b.ID) })
	}
	return entries
}

func (p *platform) identify(kind Kind, obj *kube.Object) Entry {
	e := Entry{Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), ID: obj.GetName(), labels: obj.GetLabels()}
	switch {
	case kind == Registration:
		e.Name = argocd.ReadRegistration(obj).Name
		e.ID = e.Name
	case kind == ControlPlane, kind != Group && e.Namespace != p.hub.Namespace:
		e.ID = e.Namespace + "/" + e.Name
	}
	e.ImportAs, e.ImportID = kind, e.ID
	return e
}

func (p *platform) classify(e *Entry, obj *kube.Object, names []string) {
	if e.Kind == Registration && !p.hub.Transport().Can(argocd.StoredSecrets) {
		e.TrackedBy = p.tracking.TrackerOfUnnamed(obj)
	} else {
		e.TrackedBy = p.tracking.TrackerOf(obj)
	}
	if lifecycle.IsUnfinishedCreate(obj) {
		e.Unfinished = "create"
	} else if !lifecycle.Settled(obj) {
		e.Unfinished = "update"
	}
	switch ours := inTerraform(e.Kind, obj); {
	case ours && e.TrackedBy != "":
		e.ManagedBy = Both
	case ours:
		e.ManagedBy = Terraform
	case e.TrackedBy != "":
		e.ManagedBy = GitOps
	default:
		e.ManagedBy = Other
	}
	if owner, marked := lifecycle.OwnerOf(obj); marked && e.InTerraform() {
		e.Owner = new(nameOf(owner, names))
	}
}

// inTerraform also knows the objects of a release that left no owner: by our field manager, or where
// that release wrote through Argo CD's API, by the other marks that a registration keeps.
func inTerraform(kind Kind, obj *kube.Object) bool {
	_, marked := lifecycle.OwnerOf(obj)
	switch {
	case lifecycle.LeftInPlace(obj):
		return false
	case !lifecycle.Settled(obj), hasDeclaredFields(obj):
		return true
	case gitops.OwnerIsFromGit(obj), metav1.GetControllerOf(obj) != nil:
		return false // The marks are copies. External Secrets, for one, passes its object's annotations on to the Secret.
	}
	return marked || ((kind == Registration || bootstrap.IsApplication(obj)) && lifecycle.HasMarks(obj))
}

// hasDeclaredFields disregards annotations and operations, which a wait or a sync also sets on the objects of others.
func hasDeclaredFields(obj *kube.Object) bool {
	declared := fieldpath.NewSet(fieldpath.MakePathOrDie("spec"), fieldpath.MakePathOrDie("data"), fieldpath.MakePathOrDie("metadata", "labels"))
	owned := kube.FieldsOwnedBy(obj, kube.FieldManager)
	return owned.RecursiveDifference(declared).Size() < owned.Size()
}

func nameOf(owner lifecycle.Owner, names []string) string {
	if !owner.IsDigest {
		return owner.Mark
	}
	if i := slices.IndexFunc(names, owner.Is); i >= 0 {
		return names[i]
	}
	return "sha256:" + owner.Mark
}

// follow gives a generated object the class and the owner of its generator, unless Terraform or Git writes it too.
func (p *platform) follow(e *Entry, obj *kube.Object, generators map[string]Entry) {
	var generator kube.Ref
	if controller := metav1.GetControllerOf(obj); controller != nil {
		generator = kube.Type{APIVersion: controller.APIVersion, Kind: controller.Kind}.Named(obj.GetNamespace(), controller.Name)
	} else if plane, byPlugin := p.registeredByPlugin(*e, obj); byPlugin {
		generator = plane.Ref().Ref
	} else {
		return
	}
	e.GeneratedBy = generator.String()
	e.follows = e.ManagedBy == Other && (generator.Type == kinds.ApplicationSet || generator.Type == kinds.ControlPlane)
	if !e.follows {
		return
	}
	e.ImportAs, e.ImportID = "", ""
	if leader, listed := generators[e.GeneratedBy]; listed {
		e.ManagedBy, e.Owner = leader.ManagedBy, leader.Owner
	}
}

var uidPattern = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// registeredByPlugin goes by names, as the Argo CD plugin of Spaces leaves no mark. It calls the cluster by
// its plane's id, and the Secret by the plane's name or UID.
func (p *platform) registeredByPlugin(e Entry, secret *kube.Object) (clusters.PlaneID, bool) {
	if e.Kind != Registration || e.ManagedBy != Other {
		return clusters.PlaneID{}, false
	}
	plane, isPlane := clusters.PlaneAt(argocd.ServerOf(secret))
	name := secret.GetName()
	nameFits := !p.hub.Transport().Can(argocd.StoredSecrets) || name == plane.Name || uidPattern.MatchString(name)
	return plane, isPlane && nameFits && e.Name == plane.String()
}
