package bootstrap_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

var edits = map[string]edit{
	"another Application": withApplication("other"),
	"no Application":      withoutApplication,
	"another account":     withAccount("other"),
	"no account":          withPassword("secret"),
	"narrower rights":     withNamespaces("a", "b"),
	"an existing role":    func(s *bootstrap.Spec) { s.Credentials.ServiceAccount.ClusterRole = "view" },
	"another URL":         withServer("https://other.invalid"),
	"another name":        func(s *bootstrap.Spec) { s.Name = "other" },
}

// histories each end with a finished apply of last.
var histories = map[string]func(s *site, first, last bootstrap.Spec) *bootstrap.State{
	"an update": func(s *site, first, last bootstrap.Spec) *bootstrap.State {
		return s.apply(last, s.apply(first, nil))
	},
	"a resumed create": func(s *site, first, last bootstrap.Spec) *bootstrap.State {
		s.failInWait(first, nil)
		return s.apply(last, nil)
	},
	"a killed update that is reverted": func(s *site, first, last bootstrap.Spec) *bootstrap.State {
		state := s.apply(last, nil)
		s.failInWait(first, state)
		return s.apply(last, state)
	},
	"a killed update that is run again": func(s *site, first, last bootstrap.Spec) *bootstrap.State {
		state := s.apply(first, nil)
		s.failInWait(last, state)
		return s.apply(last, state)
	},
}

func TestEveryHistoryEndsAsAFreshCreateDoes(t *testing.T) {
	for editName, change := range edits {
		for direction, specs := range map[string][2]bootstrap.Spec{"to": {edgeSpec(), edgeSpec(change)}, "from": {edgeSpec(change), edgeSpec()}} {
			var fresh []string
			onSite(t, func(s *site) {
				s.apply(specs[1], nil)
				fresh = s.contents()
			})
			for transportName, transport := range transports {
				for historyName, history := range histories {
					t.Run(fmt.Sprint(transportName, "/", historyName, " ", direction, " ", editName), func(t *testing.T) {
						t.Parallel()
						onSite(t, func(s *site) {
							s.transport = transport
							state := history(s, specs[0], specs[1])
							s.same("the objects", s.contents(), fresh)
							s.same("settled", *s.refresh(state).Settled, true)
							s.succeeded(s.destroy(state))
							s.warned()
							s.same("the objects after destroy", s.contents(), []string{})
						})
					})
				}
			}
		}
	}
}

// writeUntil is a run in which write number failAt, and each one after it, fails.
func (s *site) writeUntil(failAt int, spec bootstrap.Spec, prior *bootstrap.State) error {
	writes := 0
	kill := func(kubetest.Request) error {
		writes++
		if writes >= failAt {
			return kubetest.ErrDenied
		}
		return nil
	}
	defer s.hub.Before(kubetest.Writes(), kill).Remove()
	// The first write goes to the hub, and a hook that never runs fails the test.
	if failAt > 1 {
		defer s.edge.Before(kubetest.Writes(), kill).Remove()
	}
	_, err := s.write(spec, prior)
	return err
}

func TestAnUpdateThatFailsAtAnyWriteLeavesNothingBehind(t *testing.T) {
	changed := edgeSpec(withApplication("other"), withAccount("other"), withNamespaces("a"), withServer("https://other.invalid"))
	for transportName, transport := range transports {
		for _, next := range []string{"revert", "destroy"} {
			for failAt, reached := 1, true; reached; failAt++ {
				t.Run(fmt.Sprint(transportName, "/", next, " after write ", failAt), func(t *testing.T) {
					reached = false
					onSite(t, func(s *site) {
						s.transport = transport
						state := s.apply(edgeSpec(), nil)
						fresh := s.contents()
						err := s.writeUntil(failAt, changed, state)
						reached = err != nil
						if next == "revert" {
							state = s.apply(edgeSpec(), state)
							s.same("the objects", s.contents(), fresh)
						}
						s.succeeded(s.destroy(state))
						s.same("the objects after destroy", s.contents(), []string{})
					})
				})
			}
		}
	}
}

