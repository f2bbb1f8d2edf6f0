package crossplane

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

const ourARN, strangersARN = "arn:aws:disk::111:logs", "arn:aws:disk::222:logs"

func TestTheSameIDInAnotherAccountIsAnotherResource(t *testing.T) {
	rehearsal := func(w *world) Resource {
		return w.resource(Observe, kube.MergePatch(terraformDisk(), kube.Fields{"arn": ourARN}), upjet.Overrides{})
	}
	inWorld(t, "in the rehearsal", func(w *world) {
		w.set(func() { w.cloud["logs"]["arn"] = strangersARN })
		_, err := w.apply(rehearsal(w), nil)
		w.fails(err, ourARN, strangersARN, "provider_config")
		w.leaves(nil)
	})
	inWorld(t, "in the take-over", func(w *world) {
		w.set(func() { w.cloud["logs"]["arn"] = ourARN })
		prior, r := w.applied(rehearsal(w), nil), w.plain(Update)
		w.idle()
		w.set(func() { w.cloud["logs"]["arn"] = strangersARN })
		r.ProviderConfig = "staging"
		_, err := w.apply(r, prior)
		w.fails(err, ourARN, strangersARN, "provider_config")
		w.leaves(onlyLogs)
	})
	inWorld(t, "but a new revision is not", func(w *world) {
		w.set(func() { w.cloud["logs"]["arn"] = ourARN + ":2" })
		w.applied(w.plain(Update), w.applied(rehearsal(w), nil))
	})
}

func TestAnExternalNameThatTheProviderRewritesIsRefused(t *testing.T) {
	inWorld(t, "with the provider's spelling", func(w *world) {
		w.set(func() { w.cloud["alias/logs"], w.namesByID = w.cloud["logs"], true })
		_, err := w.apply(w.resource(Observe, terraformDisk(), upjet.Overrides{ExternalName: "alias/logs"}), nil)
		w.fails(err, `external_name = "logs"`)
		w.leaves(nil)
	})
}

func TestUpdateIsGrantedOnlyForWhatWasProved(t *testing.T) {
	for patch, want := range map[string]string{
		`{spec: {forProvider: {note: theirs}}}`:                                     "note",
		`{spec: {providerConfigRef: {kind: ClusterProviderConfig, name: staging}}}`: `"staging"`,
	} {
		inWorld(t, "someone has added "+want, func(w *world) {
			prior := w.applied(w.plain(Observe), nil)
			w.store.EditAs(kubetest.OtherManager, prior.Ref, patch)
			_, err := w.apply(w.plain(Update), prior)
			w.fails(err, "that the configuration does not", want)
			w.leaves(onlyLogs)
		})
	}
	inWorld(t, "a field that this very write drops is no obstacle", func(w *world) {
		w.applied(w.plain(Update), w.applied(w.patched(Observe, kube.Fields{"note": "x"}), nil))
		w.leaves(onlyLogs)
	})
	// State does not follow an object in Git, nor one that changes after the plan.
	inWorld(t, "state does not know that the right was taken away", func(w *world) {
		prior := w.applied(w.plain(Update), nil)
		w.store.EditAs(kubetest.OtherManager, prior.Ref, `{spec: {managementPolicies: [Observe]}}`)
		w.set(func() { w.cloud["logs"]["size"] = int64(20) })
		_, err := w.apply(*prior, prior)
		w.fails(err, "differs from the cloud resource", "size")
		w.leaves(onlyLogs)
	})
	inWorld(t, "state has a ProviderConfig that was never written", func(w *world) {
		r := *w.applied(w.plain(Update), nil)
		r.ProviderConfig = "staging"
		proof, err := w.apply(r, &r)
		if w.must(err); proof == nil {
			w.t.Error("nothing was proved")
		}
	})
}

func TestDeletingAnUnfinishedAdoptionLeavesTheResource(t *testing.T) {
	inWorld(t, "as the replacement of a tainted one does", func(w *world) {
		r := w.patched(Full, kube.Fields{"format": "xfs"})
		_, err := w.apply(r, nil)
		w.fails(err, "format")
		w.must(Delete(w.t.Context(), w.m, cluster, Full, w.store.Object(r.Ref)))
		w.leaves(nil)
	})
}
