package crossplane

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// subject is what is known of the cloud resource that one object stands for. Each part may be empty.
type subject struct {
	externalName, id string
	// globalName is a name that no resource of another account can have.
	globalName string
	account    account
	location   kube.Fields
}

type sameness int

const (
	distinct sameness = iota
	// perhapsSame is one name in one place, under two configurations that may lead to one account.
	perhapsSame
	same
)

func (s subject) comparedTo(other subject) sameness {
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch {
	case differ(s.id, other.id), differ(s.globalName, other.globalName):
		return distinct
	case s.externalName != other.externalName && (s.id == "" || other.id == ""):
		return distinct
	case s.globalName != "" && other.globalName != "":
		return same
	}
	for field, value := range s.location {
		if theirs, has := other.location[field]; has && !reflect.DeepEqual(value, theirs) {
			return distinct
		}
	}
	if s.account != other.account {
		return perhapsSame
	}
	return same
}

// globalNameIn finds AWS's ARN, Google's self link or Azure's id, under the CRD's names or Terraform's.
func globalNameIn(fields kube.Fields) string {
	id := kube.String(fields, "id")
	if !strings.HasPrefix(id, "/subscriptions/") {
		id = ""
	}
	return cmp.Or(kube.String(fields, "arn"), kube.String(fields, "selfLink"), kube.String(fields, "self_link"), id)
}

// subjectOf reads any object of r's kind, or of its twin in the other scope.
func (r Resource) subjectOf(obj *kube.Object) subject {
	d := DeclarationOf(obj)
	return subject{
		externalName: d.Spec.ExternalName, id: observedID(obj), globalName: globalNameIn(AtProvider(obj)), account: d.account(),
		location: r.Kind.Location(kube.MergePatch(AtProvider(obj), d.Spec.ForProvider)),
	}
}

// claimant is an object whatever its version.
type claimant struct {
	cluster         string
	kind            schema.GroupKind
	namespace, name string
}

func (r Resource) twin() schema.GroupKind {
	return schema.GroupKind{Group: r.Kind.TwinGroup(), Kind: r.Ref.Kind}
}

// PlanUnique refuses, at plan, a second managed resource for one thing. It is for each resource whose spec is known,
// changed or not, so that two in one plan meet. It lists the cluster's objects only if search is set.
// What it cannot decide is left to the apply.
func (run *Run) PlanUnique(ctx context.Context, m lifecycle.Manager, r Resource, search bool) error {
	ours := r.subjectOf(r.Object())
	ours.id, ours.globalName = r.Mapping.ID, globalNameIn(r.From)
	if err := run.claim(m, r, ours); err != nil || !search {
		return err
	}
	ctx, cancel := context.WithTimeout(kube.WithSingleRetry(ctx), lookupTimeout)
	defer cancel()
	others, err := run.others(ctx, m, r, "")
	if err != nil && !IsNotInstalled(err) {
		m.Warn("Cannot tell yet whether "+r.String()+" is a duplicate", fmt.Sprintf("The apply checks again. The plan failed at %v.", err))
	}
	for _, other := range others {
		if ours.comparedTo(r.subjectOf(other)) != same {
			continue
		}
		if !lifecycle.BelongsToResource(other) {
			return r.duplicates(kube.RefOf(other))
		}
		// This is also how a rename looks, before the old object is deleted.
		m.Warn(r.String()+" may be a duplicate", fmt.Sprintf(
			"%s stands for the same cloud resource. The apply is refused unless it deletes that object first.", describe(kube.RefOf(other))))
	}
	return nil
}

// claim records what r stands for, unless another resource of this run stands for the same.
func (run *Run) claim(m lifecycle.Manager, r Resource, ours subject) error {
	me := claimant{m.Clusters.Canonical(r.Cluster), r.GroupKind(), r.Namespace, r.Name}
	run.mu.Lock()
	defer run.mu.Unlock()
	for other, theirs := range run.claims {
		if other != me && other.cluster == me.cluster && (other.kind == me.kind || other.kind == r.twin()) && ours.comparedTo(theirs) == same {
			return r.duplicates(kube.Type{APIVersion: other.kind.Group + "/", Kind: other.kind.Kind}.Named(other.namespace, other.name))
		}
	}
	if run.claims == nil {
		run.claims = map[claimant]subject{}
	}
	run.claims[me] = ours
	return nil
}