func TestALeftoverApplicationKeepsItsWorkloads(t *testing.T) {
	onSite(t, func(s *site) {
		s.failInWait(edgeSpec(withApplication("wrong")), nil)
		// Nothing here serves the finalizer, so the Application can only go without its cascade.
		s.hub.Edit(applicationRef("wrong"), "{metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}")
		s.apply(edgeSpec(func(spec *bootstrap.Spec) { spec.DeleteWorkloads = true }), nil)
		s.same("the Applications", s.applications(), []string{"root"})
		s.warned("Application argocd/wrong", "stays in the cluster")
	})
}

func TestAResumedExternalCreateRemovesItsEarlierApplication(t *testing.T) {
	onSite(t, func(s *site) {
		external := func(spec *bootstrap.Spec) { spec.External = true }
		s.apply(edgeSpec(withApplication("theirs")), nil)
		s.failInWait(edgeSpec(external, withApplication("wrong")), nil)
		s.apply(edgeSpec(external), nil)
		s.same("the Applications", s.applications(), []string{"root", "theirs"})
	})
}

func TestAFailedCreateNamesWhatItLeavesAndDestroyRemovesThat(t *testing.T) {
	onSite(t, func(s *site) {
		s.failInWait(edgeSpec(withApplication("first")), nil)
		s.hub.Put("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: root}}")
		done, err := s.write(edgeSpec(), nil)
		s.failed(err, "set application.name to another name")
		s.mentions(fmt.Sprint(done.All().Marked()), append(s.accountObjects(), done.Secret.GetName(), "Application argocd/first")...)

		tainted := stateAfter(edgeSpec(), done)
		s.same("whether a refresh takes the other's Application", s.refresh(tainted).Application.Live != nil, false)
		s.succeeded(s.destroy(tainted))
		s.same("the Applications", s.applications(), []string{"root"})
		s.same("the account", s.accountObjects(), []string{})
	})
}

func TestAnAccountIsNotLeftWithoutItsSecret(t *testing.T) {
	onSite(t, func(s *site) {
		s.hub.Fail(kubetest.Writes(), kubetest.ErrDenied)
		done, err := s.write(edgeSpec(), nil)
		s.failed(err, "denied")
		s.same("what is named", done.All().Marked(), []clusters.Ref{})
		s.same("the account", s.accountObjects(), []string{})

		refusal := s.edge.Fail(kubetest.Verbs(kubetest.Delete), kubetest.ErrForbidden)
		done, err = s.write(edgeSpec(), nil)
		s.failed(err, "denied")
		s.mentions(fmt.Sprint(done.All().Marked()), defaultToken.String())
		refusal.Remove()

		tainted := stateAfter(edgeSpec(), done)
		registrar, _ := s.run()
		holds, err := registrar.HoldsAccount(s.Context(), *tainted)
		s.succeeded(err)
		s.same("whether the resource stays in state", holds, true)
		s.succeeded(s.destroy(tainted))
		s.same("the account after destroy", s.accountObjects(), []string{})
	})
}

func TestACreateOverAFinishedRegistrationTouchesNothing(t *testing.T) {
	onSite(t, func(s *site) {
		s.apply(edgeSpec(), nil)
		s.edge.ClearLog()
		_, err := s.write(edgeSpec(withAccount("other")), nil)
		_, exists := errors.AsType[*lifecycle.ExistsError](err)
		s.same("whether the error offers an import", exists, true)
		s.same("the writes to the cluster", s.edge.Log(kubetest.Writes()), []string{})
	})
}

func TestAReplacementThatResumesItsPredecessorKeepsTheAccount(t *testing.T) {
	onSite(t, func(s *site) {
		tainted := stateAfter(edgeSpec(), s.failInWait(edgeSpec(), nil))
		registrar, _ := s.run()
		_, err := registrar.Register(s.Context(), edgeSpec(), nil)
		s.succeeded(err)
		before := s.contents()
		_, err = registrar.Unregister(s.Context(), *tainted)
		s.succeeded(err)
		s.same("the objects", s.contents(), before)
	})
}

