package lifecycle_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

var ref = kube.ConfigMap.Named("default", "a")

type fixture struct {
	*testing.T
	*kubetest.Store
	registry *clusters.Registry
}

func withAndWithoutApply(t *testing.T, test func(f fixture)) {
	for _, noApply := range []bool{false, true} {
		t.Run(fmt.Sprint("NoApply=", noApply), func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				registry, store := clusterstest.New(t)
				store.NoApply = noApply
				test(fixture{t, store, registry})
			})
		})
	}
}

// run is the Manager of a new Terraform run.
func (f fixture) run(owner string) lifecycle.Manager {
	return lifecycle.Manager{
		Clusters: f.registry, Waiter: readiness.Waiter{Clusters: f.registry}, GitOps: gitops.Tracker{},
		Owner: owner, Reservations: &lifecycle.NameReservations{},
	}
}

func (f fixture) declare(name, data string) lifecycle.Managed {
	yaml := "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: " + name + "}, data: " + data + "}"
	return lifecycle.Managed{Cluster: clusters.Kubernetes, Declared: kubetest.Parse(f.T, yaml)}
}

func (f fixture) apply(desired lifecycle.Managed, prior *lifecycle.Managed) (lifecycle.Applied, error) {
	return f.run("us").Apply(f.Context(), lifecycle.Change{Desired: desired, Prior: prior})
}

// created is the state after a finished create.
func (f fixture) created(data string) lifecycle.Managed {
	o := f.declare("a", data)
	applied, err := f.apply(o, nil)
	f.must(err)
	f.must(f.run("us").Finish(f.Context(), lifecycle.Written{applied}))
	o.UID = applied.Object.GetUID()
	return o
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) equal(what string, got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (f fixture) data() kube.Fields { return kube.Map(f.Object(ref).Object, "data") }

func alreadyExists(err error) bool {
	_, ok := errors.AsType[*lifecycle.ExistsError](err)
	return ok
}

func TestOnlyTheSameOwnerResumesAfterALostReply(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.declare("a", "{k: v}")
		f.After(kubetest.Verbs(kubetest.Create), func(kubetest.Request) error { return kubetest.ErrUnavailable }).Once()
		_, err := f.apply(o, nil)
		f.equal("first error", kube.Classify(err), kube.Transient)
		_, err = f.run("them").Apply(f.Context(), lifecycle.Change{Desired: o})
		f.equal("another owner is refused", alreadyExists(err), true)
		applied, err := f.apply(o, nil)
		f.must(err)
		f.equal("resumed", applied.Resumed, true)
	})
}

func TestACreateThatLosesARaceChangesNothing(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.Before(kubetest.Verbs(kubetest.Create), func(kubetest.Request) error {
			f.PutAs("rival", f.declare("a", "{k: theirs}").Declared)
			return nil
		})
		_, err := f.apply(f.declare("a", "{k: ours}"), nil)
		f.equal("refused", alreadyExists(err), true)
		f.equal("data", f.data(), kube.Fields{"k": "theirs"})
	})
}

func TestUpdateRetriesAConflictAndRemovesOnlyDroppedFields(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		prior := f.created("{k: old, dropped: x}")
		f.Before(kubetest.Writes(), func(kubetest.Request) error {
			f.Edit(ref, "data: {theirs: x}")
			return nil
		}).Once()
		_, err := f.apply(f.declare("a", "{k: new}"), &prior)
		f.must(err)
		f.equal("data", f.data(), kube.Fields{"k": "new", "theirs": "x"})
		f.equal("settled before Finish", lifecycle.Settled(f.Object(ref)), false)
	})
}

func TestAReplacedObjectIsNeitherUpdatedNorDeleted(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		prior := f.created("{k: ours}")
		f.Remove(ref)
		f.PutAs("rival", f.declare("a", "{k: theirs}").Declared)
		f.ClearLog()
		_, err := f.apply(prior, &prior)
		f.equal("update refused", err != nil, true)
		m := f.run("us")
		f.must(m.Remove(f.Context(), prior, m.Delete))
		f.equal("writes", f.Log(kubetest.Writes()), []string(nil))
	})
}

