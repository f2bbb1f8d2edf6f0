package bootstrap_test

import (
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestTheAccountsObjects(t *testing.T) {
	account := []string{"ServiceAccount kube-system/argocd-manager", defaultToken.String()}
	for name, c := range map[string]struct {
		edit   edit
		rights []string
	}{
		"all rights by default":   {withLabel, []string{"ClusterRole argocd-manager-role", "ClusterRoleBinding argocd-manager-role-binding"}},
		"rights in one namespace": {withNamespaces("a"), []string{"Role a/argocd-manager-role", "RoleBinding a/argocd-manager-role-binding"}},
		"an existing role is only bound": {
			func(s *bootstrap.Spec) { s.Credentials.ServiceAccount.ClusterRole = "view" }, []string{"ClusterRoleBinding argocd-manager-view"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				state := s.apply(edgeSpec(c.edit), nil)
				s.same("the objects", s.accountObjects(), append(account, c.rights...))
				s.mentions(kube.SecretValue(s.hub.Object(secretRef(state)), "config"), kube.SecretValue(s.edge.Object(defaultToken), "token"))
			})
		})
	}
}

func TestAnUpdateFixesDriftInTheAccountsRights(t *testing.T) {
	onSite(t, func(s *site) {
		state := s.apply(edgeSpec(), nil)
		role := rbacType("ClusterRole").Named("", "argocd-manager-role")
		rules := s.edge.Object(role).Object["rules"]
		s.edge.Edit(role, "{rules: []}")
		s.apply(edgeSpec(withLabel), state)
		s.same("the rules", s.edge.Object(role).Object["rules"], rules)
	})
}

func TestAnAccountThatOthersMadeIsNeverChanged(t *testing.T) {
	onSite(t, func(s *site) {
		theirs := s.edge.Put("{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: kube-system, name: argocd-manager}}")
		s.succeeded(s.destroy(s.apply(edgeSpec(), nil)))
		s.same("the objects", s.objects(s.edge, accountTypes...), []*kube.Object{theirs})
	})
}

// asReleased gives a registration and its account the marks that release 0.1 wrote.
func (s *site) asReleased(state *bootstrap.State) *bootstrap.State {
	s.hub.Edit(secretRef(state), "{metadata: {annotations: {idp-bridge.io/inventory: null}}}")
	for _, obj := range s.objects(s.edge, accountTypes...) {
		s.edge.Edit(kube.RefOf(obj), "{metadata: {annotations: {idp-bridge.io/used-by: null}}}")
	}
	return state
}

func TestTheLastUserRemovesASharedAccount(t *testing.T) {
	type user struct {
		*site
		state *bootstrap.State
	}
	for name, share := range map[string]func(s *site) [2]user{
		"two URLs on one hub": func(s *site) [2]user {
			return [2]user{{s, s.apply(edgeSpec(), nil)}, {s, s.apply(edgeSpec(secondRoute), nil)}}
		},
		"two hubs": func(s *site) [2]user {
			other := s.otherHub("other")
			return [2]user{{s, s.apply(edgeSpec(), nil)}, {other, other.apply(edgeSpec(), nil)}}
		},
		"two hubs behind one address": func(s *site) [2]user {
			other := s.otherHub("hub")
			return [2]user{{s, s.apply(edgeSpec(), nil)}, {other, other.apply(edgeSpec(), nil)}}
		},
		"a released registration and a new hub": func(s *site) [2]user {
			other := s.otherHub("other")
			return [2]user{{s, s.asReleased(s.apply(edgeSpec(), nil))}, {other, other.apply(edgeSpec(), nil)}}
		},
		"two released registrations on one hub": func(s *site) [2]user {
			first, second := s.apply(edgeSpec(), nil), s.apply(edgeSpec(secondRoute), nil)
			return [2]user{{s, s.asReleased(first)}, {s, s.asReleased(second)}}
		},
	} {
		for order, first := range map[string]int{"the maker leaves first": 0, "the maker leaves last": 1} {
			t.Run(name+"/"+order, func(t *testing.T) {
				onSite(t, func(s *site) {
					users := share(s)
					all := s.accountObjects()
					s.succeeded(users[first].destroy(users[first].state))
					users[first].warned(defaultToken.String(), "also used by")
					s.same("the account", s.accountObjects(), all)
					s.succeeded(users[1-first].destroy(users[1-first].state))
					users[1-first].warned()
					s.same("the account at the end", s.accountObjects(), []string{})
				})
			})
		}
	}
}