func TestARenameToATakenNameKeepsTheOldApplication(t *testing.T) {
	onSite(t, func(s *site) {
		state := s.apply(edgeSpec(), nil)
		s.hub.Put("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: taken}}")
		_, err := s.write(edgeSpec(withApplication("taken")), state)
		s.failed(err, "set application.name to another name")
		s.same("the Applications", s.applications(), []string{"root", "taken"})
		s.apply(edgeSpec(), state)
		s.same("the Applications once the edit is reverted", s.applications(), []string{"root", "taken"})
	})
}

// remake replaces an object with a copy under a new UID.
func (s *site) remake(ref kube.Ref, keepAnnotations bool) *kube.Object {
	old := s.hub.Object(ref)
	s.hub.Remove(ref)
	copied := ref.New()
	copied.Object["data"] = old.Object["data"]
	copied.SetLabels(old.GetLabels())
	if keepAnnotations {
		copied.SetAnnotations(old.GetAnnotations())
	}
	return s.hub.PutAs("restore", copied)
}

func TestASecretUnderANewUID(t *testing.T) {
	t.Run("a restored copy stays managed", func(t *testing.T) {
		onSite(t, func(s *site) {
			state := s.apply(edgeSpec(), nil)
			restored := s.remake(secretRef(state), true)
			s.same("settled", *s.refresh(state).Settled, true)
			s.warned("restored copy")
			s.same("the UID after an update", s.apply(edgeSpec(withLabel), state).SecretUID, restored.GetUID())
		})
	})
	t.Run("another's is refused with steps that work", func(t *testing.T) {
		onSite(t, func(s *site) {
			state := s.apply(edgeSpec(), nil)
			s.remake(secretRef(state), false)
			_, err := s.write(edgeSpec(), state)
			s.failed(err, "terraform state rm", "delete it")
			s.hub.Remove(secretRef(state))
			s.apply(edgeSpec(), state)
		})
	})
}

func TestOneApplyRemakesAnObjectThatIsBeingDeleted(t *testing.T) {
	for name, refOf := range map[string]func(*bootstrap.State) kube.Ref{
		"the Secret":      secretRef,
		"the Application": func(*bootstrap.State) kube.Ref { return applicationRef("root") },
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				state := s.apply(edgeSpec(), nil)
				fresh := s.contents()
				ref := refOf(state)
				old := s.hub.Edit(ref, "{metadata: {finalizers: [example.com/slow]}}")
				s.hub.Remove(ref)
				s.same("settled", *s.refresh(state).Settled, false)
				time.AfterFunc(time.Minute, func() { s.hub.Edit(ref, "{metadata: {finalizers: null}}") })
				s.apply(edgeSpec(), state)
				s.same("the objects", s.contents(), fresh)
				s.same("whether the UID is the old one", s.hub.Object(ref).GetUID() == old.GetUID(), false)
			})
		})
	}
}

func TestAHandOverThatNeverReachedState(t *testing.T) {
	inGit := edgeSpec(func(spec *bootstrap.Spec) { spec.ApplicationInGit = true })
	handOver := func(s *site) *bootstrap.State {
		state := s.apply(edgeSpec(), nil)
		registrar, _ := s.run()
		fromGit := registrar.ApplicationObject(*state.Application, state.RegisteredAt)
		kube.Annotate(fromGit, "argocd.argoproj.io/tracking-id", "carrier:argoproj.io/Application:argocd/root")
		s.hub.PutAs("argocd-controller", fromGit)
		s.hub.Put(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: carrier},
  status: {resources: [{group: argoproj.io, kind: Application, namespace: argocd, name: root, status: Synced}]}}`)
		s.failInWait(inGit, state)
		return state
	}
	t.Run("destroy keeps Git's Application", func(t *testing.T) {
		onSite(t, func(s *site) {
			s.succeeded(s.destroy(handOver(s)))
			s.warned("An object that Git manages was not deleted")
			s.same("the Applications", s.applications(), []string{"carrier", "root"})
		})
	})
	t.Run("a second run finishes it", func(t *testing.T) {
		onSite(t, func(s *site) {
			state := s.apply(inGit, handOver(s))
			s.same("settled", *s.refresh(state).Settled, true)
			s.same("whether we own no field", kube.FieldsOwnedBy(s.hub.Object(applicationRef("root")), kube.FieldManager).Empty(), true)
		})
	})
}
