package argocd_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	cascade = "resources-finalizer.argocd.argoproj.io"
	hooks   = "pre-delete-finalizer.argocd.argoproj.io, pre-delete-finalizer.argocd.argoproj.io/cleanup, " +
		"post-delete-finalizer.argocd.argoproj.io, post-delete-finalizer.argocd.argoproj.io/cleanup"
	skipReconcile = "argocd.argoproj.io/skip-reconcile"
)

var (
	teamSet = kinds.ApplicationSet.Named("team", "addons")
	teamApp = kinds.Application.Named("team", "addon")
)

// spoke is an Argo CD other than the hub, with a set and its Application outside Argo CD's namespace.
type spoke struct {
	*kubetest.Store
	hub      argocd.Hub
	warnings []string
}

func newSpoke(t *testing.T, setSpec, finalizers string) *spoke {
	s := &spoke{Store: clusterstest.NewHub(t)}
	registry := clusterstest.Registry(map[string]kube.Store{clusters.Kubernetes: clusterstest.NewHub(t), "spoke": s.Store})
	s.hub = argocd.NewHub(lifecycle.Manager{
		Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Reservations: &lifecycle.NameReservations{},
		OnWarning: func(summary, _ string) { s.warnings = append(s.warnings, summary) },
	})
	s.PutAs(kubetest.OtherManager, teamSet.New())
	set := s.Edit(teamSet, "spec: "+setSpec)
	s.PutAs(kubetest.OtherManager, teamApp.New())
	s.Edit(teamApp, fmt.Sprintf(`metadata: {finalizers: [%s], ownerReferences:
  [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: addons, uid: %s, controller: true}]}`, finalizers, set.GetUID()))
	return s
}

func TestKeepingWorkloadsRunsNoDeleteHook(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, "{}", cascade+"/background, "+hooks)
		s.Before(kubetest.Verbs(kubetest.Delete), func(kubetest.Request) error {
			if app := s.Object(teamApp); len(app.GetFinalizers()) > 0 || kube.Annotation(app, skipReconcile) != "true" {
				t.Errorf("the Application was deleted with the metadata %v", app.Object["metadata"])
			}
			// A refresh that was under way puts the finalizers back.
			s.Edit(teamApp, "metadata: {finalizers: ["+hooks+"]}")
			return nil
		})
		if err := s.hub.ApplicationDeleter(false)(t.Context(), "spoke", s.Object(teamApp)); err != nil || s.Object(teamApp) != nil {
			t.Errorf("the Application is still there, or there was the error %v", err)
		}
	})
}

