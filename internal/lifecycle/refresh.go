package lifecycle

import (
	"context"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Presence is what a refresh can say about whether an object exists. "Could not tell" is an error.
type Presence int

// The answers of a refresh.
const (
	// Gone means that the server itself says that there is no such object.
	Gone Presence = iota
	// Namesake means that our object is gone, and another has its name.
	Namesake
	// Present means that the object has the UID that state remembers.
	Present
	// MatchedByName means that the object exists, with no UID to show that it is the one in state.
	MatchedByName
	// Deleting means that the object, or the control plane that holds it, is being deleted.
	Deleting
)

// Exists is false if the object is proven to be gone.
func (p Presence) Exists() bool { return p != Gone && p != Namesake }

// Observation is what a refresh has found out about one object.
type Observation struct {
	Presence Presence
	// Live is nil if the object is gone, or is in a control plane that is being deleted.
	Live *kube.Object
	// Drift holds the live values of the declared fields, and of those that an unfinished write has added, if
	// that differs from the declaration. It is nil otherwise, and for an object in Git. Credentials are hidden.
	Drift *kube.Object
	// Settled is false while the object has the mark of an unfinished write, is being deleted, or is open to a prune.
	Settled bool
	// LeftGit says that the object's tracking is left over from a time when Git had it.
	LeftGit bool
	// OnlyRemnants says that the object is gone, and counts as Deleting for what is still going in its wake.
	OnlyRemnants bool
}

// Refresh reads an object and compares it with its declaration.
func (m Manager) Refresh(ctx context.Context, o Managed) (Observation, error) {
	live, err := m.readByName(ctx, o)
	switch {
	case clusters.IsPlaneDeleting(err):
		return Observation{Presence: Deleting}, nil
	case err != nil:
		return Observation{}, err
	case live == nil:
		if remnants, err := m.remnantsOf(ctx, o); len(remnants) == 0 {
			return Observation{}, err
		}
		return Observation{Presence: Deleting, OnlyRemnants: true}, nil
	}
	found := Observation{Presence: presenceOf(o, live)}
	if found.Presence == Namesake {
		return found, nil
	}
	found.Live = WithoutShield(live)
	found.Settled = Settled(live) && found.Presence != Deleting
	if !o.InGit && found.Presence != Deleting {
		var prunable bool
		prunable, found.LeftGit = m.prunable(ctx, o, live)
		found.Settled = found.Settled && !prunable
	}
	if o.InGit && found.Presence != Deleting {
		m.warnIfStranded(ctx, o, live)
	}
	declared, written := o.declaredFor(live), o.declaredFor(live)
	addUnfinished(written.Object, unfinishedFields(live), m.inDeclaredSpelling(o, live).Object)
	if o.AlsoCompare != nil {
		o.AlsoCompare(written, m.inDeclaredSpelling(o, live).DeepCopy())
	}
	if observed, _ := Observe(written, m.inDeclaredSpelling(o, m.comparable(o, live))); !Equal(observed, declared) && !o.InGit {
		found.Drift = m.withoutCredentials(o, observed, live)
	}
	return found, nil
}

// withoutCredentials hides those that drift has brought into observed, and says so.
func (m Manager) withoutCredentials(o Managed, observed, live *kube.Object) *kube.Object {
	hidden := redact.Drift(o.Declared, observed, live)
	if !Equal(hidden, observed) {
		m.Warn("Someone has put a credential in "+o.Ref().String(), "Plans and state show it as "+redact.Placeholder+
			". The next apply writes the configured value over it. If the object needs that credential, first move it to a Secret, "+
			"such as that of an idp_argocd_repository.")
	}
	return hidden
}

func presenceOf(o Managed, live *kube.Object) Presence {
	sameUID := o.UID != "" && live.GetUID() == o.UID
	switch {
	// Git may make its objects again at any time, so for them any UID will do.
	case !sameUID && o.UID != "" && !o.InGit:
		return Namesake
	case live.GetDeletionTimestamp() != nil:
		return Deleting
	case sameUID:
		return Present
	}
	return MatchedByName
}

// Find returns nil only on proof that the object is gone.
func (m Manager) Find(ctx context.Context, o Managed) (*kube.Object, error) {
	live, err := m.readByName(ctx, o)
	if err != nil || live == nil || presenceOf(o, live) == Namesake {
		return nil, err
	}
	return live, nil
}

// readByName copes with a kind that has moved to another version, or has left the cluster.
func (m Manager) readByName(ctx context.Context, o Managed) (*kube.Object, error) {
	ref := o.Ref()
	live, err := m.Read(ctx, ref, "")
	// A cluster that lacks one of our own kinds may well be the wrong cluster, unless state shows otherwise.
	if kube.Classify(err) != kube.NotYet || (!o.AnyKind && !m.SameServer) {
		return live, err
	}
	store, unreachable := m.Clusters.Store(ctx, ref.Cluster)
	if unreachable != nil {
		return nil, err
	}
	served, unserved := store.ServedAs(ctx, ref.Type)
	if unserved == nil {
		ref.Type = served
		return m.Read(ctx, ref, "")
	}
	if kube.Classify(unserved) == kube.NotYet && m.KindIsAbsent(ctx, ref.Cluster, ref.Type) {
		err = nil
	}
	return nil, err
}

// KindIsAbsent reports whether the API server's own records show that a cluster has no such kind. A 404
// from discovery does not show that, because a gateway in front of the server can send one.
func (m Manager) KindIsAbsent(ctx context.Context, cluster string, t kube.Type) bool {
	view := m.Clusters.Snapshot()
	definitions, err := view.List(ctx, cluster, kube.Query{Type: kube.DefinitionOf(t).Type})
	if err != nil {
		return false
	}
	group, version, _ := strings.Cut(t.APIVersion, "/")
	inGroup := slices.DeleteFunc(slices.Clone(definitions), func(crd *kube.Object) bool {
		return kube.String(crd.Object, "spec", "group") != group
	})
	if len(inGroup) > 0 {
		return !slices.ContainsFunc(inGroup, func(crd *kube.Object) bool { return kube.String(crd.Object, "spec", "names", "kind") == t.Kind })
	}
	// Built-in and aggregated APIs have no CRD, but each has an APIService.
	apiService := kube.Type{APIVersion: "apiregistration.k8s.io/v1", Kind: "APIService"}.Named("", version+"."+group)
	_, err = view.Get(ctx, clusters.Ref{Cluster: cluster, Ref: apiService})
	return version != "" && kube.Classify(err) == kube.Gone
}
