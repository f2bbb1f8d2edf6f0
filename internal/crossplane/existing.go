package crossplane

import (
	"context"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// A proof is about a probe. This file checks that it also speaks for the object that is already there.

// grantsAnew reports whether the write lets live update a resource that it may not update now. State cannot tell:
// it does not follow an object in Git, and may be older than the object.
func (r Resource) grantsAnew(live *kube.Object) bool {
	if live == nil || !r.Control.Exceeds(Observe) {
		return false
	}
	found := DeclarationOf(live)
	return !MayUpdate(live) || found.Spec.ExternalName != r.Spec.ExternalName || (r.namesAccount() && found.account() != r.account())
}

func (d Declaration) namesAccount() bool { return d.ProviderConfig != "" || d.ProviderConfigKind != "" }

// checkExisting sees to an object that may be tied to another resource than the probe has seen.
// The provider's cache keeps an object's first id whatever its external name becomes, and an update would go there.
func (r Resource) checkExisting(ctx context.Context, m lifecycle.Manager, prior *Declaration, probe *kube.Object) error {
	live, err := m.Read(ctx, r.ref(), "")
	if err != nil || live == nil {
		return err
	}
	otherID := observedID(live) != "" && observedID(live) != observedID(probe)
	otherName := kube.Annotation(live, ExternalNameAnnotation) != r.Spec.ExternalName
	// Once from is gone, only the object remembers the original's account.
	remembers := prior != nil && r.From == nil && DeclarationOf(live).account() == prior.account()
	switch {
	case prior == nil && m.MayResume(live) && (otherID || otherName):
		return Abandon(ctx, m, r.Cluster, live)
	case prior == nil:
		return nil
	case otherID:
		return problem("external_name", r.String()+" stands for another cloud resource",
			"It has observed the id %q, and the external name %q leads to %q. A provider keeps the first id that it sees for an object, "+
				"so this needs a new one. Give the other resource an idp_managed_resource of its own, or change name as well.",
			observedID(live), r.Spec.ExternalName, observedID(probe))
	case remembers && (r.Mapping.ID != "" || r.Control.Exceeds(Observe)):
		if err := r.checkSameAccount(AtProvider(live), probe); err != nil {
			return err
		}
	}
	if r.Control.Exceeds(Observe) {
		return r.checkUndeclared(*prior, live, probe)
	}
	return nil
}

// checkUndeclared refuses what others have added to live's spec, if it would change the cloud. A write leaves that
// in place, and the probe did not have it.
func (r Resource) checkUndeclared(prior Declaration, live, probe *kube.Object) error {
	const summary = " has fields that the configuration does not"
	found := DeclarationOf(live)
	if !r.namesAccount() && !prior.namesAccount() && found.account() != DeclarationOf(probe).account() {
		return problem("provider_config", r.String()+summary,
			"Someone has given it the ProviderConfig %q, which the proof did not use. Set provider_config to that, "+
				"or remove spec.providerConfigRef from the object with kubectl.", found.account().name)
	}
	merged := r.Spec
	merged.ForProvider = kube.MergePatch(found.Spec.ForProvider, r.Spec.ForProvider)
	added, _ := r.Kind.Compare(r.Mapping, merged, AtProvider(probe)).Split()
	ours := r.changedPaths(prior.Spec.ForProvider)
	added = slices.DeleteFunc(added, func(d upjet.Difference) bool { return len(upjet.Differences{d}.Within(ours)) > 0 })
	if len(added) == 0 {
		return nil
	}
	return problem("for_provider", r.String()+summary,
		"Someone has added these to its spec.forProvider, and Crossplane would write them to the cloud:\n\n  %s\n\n"+
			"If they are wanted, put them in for_provider. Otherwise remove them from the object with kubectl.",
		strings.Join(added.Paths(), "\n  "))
}

// changedPaths names the fields in which r's spec.forProvider differs from an earlier one.
func (r Resource) changedPaths(was kube.Fields) []string {
	now := r.Spec.ForProvider
	return append(r.Kind.Changes(r.Mapping, was, now).Paths(), r.Kind.Changes(r.Mapping, now, was).Paths()...)
}