// Argo CD starts such a sync if it was comparing the Application when the deletion came.
func TestASyncThatStartsDuringADeletionIsTerminated(t *testing.T) {
	for name, remove := range map[string]func(context.Context, *spoke) error{
		"an Application": func(ctx context.Context, s *spoke) error {
			return s.hub.ApplicationDeleter(true)(ctx, "spoke", s.Object(teamApp))
		},
		"a set": func(ctx context.Context, s *spoke) error {
			return s.hub.ApplicationSetDeleter(true)(ctx, "spoke", s.Object(teamSet))
		},
		"a set that stays until its Applications are gone, as with deletionOrder Reverse": func(ctx context.Context, s *spoke) error {
			return s.hub.ApplicationSetDeleter(true)(ctx, "spoke", s.Edit(teamSet, "metadata: {finalizers: ["+cascade+"]}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				s := newSpoke(t, "{}", cascade)
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				ended := make(chan error)
				go func() { ended <- remove(ctx, s) }()
				time.Sleep(time.Second)
				if err := s.Delete(ctx, teamApp, s.Object(teamApp).GetUID()); err != nil { // As the garbage collector does for a set.
					t.Error(err)
				}
				s.Edit(teamApp, "{operation: {sync: {}}, status: {operationState: {phase: Running}}}")
				time.Sleep(10 * time.Second)
				if kube.String(s.Object(teamApp).Object, "status", "operationState", "phase") == "Terminating" {
					s.Edit(teamApp, "metadata: {finalizers: null}")
					if s.Object(teamSet) != nil {
						s.Edit(teamSet, "metadata: {finalizers: null}")
					}
				}
				if err := <-ended; err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestARefusedDeletionLeavesTheApplicationRunning(t *testing.T) {
	for _, verb := range []kubetest.Verb{kubetest.Patch, kubetest.Delete} {
		kubetest.Run(t, func(t *testing.T) {
			s := newSpoke(t, "{}", hooks)
			s.Fail(kubetest.Verbs(verb), kubetest.ErrForbidden)
			err := s.hub.ApplicationDeleter(false)(t.Context(), "spoke", s.Object(teamApp))
			if app := s.Object(teamApp); err == nil || app.GetDeletionTimestamp() != nil || kube.Annotation(app, skipReconcile) != "" {
				t.Errorf("a refused %s gave the error %v and left the metadata %v", verb, err, app.Object["metadata"])
			}
		})
	}
}

func TestDeletingASet(t *testing.T) {
	const preserving = "{syncPolicy: {preserveResourcesOnDeletion: true}}"
	for reason, c := range map[string]struct {
		spec, finalizers string
		deleteWorkloads  bool
		writes           []string
	}{
		"a preserving set needs no edit":  {preserving, "", false, []string{"delete ApplicationSet"}},
		"unless there are hooks":          {preserving, hooks, false, []string{"patch ApplicationSet", "patch Application", "delete ApplicationSet"}},
		"or a finalizer from before":      {preserving, cascade, false, []string{"patch Application", "delete ApplicationSet"}},
		"another set is made to preserve": {"{}", cascade, false, []string{"patch ApplicationSet", "patch Application", "delete ApplicationSet"}},
		"so is one whose template cascades": {
			"{syncPolicy: {preserveResourcesOnDeletion: true}, template: {metadata: {finalizers: [" + cascade + "]}}}",
			cascade, false, []string{"patch ApplicationSet", "patch Application", "delete ApplicationSet"},
		},
		"workloads go if asked": {"{}", cascade + ", " + hooks, true, []string{"delete ApplicationSet"}},
	} {
		t.Run(reason, func(t *testing.T) {
			kubetest.Run(t, func(t *testing.T) {
				s := newSpoke(t, c.spec, c.finalizers)
				s.Before(kubetest.Verbs(kubetest.Delete), func(kubetest.Request) error {
					set, app := s.Object(teamSet), s.Object(teamApp)
					restores := !argocd.Preserves(set) || len(kube.Strings(set.Object, "spec", "template", "metadata", "finalizers")) > 0
					if argocd.DeletesWorkloads(app) != c.deleteWorkloads || restores != c.deleteWorkloads {
						t.Errorf("the set was deleted with the spec %v and the finalizers %v", set.Object["spec"], app.GetFinalizers())
					}
					keepsPause := slices.Contains(kube.Strings(set.Object, "spec", "preservedFields", "annotations"), skipReconcile)
					if paused := kube.Annotation(app, skipReconcile) != ""; paused != keepsPause || paused != (c.finalizers == hooks) {
						t.Errorf("the Application is paused: %t, and the set leaves that: %t", paused, keepsPause)
					}
					s.Edit(teamApp, "metadata: {finalizers: null}")
					s.Remove(teamApp)
					return nil
				})
				if err := s.hub.ApplicationSetDeleter(c.deleteWorkloads)(t.Context(), "spoke", s.Object(teamSet)); err != nil {
					t.Fatal(err)
				}
				writes := kube.MapSlice(s.Requests(kubetest.Writes()), func(r kubetest.Request) string { return string(r.Verb) + " " + r.Kind })
				if diff := cmp.Diff(c.writes, writes); diff != "" {
					t.Errorf("writes (-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestASetThatWouldRestoreTheFinalizerIsNotDeleted(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, `{templatePatch: "metadata: {finalizers: [`+cascade+`]}"}`, cascade)
		err := s.hub.ApplicationSetDeleter(false)(t.Context(), "spoke", s.Object(teamSet))
		if writes := s.Log(kubetest.Writes()); err == nil || !strings.Contains(err.Error(), "templatePatch") || writes != nil {
			t.Errorf("got the error %v after the writes %v", err, writes)
		}
	})
}

func TestApplicationsThatASetGivesUpAreReportedAndResumed(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, "{}", hooks)
		s.After(kubetest.Verbs(kubetest.Delete), func(kubetest.Request) error {
			s.Edit(teamApp, "metadata: {ownerReferences: null}")
			return nil
		})
		err := s.hub.ApplicationSetDeleter(false)(t.Context(), "spoke", s.Object(teamSet))
		if paused := kube.Annotation(s.Object(teamApp), skipReconcile); err != nil || paused != "" || len(s.warnings) != 1 {
			t.Errorf("got the error %v, the pause %q and the warnings %q", err, paused, s.warnings)
		}
	})
}

func TestARefusedDeletionOfASetEndsThePause(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, "{}", hooks)
		s.Fail(kubetest.Verbs(kubetest.Delete), kubetest.ErrForbidden)
		err := s.hub.ApplicationSetDeleter(false)(t.Context(), "spoke", s.Object(teamSet))
		if preserved := kube.Strings(s.Object(teamSet).Object, "spec", "preservedFields", "annotations"); err == nil || preserved != nil {
			t.Errorf("got the error %v, and the set still preserves %q", err, preserved)
		}
	})
}

func TestApplicationsAreDetachedOnceTheSetsControllerHasAnswered(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, "{}", cascade+", "+hooks)
		time.AfterFunc(5*time.Second, func() {
			// The controller writes from its cache, which has no pause yet.
			s.Edit(teamApp, "metadata: {annotations: null, finalizers: ["+hooks+"]}")
			s.Edit(teamSet, "metadata: {annotations: {"+kinds.SetRefreshAnnotation+": null}}")
		})
		err := s.hub.DetachApplications(t.Context(), "spoke", s.Object(teamSet), []*kube.Object{s.Object(teamApp)})
		time.Sleep(time.Minute)
		if app := s.Object(teamApp); err != nil || argocd.DeletesWorkloads(app) {
			t.Errorf("got the error %v and the finalizers %v", err, app.GetFinalizers())
		}
	})
}

// asAPI makes a store pass for Argo CD's API.
type asAPI struct {
	*kubetest.Store
	argocd.API
}

func TestOnlyAnInvalidDestinationExcusesTheDetach(t *testing.T) {
	for message, wantDeleted := range map[string]bool{
		"application destination spec for addon is invalid: there are no clusters with this name: edge": true,
		"application spec for addon is invalid: InvalidSpecError: repo is not permitted in project":     false,
	} {
		kubetest.Run(t, func(t *testing.T) {
			s := newSpoke(t, "{}", hooks)
			s.Edit(teamApp, "spec: {destination: {name: edge}}")
			s.Fail(kubetest.Verbs(kubetest.Patch), kube.StatusError(http.StatusBadRequest, "Argo CD: "+message))
			if wantDeleted {
				// The controller drops the finalizers of an Application that has no cluster.
				time.AfterFunc(time.Second, func() { s.Edit(teamApp, "metadata: {finalizers: null}") })
			}
			registry := clusterstest.Registry(map[string]kube.Store{clusters.Kubernetes: asAPI{Store: s.Store}})
			hub := argocd.NewHub(lifecycle.Manager{
				Clusters: registry, Waiter: readiness.Waiter{Clusters: registry}, Reservations: &lifecycle.NameReservations{},
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := hub.ApplicationDeleter(false)(ctx, hub.Cluster, s.Object(teamApp))
			if deleted := s.Log(kubetest.Verbs(kubetest.Delete)) != nil; deleted != wantDeleted || (err == nil) != wantDeleted {
				t.Errorf("%s: got the error %v, and deleted: %t", message, err, deleted)
			}
		})
	}
}