func TestRegistrationsThatShareAnAccountInOneRun(t *testing.T) {
	onSite(t, func(s *site) {
		registrar, _ := s.run()
		var group sync.WaitGroup
		specs := []bootstrap.Spec{edgeSpec(), edgeSpec(secondRoute)}
		states := make([]*bootstrap.State, len(specs))
		for i, spec := range specs {
			group.Go(func() {
				done, err := registrar.Register(s.Context(), spec, nil)
				if err != nil {
					s.Error(err)
					return
				}
				states[i] = stateAfter(spec, done)
			})
		}
		group.Wait()
		s.mentions(kube.Annotation(s.edge.Object(defaultToken), "idp-bridge.io/used-by"), "edge", "second")
		for _, state := range states {
			s.succeeded(s.destroy(state))
		}
		s.same("the objects", s.contents(), []string{})
	})
}

func TestTheAccountIsFoundAfterTheHubsConnectionChanges(t *testing.T) {
	for name, change := range map[string]func(s *site, state *bootstrap.State){
		"another URL": func(s *site, _ *bootstrap.State) { s.hubEndpoint.Server = "https://moved.invalid" },
		"another URL, and the Secret is gone": func(s *site, state *bootstrap.State) {
			s.hubEndpoint.Server = "https://moved.invalid"
			s.hub.Remove(secretRef(state))
		},
		"a transport that cannot read argocd-cm": func(s *site, _ *bootstrap.State) {
			s.hubEndpoint.Server = "https://api.invalid"
			s.transport.Lacks = namedByURL.Lacks[1:]
		},
		"a released registration that has been updated": func(s *site, state *bootstrap.State) {
			s.apply(edgeSpec(withLabel), s.asReleased(state))
			s.hubEndpoint.Server = "https://moved.invalid"
		},
		"a released registration at the same URL": func(s *site, state *bootstrap.State) { s.asReleased(state) },
	} {
		t.Run(name, func(t *testing.T) {
			onSite(t, func(s *site) {
				state := s.apply(edgeSpec(), nil)
				change(s, state)
				s.succeeded(s.destroy(state))
				s.same("the objects", s.contents(), []string{})
			})
		})
	}
}

func TestAnAccountThatIsLeftIsNamed(t *testing.T) {
	t.Run("a released mark names another address", func(t *testing.T) {
		onSite(t, func(s *site) {
			state := s.asReleased(s.apply(edgeSpec(), nil))
			s.hubEndpoint.Server = "https://moved.invalid"
			s.succeeded(s.destroy(state))
			s.warned(defaultToken.String(), "https://hub.invalid")
		})
	})
	t.Run("the cluster is dead", func(t *testing.T) {
		onSite(t, func(s *site) {
			state := s.apply(edgeSpec(), nil)
			s.edge.Fail(kubetest.Match{}, kubetest.ErrUnavailable)
			s.failed(s.destroy(state), "abandon_service_account = true", defaultToken.String())
			s.same("whether the Secret stays for the next try", s.hub.Object(secretRef(state)) != nil, true)
			s.same("the Applications", s.applications(), []string{"root"})
			state.AbandonAccount = true
			s.succeeded(s.destroy(state))
			s.warned(defaultToken.String(), "not revoked")
			s.same("whether the Secret stays", s.hub.Object(secretRef(state)) != nil, false)
		})
	})
	t.Run("the Secret is gone and the cluster is dead", func(t *testing.T) {
		onSite(t, func(s *site) {
			state := s.apply(edgeSpec(withoutApplication), nil)
			s.hub.Remove(secretRef(state))
			s.edge.Fail(kubetest.Match{}, kubetest.ErrUnavailable)
			registrar, _ := s.run()
			_, err := registrar.HoldsAccount(s.Context(), *state)
			s.succeeded(err)
			s.warned(defaultToken.String())
		})
	})
}

func TestAHubThatMayNotJoinAnAccountStillUsesIt(t *testing.T) {
	onSite(t, func(s *site) {
		s.asReleased(s.apply(edgeSpec(), nil))
		s.edge.Fail(kubetest.Writes(), kubetest.ErrForbidden)
		other := s.otherHub("other")
		state := other.apply(edgeSpec(), nil)
		other.warned("Another hub may revoke")
		s.succeeded(other.destroy(state))
	})
}
