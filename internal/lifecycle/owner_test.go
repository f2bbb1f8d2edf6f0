package lifecycle_test

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func (f fixture) writeAs(owner string, change lifecycle.Change) {
	f.Helper()
	applied, err := f.run(owner).Apply(f.Context(), change)
	f.must(err)
	f.ClearLog()
	f.must(f.run(owner).Finish(f.Context(), lifecycle.Written{applied}))
	f.equal("the writes of Finish", len(f.Log(kubetest.Writes())), 1)
}

func (f fixture) ownerOf(ref kube.Ref) string {
	if owner, marked := lifecycle.OwnerOf(f.Object(ref)); marked {
		return owner.String()
	}
	return "unmarked"
}

func TestAFinishedObjectHasItsLastWriterAsOwner(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{k: v}")
		f.equal("after the create", f.ownerOf(ref), `owner "us"`)
		for owner, want := range map[string]string{"them": `owner "them"`, "": "a workspace that sets no owner"} {
			f.writeAs(owner, lifecycle.Change{Desired: o, Prior: &o})
			f.equal("after an update", f.ownerOf(ref), want)
			found, err := f.run("us").Refresh(f.Context(), o)
			f.must(err)
			f.equal("whether it is settled, with no drift", found.Settled && found.Drift == nil, true)
			f.equal("what an import takes", len(lifecycle.Declarable(found.Live).GetAnnotations()), 0)
		}
	})
}

func TestTheOwnerOfANamespaceIsADigest(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		group := kube.Namespace.Named("", "group")
		f.writeAs("acme/prod", lifecycle.Change{Desired: lifecycle.Managed{Cluster: clusters.Kubernetes, Declared: group.New()}})
		for owner, want := range map[string]bool{"acme/prod": false, "acme/test": true, "": true} {
			_, other := f.run(owner).OtherOwner(f.Object(group))
			f.equal("whether it is another's to "+owner, other, want)
		}
		f.equal("what an import takes", len(lifecycle.Declarable(f.Object(group)).GetLabels()), 0)
	})
}

func TestARefusedCreateNamesTheOwner(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.created("{k: v}")
		_, err := f.run("them").Apply(f.Context(), lifecycle.Change{Desired: f.declare("a", "{k: v}")})
		if !alreadyExists(err) || !strings.Contains(err.Error(), `last written by owner "us"`) {
			f.Errorf("got %v", err)
		}
	})
}

func TestAnObjectThatIsLeftInPlaceHasNoOwnerUntilItIsWritten(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{k: v}")
		f.must(f.run("us").LetGo(f.Context(), o, "holder"))
		f.equal("once it is let go", f.ownerOf(ref), "unmarked")
		f.writeAs("them", lifecycle.Change{Desired: o, Prior: &o})
		f.equal("once it is written", f.ownerOf(ref), `owner "them"`)
	})
}