func TestFinishUnmarksTheFirstObjectLast(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		var written lifecycle.Written
		for _, name := range []string{"a", "b"} {
			applied, err := f.apply(f.declare(name, "{k: v}"), nil)
			f.must(err)
			written = append(written, applied)
		}
		f.must(f.run("us").Finish(f.Context(), written))
		f.equal("patches", f.Log(kubetest.Verbs(kubetest.Patch)), []string{"patch ConfigMap default/b", "patch ConfigMap default/a"})
		f.equal("settled", lifecycle.Settled(f.Object(ref)), true)
	})
}

func TestOnlyADeclaredFieldDrifts(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		o := f.created("{k: v}")
		for i, edit := range []string{"data: {theirs: x}", "data: {k: edited}"} {
			f.Edit(ref, edit)
			found, err := f.run("us").Refresh(f.Context(), o)
			f.must(err)
			f.equal("drift after "+edit, found.Drift != nil, i == 1)
		}
	})
}

func TestHandOverNeedsEveryFieldInGit(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		prior := f.created("{k: v, l: w}")
		inGit := prior
		inGit.InGit = true
		for i, data := range []string{"{k: v}", "{k: v, l: w}"} {
			synced := f.declare("a", data).Declared
			kube.Annotate(synced, "argocd.argoproj.io/tracking-id", "app:/ConfigMap:default/a")
			f.PutAs("argocd-controller", synced)
			_, err := f.apply(inGit, &prior)
			owned := kube.FieldsOwnedBy(f.Object(ref), kube.FieldManager)
			f.equal("handed over with "+data, err == nil, i == 1)
			f.equal("field ownership ended with "+data, owned.Empty(), i == 1)
		}
		f.equal("data", f.data(), kube.Fields{"k": "v", "l": "w"})
	})
}

func TestOneOfManyConcurrentCreatesGetsTheName(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		m := f.run("us")
		change := lifecycle.Change{Desired: f.declare("a", "{k: v}")}
		results := make(chan error)
		for range 8 {
			go func() {
				_, err := m.Apply(f.Context(), change)
				results <- err
			}()
		}
		succeeded := 0
		for range 8 {
			if <-results == nil {
				succeeded++
			}
		}
		f.equal("successful creates", succeeded, 1)
	})
}

func TestAMoveEndsTheOldManagersOwnershipAndKeepsItsFields(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.PutAs("Terraform", f.declare("a", "{k: v, extra: x}").Declared)
		o := f.declare("a", "{k: v}")
		_, err := f.run("us").Apply(f.Context(), lifecycle.Change{Desired: o, Prior: &o, MovedFrom: []string{"Terraform"}})
		f.must(err)
		f.equal("old ownership", kube.FieldsOwnedBy(f.Object(ref), "Terraform").String(), "")
		f.equal("data", f.data(), kube.Fields{"k": "v", "extra": "x"})
	})
}

func TestADependentOfSomeoneElsesIsLeftAlone(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		f.PutAs("rival", f.declare("a", "{k: theirs}").Declared)
		owner := f.PutAs("rival", f.declare("owner", "{}").Declared)
		dependent := lifecycle.OwnedBy(clusters.Kubernetes, owner, f.declare("a", "{k: ours}").Declared)
		f.equal("write refused", alreadyExists(f.run("us").WriteDependent(f.Context(), dependent)), true)
		f.must(f.run("us").RemoveDependent(f.Context(), dependent))
		f.equal("writes", f.Log(kubetest.Writes()), []string(nil))
	})
}

func TestDryRunObjectsOnlyToARefusalOfTheObject(t *testing.T) {
	withAndWithoutApply(t, func(f fixture) {
		for answer, objects := range map[error]bool{kubetest.ErrDenied: true, kubetest.ErrForbidden: false, kubetest.ErrUnavailable: false} {
			f.Store.Fail(kubetest.Verbs(kubetest.DryRun), answer).Once()
			_, objection := f.run("us").DryRun(f.Context(), lifecycle.Change{Desired: f.declare("a", "{k: v}")})
			f.equal("objection after "+answer.Error(), objection != nil, objects)
		}
	})
}