// checkUnique is PlanUnique for the apply, which knows from a probe what the resource is.
func (run *Run) checkUnique(ctx context.Context, m lifecycle.Manager, r Resource, probe *kube.Object) error {
	ours := r.subjectOf(probe)
	if err := run.claim(m, r, ours); err != nil {
		return err
	}
	others, err := run.others(ctx, m, r, "")
	// An object that only observes does no harm, so it need not wait for a permission.
	if kube.Classify(err) == kube.Forbidden && !r.Control.Exceeds(Observe) {
		m.Warn("Cannot tell whether "+r.String()+" is a duplicate", fmt.Sprintf(
			"Before taking over, grant the provider's identity list on this kind in all namespaces. The check failed at %v.", err))
		others, _ = run.others(ctx, m, r, r.Namespace)
	} else if err != nil {
		return fmt.Errorf("cannot tell whether another managed resource stands for the same thing: %w", err)
	}
	for _, other := range others {
		switch ours.comparedTo(r.subjectOf(other)) {
		case same:
			return r.duplicates(kube.RefOf(other))
		case perhapsSame:
			m.Warn(r.String()+" may be a duplicate", fmt.Sprintf("%s has the same external name under another ProviderConfig. "+
				"If both lead to one account, remove one of the two objects.", describe(kube.RefOf(other))))
		case distinct:
		}
	}
	return nil
}

// others lists the objects of r's kind and of its twin, apart from r's own and from probes. It returns what it has read, even with an error.
func (run *Run) others(ctx context.Context, m lifecycle.Manager, r Resource, namespace string) (found []*kube.Object, err error) {
	store, err := m.Clusters.Store(ctx, r.Cluster)
	if err != nil {
		return nil, err
	}
	types := []kube.Type{r.Type}
	twin, err := servedAs(ctx, store, r.twin())
	if err == nil && twin.GroupKind() != r.GroupKind() {
		types = append(types, twin)
	} else if IsNotInstalled(err) {
		err = run.confirmNoTwin(ctx, store, r)
	}
	for _, listing := range kube.ListKinds(ctx, store, types, namespace) {
		err = cmp.Or(err, listing.Err)
		found = append(found, listing.Objects...)
	}
	return slices.DeleteFunc(found, func(obj *kube.Object) bool { return kube.RefOf(obj) == r.Ref || isProbe(obj) }), err
}

// confirmNoTwin asks for the twin's CRD, because a 404 from discovery may be a gateway's.
func (run *Run) confirmNoTwin(ctx context.Context, store kube.Store, r Resource) error {
	crd, err := run.definitionOf(r.GroupKind(), store, func() (*kube.Object, error) { return readDefinition(ctx, store, r.GroupKind()) })
	if err != nil {
		return err
	}
	plural, _, _ := strings.Cut(crd.GetName(), ".")
	_, err = store.Get(ctx, kube.CustomResourceDefinition.Named("", plural+"."+r.twin().Group))
	switch {
	case kube.Classify(err) == kube.Gone:
		return nil
	case err != nil:
		return fmt.Errorf("looking for the CRD of %s: %w", r.twin(), err)
	}
	return &kube.UnexpectedAnswerError{Reason: fmt.Sprintf("the cluster has a CRD for %s, but does not serve that kind", r.twin())}
}

func describe(ref kube.Ref) string {
	return fmt.Sprintf("%s of the API %s", ref, ref.GroupKind().Group)
}

func (r Resource) duplicates(other kube.Ref) error {
	return problem("name", r.String()+" would be a duplicate",
		"%s already stands for the cloud resource with the external name %q. Two managed resources would undo each other's changes, "+
			"and deleting one could delete the resource under the other. Keep one: import that object, or remove it and leave the cloud resource.",
		describe(other), r.Spec.ExternalName)
}
