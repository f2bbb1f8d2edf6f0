package argocd_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// listSet is the spec of a preserving set with one element.
func listSet(element, more string) string {
	return fmt.Sprintf(`{syncPolicy: {preserveResourcesOnDeletion: true}, generators: [{list: {elements: [{app: %s}]}}],
  template: {metadata: {name: "{{app}}"}}, %s}`, element, more)
}

// updateSet plans and writes a new spec.
func (s *spoke) updateSet(ctx context.Context, t *testing.T, spec string) error {
	declare := func(spec any) lifecycle.Managed {
		set := teamSet.New()
		set.Object["spec"] = spec
		return lifecycle.Managed{Cluster: "spoke", Declared: set}
	}
	change := lifecycle.Change{
		Prior:   new(declare(s.Object(teamSet).Object["spec"])),
		Desired: declare(kubetest.Parse(t, "spec: "+spec).Object["spec"]),
		Adjust:  func(desired, _ *kube.Object) { argocd.RequestRefresh(desired) },
	}
	m := s.hub.Lifecycle
	m.Guards = argocd.Guards()
	m.GitOps = gitops.Tracker{}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	if err := m.PreviewUpdate(ctx, change); err != nil {
		t.Fatal(err)
	}
	_, err := m.Apply(ctx, change)
	return err
}

// runSetController answers each refresh late, after it has called reconcile. It updates no Application.
func (s *spoke) runSetController(t *testing.T, reconcile func(set *kube.Object)) {
	go func() {
		for {
			select {
			case <-t.Context().Done():
				return
			case <-time.After(3100 * time.Millisecond):
			}
			if set := s.Object(teamSet); kube.Annotation(set, kinds.SetRefreshAnnotation) != "" {
				reconcile(set)
				s.Edit(teamSet, "metadata: {annotations: {"+kinds.SetRefreshAnnotation+": null}}")
			}
		}
	}()
}

func (s *spoke) isPaused() bool { return kube.Annotation(s.Object(teamApp), skipReconcile) != "" }

func TestAnUpdateResumesTheApplicationsThatStay(t *testing.T) {
	for _, more := range []string{"", "preservedFields: {annotations: [" + skipReconcile + "]}"} {
		kubetest.Run(t, func(t *testing.T) {
			s := newSpoke(t, listSet("old", more), hooks)
			s.runSetController(t, func(*kube.Object) {})
			if err := s.updateSet(t.Context(), t, listSet("new", more)); err != nil || s.isPaused() {
				t.Errorf("with %q: got the error %v, and paused: %t", more, err, s.isPaused())
			}
			want := kube.Strings(kubetest.Parse(t, "{spec: {"+more+"}}").Object, "spec", "preservedFields", "annotations")
			if diff := cmp.Diff(want, kube.Strings(s.Object(teamSet).Object, "spec", "preservedFields", "annotations")); diff != "" {
				t.Errorf("the preserved annotations (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnUpdateNeverResumesAnApplicationThatGoes(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, listSet("old", ""), hooks)
		s.runSetController(t, func(set *kube.Object) {
			if !strings.Contains(fmt.Sprint(set.Object["spec"]), "app:new") {
				return
			}
			if !s.isPaused() {
				t.Error("the Application was resumed before its deletion")
			}
			// A refresh that was under way puts the finalizers back.
			s.Edit(teamApp, "metadata: {finalizers: ["+hooks+"]}")
			s.Remove(teamApp)
		})
		if err := s.updateSet(t.Context(), t, listSet("new", "")); err != nil || s.Object(teamApp) != nil {
			t.Errorf("the Application is still there, or there was the error %v", err)
		}
	})
}

func TestAnUpdateThatTheSetNeverActsOnReportsThePause(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, listSet("old", ""), hooks)
		err := s.updateSet(t.Context(), t, listSet("new", ""))
		if !strings.Contains(fmt.Sprint(err), "stay paused") || !s.isPaused() {
			t.Errorf("got the error %v, and paused: %t", err, s.isPaused())
		}
	})
}

func TestAFailedUpdateEndsThePauseOrWarns(t *testing.T) {
	for reason, c := range map[string]struct {
		arrange func(s *spoke, interrupt func())
		paused  bool
	}{
		"the write is denied": {func(s *spoke, _ func()) { s.Fail(kubetest.Verbs(kubetest.Apply), kubetest.ErrDenied) }, false},
		"an interrupt follows the pause": {func(s *spoke, interrupt func()) {
			s.After(kubetest.Verbs(kubetest.Patch).Of("Application"), func(kubetest.Request) error {
				interrupt()
				return nil
			})
		}, false},
		"or the write": {func(s *spoke, interrupt func()) {
			s.After(kubetest.Verbs(kubetest.Apply), func(kubetest.Request) error {
				interrupt()
				return nil
			})
		}, false},
		"no write works any more": {func(s *spoke, _ func()) {
			s.Before(kubetest.Writes(), func(kubetest.Request) error {
				if s.isPaused() {
					return kubetest.ErrForbidden
				}
				return nil
			})
		}, true},
	} {
		kubetest.Run(t, func(t *testing.T) {
			s := newSpoke(t, listSet("old", ""), hooks)
			s.runSetController(t, func(*kube.Object) {})
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			c.arrange(s, interrupt)
			err := s.updateSet(ctx, t, listSet("new", ""))
			if err == nil || s.isPaused() != c.paused || (len(s.warnings) > 0) != c.paused {
				t.Errorf("%s: got the error %v, the warnings %q, and paused: %t", reason, err, s.warnings, s.isPaused())
			}
		})
	}
}

func TestAPatchThatAddsTheFinalizerCanBeChanged(t *testing.T) {
	const adds = `templatePatch: "metadata: {finalizers: [` + cascade + `]}"`
	for reason, c := range map[string]struct{ before, after string }{
		"it is removed": {adds, ""},
		"it is edited":  {adds, strings.Replace(adds, cascade, cascade+"/background", 1)},
		"it is added":   {"", adds},
	} {
		kubetest.Run(t, func(t *testing.T) {
			s := newSpoke(t, listSet("old", c.before), cascade)
			s.runSetController(t, func(*kube.Object) {})
			err := s.updateSet(t.Context(), t, listSet("new", c.after))
			detached := !slices.Contains(s.Object(teamApp).GetFinalizers(), cascade)
			diff := cmp.Diff([]string{"This change of ApplicationSet addons may delete workloads"}, s.warnings)
			if err != nil || detached || diff != "" {
				t.Errorf("%s: got the error %v, detached: %t, and the warnings (-want +got):\n%s", reason, err, detached, diff)
			}
		})
	}
}

func TestAnUpdateThatPausesNothingListsTheApplicationsOnce(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newSpoke(t, listSet("same", ""), "")
		err := s.updateSet(t.Context(), t, listSet("same", "strategy: {type: AllAtOnce}"))
		if lists := len(s.Requests(kubetest.Verbs(kubetest.List).Of("Application"))); err != nil || lists != 1 {
			t.Errorf("got %d lists and the error %v", lists, err)
		}
	})
}
